// How instructions compute on f16, bf16, tf32 and fp8: they widen the operands to double, and narrow the result.
#pragma once

#include "devices/sim/instructions/float_modes.hpp"
#include "support/float_formats.hpp"

namespace warpdiff::sim {

using floats::Format;
using floats::kBf16;
using floats::kF16;
using floats::kTf32;
using floats::power_of_two;
using floats::widened;

using floats::narrowed;

// The format of one element of a type whose kind is kOtherFloat.
Format format_of(ptx::Type type);

// a * b + c for 16-bit operands. Narrowing the result gives the same bits as narrowing the exact sum would.
double narrow_fma(double a, double b, double c);

// Widen an operand and narrow a result of f16 or bf16 arithmetic, applying the mode's .ftz, .sat and .relu.
double half_operand(Mode mode, std::uint32_t bits);
std::uint32_t half_result(Mode mode, double value);

// Applies an operation on doubles to each 16-bit float in the operands: one, or two in a packed type.
template <class T, class Operation, class... Operands>
T on_halves(Mode mode, Operation operation, Operands... operands) {
  std::uint32_t result = 0;
  for (unsigned shift = 0; shift < kWidth<T>; shift += 16) {
    result |= half_result(mode, operation(half_operand(mode, operands >> shift)...)) << shift;
  }
  return static_cast<T>(result);
}

// Records in the op's mode whether the type is f16 or bf16, and calls `visit` with a zero of the register's type.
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
