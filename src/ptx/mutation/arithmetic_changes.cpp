// Faults in arithmetic: another operator, swapped operands, a part left out, and lower precision.
#include <fmt/format.h>

#include "ptx/mutation/site.hpp"

namespace warpdiff::ptx {
namespace {

bool holds_zero(const Site& site, std::size_t index) {
  const Operand* literal = site.flow.literal_in(site.operand(index));
  return literal != nullptr && literal->value == 0;
}

// A copy with another opcode, and with the modifiers that this opcode needs.
Instruction with_opcode(const Site& site, const std::string& opcode) {
  Instruction changed = site.instruction;
  changed.opcode = opcode;
  std::erase_if(changed.modifiers, [](const std::string& one) { return is_one_of(one, {"lo", "approx", "full"}); });
  if (opcode == "mul" && site.type().is_integer()) changed.modifiers.insert(changed.modifiers.begin(), "lo");
  if (opcode == "shl") changed.modifiers.back() = bits_like(site.type());
  return changed;
}

void add_other_operator(const Site& site, Changes& changes) {
  if (!site.has_operands(3)) return;
  const auto add = [&](std::string_view from, const std::string& to, unsigned count, const char* words,
                       bool is_equivalent = false) {
    if (site.instruction.opcode != from || count == 0) return;
    changes.push_back({.kind = "operator",
                       .words = words,
                       .replacement = {with_opcode(site, to)},
                       .most_in_statement = count,
                       .is_equivalent = is_equivalent});
  };
  const StatementText& text = site.text;
  const bool has_equal_operands = site.operand(1) == site.operand(2);
  if (!site.flow.is_in_loop_header(site.instruction)) {
    add("min", "max", 1, "a minimum becomes a maximum", has_equal_operands);
    add("max", "min", 1, "a maximum becomes a minimum", has_equal_operands);
  }
  // With an integer constant, the instruction is often not the operator that was written. Its constant is changed.
  if (site.type().is_integer() && site.flow.literal_in(site.operand(2)) != nullptr) return;
  const unsigned calls = site.author == Origin::Author::wrapper ? 1 : 0;  // such as __hadd
  const unsigned sums = std::max(text.count({"+", "-"}), calls);
  add("add", "sub", sums, "an addition becomes a subtraction", holds_zero(site, 2));
  add("sub", "add", sums, "a subtraction becomes an addition", holds_zero(site, 2));
  add("mul", "add", std::max(text.count({"*"}), calls), "a multiplication becomes an addition");
  add("div", "mul", std::max(text.count({"/"}), calls), "a division becomes a multiplication");
  add("rem", "div", text.count({"%"}), "a remainder becomes a division");
  add("and", "or", text.count({"&"}), "& becomes |", has_equal_operands);
  add("or", "and", text.count({"|"}), "| becomes &", has_equal_operands);
  add("xor", "and", text.count({"^"}), "^ becomes &");
  add("shl", "shr", text.count({"<<"}), "<< becomes >>");
  add("shr", "shl", text.count({">>"}), ">> becomes <<");
}

// As in (a - b) * (a - b), or in abs(a - b).
bool has_no_use_for_sign(const Site& site) {
  const Operand& result = site.operand(0);
  return std::ranges::all_of(site.flow.readers_of(result), [&](const Instruction* reader) {
    const std::vector<Operand>& operands = reader->operands;
    const bool squares = is_one_of(reader->opcode, {"mul", "fma", "mad"}) && operands.size() >= 3 &&
                         operands[1] == result && operands[2] == result &&
                         (operands.size() == 3 || operands[3] != result);
    return squares || reader->opcode == "abs";
  });
}

void add_swapped_operands(const Site& site, Changes& changes) {
  if (!site.is({"sub", "div"}) || !site.has_operands(3)) return;
  const bool subtracts = site.is({"sub"});
  const unsigned count = site.text.count({subtracts ? "-" : "/"});
  if (count == 0) return;
  Instruction swapped = site.instruction;
  std::swap(swapped.operands[1], swapped.operands[2]);
  changes.push_back({.kind = "swapped-operands",
                     .words = fmt::format("the operands of a {} are swapped", subtracts ? "subtraction" : "division"),
                     .replacement = {std::move(swapped)},
                     .most_in_statement = count,
                     .is_equivalent = site.operand(1) == site.operand(2) || (subtracts && has_no_use_for_sign(site))});
}

void add_half_of_multiply_add(const Site& site, Changes& changes) {
  if (!site.is({"fma", "mad"}) || !site.has_operands(4)) return;
  const bool is_called = site.text.mentions({"fma"});
  const unsigned sums = std::max(site.text.count({"+", "-"}), is_called ? 1U : 0U);
  const unsigned products = std::max(site.text.count({"*"}), is_called ? 1U : 0U);
  if (sums == 0) return;
  Instruction product = with_opcode(site, "mul");
  product.operands.pop_back();
  changes.push_back({.kind = "operator",
                     .words = "the term that is added to a product is left out",
                     .replacement = {std::move(product)},
                     .most_in_statement = sums,
                     .is_equivalent = holds_zero(site, 3)});
  if (products == 0 || site.flow.literal_in(site.operand(2)) != nullptr) return;
  Instruction sum = with_opcode(site, "add");
  sum.operands.erase(sum.operands.begin() + 2);
  changes.push_back({.kind = "operator",
                     .words = "a factor of a product is left out",
                     .replacement = {std::move(sum)},
                     .most_in_statement = products});
}

void add_dropped_sign(const Site& site, Changes& changes) {
  if (!site.is({"neg", "abs"}) || !site.has_operands(2)) return;
  const bool negates = site.is({"neg"});
  if (negates ? site.text.count({"-"}) == 0 : !site.text.mentions({"abs"}) && !site.text.is_opaque()) return;
  changes.push_back(
      {.kind = "operator",
       .words = negates ? "a minus sign is left out" : "the absolute value is not taken",
       .replacement = {in_place_of(site.instruction, "mov", {bits_like(site.type())}, site.instruction.operands)},
       .is_equivalent = has_no_use_for_sign(site)});
}

// The result keeps its range, and loses the bits that the next smaller type lacks.
void add_lower_precision(const Site& site, Changes& changes) {
  const bool is_function = site.is({"ex2", "lg2", "sin", "cos", "tanh", "sqrt", "rsqrt", "rcp"});
  const bool is_operator = site.is({"add", "sub", "mul", "fma", "div"}) && site.is_users_arithmetic();
  if (site.type().kind != Type::kFloat || !(is_function || is_operator)) return;
  const Operand& result = site.operand(0);
  const auto narrows = [&](const Instruction* reader) {
    return reader->opcode == "cvt" && std::ranges::any_of(reader->modifiers, [&](const std::string& modifier) {
             const Type type = type_named(modifier).value_or(Type{});
             return type.is_float() && (type.kind == Type::kOtherFloat || type.size < site.type().size);
           });
  };
  if (std::ranges::all_of(site.flow.readers_of(result), narrows)) return;
  const bool is_double = site.type().size == 8;
  const Operand kept_bits = integer_operand(-(std::int64_t{1} << (is_double ? 52 - 23 : 23 - 10)));
  changes.push_back(
      {.kind = "precision",
       .words = fmt::format("the arithmetic has only the precision of a {}", is_double ? "float" : "half"),
       .replacement = {site.instruction,
                       in_place_of(site.instruction, "and", {bits_like(site.type())}, {result, result, kept_bits})},
       .is_for_whole_line = true});
}

void add_first_block_only(const Site& site, Changes& changes) {
  constexpr std::string_view kBlockIndex = "%ctaid.";
  if (!site.is({"mov"}) || !site.has_operands(2) || !site.operand(1).name.starts_with(kBlockIndex)) return;
  Instruction changed = site.instruction;
  changed.operands[1] = integer_operand(0);
  changes.push_back({.kind = "index",
                     .words = fmt::format("blockIdx.{} is always 0", site.operand(1).name.substr(kBlockIndex.size())),
                     .replacement = {std::move(changed)},
                     .is_for_whole_line = true});
}

}  // namespace

void add_arithmetic_changes(const Site& site, Changes& changes) {
  if (site.author == Origin::Author::library || !only_computes(site.instruction)) return;
  add_lower_precision(site, changes);
  add_first_block_only(site, changes);
  const bool is_special = std::ranges::any_of(site.instruction.modifiers, [](const std::string& modifier) {
    return is_one_of(modifier, {"pred", "hi", "wide", "relu", "oob"});
  });
  if (is_special || site.type().size == 0 || !site.is_users_arithmetic()) return;
  add_other_operator(site, changes);
  add_swapped_operands(site, changes);
  add_half_of_multiply_add(site, changes);
  add_dropped_sign(site, changes);
}

}  // namespace warpdiff::ptx
