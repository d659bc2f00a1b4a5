// What .ftz and .sat do to operands and results, as bits of a Mode.
#pragma once

#include <cmath>

#include "sim/instructions/lanewise.hpp"

namespace warpdiff::sim {

inline constexpr std::uint32_t kFlushToZero = 1;
inline constexpr std::uint32_t kSaturate = 2;
inline constexpr std::uint32_t kFirstFreeModeBit = 4;

inline void take_float_modes(Decoder& decoder) {
  decoder.op().mode |= (decoder.take("ftz") ? kFlushToZero : 0) | (decoder.take("sat") ? kSaturate : 0);
}

template <class T>
T flushed(Mode mode, T value) {
  if constexpr (std::is_same_v<T, float>) {
    if (mode.has(kFlushToZero) && std::fabs(value) < std::numeric_limits<T>::min()) return std::copysign(T{0}, value);
  }
  return value;
}

// A GPU's single-precision arithmetic has only this NaN.
template <class T>
T finished(Mode mode, T value) {
  if (mode.has(kSaturate)) return value > 0 ? std::min(flushed(mode, value), T{1}) : T{0};
  if constexpr (std::is_same_v<T, float>) {
    if (std::isnan(value)) return std::bit_cast<float>(0x7fffffffU);
  }
  return flushed(mode, value);
}

}  // namespace warpdiff::sim
