// The float types that the host lacks. A double holds each of their values exactly.
#pragma once

#include "devices/sim/instructions/float_modes.hpp"

namespace warpdiff::sim {

struct Format {
  std::uint8_t exponent_bits = 0;
  std::uint8_t fraction_bits = 0;
  bool has_infinity = true;

  unsigned width() const { return 1 + exponent_bits + fraction_bits; }
  int least_exponent() const { return 2 - (1 << (exponent_bits - 1)); }
  std::uint32_t sign() const { return 1U << (width() - 1); }
  std::uint32_t nan() const { return sign() - 1; }
  std::uint32_t largest() const { return has_infinity ? nan() - (1U << fraction_bits) : nan() - 1; }
  bool operator==(const Format&) const = default;
};

inline constexpr Format kF16{5, 10};
inline constexpr Format kBf16{8, 7};
inline constexpr Format kTf32{8, 10};

inline double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
}

// Of one element of a type of the kind kOtherFloat.
Format format_of(ptx::Type type);

// Reads the low bits.
double widened(std::uint32_t bits, Format format);

// Every NaN becomes Format::nan.
std::uint32_t narrowed(double value, Format format, Rounding rounding, bool stays_finite = false);

// a * b + c for operands of 16 bits, such that narrowing the result rounds it as if it were exact.
double narrow_fma(double a, double b, double c);

// Operands and results of arithmetic on f16 or bf16.
double half_operand(Mode mode, std::uint32_t bits);
std::uint32_t half_result(Mode mode, double value);

// Applies an operation on doubles to each half in the operands.
template <class T, class Operation, class... Operands>
T on_halves(Mode mode, Operation operation, Operands... operands) {
  std::uint32_t result = 0;
  for (unsigned shift = 0; shift < kWidth<T>; shift += 16) {
    result |= half_result(mode, operation(half_operand(mode, operands >> shift)...)) << shift;
  }
  return static_cast<T>(result);
}

// Notes the format in the op's mode, and calls `visit` with a zero of the register's type.
template <class Visit>
void with_halves(Decoder& d, ptx::Type type, Visit visit) {
  if (type.kind != ptx::Type::kOtherFloat || format_of(type).width() != 16) throw unknown_type(type);
  if (format_of(type) == kBf16) d.op().mode |= kBfloat;
  for (const ptx::Operand& operand : d.instruction().operands) {
    if (operand.kind == ptx::Operand::kFloat32 || operand.kind == ptx::Operand::kFloat64) {
      throw Error("literals of the type .{}", type.name);
    }
  }
  return type.size == 2 ? visit(std::uint16_t{}) : visit(std::uint32_t{});
}

}  // namespace warpdiff::sim
