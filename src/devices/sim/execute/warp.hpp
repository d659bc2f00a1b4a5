// A warp of 32 threads. Lanes at the same op form a group, and execute together. The group with the lowest pc runs
// first, which makes lanes reconverge after a branch. A group that polls without seeing a change yields, so that it
// cannot starve the others.
#pragma once

#include "devices/sim/execute/cycle_finder.hpp"
#include "devices/sim/execute/warp_timer.hpp"

namespace warpdiff::sim {

class Warp {
 public:
  enum class Status : std::uint8_t { done, at_barrier, polling, paused };

  struct LaneGroup {
    enum State : std::uint32_t { kReady, kYielded, kAtCollective, kAtBarrier };
    std::uint32_t pc;
    LaneMask lanes;
    State state;
  };

  Warp(LaunchState& state, unsigned block_slot, unsigned index);

  // Sets the registers that are the same in all blocks, once for each launch. It must come before `start`.
  // `first` is the first warp of the block, which must be prepared before the others.
  void prepare_for_launch(const Warp& first) {
    if (launch_number_ != state_.number) set_launch_registers(first);
  }

  // `special_values` has the values of the special registers that vary by block.
  void start(std::uint64_t block, std::uint8_t* shared, std::span<const std::uint32_t> special_values);
  Status run();
  void pass_barrier() {
    cycles_ = {};  // other warps may have made progress
    for (LaneGroup& group : groups_) group = {.pc = group.pc + 1, .lanes = group.lanes, .state = LaneGroup::kReady};
  }

  // Whether the warp will repeat the same states until another warp changes memory.
  bool is_stuck() const { return cycles_.is_stuck(state_.changes); }
  // Of where its lanes are and of all that they hold, except for what they have computed from a clock.
  std::uint64_t hash_without_clock();

  const std::vector<LaneGroup>& lane_groups() const { return groups_; }
  unsigned block_slot() const { return block_slot_; }
  unsigned cluster_rank() const { return block_slot_ % state_.cluster_size; }  // of its block
  unsigned slot_of_rank(unsigned rank) const { return block_slot_ - cluster_rank() + rank; }
  unsigned index() const { return index_; }
  std::uint64_t block() const { return block_; }
  std::uint32_t iterations() const { return iterations_; }  // of all its loops together
  LaneMask launched() const { return launched_; }
  LaneMask exited() const { return launched_ & ~alive_; }
  ThreadSite site(const Op& op, unsigned lane) const {
    return {.kernel = &state_.kernel,
            .launch = &state_.launch,
            .op = &op,
            .thread = {.block = block_, .thread = index_ * kWarpSize + lane}};
  }
  ThreadSite site(const LaneGroup& group) const {
    return site(state_.kernel.ops[group.pc], std::countr_zero(group.lanes));
  }

  // While a warp is watched, observers get `on_step` for each op that it runs.
  void watch(bool is_watched) { is_watched_ = is_watched; }
  bool is_watched() const { return is_watched_; }

  // True only while a collective runs that all 32 lanes have reached together, each with a mask of all lanes.
  bool is_in_full_collective() const { return is_in_full_collective_; }

  // The rest is for the handlers of ops.

  // Ends the launch, as a GPU would with an error.
  void stop_illegal(const Op& op, unsigned lane, std::string_view what);

  LaunchState& state() const { return state_; }

  std::uint64_t read_clock() { return timer_.read(state_, iterations_); }
  void sleep(std::uint64_t ticks) { timer_.sleep(state_, ticks, iterations_); }
  std::uint8_t* shared() const { return shared_; }
  std::uint8_t* local(unsigned lane) { return local_.data() + lane * local_stride(); }

  // A thread's stack follows its other local storage.
  std::size_t local_stride() const { return state_.kernel.local.storage_size() + stack_size_; }
  std::size_t stack_size() const { return stack_size_; }
  void grow_stack(std::size_t size);

  // The frames that a lane's recursive callers have saved.
  Bytes& saved_frames(unsigned lane);

  template <class T>
  T* values(RegisterRef reg) {
    return reinterpret_cast<T*>(reinterpret_cast<std::uint8_t*>(registers_.data()) + reg.offset);
  }

  LaneMask predicate(RegisterRef reg) { return reg.negated ? ~*values<LaneMask>(reg) : *values<LaneMask>(reg); }
  void set_predicate(RegisterRef reg, LaneMask lanes, LaneMask value) {
    *values<LaneMask>(reg) = (*values<LaneMask>(reg) & ~lanes) | (value & lanes);
  }

  // These take a register of any size: `get` zero-extends, and `set` truncates.
  std::uint64_t get(RegisterRef reg, unsigned lane) {
    switch (reg.size) {
      case 1: return values<std::uint8_t>(reg)[lane];
      case 2: return values<std::uint16_t>(reg)[lane];
      case 4: return values<std::uint32_t>(reg)[lane];
      default: return values<std::uint64_t>(reg)[lane];
    }
  }
  void set(RegisterRef reg, unsigned lane, std::uint64_t bits) {
    switch (reg.size) {
      case 1: values<std::uint8_t>(reg)[lane] = static_cast<std::uint8_t>(bits); break;
      case 2: values<std::uint16_t>(reg)[lane] = static_cast<std::uint16_t>(bits); break;
      case 4: values<std::uint32_t>(reg)[lane] = static_cast<std::uint32_t>(bits); break;
      default: values<std::uint64_t>(reg)[lane] = bits;
    }
  }
  void broadcast(RegisterRef reg, LaneMask lanes, std::uint64_t bits);

  // Like `get`, but also takes a predicate, for which it returns 0 or 1.
  std::uint64_t bits_of(RegisterRef reg, unsigned lane) {
    return reg.size == RegisterRef::kPredicateSize ? has_lane(predicate(reg), lane) : get(reg, lane);
  }

 private:
  struct alignas(kCacheLine) RegisterLine {
    std::array<std::uint8_t, kCacheLine> bytes;
  };

  void push_group(LaneGroup group);
  void set_launch_registers(const Warp& first);
  void run_prologue(std::uint32_t begin, std::uint32_t end);
  void set_thread_indices();
  void announce_step(const Op& op, LaneMask lanes);
  LaneMask pass_guard(const Op& op, LaneMask lanes, unsigned lane_count);
  std::optional<LaneGroup> take_next_group();
  std::uint32_t first_ready_pc() const;
  Status resume_groups();
  Status run_ready_groups();
  void run_group(LaneGroup group, std::uint32_t next_group_pc);
  std::uint32_t run_straight(std::uint32_t pc, std::uint32_t end, LaneMask lanes);
  bool pauses_after_poll(const Op& op);
  void transfer_control(const Op& op, std::uint32_t pc, LaneMask lanes);
  void call(const Op& op, std::uint32_t pc, LaneMask lanes);
  bool count_iteration(const Op& op, LaneMask lanes);
  bool repeats_earlier_state(const Op& op, LaneMask lanes);
  bool repeat_loop(const Op& op, LaneMask lanes);
  void add_group(LaneGroup group);

  // These are in warp_collectives.cpp.
  LaneMask members_of(const Op& op, unsigned lane) { return values<LaneMask>(op.registers[0])[lane] & alive_; }
  LaneMask lanes_naming(LaneMask members, const Op& op, LaneMask present);
  LaneMask complete_lanes(const Op& op, LaneMask present);
  LaneMask lanes_that_meet(const Op& op, LaneMask members);
  bool run_if_complete(const Op& op, LaneMask present);
  bool run_complete_collectives();
  bool run_split_collective();
  std::vector<LaneGroup> take_from_collectives(LaneMask lanes);
  void run_collective(const Op& op, LaneMask lanes);
  void run_where_they_wait(LaneMask lanes);
  void run_jointly(LaneMask lanes);
  const Op& joint_op_for(const Op& op);
  void copy_register(RegisterRef to, RegisterRef from, LaneMask lanes);

  LaunchState& state_;
  std::vector<RegisterLine> registers_;
  std::uint64_t launch_number_ = 0;  // the launch that the registers are set up for
  dim3 block_shape_{0, 0, 0};
  Bytes local_;
  std::size_t stack_size_ = 0;
  std::vector<Bytes> saved_frames_;
  std::uint8_t* shared_ = nullptr;
  std::uint64_t block_ = 0;
  unsigned block_slot_;
  unsigned index_;
  bool is_watched_ = false;
  bool is_in_full_collective_ = false;

  std::vector<LaneGroup> groups_;
  LaneMask launched_ = 0;
  LaneMask alive_ = 0;
  bool is_paused_ = false;
  unsigned pauses_ = 0;
  CycleFinder cycles_;
  WarpTimer timer_;
  std::uint32_t iterations_ = 0;
  std::uint32_t polls_ = 0;           // counts the iterations that polled
  bool polled_ = false;               // since the last backward branch
  std::uint64_t changes_before_ = 0;  // LaunchState::changes at the end of the last iteration that polled
};

}  // namespace warpdiff::sim
