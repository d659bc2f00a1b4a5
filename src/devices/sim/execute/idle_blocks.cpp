#include "devices/sim/execute/idle_blocks.hpp"

#include <algorithm>
#include <set>

namespace warpdiff::sim {
namespace {

constexpr std::size_t kMaxAnalysedOps = 64;

// Compilers vectorise this.
std::array<std::uint32_t, 2> least_and_most_of_warp(const std::uint32_t* values) {
  std::uint32_t least = UINT32_MAX;
  std::uint32_t most = 0;
  for (const std::uint32_t value : std::span(values, kWarpSize)) {
    least = std::min(least, value);
    most = std::max(most, value);
  }
  return {least, most};
}

}  // namespace

IdleBlocks::IdleBlocks(LaunchState& state) : state_(state) {
  const DecodedKernel& kernel = state.kernel;
  std::set<std::uint32_t> invariant_ids;
  for (const auto& [reg, bits] : kernel.constants) invariant_ids.insert(reg.id);
  for (const auto varies_by : {SpecialRegister::kLaunch, SpecialRegister::kThread}) {
    for (const auto& [reg, value_at] : kernel.special_registers[varies_by]) invariant_ids.insert(reg.id);
  }
  for (std::uint32_t pc = kernel.prologue; pc < kernel.entry; ++pc) {
    for_each_register(kernel.ops[pc], [&](RegisterRef reg) { invariant_ids.insert(reg.id); });
  }
  for (const Op& op : std::span(kernel.ops).subspan(kernel.entry)) {
    if ((!op.is_pure && op.role != Role::probe && op.flow != Flow::branch) || steps_.size() == kMaxAnalysedOps) break;
    steps_.push_back(step_of(op));
    if (steps_.back().operation == RangeOperation::other) continue;
    for_each_register(op, [&](RegisterRef reg) {
      if (reg.size != RegisterRef::kPredicateSize && invariant_ids.erase(reg.id) != 0) fixed_registers_.push_back(reg);
    });
  }
}

IdleBlocks::RangeStep IdleBlocks::step_of(const Op& op) {
  using enum RangeOperation;
  using Named = std::pair<std::string_view, RangeOperation>;
  constexpr std::array<Named, 13> kOperations{{{"mov", copy},
                                               {"cvt", copy},
                                               {"add", add},
                                               {"mul", multiply},
                                               {"mad", multiply},
                                               {"shl", shift_left},
                                               {"shr", shift_right},
                                               {"setp.lt", less},
                                               {"setp.le", less_or_equal},
                                               {"setp.gt", greater},
                                               {"setp.ge", greater_or_equal},
                                               {"and.pred", both},
                                               {"or.pred", either}}};
  if (!op.is_pure) return {};
  std::string name = op.instruction->opcode;
  unsigned value_bits = 64;
  for (const std::string& modifier : op.instruction->modifiers) {
    if (const auto type = ptx::type_named(modifier); type && type->is_integer()) {
      value_bits = std::min(value_bits, 8 * type->size - (type->kind == ptx::Type::kSigned ? 1 : 0));
    } else if (name == "setp" || (modifier != "lo" && modifier != "wide")) {
      name += '.' + modifier;
    }
  }
  const auto* found =
      std::find_if(kOperations.begin(), kOperations.end(), [&](const Named& named) { return named.first == name; });
  return found != kOperations.end() ? RangeStep{found->second, value_bits} : RangeStep{};
}

IdleBlocks::Interval IdleBlocks::whole_range(RegisterRef reg) {
  return {0, reg.size == RegisterRef::kPredicateSize ? 1 : low_bits(8 * reg.size)};
}

std::uint64_t IdleBlocks::find_first(const Block& prepared) {
  std::uint64_t first_idle = volume(state_.launch.grid);
  note_fixed_registers(prepared);
  if (!are_idle_from(first_idle - 1)) return first_idle;
  --first_idle;
  for (std::uint64_t first_unknown = 0; first_unknown < first_idle;) {
    const std::uint64_t middle = first_unknown + (first_idle - first_unknown) / 2;
    if (are_idle_from(middle)) {
      first_idle = middle;
    } else {
      first_unknown = middle + 1;
    }
  }
  return first_idle;
}

void IdleBlocks::skip_from(std::uint64_t first) {
  are_idle_from(first);
  const std::uint64_t threads = (volume(state_.launch.grid) - first) * volume(state_.launch.block);
  state_.edge_counts[state_.kernel.entry_edge] += threads;
  for (const std::uint32_t edge : edges_) state_.edge_counts[edge] += threads;
}

void IdleBlocks::note_fixed_registers(const Block& prepared) {
  known_.clear();
  for (const RegisterRef reg : fixed_registers_) {
    Interval range{~std::uint64_t{0}, 0};
    for (Warp* warp : prepared.warps()) {
      const auto include = [&](std::uint64_t value) {
        range = {std::min(range.low, value), std::max(range.high, value)};
      };
      if (reg.size == sizeof(std::uint32_t) && warp->launched() == kAllLanes) {
        for (const std::uint32_t value : least_and_most_of_warp(warp->values<std::uint32_t>(reg))) include(value);
      } else {
        for_each_lane(warp->launched(), [&](unsigned lane) { include(warp->get(reg, lane)); });
      }
    }
    known_.emplace_back(reg.id, range);
  }
  fixed_count_ = known_.size();
}

// Sets the ranges of %ctaid to a box that contains all blocks from `first` on.
void IdleBlocks::note_block_registers(std::uint64_t first) {
  const dim3 grid = state_.launch.grid;
  const uint3 high{grid.x - 1, grid.y - 1, grid.z - 1};
  uint3 low = coordinates(first, grid);
  if (low.z != high.z) low.y = 0;
  if (low.z != high.z || low.y != high.y) low.x = 0;
  known_.resize(fixed_count_);
  for (const auto& [reg, value_at] : state_.kernel.special_registers[SpecialRegister::kBlock]) {
    if (!is_block_coordinate(value_at)) continue;
    known_.emplace_back(reg.id, Interval{value_at({state_, low}), value_at({state_, high})});
  }
}

bool IdleBlocks::are_idle_from(std::uint64_t first) {
  const DecodedKernel& kernel = state_.kernel;
  note_block_registers(first);
  edges_.clear();
  for (std::uint32_t pc = kernel.entry;; ++pc) {
    const Op& op = kernel.ops[pc];
    const std::optional<bool> runs = passes_guard(op);
    if (!runs) return false;
    if (!*runs || op.role == Role::probe) continue;
    if (op.flow == Flow::exit) return true;
    if (op.flow == Flow::branch && op.target > pc) {
      pc = op.target - 1;
    } else if (op.is_pure && pc - kernel.entry < steps_.size()) {
      const Interval result = result_of(op, steps_[pc - kernel.entry]);
      for_each_register(op, [&](RegisterRef reg) {
        if (reg.is_result)
          known_.emplace_back(reg.id, result.high <= whole_range(reg).high ? result : whole_range(reg));
      });
    } else {
      return false;
    }
  }
}

// Returns nothing unless the guard has the same value in all threads.
std::optional<bool> IdleBlocks::passes_guard(const Op& op) {
  if (!op.is_guarded) return true;
  const Interval guard = range_of(op.guard);
  if (guard.low != guard.high) return std::nullopt;
  edges_.push_back(op.edge + (guard.low != 0 ? ptx::kTrueEdge : ptx::kFalseEdge));
  return guard.low != 0;
}

IdleBlocks::Interval IdleBlocks::range_of(RegisterRef reg) const {
  const auto found =
      std::find_if(known_.rbegin(), known_.rend(), [&](const auto& known) { return known.first == reg.id; });
  if (found == known_.rend()) return whole_range(reg);
  const Interval range = found->second;
  return reg.negated ? Interval{1 - range.high, 1 - range.low} : range;
}

// Each operation is monotonic in each operand as long as nothing overflows, so the ends of the ranges are enough.
IdleBlocks::Interval IdleBlocks::result_of(const Op& op, RangeStep step) const {
  if (step.operation == RangeOperation::other) return {};
  const Interval a = range_of(op.registers[1]);
  const Interval b = op.register_count > 2 ? range_of(op.registers[2]) : Interval{0, 0};
  const Interval c = op.register_count > 3 ? range_of(op.registers[3]) : Interval{0, 0};
  if (std::max(a.high, b.high) > low_bits(step.value_bits)) return {};
  using Wide = __uint128_t;
  const auto narrowed = [](Wide low, Wide high) {
    return high >> 64 == 0 ? Interval{static_cast<std::uint64_t>(low), static_cast<std::uint64_t>(high)} : Interval{};
  };
  switch (step.operation) {
    case RangeOperation::copy: return a;
    case RangeOperation::add: return narrowed(Wide{a.low} + b.low, Wide{a.high} + b.high);
    case RangeOperation::multiply: return narrowed(Wide{a.low} * b.low + c.low, Wide{a.high} * b.high + c.high);
    case RangeOperation::shift_left:
      return b.high < 64 ? narrowed(Wide{a.low} << b.low, Wide{a.high} << b.high) : Interval{};
    case RangeOperation::shift_right: return b.high < 64 ? Interval{a.low >> b.high, a.high >> b.low} : Interval{};
    case RangeOperation::less: return {a.high < b.low, a.low < b.high};
    case RangeOperation::less_or_equal: return {a.high <= b.low, a.low <= b.high};
    case RangeOperation::greater: return {a.low > b.high, a.high > b.low};
    case RangeOperation::greater_or_equal: return {a.low >= b.high, a.high >= b.low};
    case RangeOperation::both: return {a.low & b.low, a.high & b.high};
    case RangeOperation::either: return {a.low | b.low, a.high | b.high};
    default: return {};
  }
}

}  // namespace warpdiff::sim
