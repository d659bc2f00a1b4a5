// f32 arithmetic with a rounding modifier, .ftz or .sat, for all lanes at once. It gives the bits that `calculate`
// gives.
#pragma once

#include "devices/sim/instructions/float_modes.hpp"
#include "support/host_float_modes.hpp"

namespace warpdiff::sim {

// Like HostRounding, but only for float and double, which makes it much cheaper.
class VectorRounding {
 public:
  explicit VectorRounding(Mode mode) : is_directed_(rounding_of(mode) != Rounding::to_even) {
    if (!is_directed_) return;
    constexpr std::array<std::uint32_t, 4> kByRounding{0, 0x6000, 0x2000, 0x4000};
    before_ = HostFloatModes::read_sse();
    HostFloatModes::write_sse(before_ | kByRounding[mode.bits % kByRounding.size()]);
  }
  VectorRounding(const VectorRounding&) = delete;
  VectorRounding& operator=(const VectorRounding&) = delete;
  ~VectorRounding() {
    if (is_directed_) HostFloatModes::write_sse(before_);
  }

 private:
  bool is_directed_;
  std::uint32_t before_ = 0;
};

// `flushed`, without a branch on the mode.
class Flusher {
 public:
  explicit Flusher(Mode mode) : least_kept_(mode.has(kFlushToZero) ? std::numeric_limits<float>::min() : 0) {}

  [[gnu::always_inline]] float operator()(float value) const {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    return std::bit_cast<float>(std::fabs(value) < least_kept_ ? bits & kSignBit : bits);
  }

 private:
  static constexpr std::uint32_t kSignBit = 0x8000'0000;

  float least_kept_;
};

// Sets the result of the op to `operation(flush, lane)`, where `flush` is to be applied to each operand. Returns false,
// and sets nothing, in the rare case that only a more precise result shows whether .ftz flushes it.
template <class Operation>
[[gnu::always_inline]] inline bool write_floats(const Op& op, Warp& warp, LaneMask lanes, Operation operation) {
  const Mode mode{op.mode};
  const Flusher flush(mode);
  std::array<float, kWarpSize> results;
  {
    const VectorRounding rounding(mode);
    for (unsigned lane = 0; lane < kWarpSize; ++lane) results[lane] = operation(flush, lane);
    asm volatile("" : : "r"(results.data()) : "memory");  // they must be computed while the rounding holds
  }
  const auto is_least = [&](unsigned lane) { return std::fabs(results[lane]) == std::numeric_limits<float>::min(); };
  if (mode.has(kFlushToZero) && (lanes_where(is_least) & lanes) != 0) return false;
  if (mode.has(kSaturate)) {
    write_each_lane<float>(warp, op.registers[0], lanes,
                           [&](unsigned lane) { return saturated(flush(results[lane])); });
  } else {
    write_each_lane<float>(warp, op.registers[0], lanes,
                           [&](unsigned lane) { return finished({}, flush(results[lane])); });
  }
  return true;
}

}  // namespace warpdiff::sim
