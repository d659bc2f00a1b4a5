// The order among the accesses of one launch. It follows the PTX memory model, and is more lenient where GPUs are and
// correct programs rely on it:
//   - reading a flag needs no fence after it;
//   - what one thread has fenced, another may publish once a barrier or a warp collective has joined them;
//   - a shuffle or a vote orders earlier reads before later writes, though it publishes no write.
#pragma once

#include <memory>

#include "devices/sim/checks/race/sync_graph.hpp"
#include "devices/sim/execute/warp.hpp"

namespace warpdiff::checks::race {

// When lanes last met.
struct LaneMeetings {
  using Pairs = std::array<std::array<Time, kWarpSize>, kWarpSize>;
  Time of_all = 0;
  std::unique_ptr<Pairs> of_pairs;  // later meetings of fewer than all
};

// What barriers alone put before the next access of a warp.
struct BarrierOrder {
  std::uint32_t block;
  unsigned warp;
  Time block_met;
  const LaneMeetings* meetings;  // for all accesses, and for reads

  bool has_behind(const Past& access, unsigned lane) const {
    if (access.block != block) return false;
    if (access.until <= block_met) return true;
    if (access.warp != warp) return false;
    const LaneMeetings& met = meetings[access.only_reads ? 1 : 0];
    return access.lane == lane || access.until <= met.of_all ||
           (met.of_pairs && access.until <= (*met.of_pairs)[lane][access.lane]);
  }
};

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
  Time epoch(const sim::Warp& warp) const {
    const BlockState& block = *blocks_[warp.block_slot()];
    return std::max(block.begun, block.warps[warp.index()].epoch);
  }

  BarrierOrder barrier_order(const sim::Warp& warp) const {
    const BlockState& block = *blocks_[warp.block_slot()];
    return {block.index, warp.index(), block.met, block.warps[warp.index()].meetings.data()};
  }

  // Whether a flag puts the access before what the lane does next.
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

  struct WarpState {
    Time epoch = 0;
    std::array<LaneMeetings, 2> meetings;  // for all accesses, and for reads
    bool knows_any = false;
    std::array<Knowledge, kWarpSize> known{};
  };

  struct BlockState {
    std::uint32_t index = 0;
    Time begun = 0;
    Time met = 0;
    bool is_used = true;  // else it is as new
    std::vector<WarpState> warps;
    std::array<Knowledge, 16> at_barrier{};
  };

  BlockState& block_of(const sim::Warp& warp) {
    BlockState& block = *blocks_[warp.block_slot()];
    block.is_used = true;
    return block;
  }
  WarpState& state_of(const sim::Warp& warp) { return block_of(warp).warps[warp.index()]; }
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
