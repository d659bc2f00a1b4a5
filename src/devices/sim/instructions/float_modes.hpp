// The rounding modifiers, .ftz, .sat and .relu as bits of a Mode, and what they do to operands and results.
#pragma once

#include <cfenv>
#include <cmath>
#include <functional>

#include "devices/sim/instructions/lanewise.hpp"
#include "support/float_formats.hpp"

namespace warpdiff::sim {

using floats::Rounding;

inline constexpr std::uint32_t kRoundingBits = 7;
inline constexpr std::uint32_t kFlushToZero = 1 << 3;
inline constexpr std::uint32_t kSaturate = 1 << 4;
inline constexpr std::uint32_t kRelu = 1 << 5;
inline constexpr std::uint32_t kBfloat = 1 << 6;  // 16-bit operands are bf16, not f16
inline constexpr std::uint32_t kFirstFreeModeBit = 1 << 7;

inline Rounding rounding_of(Mode mode) { return static_cast<Rounding>(mode.bits & kRoundingBits); }

inline void take_rounding(Decoder& decoder) {
  decoder.op().mode |= decoder.take_one_of({"rn", "rz", "rm", "rp"}).value_or(0);
}

// Makes the host round as the Mode says, for as long as this object lives.
class HostRounding {
 public:
  explicit HostRounding(Mode mode) : is_directed_(rounding_of(mode) != Rounding::to_even) {
    if (!is_directed_) return;
    const Rounding rounding = rounding_of(mode);
    switch (rounding) {
      case Rounding::down: std::fesetround(FE_DOWNWARD); break;
      case Rounding::up: std::fesetround(FE_UPWARD); break;
      default: std::fesetround(FE_TOWARDZERO);
    }
  }
  HostRounding(const HostRounding&) = delete;
  HostRounding& operator=(const HostRounding&) = delete;
  ~HostRounding() {
    if (is_directed_) std::fesetround(FE_TONEAREST);
  }

 private:
  bool is_directed_;
};

template <class T>
T flushed(Mode mode, T value) {
  if constexpr (std::is_same_v<T, float>) {
    if (mode.has(kFlushToZero) && std::fabs(value) < std::numeric_limits<T>::min()) return std::copysign(T{0}, value);
  }
  return value;
}

template <class T>
T saturated(T value) {
  return value > 0 ? std::min(value, T{1}) : T{0};
}

// Applies .sat and .ftz to a result. A GPU's single-precision arithmetic yields only one NaN, 0x7fffffff.
template <class T>
T finished(Mode mode, T value) {
  if (mode.has(kSaturate)) return saturated(flushed(mode, value));
  if constexpr (std::is_same_v<T, float>) {
    if (std::isnan(value)) return std::bit_cast<float>(0x7fffffffU);
  }
  return flushed(mode, value);
}

// .ftz flushes a result that would be subnormal if it were rounded with no lower limit on exponents. So it also flushes
// some results that IEEE 754 rounds up to the least normal number. `precise` gives the result as a double, and is
// rarely called.
template <class Precise>
float finished(Mode mode, float value, Precise precise) {
  constexpr float kLeast = std::numeric_limits<float>::min();
  if (mode.has(kFlushToZero) && std::fabs(value) == kLeast) [[unlikely]] {
    if (std::fabs(static_cast<float>(2 * precise())) < 2 * kLeast) value = std::copysign(0.0F, value);
  }
  return finished(mode, value);
}

inline double quieted(double nan) { return std::bit_cast<double>(std::bit_cast<std::uint64_t>(nan) | 1ULL << 51); }

// In double precision a GPU propagates the NaN of an operand. So does the host, but it chooses the operand by other
// rules.
inline double nan_from(double a) { return std::isnan(a) ? quieted(a) : std::bit_cast<double>(0xfff8'0000'0000'0000); }
inline double nan_from(double a, double b) { return nan_from(std::isnan(b) ? b : a); }
inline double first_nan_from(double a, double b) { return nan_from(std::isnan(a) ? a : b); }
inline double nan_from(double a, double b, double c) { return std::isnan(b) ? quieted(b) : nan_from(a, c); }

// An IEEE 754 operation on f32 or f64. It applies everything in the Mode except the rounding, which is left to
// HostRounding.
template <class Operation, class... T>
auto calculate(Mode mode, Operation operation, T... operands) {
  const auto result = operation(flushed(mode, operands)...);
  if constexpr (sizeof result == sizeof(float)) {
    return finished(mode, result, [&] { return operation(double{flushed(mode, operands)}...); });
  } else if constexpr (std::is_same_v<Operation, std::divides<>>) {
    return std::isnan(result) ? first_nan_from(operands...) : result;
  } else {
    return std::isnan(result) ? nan_from(operands...) : result;
  }
}

// `Each<T, Pack>...` gives a lambda one operand of type T for each type in the pack.
template <class T, class>
using Each = T;

}  // namespace warpdiff::sim
