// Faults in constants: those of arithmetic, those that are stored, and the first values of variables.
#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "ptx/analysis.hpp"
#include "ptx/mutation/site.hpp"
#include "support/bytes.hpp"

namespace warpdiff::ptx {
namespace {

struct OtherConstant {
  Operand literal;
  std::string words;
};

Operand other_float(const Operand& literal) {
  const double number = number_in(literal);
  const bool is_extreme = !(std::abs(number) < 1e30);  // it stands for "no value yet", and twice that does too
  double other = number == 0 ? 1 : 2 * number;
  if (is_extreme) other = 0;
  Operand changed = literal;
  changed.value = literal.kind == Operand::kFloat64 ? std::bit_cast<std::int64_t>(other)
                                                    : std::bit_cast<std::uint32_t>(static_cast<float>(other));
  return changed;
}

std::string shown(const Operand& literal) {
  return literal.kind == Operand::kInteger ? std::to_string(literal.value) : fmt::format("{:.6g}", number_in(literal));
}

Operand one_larger(const Operand& literal) {
  return integer_operand(
      static_cast<std::int64_t>(static_cast<std::uint64_t>(literal.value) + (literal.value < 0 ? -1 : 1)));
}

// The words give the number only if the statement does. Any other may differ between copies of the statement.
OtherConstant off_by_one(const Site& site, const Operand& literal, std::string_view what) {
  const Operand other = one_larger(literal);
  const double number = std::abs(number_in(literal));
  if (!site.text.has_number(number)) return {other, fmt::format("{} is off by one", what)};
  return {other, fmt::format("the constant {:.0f} becomes {:.0f}", number, number + 1)};
}

// A mask of low bits loses its highest bit, and a mask that clears low bits clears one more.
Operand smaller_mask(const Operand& literal) {
  const auto bits = static_cast<std::uint64_t>(literal.value);
  return integer_operand(
      static_cast<std::int64_t>(literal.value < 0 ? bits & (bits - 1) : bits ^ std::bit_floor(bits)));
}

// The compiler turns a multiplication, a division or a remainder by a power of two into a shift or a mask.
std::optional<OtherConstant> other_bit_constant(const Site& site, const Operand& literal) {
  const auto has = [&](std::string_view written) { return site.text.count({written}) != 0; };
  if (site.is({"shl", "shr"})) {
    const bool is_left = site.is({"shl"});
    if (has(is_left ? "<<" : ">>")) return off_by_one(site, literal, "the distance of a shift");
    if (has(is_left ? "*" : "/"))
      return {{one_larger(literal), is_left ? "a constant factor is doubled" : "a constant divisor is doubled"}};
  }
  if (literal.value == 0) return std::nullopt;
  if ((site.is({"and"}) && has("&")) || (site.is({"or"}) && has("|")) || (site.is({"xor"}) && has("^")))
    return {{smaller_mask(literal), "a constant mask loses a bit"}};
  if (site.is({"and"}) && has("%")) return {{smaller_mask(literal), "the constant divisor of a remainder is wrong"}};
  return std::nullopt;
}

std::optional<OtherConstant> other_integer(const Site& site, std::size_t index, const Operand& literal) {
  const StatementText& text = site.text;
  const bool is_term = site.is({"add", "sub"}) || (site.is({"mad"}) && index == 3);
  if (is_term && text.count({"+", "-"}) != 0) return off_by_one(site, literal, "an added constant");
  if (site.is({"mul", "mad"}) && !is_term && site.instruction.has("lo") && text.count({"*"}) != 0)
    return off_by_one(site, literal, "a constant factor");
  if (site.is({"div", "rem"}) && text.count({"/", "%"}) != 0) return off_by_one(site, literal, "a constant divisor");
  if (site.is({"min", "max"}) && !text.is_loop()) return off_by_one(site, literal, "a constant limit");
  const bool tests_equality = site.is({"setp"}) && (site.instruction.has("eq") || site.instruction.has("ne")) &&
                              text.count({"==", "!="}) != 0 && !text.is_loop();
  if ((tests_equality || site.is({"selp", "st", "atom", "red"})) && text.has_number(number_in(literal)))
    return off_by_one(site, literal, "a constant");
  return index == 2 ? other_bit_constant(site, literal) : std::nullopt;
}

void add_other_constants(const Site& site, Changes& changes) {
  const bool is_stored = site.is({"st", "atom", "red"}) && !site.instruction.has("param");
  const bool is_computed = only_computes(site.instruction) && !site.is({"mov", "cvt"}) && site.is_users_arithmetic();
  if (!is_stored && !is_computed) return;
  for (std::size_t index = 1; index < site.instruction.operands.size(); ++index) {
    const Operand* literal = site.flow.literal_in(site.operand(index));
    if (literal == nullptr || site.type().kind == Type::kPredicate) continue;
    std::optional<OtherConstant> other;
    if (literal->kind != Operand::kInteger) {
      const Operand changed = other_float(*literal);
      other = {changed, fmt::format("the constant {} becomes {}", shown(*literal), shown(changed))};
    } else if (site.type().is_integer()) {
      other = other_integer(site, index, *literal);
    }
    if (!other) continue;
    Instruction changed = site.instruction;
    changed.operands[index] = other->literal;
    changes.push_back({.kind = "constant", .words = std::move(other->words), .replacement = {std::move(changed)}});
  }
}

// Each step of a reduction has another distance, and is a mutant of its own.
void add_other_shuffle(const Site& site, Changes& changes) {
  if (!site.is({"shfl"}) || site.instruction.operands.size() < 4) return;
  if (!site.text.mentions({"shfl", "shuffle"}) && !site.text.is_opaque()) return;
  const Operand* literal = site.flow.literal_in(site.operand(2));
  Instruction changed = site.instruction;
  std::string words = "a shuffle reads the thread's own lane";
  changed.operands[2] = integer_operand(0);
  if (site.instruction.has("idx")) {
    const bool reads_first_lane = literal != nullptr && literal->value == 0;
    changed.operands[2].value = reads_first_lane ? 1 : 0;
    words = fmt::format("a shuffle reads lane {}", changed.operands[2].value);
  } else if (literal != nullptr) {
    words = fmt::format("the shuffle by {} reads the thread's own lane", literal->value);
  }
  changes.push_back({.kind = "index", .words = std::move(words), .replacement = {std::move(changed)}});
}

const Operand* literal_moved_by(const Instruction& instruction, const DataFlow& flow) {
  const bool moves = instruction.opcode == "mov" && instruction.operands.size() == 2 && !instruction.has("pred") &&
                     instruction.operands[0].kind == Operand::kName;
  return moves ? flow.literal_in(instruction.operands[1]) : nullptr;
}

// Triton sets the registers of a masked load first, whether or not the user gave a value. Their type is unknown.
std::optional<OtherConstant> other_first_value(const Site& site, const Instruction& move, const Operand& literal) {
  if (site.is({"ld"}) && site.instruction.guard && site.text.is_python()) {
    if (!site.text.mentions({"other"})) return std::nullopt;
    constexpr std::uint64_t kNearOne = 0x3ff0'3f80'3f80'3f80;  // in each type of float, from 16 bits to 64
    const auto bits = static_cast<std::int64_t>(kNearOne & low_bits(8 * type_of(move).size));
    const Operand other =
        literal.kind != Operand::kInteger ? other_float(literal) : integer_operand(literal.value == 0 ? bits : 0);
    return {{other, "a masked load gives another value than its `other`"}};
  }
  if (literal.kind == Operand::kInteger && site.type().is_float()) return std::nullopt;
  const Operand other =
      literal.kind == Operand::kInteger ? integer_operand(literal.value == 0 ? 1 : 0) : other_float(literal);
  return {
      {other, fmt::format("a variable that this line sets starts as {}, and not as {}", shown(other), shown(literal))}};
}

// The instruction that gives a variable its first value has no reliable line. So the fault is put down to the first
// instruction that gives it another.
void add_other_first_values(const Site& site, const Operand& variable, Changes& changes) {
  const Instructions& writers = site.flow.writers_of(variable);
  const auto first_update = std::ranges::find_if(
      writers, [&](const Instruction* one) { return literal_moved_by(*one, site.flow) == nullptr; });
  if (first_update == writers.end() || *first_update != &site.instruction) return;
  for (const Instruction* move : writers) {
    const Operand* literal = literal_moved_by(*move, site.flow);
    std::optional<OtherConstant> other = literal != nullptr ? other_first_value(site, *move, *literal) : std::nullopt;
    if (!other) continue;
    Instruction changed = *move;
    changed.operands[1] = other->literal;
    changes.push_back({.kind = "constant",
                       .words = std::move(other->words),
                       .replacement = {std::move(changed)},
                       .is_for_whole_line = true,
                       .replaces = move});
  }
}

}  // namespace

void add_constant_changes(const Site& site, Changes& changes) {
  if (site.author == Origin::Author::library || site.instruction.operands.empty()) return;
  add_other_constants(site, changes);
  add_other_shuffle(site, changes);
  if (!site.is_users_arithmetic() || !(only_computes(site.instruction) || site.is({"ld"}))) return;
  for_each_operand(site.operand(0), [&](const Operand& result) {
    if (result.kind == Operand::kName) add_other_first_values(site, result, changes);
  });
}

}  // namespace warpdiff::ptx
