#include "devices/sim/execute/idle_blocks.hpp"

#include <algorithm>
#include <set>

namespace warpdiff::sim {
namespace {

constexpr std::size_t kMostSteps = 64;

}  // namespace

IdleBlocks::IdleBlocks(LaunchState& state) : state_(state) {
  const Program& program = state.program;
  std::set<std::uint32_t> unnoted;
  for (const auto& [row, bits] : program.constants) unnoted.insert(row.id);
  for (const auto varies_by : {SpecialRegister::kLaunch, SpecialRegister::kThread}) {
    for (const auto& [row, value_at] : program.special_registers[varies_by]) unnoted.insert(row.id);
  }
  for (std::uint32_t pc = program.prologue; pc < program.entry; ++pc) {
    for_each_row(program.ops[pc], [&](Row row) { unnoted.insert(row.id); });
  }
  for (const Op& op : std::span(program.ops).subspan(program.entry)) {
    if ((!op.is_pure && op.role != Role::probe && op.flow != Flow::branch) || steps_.size() == kMostSteps) break;
    if (steps_.emplace_back(step_of(op)).operation == Operation::other) continue;
    for_each_row(op, [&](Row row) {
      if (row.size != Row::kPredicateSize && unnoted.erase(row.id) != 0) fixed_rows_.push_back(row);
    });
  }
}

IdleBlocks::Step IdleBlocks::step_of(const Op& op) {
  using enum Operation;
  using Named = std::pair<std::string_view, Operation>;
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
  return found != kOperations.end() ? Step{found->second, value_bits} : Step{};
}

IdleBlocks::Range IdleBlocks::whole_range(Row row) {
  return {0, row.size == Row::kPredicateSize ? 1 : low_bits(8 * row.size)};
}

std::uint64_t IdleBlocks::find_first(const Block& started) {
  std::uint64_t first_idle = volume(state_.launch.grid);
  note_fixed_rows(started);
  if (!are_idle_from(first_idle - 1)) return first_idle;
  --first_idle;
  for (std::uint64_t first_unknown = 0; first_unknown < first_idle;) {
    const std::uint64_t middle = first_unknown + (first_idle - first_unknown) / 2;
    are_idle_from(middle) ? first_idle = middle : first_unknown = middle + 1;
  }
  return first_idle;
}

void IdleBlocks::skip_from(std::uint64_t first) {
  are_idle_from(first);
  const std::uint64_t threads = (volume(state_.launch.grid) - first) * volume(state_.launch.block);
  state_.edge_counts[state_.program.entry_edge] += threads;
  for (const std::uint32_t edge : edges_) state_.edge_counts[edge] += threads;
}

void IdleBlocks::note_fixed_rows(const Block& started) {
  known_.clear();
  for (const Row row : fixed_rows_) {
    Range range{~std::uint64_t{0}, 0};
    for (Warp* warp : started.warps()) {
      for_each_lane(warp->launched(), [&](unsigned lane) {
        range = {std::min(range.low, warp->get(row, lane)), std::max(range.high, warp->get(row, lane))};
      });
    }
    known_.emplace_back(row.id, range);
  }
  fixed_count_ = known_.size();
}

// A box of coordinates that holds the blocks from `first` on.
void IdleBlocks::note_block_rows(std::uint64_t first) {
  const dim3 grid = state_.launch.grid;
  const uint3 high{grid.x - 1, grid.y - 1, grid.z - 1};
  uint3 low = coordinates(first, grid);
  if (low.z != high.z) low.y = 0;
  if (low.z != high.z || low.y != high.y) low.x = 0;
  known_.resize(fixed_count_);
  for (const auto& [row, value_at] : state_.program.special_registers[SpecialRegister::kBlock]) {
    if (!is_block_coordinate(value_at)) continue;
    known_.emplace_back(row.id, Range{value_at({state_, low}), value_at({state_, high})});
  }
}

bool IdleBlocks::are_idle_from(std::uint64_t first) {
  const Program& program = state_.program;
  note_block_rows(first);
  edges_.clear();
  for (std::uint32_t pc = program.entry;; ++pc) {
    const Op& op = program.ops[pc];
    const std::optional<bool> runs = passes_guard(op);
    if (!runs) return false;
    if (!*runs || op.role == Role::probe) continue;
    if (op.flow == Flow::exit) return true;
    if (op.flow == Flow::branch && op.target > pc) {
      pc = op.target - 1;
    } else if (op.is_pure && pc - program.entry < steps_.size()) {
      const Range result = result_of(op, steps_[pc - program.entry]);
      for_each_row(op, [&](Row row) {
        if (row.is_result)
          known_.emplace_back(row.id, result.high <= whole_range(row).high ? result : whole_range(row));
      });
    } else {
      return false;
    }
  }
}

// If all threads agree.
std::optional<bool> IdleBlocks::passes_guard(const Op& op) {
  if (!op.is_guarded) return true;
  const Range guard = range_of(op.guard);
  if (guard.low != guard.high) return std::nullopt;
  edges_.push_back(op.edge + (guard.low != 0 ? ptx::kTrueEdge : ptx::kFalseEdge));
  return guard.low != 0;
}

IdleBlocks::Range IdleBlocks::range_of(Row row) const {
  const auto found =
      std::find_if(known_.rbegin(), known_.rend(), [&](const auto& known) { return known.first == row.id; });
  if (found == known_.rend()) return whole_range(row);
  const Range range = found->second;
  return row.negated ? Range{1 - range.high, 1 - range.low} : range;
}

// Each operation rises or falls steadily with each operand, as long as nothing overflows.
IdleBlocks::Range IdleBlocks::result_of(const Op& op, Step step) const {
  if (step.operation == Operation::other) return {};
  const Range a = range_of(op.rows[1]);
  const Range b = op.row_count > 2 ? range_of(op.rows[2]) : Range{0, 0};
  const Range c = op.row_count > 3 ? range_of(op.rows[3]) : Range{0, 0};
  if (std::max(a.high, b.high) > low_bits(step.value_bits)) return {};
  using Wide = __uint128_t;
  const auto narrowed = [](Wide low, Wide high) {
    return high >> 64 == 0 ? Range{static_cast<std::uint64_t>(low), static_cast<std::uint64_t>(high)} : Range{};
  };
  switch (step.operation) {
    case Operation::copy: return a;
    case Operation::add: return narrowed(Wide{a.low} + b.low, Wide{a.high} + b.high);
    case Operation::multiply: return narrowed(Wide{a.low} * b.low + c.low, Wide{a.high} * b.high + c.high);
    case Operation::shift_left: return b.high < 64 ? narrowed(Wide{a.low} << b.low, Wide{a.high} << b.high) : Range{};
    case Operation::shift_right: return b.high < 64 ? Range{a.low >> b.high, a.high >> b.low} : Range{};
    case Operation::less: return {a.high < b.low, a.low < b.high};
    case Operation::less_or_equal: return {a.high <= b.low, a.low <= b.high};
    case Operation::greater: return {a.low > b.high, a.high > b.low};
    case Operation::greater_or_equal: return {a.low >= b.high, a.high >= b.low};
    case Operation::both: return {a.low & b.low, a.high & b.high};
    case Operation::either: return {a.low | b.low, a.high | b.high};
    default: return {};
  }
}

}  // namespace warpdiff::sim
