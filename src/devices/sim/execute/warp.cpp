#include "devices/sim/execute/warp.hpp"

#include <utility>

#include "devices/sim/execute/simd.hpp"
#include "ptx/printer.hpp"
#include "results/findings/source_place.hpp"
#include "support/error.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace warpdiff::sim {
namespace {

template <class T>
void fill_row(T* values, T value) {
  for (unsigned lane = 0; lane < kWarpSize; ++lane) values[lane] = value;
}

template <class T>
void fill_lanes(T* values, LaneMask lanes, std::uint64_t bits) {
  if (lanes == kAllLanes) {
    // A load stalls on narrower stores just before it.
    static const auto kFill = vectorised<fill_row<T>>();
    kFill(values, static_cast<T>(bits));
  } else {
    for_each_lane(lanes, [&](unsigned lane) { values[lane] = static_cast<T>(bits); });
  }
}

Error unsupported_op(const Program& program, const Op& op) {
  return Error("unsupported PTX: {} at {} (PTX line {}, in {}): the simulator lacks {}", op.instruction->spelling(),
               describe_position(program.place_of(op)), op.instruction->ptx_line,
               short_function_name(op.function->name), program.unsupported[op.target]);
}

}  // namespace

Warp::Warp(LaunchState& state, unsigned block_slot, unsigned index)
    : state_(state),
      registers_(state.program.register_file_size / kCacheLine + 1),
      block_slot_(block_slot),
      index_(index) {
  for (const auto& [row, bits] : state.program.constants) broadcast(row, kAllLanes, bits);
}

void Warp::start(std::uint64_t block, std::uint8_t* shared, std::span<const std::uint32_t> special_values) {
  const Program& program = state_.program;
  if (std::exchange(launch_number_, state_.number) != state_.number) join_launch();
  block_ = block;
  shared_ = shared;
  alive_ = launched_;
  strands_.clear();
  push_strand({program.entry, alive_, Strand::kReady});
  iterations_ = polls_ = 0;
  polled_ = is_watched_ = false;
  changes_before_ = state_.changes;
  state_.edge_counts[program.entry_edge] += std::bit_width(alive_);
  cycles_ = {};
  saved_frames_.clear();
  stack_size_ = 0;

  // What an earlier block left here must not decide this one.
  if (program.poisoned_size != 0) std::memset(registers_.data(), state_.poison, program.poisoned_size);
  if (local_stride() != 0 || !local_.empty()) local_.assign(local_stride() * kWarpSize, state_.poison);
  if (program.stack_pointer) fill_lanes(values<std::uint32_t>(*program.stack_pointer), kAllLanes, 0);
  const std::uint32_t* value = special_values.data();
  for (const auto& [row, value_at] : program.special_registers[SpecialRegister::kBlock])
    fill_lanes(values<std::uint32_t>(row), kAllLanes, *value++);
}

void Warp::join_launch() {
  const Program& program = state_.program;
  const dim3 shape = state_.launch.block;
  if (shape.x != block_shape_.x || shape.y != block_shape_.y || shape.z != block_shape_.z) number_threads();
  for (const auto& [row, value_at] : program.special_registers[SpecialRegister::kLaunch])
    fill_lanes(values<std::uint32_t>(row), kAllLanes, value_at({state_}));
  for (const Op& op : std::span(&program.ops[program.prologue], &program.ops[program.entry]))
    op.run(op, *this, kAllLanes);
}

void Warp::number_threads() {
  const dim3 shape = block_shape_ = state_.launch.block;
  const std::uint64_t first_thread = std::uint64_t{index_} * kWarpSize;
  launched_ = static_cast<LaneMask>(low_bits(volume(shape) - first_thread));
  ThreadPosition position{state_, {}, coordinates(first_thread, shape), 0, index_};
  for (; position.lane < kWarpSize; ++position.lane) {
    for (const auto& [row, value_at] : state_.program.special_registers[SpecialRegister::kThread])
      values<std::uint32_t>(row)[position.lane] = value_at(position);
    uint3& thread = position.thread;
    if (++thread.x == shape.x)
      thread = thread.y + 1 == shape.y ? uint3{0, 0, thread.z + 1} : uint3{0, thread.y + 1, thread.z};
  }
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
  if (!std::exchange(state_.stopped, true)) state_.announce(&Observer::on_illegal_operation, site(op, lane), what);
}

void Warp::broadcast(Row row, LaneMask lanes, std::uint64_t bits) {
  switch (row.size) {
    case Row::kPredicateSize: return set_predicate(row, lanes, static_cast<LaneMask>(bits));
    case 1: return fill_lanes(values<std::uint8_t>(row), lanes, bits);
    case 2: return fill_lanes(values<std::uint16_t>(row), lanes, bits);
    case 4: return fill_lanes(values<std::uint32_t>(row), lanes, bits);
    default: return fill_lanes(values<std::uint64_t>(row), lanes, bits);
  }
}

Warp::Status Warp::run() {
  const auto gave_way = [](const Strand& strand) { return strand.state == Strand::kGaveWay; };
  for (Strand& strand : strands_) {
    if (gave_way(strand)) strand.state = Strand::kReady;
  }
  while (!state_.stopped && !strands_.empty()) {
    if (strands_.size() == 1 && strands_.front().state == Strand::kReady) {
      const Strand only = strands_.front();
      strands_.clear();
      run_strand(only);
      continue;
    }
    if (run_complete_collectives()) continue;
    if (const std::optional<Strand> strand = take_next_strand()) {
      run_strand(*strand);
    } else if (std::any_of(strands_.begin(), strands_.end(), gave_way)) {
      return Status::polling;
    } else if (!run_split_collective()) {
      return Status::at_barrier;
    }
  }
  return Status::done;
}

void Warp::pass_barrier() {
  cycles_ = {};  // other warps may be getting somewhere
  for (Strand& strand : strands_) strand = {strand.pc + 1, strand.lanes, Strand::kReady};
}

std::optional<Warp::Strand> Warp::take_next_strand() {
  Strand next{first_ready_pc(), 0, Strand::kReady};
  std::erase_if(strands_, [&](const Strand& strand) {
    const bool joins = strand.state == Strand::kReady && strand.pc == next.pc;
    if (joins) next.lanes |= strand.lanes;
    return joins;
  });
  return next.lanes != 0 ? std::optional(next) : std::nullopt;
}

std::uint32_t Warp::first_ready_pc() const {
  std::uint32_t pc = UINT32_MAX;
  for (const Strand& strand : strands_) {
    if (strand.state == Strand::kReady) pc = std::min(pc, strand.pc);
  }
  return pc;
}

// Until it splits, waits, or reaches another strand.
void Warp::run_strand(Strand strand) {
  const std::uint32_t next_strand_pc = first_ready_pc();
  const bool traces_operands = state_.case_state->options.traces_operands;
  const Op* const ops = state_.program.ops.data();
  const LaneMask lanes = strand.lanes;
  const unsigned lane_count = lanes == kAllLanes ? kWarpSize : std::popcount(lanes);
  std::uint32_t pc = strand.pc;
  while (pc < next_strand_pc) {
    const Op& op = ops[pc];
    if (is_watched_ || traces_operands) [[unlikely]] {
      announce_step(op, lanes);
    }
    const LaneMask active = op.is_guarded ? pass_guard(op, lanes, lane_count) : lanes;
    if (active == 0) {
      ++pc;
    } else if (op.flow == Flow::next) [[likely]] {
      if (op.polls) polled_ = true;
      op.run(op, *this, active);
      ++pc;
    } else if (op.flow == Flow::collective && complete_groups(op, active) == active) {
      state_.announce(&Observer::on_collective, op, *this, active);
      op.run(op, *this, active);
      ++pc;
    } else if (op.flow == Flow::branch && active == lanes) {
      if (op.target <= pc && !repeat_loop(op, lanes)) return;
      pc = op.target;
    } else {
      if (active != lanes) add_strand({pc + 1, lanes & ~active, Strand::kReady});
      return divert(op, pc, active);
    }
  }
  add_strand({pc, lanes, Strand::kReady});
}

void Warp::announce_step(const Op& op, LaneMask lanes) {
  if (op.role == Role::comparison && state_.case_state->options.traces_operands)
    state_.announce(&Observer::on_comparison, op, *this, lanes);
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

void Warp::divert(const Op& op, std::uint32_t pc, LaneMask lanes) {
  switch (op.flow) {
    case Flow::branch:
      if (op.target > pc || repeat_loop(op, lanes)) add_strand({op.target, lanes, Strand::kReady});
      return;
    case Flow::call: return call(op, pc, lanes);
    case Flow::ret:
      return for_each_lane(lanes, [&](unsigned lane) {
        add_strand({values<std::uint32_t>(op.rows[0])[lane], LaneMask{1} << lane, Strand::kReady});
      });
    case Flow::exit:
      alive_ &= ~lanes;
      ++state_.changes;
      return;
    case Flow::barrier: return add_strand({pc, lanes, Strand::kAtBarrier});
    case Flow::collective: return add_strand({pc, lanes, Strand::kAtCollective});
    case Flow::fallible: op.run(op, *this, lanes); return add_strand({pc + 1, lanes, Strand::kReady});
    case Flow::assertion:
      state_.stopped = true;
      return state_.announce(&Observer::on_assertion, site(op, std::countr_zero(lanes)));
    case Flow::next:
    case Flow::unsupported: throw unsupported_op(state_.program, op);
  }
}

void Warp::call(const Op& op, std::uint32_t pc, LaneMask lanes) {
  const bool is_recursive = op.mode != 0;
  if (is_recursive && !count_iteration(op, lanes)) return;
  broadcast(op.rows[0], lanes, pc + 1);
  if (op.row_count == 1) return add_strand({op.target, lanes, Strand::kReady});
  for_each_lane(lanes, [&](unsigned lane) {
    const auto& entries = state_.program.function_entries;
    const auto entry = entries.find(get(op.rows[1], lane));
    if (entry == entries.end()) return stop_illegal(op, lane, "a call through a pointer that is no device function's");
    add_strand({entry->second, LaneMask{1} << lane, Strand::kReady});
  });
}

// Returns false once there have been too many, or it is certain that there will be.
bool Warp::count_iteration(const Op& op, LaneMask lanes) {
  state_.take_steps(1);
  const bool is_past_limit = ++iterations_ > state_.max_iterations;
  if (!is_past_limit && !(CycleFinder::is_due(iterations_) && has_come_full_circle(op, lanes))) return true;
  state_.stopped = true;
  state_.announce(&Observer::on_endless_loop, site(op, std::countr_zero(lanes)),
                  is_past_limit ? std::optional(state_.max_iterations) : std::nullopt);
  return false;
}

bool Warp::has_come_full_circle(const Op& op, LaneMask lanes) {
  std::uint64_t hash = std::uint64_t{lanes} << 32 | state_.program.index_of(op);
  for (const Strand& strand : strands_)
    hash = (hash * 31 + strand.pc * 4 + strand.state) * 0x1'0000'0001b3 + strand.lanes;
  hash = stable_hash(ByteView(values<std::uint8_t>({}), state_.program.register_file_size), stable_hash(local_, hash));
  return cycles_.repeats(iterations_, hash, state_.changes, polled_);
}

// Returns false if the lanes may not go straight on.
bool Warp::repeat_loop(const Op& op, LaneMask lanes) {
  if (!count_iteration(op, lanes)) return false;
  if (!std::exchange(polled_, false)) return true;
  // A loop may also write while it waits, so one that polls gives way now and then regardless.
  constexpr std::uint32_t kLongestTurn = 1024;
  const bool in_vain = std::exchange(changes_before_, state_.changes) == state_.changes;
  const bool for_long = ++polls_ % kLongestTurn == 0;
  if (!in_vain && !for_long) return true;
  state_.polled_for_long |= for_long;
  add_strand({op.target, lanes, Strand::kGaveWay});
  return false;
}

void Warp::add_strand(Strand strand) {
  if (strand.lanes == 0) return;
  for (Strand& other : strands_) {
    if (other.pc != strand.pc || other.state != strand.state) continue;
    other.lanes |= strand.lanes;
    return;
  }
  push_strand(strand);
}

// push_back would copy it through the stack, in pieces of other sizes, which stalls.
inline void Warp::push_strand(Strand strand) { strands_.emplace_back() = strand; }

// Those of the lanes whose members are all present. Lanes that have exited are not waited for.
LaneMask Warp::complete_groups(const Op& op, LaneMask present) {
  if (present == alive_) return present;
  LaneMask complete = 0;
  for_each_lane(present, [&](unsigned lane) { complete |= LaneMask{(members_of(op, lane) & ~present) == 0} << lane; });
  return complete;
}

bool Warp::run_complete_collectives() {
  for (const Strand& strand : strands_) {
    if (strand.state != Strand::kAtCollective) continue;
    const LaneMask complete = complete_groups(state_.program.ops[strand.pc], strand.lanes);
    if (complete == 0) continue;
    run_collective(strand.pc, complete);
    return true;
  }
  return false;
}

// Whether all its members wait at collectives with the same mask, as with a __syncwarp in each arm of a branch.
bool Warp::members_agree(const Strand& waiting) {
  const auto members = [&](std::uint32_t pc, LaneMask lanes) {
    return members_of(state_.program.ops[pc], std::countr_zero(lanes));
  };
  const LaneMask named = members(waiting.pc, waiting.lanes);
  return std::all_of(strands_.begin(), strands_.end(), [&](const Strand& other) {
    const LaneMask lanes = other.lanes & named;
    return lanes == 0 || (other.state == Strand::kAtCollective && members(other.pc, lanes) == named);
  });
}

// No lane can move, so the missing members of any collective wait elsewhere. Those that agree go first, since they may
// be on their way to the others.
bool Warp::run_split_collective() {
  const auto rank = [&](const Strand& strand) { return std::pair(!members_agree(strand), strand.pc); };
  const Strand* first = nullptr;
  for (const Strand& strand : strands_) {
    if (strand.state == Strand::kAtCollective && (first == nullptr || rank(strand) < rank(*first))) first = &strand;
  }
  if (first == nullptr) return false;
  const Strand waiting = *first;
  const Op& op = state_.program.ops[waiting.pc];
  const unsigned lane = std::countr_zero(waiting.lanes);
  const LaneMask members = members_of(op, lane) | LaneMask{1} << lane;
  std::vector<Strand> meeting;
  for (const Strand& other : strands_) {
    const LaneMask named = other.lanes & members;
    if (named == 0) continue;
    if (other.state == Strand::kAtCollective) meeting.push_back({other.pc, named, other.state});
    if (other.pc == waiting.pc) continue;
    state_.announce(&Observer::on_split_collective, site(op, lane),
                    site(state_.program.ops[other.pc], std::countr_zero(named)));
  }
  for (const Strand& part : meeting) run_collective(part.pc, part.lanes);
  return true;
}

void Warp::run_collective(std::uint32_t pc, LaneMask lanes) {
  for (Strand& strand : strands_) strand.lanes &= ~lanes;
  std::erase_if(strands_, [](const Strand& strand) { return strand.lanes == 0; });
  const Op& op = state_.program.ops[pc];
  state_.announce(&Observer::on_collective, op, *this, lanes);
  op.run(op, *this, lanes);
  add_strand({pc + 1, lanes, Strand::kReady});
}

}  // namespace warpdiff::sim
