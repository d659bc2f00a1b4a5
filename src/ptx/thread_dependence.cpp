#include "ptx/thread_dependence.hpp"

#include <algorithm>
#include <set>

#include "ptx/analysis.hpp"
#include "support/prefixes.hpp"

namespace warpdiff::ptx {
namespace {

constexpr unsigned kAllThreadBits = ThreadSet().size() - 1;

bool writes_first_operand(const Instruction& instruction) {
  return !instruction.operands.empty() && instruction.operands.front().kind != Operand::kAddress &&
         !starts_with_any(instruction.opcode, {"bra", "brx", "nanosleep"}) &&
         (!instruction.opcode.starts_with("bar") || instruction.has("red"));
}

std::vector<std::string_view> names_in_operands(std::span<const Operand> operands) {
  std::vector<std::string_view> names;
  for (const Operand& operand : operands) {
    for_each_operand(operand, [&](const Operand& part) {
      if (part.kind == Operand::kName) names.emplace_back(part.name);
    });
  }
  return names;
}

// For operands that are not negative, so that their signedness does not matter. Empty for any other instruction.
std::optional<std::uint64_t> evaluate_small(const Instruction& instruction, std::uint64_t a, std::uint64_t b,
                                            std::uint64_t c) {
  constexpr std::uint64_t kLargestShift = 31;
  const std::string& opcode = instruction.opcode;
  if (opcode == "mov") return a;
  if (opcode == "and") return a & b;
  if (opcode == "or") return a | b;
  if (opcode == "xor") return a ^ b;
  if (opcode == "add") return a + b;
  if (opcode == "shl" && b <= kLargestShift) return a << b;
  if (opcode == "shr" && b <= kLargestShift) return a >> b;
  if (opcode == "bfe" && instruction.has("u32") && b + c <= kLargestShift) return a >> b & ((1U << c) - 1);
  if (opcode == "cvt" && instruction.modifiers.size() == 2) return a;
  if (opcode != "setp" || instruction.operands.size() != 3) return std::nullopt;
  if (instruction.has("eq") || instruction.has("ne")) return (a == b) == instruction.has("eq");
  if (instruction.has("lt") || instruction.has("ge")) return (a < b) == instruction.has("lt");
  if (instruction.has("gt") || instruction.has("le")) return (a > b) == instruction.has("gt");
  return std::nullopt;
}

bool has_only_wide_integer_types(const Instruction& instruction) {
  return std::ranges::all_of(instruction.modifiers, [](const std::string& modifier) {
    const std::optional<Type> type = type_named(modifier);
    return !type || type->kind == Type::kPredicate || (type->is_integer() && type->size >= 2);
  });
}

}  // namespace

bool is_thread_arithmetic(const Instruction& instruction) {
  static const auto& opcodes = *new std::set<std::string_view>{
      "abs",  "add", "and", "bfe",  "bfi",  "bfind", "brev", "clz",  "copysign", "cos",  "cvt",
      "cvta", "div", "ex2", "fma",  "lg2",  "lop3",  "mad",  "max",  "min",      "mov",  "mul",
      "neg",  "not", "or",  "popc", "rcp",  "rem",   "prmt", "selp", "rsqrt",    "set",  "setp",
      "shf",  "shl", "shr", "sin",  "slct", "sqrt",  "sub",  "xor",  "tanh",     "testp"};
  return instruction.syntax_error.empty() && opcodes.contains(instruction.opcode) && !instruction.has("cc");
}

std::optional<unsigned> butterfly_distance(const Instruction& instruction) {
  const std::vector<Operand>& operands = instruction.operands;
  if (instruction.opcode != "shfl" || !instruction.has("bfly") || operands.size() != 5) return std::nullopt;
  const auto is_constant = [](const Operand& operand) { return operand.kind == Operand::kInteger; };
  if (!std::all_of(operands.begin() + 2, operands.end(), is_constant) || operands[3].value != 31) return std::nullopt;
  return static_cast<unsigned>(operands[2].value & 31);
}

std::vector<std::string_view> names_written_by(const Instruction& instruction) {
  return names_in_operands(std::span(instruction.operands).first(writes_first_operand(instruction) ? 1 : 0));
}

std::vector<std::string_view> names_read_by(const Instruction& instruction) {
  return names_in_operands(std::span(instruction.operands).subspan(writes_first_operand(instruction) ? 1 : 0));
}

ThreadDependence::ThreadDependence(const Function& kernel, unsigned threads) : threads_(threads) {
  Register& index = registers_["%tid.x"];
  index.bits = kAllThreadBits;
  for (unsigned thread = 0; thread < threads; ++thread) {
    all_.set(thread);
    index.values.push_back(thread);
  }
  for_each_instruction(kernel, [&](const Instruction& instruction) {
    for (const std::string_view name : names_written_by(instruction)) ++registers_[name].definitions;
  });
  do {
    for_each_instruction(kernel, [&](const Instruction& instruction) { evaluate(instruction); });
  } while (forget_if_definitions_differ());
  for (bool has_grown = true; std::exchange(has_grown, false);)
    for_each_instruction(kernel, [&](const Instruction& instruction) { has_grown |= spread_bits(instruction); });
}

unsigned ThreadDependence::bits_of(std::string_view name) const {
  if (const auto found = registers_.find(name); found != registers_.end()) return found->second.bits;
  const bool is_uniform = !name.starts_with('%') || starts_with_any(name, {"%ctaid", "%nctaid", "%ntid", "%cluster"});
  return is_uniform ? 0 : kAllThreadBits;
}

unsigned ThreadDependence::bits_read_by(const Instruction& instruction) const {
  unsigned bits = instruction.guard ? bits_of(instruction.guard->name) : 0;
  for (const std::string_view name : names_read_by(instruction)) bits |= bits_of(name);
  return bits;
}

// Only values that every integer type of 16 bits or more holds alike are followed.
ThreadDependence::Values ThreadDependence::values_of(const Operand& operand) const {
  if (operand.kind == Operand::kInteger && operand.value >= 0 && operand.value <= INT16_MAX)
    return Values(threads_, static_cast<std::uint32_t>(operand.value));  // NOLINT(modernize-return-braced-init-list)
  const auto found = registers_.find(operand.name);
  const bool is_plain = operand.kind == Operand::kName && operand.value == 0 && !operand.negated;
  return is_plain && found != registers_.end() ? found->second.values : Values();
}

ThreadSet ThreadDependence::may_be_true(const Operand& predicate) const {
  const auto found = registers_.find(predicate.name);
  if (predicate.kind != Operand::kName || found == registers_.end()) return all_;
  const Register& known = found->second;
  if (!predicate.negated) return known.may_be_true.value_or(all_);
  return known.values.empty() ? all_ : all_ & ~known.may_be_true.value_or(ThreadSet());
}

ThreadSet ThreadDependence::threads_running(const Instruction& instruction) const {
  return instruction.guard ? may_be_true(*instruction.guard) : all_;
}

void ThreadDependence::evaluate(const Instruction& instruction) {
  const std::vector<Operand>& operands = instruction.operands;
  if (!is_thread_arithmetic(instruction) || instruction.guard || operands.size() < 2 || operands.size() > 4 ||
      operands[0].kind != Operand::kName || !has_only_wide_integer_types(instruction))
    return;
  Register& result = registers_[operands[0].name];
  if (result.has_differing_definitions) return;
  if (result.definitions == 1 && instruction.opcode == "and" && instruction.has("pred") && operands.size() == 3)
    result.may_be_true = may_be_true(operands[1]) & may_be_true(operands[2]);

  std::array<Values, 3> sources;
  for (std::size_t index = 0; index < sources.size(); ++index) {
    sources[index] = index + 1 < operands.size() ? values_of(operands[index + 1]) : Values(threads_, 0);
    if (sources[index].empty()) return;
  }
  Values values;
  for (unsigned thread = 0; thread < threads_; ++thread) {
    const auto value = evaluate_small(instruction, sources[0][thread], sources[1][thread], sources[2][thread]);
    if (!value || *value > INT16_MAX) return;
    values.push_back(static_cast<std::uint32_t>(*value));
  }
  if (!result.values.empty() && values != result.values) return;
  ++result.equal_definitions;
  ThreadSet nonzero;
  for (unsigned thread = 0; thread < threads_; ++thread) {
    nonzero[thread] = values[thread] != 0;
    for (unsigned bit = 1; bit <= thread; bit *= 2) result.bits |= values[thread] != values[thread & ~bit] ? bit : 0;
  }
  result.may_be_true = nonzero;
  result.values = std::move(values);
}

// The compiler may repeat a definition on each side of a branch, so `evaluate` assumes that all of a register's agree.
// Where they have not, everything must be evaluated again without that register.
bool ThreadDependence::forget_if_definitions_differ() {
  bool has_any = false;
  for (auto& [name, one] : registers_) {
    if (!one.values.empty() && one.equal_definitions != one.definitions) has_any = one.has_differing_definitions = true;
  }
  if (!has_any) return false;
  for (auto& [name, one] : registers_) {
    if (one.definitions != 0)
      one = {.definitions = one.definitions, .has_differing_definitions = one.has_differing_definitions};
  }
  return true;
}

// Returns whether a register has got more bits.
bool ThreadDependence::spread_bits(const Instruction& instruction) {
  const bool follows_operands = is_thread_arithmetic(instruction) || butterfly_distance(instruction) ||
                                (instruction.opcode == "ld" &&
                                 (instruction.has("global") || instruction.has("shared") || instruction.has("param")));
  const unsigned bits = follows_operands ? bits_read_by(instruction) : kAllThreadBits;
  bool has_grown = false;
  for (const std::string_view name : names_written_by(instruction)) {
    Register& written = registers_[name];
    if (!written.values.empty()) continue;
    has_grown |= (bits & ~written.bits) != 0;
    written.bits |= bits;
  }
  return has_grown;
}

}  // namespace warpdiff::ptx
