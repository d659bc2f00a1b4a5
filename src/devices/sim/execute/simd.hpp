// The hot functions are compiled once for each of the host's vector instruction sets. All versions come from one
// source, so they give the same bits.
#pragma once

#include <cstdint>
#include <string_view>

// Goes before a loop over the lanes in which no lane depends on another, although its arrays may be the same.
#ifdef __clang__
#define WARPDIFF_INDEPENDENT_LANES _Pragma("clang loop vectorize(assume_safety) interleave_count(4) unroll(disable)")
#else
#define WARPDIFF_INDEPENDENT_LANES _Pragma("GCC ivdep")
#endif

namespace warpdiff::sim {

enum class Simd : std::uint8_t { portable, avx2, avx512 };  // each includes those before it

// The instruction set called `name`, or `widest` if the name is empty. Throws if the name is unknown, or if its set is
// wider than `widest`.
Simd choose_simd(std::string_view name, Simd widest);

// The instruction set in use, which depends on WARPDIFF_SIMD and on this processor.
Simd chosen_simd();

namespace simd_detail {

template <auto kFunction>
struct Versions;

template <class Result, class... Args, Result (*kFunction)(Args...)>
struct Versions<kFunction> {
  [[gnu::flatten, gnu::target("avx2,fma,bmi,bmi2,popcnt")]] static Result avx2(Args... args) {
    return kFunction(args...);
  }
  [[gnu::flatten, gnu::target("avx2,fma,bmi,bmi2,popcnt,avx512f,avx512vl,avx512bw,avx512dq")]] static Result avx512(
      Args... args) {
    return kFunction(args...);
  }
};

}  // namespace simd_detail

// The version of a function for the chosen instruction set. Only code that is inlined into it uses that set, and Clang
// flattens just one level of calls, so put deeper loops in `always_inline` functions.
template <auto kFunction>
auto vectorised() -> decltype(kFunction) {
  using Versions = simd_detail::Versions<kFunction>;
  const Simd simd = chosen_simd();
  if (simd == Simd::avx512) return Versions::avx512;
  return simd == Simd::avx2 ? Versions::avx2 : kFunction;
}

}  // namespace warpdiff::sim
