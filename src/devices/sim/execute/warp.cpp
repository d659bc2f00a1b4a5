#include "devices/sim/execute/warp.hpp"

#include <utility>

#include "devices/sim/execute/sample.hpp"
#include "devices/sim/execute/simd.hpp"
#include "ptx/printer.hpp"
#include "results/findings/source_place.hpp"
#include "support/error.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace warpdiff::sim {
namespace {

template <class T>
void fill_register(T* values, T value) {
  for (unsigned lane = 0; lane < kWarpSize; ++lane) values[lane] = value;
}

template <class T>
void fill_lanes(T* values, LaneMask lanes, std::uint64_t bits) {
  if (lanes == kAllLanes) {
    // Uses full-width stores, because a vector load stalls if narrower stores come just before it.
    static const auto kFill = vectorised<fill_register<T>>();
    kFill(values, static_cast<T>(bits));
  } else {
    for_each_lane(lanes, [&](unsigned lane) { values[lane] = static_cast<T>(bits); });
  }
}

// Portable code has no instruction for this, so the common case must not pay for it.
[[gnu::noinline]] unsigned count_some_lanes(LaneMask lanes) { return std::popcount(lanes); }
unsigned count_lanes(LaneMask lanes) { return lanes == kAllLanes ? kWarpSize : count_some_lanes(lanes); }

bool has_yielded(const Warp::LaneGroup& group) { return group.state == Warp::LaneGroup::kYielded; }

Error unsupported_op(const DecodedKernel& kernel, const Op& op) {
  return Error("unsupported PTX: {} at {} (PTX line {}, in {}): the simulator lacks {}", op.instruction->spelling(),
               describe_position(kernel.place_of(op)), op.instruction->ptx_line, short_function_name(op.function->name),
               kernel.unsupported[op.target]);
}

}  // namespace

Warp::Warp(LaunchState& state, unsigned block_slot, unsigned index)
    : state_(state),
      registers_(state.kernel.register_file_size / kCacheLine + 1),
      block_slot_(block_slot),
      index_(index) {
  for (const auto& [reg, bits] : state.kernel.constants) broadcast(reg, kAllLanes, bits);
}

void Warp::start(std::uint64_t block, std::uint8_t* shared, std::span<const std::uint32_t> special_values) {
  const DecodedKernel& kernel = state_.kernel;
  block_ = block;
  shared_ = shared;
  alive_ = launched_;
  groups_.clear();
  push_group({.pc = kernel.entry, .lanes = alive_, .state = LaneGroup::kReady});
  iterations_ = polls_ = pauses_ = 0;
  polled_ = is_watched_ = is_paused_ = is_in_full_collective_ = false;
  changes_before_ = state_.changes;
  timer_ = WarpTimer(state_);
  state_.edge_counts[kernel.entry_edge] += std::bit_width(alive_);
  cycles_ = {};
  saved_frames_.clear();
  stack_size_ = 0;

  // What an earlier block left here must not affect this block.
  if (kernel.poisoned_size != 0) std::memset(registers_.data(), state_.poison, kernel.poisoned_size);
  if (local_stride() != 0 || !local_.empty()) local_.assign(local_stride() * kWarpSize, state_.poison);
  if (kernel.stack_pointer) fill_lanes(values<std::uint32_t>(*kernel.stack_pointer), kAllLanes, 0);
  const std::uint32_t* value = special_values.data();
  for (const auto& [reg, value_at] : kernel.special_registers[SpecialRegister::kBlock])
    fill_lanes(values<std::uint32_t>(reg), kAllLanes, *value++);
}

void Warp::set_launch_registers(const Warp& first) {
  launch_number_ = state_.number;
  const DecodedKernel& kernel = state_.kernel;
  const dim3 shape = state_.launch.block;
  if (shape.x != block_shape_.x || shape.y != block_shape_.y || shape.z != block_shape_.z) set_thread_indices();
  if (this == &first) {
    for (const auto& [reg, value_at] : kernel.special_registers[SpecialRegister::kLaunch])
      broadcast(reg, kAllLanes, value_at({state_}));
    run_prologue(kernel.launch_prologue, kernel.warp_prologue);
  } else {
    const std::size_t line = kernel.copied_begin / kCacheLine;
    std::memcpy(&registers_[line], &first.registers_[line], kernel.copied_end - kernel.copied_begin);
  }
  run_prologue(kernel.warp_prologue, kernel.entry);
}

void Warp::run_prologue(std::uint32_t begin, std::uint32_t end) {
  const std::span<const Op> ops(&state_.kernel.ops[begin], end - begin);
  // The first part of the prologue does not run in every launch, so following it would make a case depend on others.
  if (state_.sample != nullptr && begin >= state_.kernel.launch_prologue) [[unlikely]]
    return state_.sample->run_prologue(ops, *this);
  for (const Op& op : ops) op.run(op, *this, kAllLanes);
}

void Warp::set_thread_indices() {
  const dim3 shape = state_.launch.block;
  block_shape_ = shape;
  const std::uint64_t first_thread = std::uint64_t{index_} * kWarpSize;
  launched_ = static_cast<LaneMask>(low_bits(volume(shape) - first_thread));
  ThreadPosition position{
      .state = state_, .block = {}, .thread = coordinates(first_thread, shape), .lane = 0, .warp = index_};
  for (; position.lane < kWarpSize; ++position.lane) {
    for (const auto& [reg, value_at] : state_.kernel.special_registers[SpecialRegister::kThread])
      values<std::uint32_t>(reg)[position.lane] = value_at(position);
    uint3& thread = position.thread;
    ++thread.x;
    if (thread.x == shape.x)
      thread = thread.y + 1 == shape.y ? uint3{0, 0, thread.z + 1} : uint3{0, thread.y + 1, thread.z};
  }
  run_prologue(state_.kernel.prologue, state_.kernel.launch_prologue);
}

void Warp::grow_stack(std::size_t size) {
  if (size <= stack_size_) return;
  const std::size_t old_stride = local_stride();
  stack_size_ = size;
  const Bytes old = std::exchange(local_, Bytes(local_stride() * kWarpSize, state_.poison));
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    std::copy_n(old.data() + lane * old_stride, old_stride, local(lane));
}

Bytes& Warp::saved_frames(unsigned lane) {
  saved_frames_.resize(kWarpSize);
  return saved_frames_[lane];
}

void Warp::stop_illegal(const Op& op, unsigned lane, std::string_view what) {
  if (state_.stopped) return;
  state_.stopped = true;
  state_.announce(&Observer::on_illegal_operation, site(op, lane), what);
}

void Warp::broadcast(RegisterRef reg, LaneMask lanes, std::uint64_t bits) {
  switch (reg.size) {
    case RegisterRef::kPredicateSize: return set_predicate(reg, lanes, static_cast<LaneMask>(bits));
    case 1: return fill_lanes(values<std::uint8_t>(reg), lanes, bits);
    case 2: return fill_lanes(values<std::uint16_t>(reg), lanes, bits);
    case 4: return fill_lanes(values<std::uint32_t>(reg), lanes, bits);
    default: return fill_lanes(values<std::uint64_t>(reg), lanes, bits);
  }
}

// Most often the warp is one group, which goes as a whole to a barrier or to its end.
Warp::Status Warp::run() {
  if (groups_.size() != 1 || groups_.front().state != LaneGroup::kReady || is_paused_ || state_.stopped)
    return resume_groups();
  const LaneGroup only = groups_.front();
  groups_.clear();
  run_group(only, UINT32_MAX);
  if (groups_.empty() || state_.stopped) return Status::done;
  if (is_paused_) return Status::paused;
  if (groups_.size() == 1 && groups_.front().state == LaneGroup::kAtBarrier) return Status::at_barrier;
  return run_ready_groups();
}

Warp::Status Warp::resume_groups() {
  if (!std::exchange(is_paused_, false)) {
    for (LaneGroup& group : groups_) {
      if (has_yielded(group)) group.state = LaneGroup::kReady;
    }
  }
  return run_ready_groups();
}

Warp::Status Warp::run_ready_groups() {
  while (!state_.stopped && !groups_.empty()) {
    if (is_paused_) return Status::paused;
    if (groups_.size() == 1 && groups_.front().state == LaneGroup::kReady) {
      const LaneGroup only = groups_.front();
      groups_.clear();
      run_group(only, UINT32_MAX);
      continue;
    }
    if (run_complete_collectives()) continue;
    if (const std::optional<LaneGroup> group = take_next_group()) {
      run_group(*group, first_ready_pc());
    } else if (std::any_of(groups_.begin(), groups_.end(), has_yielded)) {
      return Status::polling;
    } else if (!run_split_collective()) {
      return Status::at_barrier;
    }
  }
  return Status::done;
}

std::optional<Warp::LaneGroup> Warp::take_next_group() {
  LaneGroup next{.pc = first_ready_pc(), .lanes = 0, .state = LaneGroup::kReady};
  std::erase_if(groups_, [&](const LaneGroup& group) {
    const bool joins = group.state == LaneGroup::kReady && group.pc == next.pc;
    if (joins) next.lanes |= group.lanes;
    return joins;
  });
  return next.lanes != 0 ? std::optional(next) : std::nullopt;
}

std::uint32_t Warp::first_ready_pc() const {
  std::uint32_t pc = UINT32_MAX;
  for (const LaneGroup& group : groups_) {
    if (group.state == LaneGroup::kReady) pc = std::min(pc, group.pc);
  }
  return pc;
}

// Runs the lanes until they diverge, have to wait, or catch up with the next group that is ready.
void Warp::run_group(LaneGroup group, std::uint32_t next_group_pc) {
  const bool announces_steps = state_.announces_all_steps;
  const Op* const ops = state_.kernel.ops.data();
  const LaneMask lanes = group.lanes;
  const unsigned lane_count = count_lanes(lanes);
  std::uint32_t pc = group.pc;
  while (pc < next_group_pc) {
    const Op& op = ops[pc];
    if (is_watched_ || announces_steps) [[unlikely]] {
      announce_step(op, lanes);
    } else if (op.is_straight) {
      pc = run_straight(pc, next_group_pc, lanes);
      continue;
    }
    const LaneMask active = op.is_guarded ? pass_guard(op, lanes, lane_count) : lanes;
    if (active == 0 || op.role == Role::probe || (op.flow == Flow::collective && run_if_complete(op, active))) {
      ++pc;
    } else if (op.flow == Flow::branch && active == lanes) {
      if (op.target <= pc && !repeat_loop(op, lanes)) return;
      pc = op.target;
    } else if (op.flow == Flow::next) {
      op.run(op, *this, active);
      ++pc;
      if (op.polls && pauses_after_poll(op)) break;
    } else {
      add_group({.pc = pc + 1, .lanes = lanes & ~active, .state = LaneGroup::kReady});
      return transfer_control(op, pc, active);
    }
  }
  add_group({.pc = pc, .lanes = lanes, .state = LaneGroup::kReady});
}

// Runs one or more ops that need nothing but their handlers, and returns the pc after them.
inline std::uint32_t Warp::run_straight(std::uint32_t pc, std::uint32_t end, LaneMask lanes) {
  const Op* op = &state_.kernel.ops[pc];
  do {
    op->run(*op, *this, lanes);
    ++op;
    ++pc;
  } while (op->is_straight && pc < end && !is_watched_);
  return pc;
}

// Notes that the warp has polled, and returns whether its block gives another a turn now.
//
// Without a race, a block can tell when another runs only through atomic and volatile accesses to global memory. The
// pauses are limited, so that a loop that polls does not use up its iterations while other blocks take their turns.
bool Warp::pauses_after_poll(const Op& op) {
  polled_ = true;
  timer_.note_poll(op);
  if (!state_.interleaves_blocks) return false;
  constexpr unsigned kMostPauses = 64;
  const bool may_be_global = op.access.space == ptx::Space::global || op.access.space == ptx::Space::generic;
  is_paused_ = op.role == Role::access && may_be_global && pauses_ < kMostPauses && state_.schedule.ends_turn();
  if (is_paused_) ++pauses_;
  return is_paused_;
}

void Warp::announce_step(const Op& op, LaneMask lanes) {
  if (state_.sample != nullptr) state_.sample->note_step(op, *this, lanes);
  if (op.role == Role::comparison && state_.case_state->options.traces_operands)
    state_.announce(&Observer::on_comparison, op, *this, lanes);
  const std::vector<bool>& uses_product_registers = state_.kernel.uses_product_registers;
  if (!uses_product_registers.empty() && uses_product_registers[state_.kernel.index_of(op)]) {
    const LaneMask active = op.is_guarded ? lanes & predicate(op.guard) : lanes;
    if (active != 0) state_.announce(&Observer::on_product_register_use, op, *this, active);
  }
  if (!is_watched_) return;
  for (Observer* observer : state_.data_observers) observer->on_step(op, *this, lanes);
}

// Counts the edges, and returns the lanes that run the op.
inline LaneMask Warp::pass_guard(const Op& op, LaneMask lanes, unsigned lane_count) {
  const LaneMask active = lanes & predicate(op.guard);
  std::uint64_t* counts = &state_.edge_counts[op.edge];
  if (active == 0 || active == lanes) {
    counts[active == 0 ? ptx::kFalseEdge : ptx::kTrueEdge] += lane_count;
  } else {
    const unsigned active_count = std::popcount(active);
    counts[ptx::kFalseEdge] += lane_count - active_count;
    counts[ptx::kTrueEdge] += active_count;
    counts[ptx::kSplitEdge] |= 1;
  }
  return active;
}

// Handles an op after which the lanes do not simply go on together to the next op.
[[gnu::always_inline]] inline void Warp::transfer_control(const Op& op, std::uint32_t pc, LaneMask lanes) {
  switch (op.flow) {
    case Flow::branch:
      if (op.target > pc || repeat_loop(op, lanes))
        add_group({.pc = op.target, .lanes = lanes, .state = LaneGroup::kReady});
      return;
    case Flow::call: return call(op, pc, lanes);
    case Flow::ret:
      return for_each_lane(lanes, [&](unsigned lane) {
        add_group({.pc = values<std::uint32_t>(op.registers[0])[lane],
                   .lanes = LaneMask{1} << lane,
                   .state = LaneGroup::kReady});
      });
    case Flow::exit:
      alive_ &= ~lanes;
      ++state_.changes;
      return;
    case Flow::barrier: return add_group({.pc = pc, .lanes = lanes, .state = LaneGroup::kAtBarrier});
    case Flow::collective: return add_group({.pc = pc, .lanes = lanes, .state = LaneGroup::kAtCollective});
    case Flow::fallible:
      op.run(op, *this, lanes);
      return add_group({.pc = pc + 1, .lanes = lanes, .state = LaneGroup::kReady});
    case Flow::assertion:
      state_.stopped = true;
      return state_.announce(&Observer::on_assertion, site(op, std::countr_zero(lanes)));
    case Flow::next:
    case Flow::unsupported: throw unsupported_op(state_.kernel, op);
  }
}

void Warp::call(const Op& op, std::uint32_t pc, LaneMask lanes) {
  const bool is_recursive = op.mode != 0;
  if (is_recursive && !count_iteration(op, lanes)) return;
  broadcast(op.registers[0], lanes, pc + 1);
  if (op.register_count == 1) return add_group({.pc = op.target, .lanes = lanes, .state = LaneGroup::kReady});
  for_each_lane(lanes, [&](unsigned lane) {
    const auto& entries = state_.kernel.function_entries;
    const auto entry = entries.find(get(op.registers[1], lane));
    if (entry == entries.end())
      return stop_illegal(op, lane, "a call through a pointer that points to no device function");
    add_group({.pc = entry->second, .lanes = LaneMask{1} << lane, .state = LaneGroup::kReady});
  });
}

// Counts an iteration of a loop, or a recursive call. Reports a hang and returns false once there have been too many,
// or once the warp is proven never to end.
bool Warp::count_iteration(const Op& op, LaneMask lanes) {
  state_.take_steps(1);
  ++iterations_;
  const bool is_past_limit = iterations_ > state_.max_iterations;
  if (!is_past_limit && !(CycleFinder::is_due(iterations_) && repeats_earlier_state(op, lanes))) return true;
  state_.stopped = true;
  state_.announce(&Observer::on_endless_loop, site(op, std::countr_zero(lanes)),
                  is_past_limit ? std::optional(state_.max_iterations) : std::nullopt);
  return false;
}

std::uint64_t Warp::hash_without_clock() {
  std::uint64_t hash = 0;
  for (const LaneGroup& group : groups_)
    hash = (hash * 31 + group.pc * 4 + group.state) * 0x1'0000'0001b3 + group.lanes;
  const ByteView registers(values<std::uint8_t>({}), state_.kernel.register_file_size);
  return stable_hash(registers.subspan(state_.kernel.from_clock_size), stable_hash(local_, hash));
}

bool Warp::repeats_earlier_state(const Op& op, LaneMask lanes) {
  std::uint64_t hash = hash_without_clock() + (std::uint64_t{lanes} << 32 | state_.kernel.index_of(op));
  hash = hash * 31 + timer_.latest_reading();  // a loop that reads the clock may end when the time is up
  hash = stable_hash(ByteView(values<std::uint8_t>({}), state_.kernel.from_clock_size), hash);
  return cycles_.repeats(iterations_, hash, state_.changes, polled_);
}

// Called at a backward branch. Returns false if the lanes must not continue now, because they hang or yield.
bool Warp::repeat_loop(const Op& op, LaneMask lanes) {
  if (!count_iteration(op, lanes)) return false;
  if (!polled_) return true;
  polled_ = false;
  // A loop yields if it polled and nothing changed. A loop may also write while it waits, so one that polls yields at
  // intervals even if memory changes.
  constexpr std::uint32_t kPollsBetweenYields = 1024;
  const bool nothing_changed = changes_before_ == state_.changes;
  changes_before_ = state_.changes;
  ++polls_;
  const bool for_long = polls_ % kPollsBetweenYields == 0;
  if (!nothing_changed && !for_long) return true;
  state_.polled_for_long |= for_long;
  add_group({.pc = op.target, .lanes = lanes, .state = LaneGroup::kYielded});
  return false;
}

void Warp::add_group(LaneGroup group) {
  if (group.lanes == 0) return;
  for (LaneGroup& other : groups_) {
    if (other.pc != group.pc || other.state != group.state) continue;
    other.lanes |= group.lanes;
    return;
  }
  push_group(group);
}

// push_back would copy the group through the stack, with loads wider than the stores before them, which stalls.
inline void Warp::push_group(LaneGroup group) { groups_.emplace_back() = group; }

}  // namespace warpdiff::sim
