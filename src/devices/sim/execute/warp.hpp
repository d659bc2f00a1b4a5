// 32 threads. Lanes at the same op form a strand and execute together. The strand furthest behind runs first, which
// brings lanes back together after a branch; one that polls in vain gives way, so that it cannot starve the others.
#pragma once

#include "devices/sim/execute/cycle_finder.hpp"
#include "devices/sim/execute/launch_state.hpp"

namespace warpdiff::sim {

class Warp {
 public:
  enum class Status : std::uint8_t { done, at_barrier, polling };

  struct Strand {
    enum State : std::uint32_t { kReady, kGaveWay, kAtCollective, kAtBarrier };
    std::uint32_t pc;
    LaneMask lanes;
    State state;
  };

  Warp(LaunchState& state, unsigned block_slot, unsigned index);

  // `special_values` are those of the special registers that vary by block.
  void start(std::uint64_t block, std::uint8_t* shared, std::span<const std::uint32_t> special_values);
  Status run();
  void pass_barrier();

  // Whether it will go round in circles until something else changes memory.
  bool is_stuck() const { return cycles_.is_stuck(state_.changes); }

  const std::vector<Strand>& strands() const { return strands_; }
  unsigned block_slot() const { return block_slot_; }
  unsigned index() const { return index_; }
  std::uint64_t block() const { return block_; }
  LaneMask launched() const { return launched_; }
  LaneMask exited() const { return launched_ & ~alive_; }
  Site site(const Op& op, unsigned lane) const {
    return {&state_.program, &state_.launch, &op, {block_, index_ * kWarpSize + lane}};
  }
  Site site(const Strand& strand) const { return site(state_.program.ops[strand.pc], std::countr_zero(strand.lanes)); }

  // Whether each of its steps is announced.
  void watch(bool is_watched) { is_watched_ = is_watched; }
  bool is_watched() const { return is_watched_; }

  // For handlers.

  // Ends the launch, as a GPU would with an error.
  void stop_illegal(const Op& op, unsigned lane, std::string_view what);

  LaunchState& state() const { return state_; }
  std::uint8_t* shared() const { return shared_; }
  std::uint8_t* local(unsigned lane) { return local_.data() + lane * local_stride(); }

  // A thread's stack follows its other local storage.
  std::size_t local_stride() const { return state_.program.local.storage_size() + stack_size_; }
  std::size_t stack_size() const { return stack_size_; }
  void grow_stack(std::size_t size);

  // What a lane's recursive callers have put aside.
  Bytes& saved_frames(unsigned lane);

  template <class T>
  T* values(Row row) {
    return reinterpret_cast<T*>(reinterpret_cast<std::uint8_t*>(registers_.data()) + row.offset);
  }

  LaneMask predicate(Row row) { return row.negated ? ~*values<LaneMask>(row) : *values<LaneMask>(row); }
  void set_predicate(Row row, LaneMask lanes, LaneMask value) {
    *values<LaneMask>(row) = (*values<LaneMask>(row) & ~lanes) | (value & lanes);
  }

  // For a row of any size: zero-extends and truncates.
  std::uint64_t get(Row row, unsigned lane) {
    switch (row.size) {
      case 1: return values<std::uint8_t>(row)[lane];
      case 2: return values<std::uint16_t>(row)[lane];
      case 4: return values<std::uint32_t>(row)[lane];
      default: return values<std::uint64_t>(row)[lane];
    }
  }
  void set(Row row, unsigned lane, std::uint64_t bits) {
    switch (row.size) {
      case 1: values<std::uint8_t>(row)[lane] = static_cast<std::uint8_t>(bits); break;
      case 2: values<std::uint16_t>(row)[lane] = static_cast<std::uint16_t>(bits); break;
      case 4: values<std::uint32_t>(row)[lane] = static_cast<std::uint32_t>(bits); break;
      default: values<std::uint64_t>(row)[lane] = bits;
    }
  }
  void broadcast(Row row, LaneMask lanes, std::uint64_t bits);

  // As `get`, and 0 or 1 for a predicate.
  std::uint64_t bits_of(Row row, unsigned lane) {
    return row.size == Row::kPredicateSize ? has_lane(predicate(row), lane) : get(row, lane);
  }

 private:
  struct alignas(kCacheLine) RegisterLine {
    std::array<std::uint8_t, kCacheLine> bytes;
  };

  void push_strand(Strand strand);
  void join_launch();
  void number_threads();
  void announce_step(const Op& op, LaneMask lanes);
  LaneMask pass_guard(const Op& op, LaneMask lanes, unsigned lane_count);
  std::optional<Strand> take_next_strand();
  std::uint32_t first_ready_pc() const;
  void run_strand(Strand strand);
  void divert(const Op& op, std::uint32_t pc, LaneMask lanes);
  void call(const Op& op, std::uint32_t pc, LaneMask lanes);
  bool count_iteration(const Op& op, LaneMask lanes);
  bool has_come_full_circle(const Op& op, LaneMask lanes);
  bool repeat_loop(const Op& op, LaneMask lanes);
  void add_strand(Strand strand);

  LaneMask members_of(const Op& op, unsigned lane) { return values<LaneMask>(op.rows[0])[lane] & alive_; }
  LaneMask complete_groups(const Op& op, LaneMask present);
  bool run_complete_collectives();
  bool members_agree(const Strand& waiting);
  bool run_split_collective();
  void run_collective(std::uint32_t pc, LaneMask lanes);

  LaunchState& state_;
  std::vector<RegisterLine> registers_;
  std::uint64_t launch_number_ = 0;  // what the registers are set up for
  dim3 block_shape_{0, 0, 0};
  Bytes local_;
  std::size_t stack_size_ = 0;
  std::vector<Bytes> saved_frames_;
  std::uint8_t* shared_ = nullptr;
  std::uint64_t block_ = 0;
  unsigned block_slot_;
  unsigned index_;
  bool is_watched_ = false;

  std::vector<Strand> strands_;
  LaneMask launched_ = 0;
  LaneMask alive_ = 0;
  CycleFinder cycles_;
  std::uint32_t iterations_ = 0;
  std::uint32_t polls_ = 0;           // the iterations that polled
  bool polled_ = false;               // since the last backward branch
  std::uint64_t changes_before_ = 0;  // LaunchState::changes at the end of the last iteration that polled
};

}  // namespace warpdiff::sim
