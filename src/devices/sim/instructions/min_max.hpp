// min and max, for floats of every width.
#pragma once

#include "devices/sim/instructions/float_modes.hpp"

namespace warpdiff::sim {

inline constexpr std::uint32_t kGreatest = kFirstFreeModeBit;
inline constexpr std::uint32_t kNanWins = kGreatest << 1;
inline constexpr std::uint32_t kByMagnitude = kGreatest << 2;

inline void take_min_max_modes(Decoder& d) {
  if (d.instruction().opcode == "max") d.op().mode |= kGreatest;
  d.take_flag("ftz", kFlushToZero);
  d.take_flag("NaN", kNanWins);
  if (d.take_flag("xorsign", kByMagnitude)) d.expect_one_of({"abs"});
}

// A NaN loses to any number, and -0 is below +0.
template <class T>
T min_or_max_of(Mode mode, T a, T b) {
  if (std::isnan(a) && std::isnan(b)) return b;
  if (mode.has(kNanWins) && std::isunordered(a, b)) return NAN;
  const bool signs_differ = std::signbit(a) != std::signbit(b);
  if (mode.has(kByMagnitude)) {
    a = std::fabs(a);
    b = std::fabs(b);
  }
  const bool is_less = a < b || (a == b && std::signbit(a));
  const T chosen = std::isnan(a) || (!std::isnan(b) && is_less == mode.has(kGreatest)) ? b : a;
  return mode.has(kByMagnitude) && signs_differ ? -chosen : chosen;
}

}  // namespace warpdiff::sim
