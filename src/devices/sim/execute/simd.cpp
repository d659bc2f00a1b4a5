#include "devices/sim/execute/simd.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "support/error.hpp"

namespace warpdiff::sim {
namespace {

constexpr std::array<std::string_view, 3> kNames{"portable", "avx2", "avx512"};

Simd widest_simd() {
  __builtin_cpu_init();  // a static constructor may launch a kernel
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi") &&
      __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt")) {
    const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                            __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
    return has_avx512 ? Simd::avx512 : Simd::avx2;
  }
  return Simd::portable;
}

}  // namespace

Simd choose_simd(std::string_view name, Simd widest) {
  if (name.empty()) return widest;
  const std::size_t index = std::find(kNames.begin(), kNames.end(), name) - kNames.begin();
  if (index == kNames.size())
    throw Error("WARPDIFF_SIMD is '{}': set it to portable, avx2 or avx512, or unset it", name);
  if (index > static_cast<std::size_t>(widest)) {
    throw Error("WARPDIFF_SIMD is '{}', which this processor lacks: the widest that it has is {}", name,
                kNames[static_cast<std::size_t>(widest)]);
  }
  return static_cast<Simd>(index);
}

Simd chosen_simd() {
  static const Simd kChosen = [] {
    const char* name = std::getenv("WARPDIFF_SIMD");
    return choose_simd(name != nullptr ? name : "", widest_simd());
  }();
  return kChosen;
}

}  // namespace warpdiff::sim
