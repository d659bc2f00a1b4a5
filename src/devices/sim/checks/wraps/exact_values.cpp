#include "devices/sim/checks/wraps/exact_values.hpp"

namespace warpdiff::checks::wraps {
namespace {

using sim::LaneMask;
using sim::Op;
using sim::RegisterRef;

bool fits_int(std::int64_t value) { return value == static_cast<std::int32_t>(value); }

std::int64_t widened(std::uint64_t bits, bool is_unsigned) {
  return is_unsigned ? std::int64_t{static_cast<std::uint32_t>(bits)} : std::int64_t{static_cast<std::int32_t>(bits)};
}

void note_overflow(ExactValue& value, const Op& op) {
  if (value.past_signed.op == nullptr && !fits_int(value.exact)) value.past_signed = {&op, value.exact};
  if (value.past_unsigned.op == nullptr && (value.exact > UINT32_MAX || value.exact < INT32_MIN))
    value.past_unsigned = {&op, value.exact};
}

}  // namespace

ExactValues::Rule ExactValues::rule_of(const Op& op) {
  using enum Operation;
  struct Named {
    std::string_view opcode;
    Operation operation;
    unsigned sources;
  };
  constexpr std::array<Named, 15> kOperations{{{"mov", copy, 1},
                                               {"cvt", copy, 1},
                                               {"cvta", copy, 1},
                                               {"selp", select, 3},
                                               {"neg", negate, 1},
                                               {"add", add, 2},
                                               {"sub", subtract, 2},
                                               {"mul", multiply, 2},
                                               {"mad", multiply_add, 3},
                                               {"shl", shift_left, 2},
                                               {"or", join_bits, 2},
                                               {"and", low_word, 2},
                                               {"div", divide, 2},
                                               {"rem", remainder, 2},
                                               {"shr", shift_right, 2}}};
  if (op.instruction == nullptr || op.role != sim::Role::none || op.flow != sim::Flow::next) return {};
  const auto* named = std::ranges::find(kOperations, op.instruction->opcode, &Named::opcode);
  if (named == kOperations.end() || op.register_count != named->sources + 1 || !op.registers[0].is_result) return {};
  for (unsigned index = 0; index < op.register_count; ++index) {
    const bool is_condition = named->operation == select && index == 3;
    if ((op.registers[index].size < 4 && !is_condition) || (index > 0 && op.registers[index].is_result)) return {};
  }
  Rule rule{.operation = named->operation};
  for (const std::string& modifier : op.instruction->modifiers) {
    if (modifier == "lo" || modifier == "wide" || modifier == "to" || modifier == "global") continue;
    const std::optional<ptx::Type> type = ptx::type_named(modifier);
    const bool is_plain = modifier.size() == 3 && modifier[0] != 'f';
    if (!type || !is_plain || type->size < 4) return {};
    // The last type is that of the source.
    rule.is_unsigned = type->kind != ptx::Type::kSigned;
    rule.narrows_source = type->size == 4 && op.registers[1].size == 8;
  }
  return rule.operation == low_word && op.registers[0].size != 8 ? Rule{} : rule;
}

void ExactValues::begin_launch(const sim::DecodedKernel& kernel) {
  kernel_ = &kernel;
  std::vector<Rule>& rules = rules_by_kernel_[&kernel];
  if (rules.empty()) std::ranges::transform(kernel.ops, std::back_inserter(rules), rule_of);
  rules_ = rules.data();
  of_launch_.clear();
  of_launch_.resize(kernel.register_count);
  of_warps_.clear();
  latest_warp_ = nullptr;
}

// A warp's registers serve one block after another, and each is written before it is read.
ExactValues::Registers& ExactValues::registers_of(const sim::Warp& warp) {
  if (std::exchange(latest_warp_, &warp) != &warp) {
    latest_registers_ = &of_warps_[&warp];
    latest_registers_->resize(kernel_->register_count);
  }
  return *latest_registers_;
}

const ExactValues::Register* ExactValues::find(const sim::Warp& warp, RegisterRef reg) {
  const Register* found = registers_of(warp)[reg.id].get();
  if (found == nullptr) found = of_launch_[reg.id].get();
  return found != nullptr && found->lanes != 0 ? found : nullptr;
}

// Sums and products are taken modulo 2^64. What needs more bits than that is no offset, and points nowhere.
std::int64_t ExactValues::apply(const Rule& rule, unsigned result_size, std::int64_t a, std::int64_t b,
                                std::int64_t c) {
  const auto x = static_cast<std::uint64_t>(a);
  const auto y = static_cast<std::uint64_t>(b);
  const bool is_long_shift = y >= 8 * std::uint64_t{result_size};
  const bool can_divide = b != 0 && b != -1;
  switch (rule.operation) {
    case Operation::select: return c != 0 ? a : b;
    case Operation::negate: return static_cast<std::int64_t>(-x);
    case Operation::join_bits:
    case Operation::add: return static_cast<std::int64_t>(x + y);
    case Operation::subtract: return static_cast<std::int64_t>(x - y);
    case Operation::multiply: return static_cast<std::int64_t>(x * y);
    case Operation::multiply_add: return static_cast<std::int64_t>(x * y + static_cast<std::uint64_t>(c));
    case Operation::shift_left: return is_long_shift ? 0 : static_cast<std::int64_t>(x << y);
    case Operation::divide: return can_divide ? a / b : 0;
    case Operation::remainder: return can_divide ? a % b : 0;
    case Operation::shift_right: return is_long_shift ? 0 : a >> y;
    default: return a;
  }
}

ExactValues::Number ExactValues::read(const Rule& rule, const Op& op, sim::Warp& warp, unsigned lane,
                                      const Sources& sources, unsigned index) {
  const RegisterRef reg = op.registers[index + 1];
  const std::uint64_t bits = warp.bits_of(reg, lane);
  const bool is_known = sources[index] != nullptr && sim::has_lane(sources[index]->lanes, lane);
  const bool narrows = rule.narrows_source && index == 0;
  // The sign of a 32-bit value matters only where it is widened or divided.
  const bool has_sign =
      (reg.size == 4 || narrows) && (op.registers[0].size == 8 || rule.operation >= Operation::divide);
  const std::int64_t whole =
      reg.size == 4 ? widened(bits, has_sign && rule.is_unsigned) : static_cast<std::int64_t>(bits);
  Number number{.actual = narrows ? widened(bits, has_sign && rule.is_unsigned) : whole,
                .value = is_known ? sources[index]->values[lane] : ExactValue{.exact = whole}};
  if (narrows) note_overflow(number.value, op);
  if (!has_sign) return number;
  if (number.value.exact == number.actual || number.value.past_signed.op == nullptr)
    return {.actual = number.actual, .value = {.exact = number.actual}};
  number.value.is_read_as_unsigned = rule.is_unsigned;
  return number;
}

// Nothing if the lane's result is exact.
std::optional<ExactValue> ExactValues::result_of(Rule rule, const Op& op, sim::Warp& warp, unsigned lane,
                                                 const Sources& sources) {
  const unsigned size = op.registers[0].size;
  if (rule.operation == Operation::low_word) {
    if (warp.get(op.registers[2], lane) != UINT32_MAX) return std::nullopt;
    rule = {.operation = Operation::copy, .is_unsigned = true, .narrows_source = true};
  }
  std::array<Number, 3> numbers;
  for (unsigned index = 0; index + 1 < op.register_count; ++index)
    numbers[index] = read(rule, op, warp, lane, sources, index);
  const auto& [a, b, c] = numbers;
  if (rule.operation == Operation::join_bits && (a.actual & b.actual) != 0) return std::nullopt;
  const std::int64_t actual = apply(rule, size, a.actual, b.actual, c.actual);
  const std::int64_t exact = apply(rule, size, a.value.exact, b.value.exact, c.value.exact);
  if (exact == (size == 4 ? widened(actual, /*is_unsigned=*/false) : actual)) return std::nullopt;

  ExactValue result;
  for (const Number& source : numbers) {
    const bool is_unused = rule.operation == Operation::select && &source != (c.actual != 0 ? &a : &b);
    if (is_unused || source.value.past_signed.op == nullptr) continue;
    const bool was_reduced = result.is_reduced;
    if (result.past_unsigned.op == nullptr) result = source.value;
    result.is_reduced |= was_reduced || source.value.is_reduced;
  }
  result.exact = exact;
  result.is_reduced |= rule.operation >= Operation::divide;
  if (size == 4) note_overflow(result, op);
  return result;
}

// A quick test, which leaves out most of the lanes whose results are exact. Only a sum, a product or a narrowing can
// make an inexact result of exact sources.
LaneMask ExactValues::lanes_to_follow(const Rule& rule, const Op& op, sim::Warp& warp, const Sources& sources) {
  LaneMask lanes = 0;
  for (const Register* source : sources) lanes |= source != nullptr ? source->lanes : 0;
  const bool narrows = op.registers[1].size == 8 && op.registers[0].size == 4;
  if (narrows || rule.narrows_source || rule.operation == Operation::low_word) return sim::kAllLanes;
  if (op.registers[0].size == 8 || rule.operation <= Operation::select || rule.operation >= Operation::join_bits)
    return lanes;
  const auto source = [&](unsigned index) {
    return warp.values<std::int32_t>(op.registers[std::min(index, op.register_count - 1U)]);
  };
  const auto overflowing = [a = source(1), b = source(2), c = source(3)](auto compute) {
    return sim::lanes_where([&](unsigned lane) { return !fits_int(compute(std::int64_t{a[lane]}, b[lane], c[lane])); });
  };
  switch (rule.operation) {
    case Operation::negate: return lanes | overflowing([](auto a, auto, auto) { return -a; });
    case Operation::add: return lanes | overflowing([](auto a, auto b, auto) { return a + b; });
    case Operation::subtract: return lanes | overflowing([](auto a, auto b, auto) { return a - b; });
    case Operation::multiply: return lanes | overflowing([](auto a, auto b, auto) { return a * b; });
    case Operation::multiply_add: return lanes | overflowing([](auto a, auto b, auto c) { return a * b + c; });
    default: return lanes | overflowing([](auto a, auto b, auto) { return a << (b & 31); });
  }
}

void ExactValues::follow(const Op& op, sim::Warp& warp, LaneMask lanes) {
  const std::size_t pc = kernel_->index_of(op);
  const bool is_for_launch = pc >= kernel_->launch_prologue && pc < kernel_->warp_prologue;
  Registers& registers = is_for_launch ? of_launch_ : registers_of(warp);
  LaneMask inexact = 0;
  if (const Rule& rule = rules_[pc]; rule.operation != Operation::none) {
    Sources sources{};
    for (unsigned index = 1; index < op.register_count; ++index) sources[index - 1] = find(warp, op.registers[index]);
    std::unique_ptr<Register>& result = registers[op.registers[0].id];
    sim::for_each_lane(lanes & lanes_to_follow(rule, op, warp, sources), [&](unsigned lane) {
      const std::optional<ExactValue> value = result_of(rule, op, warp, lane, sources);
      if (!value) return;
      if (result == nullptr) result = std::make_unique<Register>();
      result->values[lane] = *value;
      inexact |= LaneMask{1} << lane;
    });
  }
  sim::for_each_register(op, [&](RegisterRef reg) {
    Register* written = reg.is_result ? registers[reg.id].get() : nullptr;
    if (written != nullptr) written->lanes = (written->lanes & ~lanes) | inexact;
  });
}

}  // namespace warpdiff::checks::wraps
