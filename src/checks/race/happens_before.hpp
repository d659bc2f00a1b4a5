// The order among the accesses of one launch. It follows the PTX memory model, and is more lenient where GPUs are and
// correct programs rely on it:
//   - reading a flag needs no fence after it;
//   - what one thread has fenced, another may publish once a barrier or a warp collective has joined them;
//   - a shuffle or a vote orders earlier reads before later writes, though it publishes no write.
#pragma once

#include <memory>

#include "checks/race/sync_graph.hpp"
#include "sim/warp.hpp"

namespace warpdiff::checks::race {

class HappensBefore {
 public:
  // `now` is the time of the next access.
  explicit HappensBefore(const Time& now) : now_(now) {}

  void begin_launch(unsigned warps_in_block);
  void begin_block(unsigned slot, std::uint64_t index);

  void meet_block(const sim::Meeting& meeting);
  void arrive(const sim::Warp& warp, unsigned barrier);
  void meet_lanes(const sim::Warp& warp, sim::LaneMask lanes, bool only_reads);
  void fence(const sim::Warp& warp, unsigned lane, sim::Scope scope);

  // Through a flag, which `location` identifies.
  void release(const sim::Warp& warp, unsigned lane, std::uint64_t location, sim::Scope scope);
  void acquire(const sim::Warp& warp, unsigned lane, std::uint64_t location);
  void forward(const sim::Warp& warp, std::uint64_t from, std::uint64_t to);  // what has been released so far

  // For a flag that was set by a plain store, which released nothing: all that its block had done or fenced.
  void acquire_block(const sim::Warp& warp, unsigned lane, std::uint32_t block, Time until);

  bool has_fenced(std::uint32_t block) const { return block < latest_fences_.size() && latest_fences_[block] != 0; }

  Time latest_barrier(const sim::Warp& warp) const { return blocks_[warp.block_slot()]->met; }

  // The warp's accesses from then on are all ordered alike.
  Time epoch(const sim::Warp& warp) { return state_of(warp).epoch; }

  // Whether the access comes before what the lane does next. The first goes by barriers alone.
  bool is_behind_barrier(const Past& access, const sim::Warp& warp, unsigned lane) {
    const BlockState& block = *blocks_[warp.block_slot()];
    if (access.block != block.index) return false;
    if (access.until <= block.met) return true;
    if (access.warp != warp.index()) return false;
    const LaneMeetings& meetings = block.warps[warp.index()].meetings[access.only_reads ? 1 : 0];
    return access.lane == lane || access.until <= meetings.of_all ||
           (meetings.of_pairs && access.until <= (*meetings.of_pairs)[lane][access.lane]);
  }
  bool is_behind_flag(const Past& access, const sim::Warp& warp, unsigned lane) {
    const Knowledge& known = state_of(warp).known[lane];
    return graph_.holds(known.in_block, known.on_device, access);
  }

 private:
  // What is ordered before a thread, by how far a flag that it writes would carry that.
  struct Knowledge {
    Node in_block = 0;
    Node on_device = 0;
  };

  // When lanes last met.
  struct LaneMeetings {
    using Pairs = std::array<std::array<Time, sim::kWarpSize>, sim::kWarpSize>;
    Time of_all = 0;
    std::unique_ptr<Pairs> of_pairs;  // later meetings of fewer than all
  };

  struct WarpState {
    Time epoch = 0;
    std::array<LaneMeetings, 2> meetings;  // for all accesses, and for reads
    bool knows_any = false;
    std::array<Knowledge, sim::kWarpSize> known{};
  };

  struct BlockState {
    std::uint32_t index = 0;
    Time met = 0;
    std::vector<WarpState> warps;
    std::array<Knowledge, 16> at_barrier{};
  };

  WarpState& state_of(const sim::Warp& warp) { return blocks_[warp.block_slot()]->warps[warp.index()]; }
  void add_to(Knowledge& sum, const Knowledge& more);
  void gather(Knowledge& sum, const WarpState& warp, sim::LaneMask lanes);
  static void share(const Knowledge& knowledge, WarpState& warp, sim::LaneMask lanes);
  void note_meeting(LaneMeetings& meetings, sim::LaneMask lanes, bool is_of_all) const;

  const Time& now_;
  SyncGraph graph_;
  unsigned warps_in_block_ = 0;
  std::vector<std::unique_ptr<BlockState>> blocks_;  // by slot
  std::vector<Node> latest_fences_;                  // by block

  // What has been released at each location, to the device and to each block.
  std::unordered_map<std::uint64_t, Node> device_flags_;
  std::unordered_map<std::uint64_t, Node> block_flags_;
};

}  // namespace warpdiff::checks::race
