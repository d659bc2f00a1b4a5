#include "devices/sim/checks/definedness/registers.hpp"

#include <map>

namespace warpdiff::checks::definedness {
namespace {

using sim::LaneMask;
using sim::Op;
using sim::Row;

Mark computed(Mark mark, std::uint64_t bits) {
  mark.bits = bits;
  mark.source.is_computed = true;
  return mark;
}

std::uint64_t from_lowest_up(std::uint64_t bits) { return bits | -bits; }

bool has_only_integer_types(const ptx::Instruction& instruction) {
  return std::all_of(instruction.modifiers.begin(), instruction.modifiers.end(), [](const std::string& modifier) {
    const auto type = ptx::type_named(modifier);
    return type ? type->is_integer() : modifier == "lo" || modifier == "wide";
  });
}

std::uint64_t bits_of_narrowest_type(const ptx::Instruction& instruction) {
  unsigned size = sizeof(std::uint64_t);
  for (const std::string& modifier : instruction.modifiers) {
    if (const auto type = ptx::type_named(modifier)) size = std::min<unsigned>(size, type->size);
  }
  return low_bits(8 * size);
}

bool copies_bits(std::string_view opcode) { return opcode == "mov" || opcode == "cvta" || opcode == "not"; }

bool tests_integer_equality(const ptx::Instruction& instruction) {
  return instruction.opcode == "setp" && (instruction.has("eq") || instruction.has("ne")) && !instruction.has("f32") &&
         !instruction.has("f64");
}

bool rearranges(const ptx::Instruction& instruction) {
  const std::string& opcode = instruction.opcode;
  constexpr std::array<std::string_view, 9> kRearranging{"prmt", "bfi",  "bfe",  "shf", "lop3",
                                                         "brev", "dp4a", "dp2a", "slct"};
  const bool is_packed =
      opcode.starts_with('v') || std::any_of(instruction.modifiers.begin(), instruction.modifiers.end(),
                                             [](const std::string& modifier) { return modifier.ends_with("x2"); });
  return is_packed || std::count(kRearranging.begin(), kRearranging.end(), opcode) != 0;
}

Mark shifted(Mark mark, std::uint64_t distance, bool goes_left) {
  mark.source.is_computed |= distance % 8 != 0 ? 1 : 0;  // more likely a multiplication than bytes on the move
  mark.bits = distance >= 64 ? 0 : goes_left ? mark.bits << distance : mark.bits >> distance;
  return mark;
}

}  // namespace

std::uint64_t all_bits_of(Row row) { return row.size == Row::kPredicateSize ? 1 : low_bits(8 * row.size); }

Rule rule_for(const Op& op) {
  const ptx::Instruction& instruction = *op.instruction;
  const std::string& opcode = instruction.opcode;
  const bool is_integer = has_only_integer_types(instruction);
  const bool has_parts = opcode == "mov" || opcode == "wmma" || opcode == "ldmatrix" || opcode == "stmatrix";
  if (has_parts && op.row_count > 2) return op.rows[1].is_result ? Rule::unpacks : Rule::packs;
  if (op.row_count == 2 && copies_bits(opcode)) return Rule::copies;
  if (op.row_count == 2 && opcode == "cvt" && is_integer) return Rule::converts;
  if (opcode == "selp" && op.row_count == 4) return Rule::selects;
  if (op.row_count == 3 && tests_integer_equality(instruction)) return Rule::tests_equality;
  if (is_integer && op.row_count == (opcode == "mad" ? 4 : 3)) {
    if (opcode == "add" || opcode == "sub") return Rule::adds;
    if (opcode == "mul" || opcode == "mad") return Rule::multiplies;
  }
  static const auto& kBinary = *new std::map<std::string_view, Rule>{{"and", Rule::ands},
                                                                     {"or", Rule::ors},
                                                                     {"xor", Rule::flips},
                                                                     {"shl", Rule::shifts_left},
                                                                     {"shr", Rule::shifts_right}};
  if (const auto found = kBinary.find(opcode); found != kBinary.end() && op.row_count == 3) return found->second;
  return rearranges(instruction) ? Rule::rearranges : Rule::mixes;
}

void RegisterMarks::clear() {
  for (const MarkedRow& row : marked_) rows_[row.id].lanes = 0;
  marked_.clear();
}

Mark RegisterMarks::get(Row row, unsigned lane) const {
  return sim::has_lane(undefined_lanes(row), lane) ? marked_[rows_[row.id].index].marks[lane] : Mark{};
}

void RegisterMarks::set(Row row, unsigned lane, Mark mark) {
  mark.bits = row.size == Row::kPredicateSize ? (mark ? 1 : 0) : mark.bits & all_bits_of(row);
  if (!mark) return define(row, LaneMask{1} << lane);
  if (row.id >= rows_.size()) rows_.resize(row.id + 1);
  RowState& state = rows_[row.id];
  if (state.lanes == 0) {
    state.index = static_cast<std::uint32_t>(marked_.size());
    marked_.emplace_back().id = row.id;
  }
  state.lanes |= LaneMask{1} << lane;
  marked_[state.index].marks[lane] = mark;
}

void RegisterMarks::define(Row row, LaneMask lanes) {
  if (undefined_lanes(row) == 0 || (rows_[row.id].lanes &= ~lanes) != 0) return;
  const std::uint32_t index = rows_[row.id].index;
  marked_[index] = marked_.back();
  rows_[marked_[index].id].index = index;
  marked_.pop_back();
}

LaneMask RegisterMarks::undefined_sources(const Op& op) const {
  LaneMask lanes = 0;
  for_each_row(op, [&](Row row) { lanes |= row.is_result ? 0 : undefined_lanes(row); });
  return lanes;
}

Mark RegisterMarks::first_source(const Op& op, unsigned lane) const {
  Mark first;
  for_each_row(op, [&](Row row) {
    if (!first && !row.is_result) first = get(row, lane);
  });
  return first;
}

void RegisterMarks::define_results(const Op& op, LaneMask lanes) {
  for_each_row(op, [&](Row row) {
    if (row.is_result) define(row, lanes);
  });
}

void RegisterMarks::propagate(Rule rule, const Op& op, sim::Warp& warp, LaneMask lanes) {
  const LaneMask undefined = undefined_sources(op) & lanes;
  define_results(op, lanes & ~undefined);
  sim::for_each_lane(undefined, [&](unsigned lane) {
    Mark result = result_of(rule, op, warp, lane);
    for_each_row(op, [&](Row row) {
      if (!row.is_result) return;
      set(row, lane, result);
      if (rule == Rule::unpacks) result.bits >>= 8 * row.size % 64;
    });
  });
}

Mark RegisterMarks::result_of(Rule rule, const Op& op, sim::Warp& warp, unsigned lane) const {
  Mark result = first_source(op, lane);
  const auto bits = [&](unsigned index) { return get(op.rows[index], lane).bits; };
  const auto value = [&](unsigned index) { return warp.bits_of(op.rows[index], lane); };
  const auto moved = [&](std::uint64_t undefined) { return Mark{undefined, result.source}; };
  constexpr std::uint64_t kAll = ~std::uint64_t{0};
  switch (rule) {
    case Rule::copies:
    case Rule::unpacks: return result;
    case Rule::converts: return moved(result.bits & bits_of_narrowest_type(*op.instruction));
    case Rule::packs:
      result.bits = 0;
      for (unsigned part = 1; part < op.row_count; ++part)
        result.bits |= bits(part) << 8 * op.rows[1].size * (part - 1);
      return result;
    case Rule::selects:
      if (bits(3) == 0) return get(op.rows[value(3) != 0 ? 1 : 2], lane);
      return computed(get(op.rows[3], lane), bits(1) | bits(2) | (value(1) ^ value(2)));
    case Rule::ands: return moved((bits(1) & (bits(2) | value(2))) | (bits(2) & value(1)));
    case Rule::ors: return moved((bits(1) & (bits(2) | ~value(2))) | (bits(2) & ~value(1)));
    case Rule::flips: return op.rows[1].id == op.rows[2].id ? Mark{} : computed(result, bits(1) | bits(2));
    case Rule::shifts_left:
    case Rule::shifts_right:
      return bits(2) != 0 ? computed(result, kAll) : shifted(result, value(2), rule == Rule::shifts_left);
    case Rule::adds: return computed(result, from_lowest_up(bits(1) | bits(2)));
    case Rule::multiplies: {
      const bool has_zero = (bits(1) | value(1)) == 0 || (bits(2) | value(2)) == 0;
      return computed(result, from_lowest_up((has_zero ? 0 : bits(1) | bits(2)) | (op.row_count > 3 ? bits(3) : 0)));
    }
    case Rule::tests_equality: return computed(result, ((value(1) ^ value(2)) & ~(bits(1) | bits(2))) != 0 ? 0 : kAll);
    case Rule::rearranges: {
      // Only if nothing that is defined could have come through.
      bool is_all_undefined = true;
      for (unsigned index = 1; index < std::min<unsigned>(op.row_count, 3); ++index) {
        is_all_undefined &= bits(index) == all_bits_of(op.rows[index]);
      }
      return moved(is_all_undefined && !op.instruction->opcode.starts_with("dp") ? kAll : 0);
    }
    default: return computed(result, kAll);
  }
}

}  // namespace warpdiff::checks::definedness
