// The hot functions are compiled once for each set of vector instructions, from one source, so all give the same bits.
#pragma once

#include <cstdint>
#include <string_view>

namespace warpdiff::sim {

enum class Simd : std::uint8_t { portable, avx2, avx512 };  // each includes those before it

// What `name` asks for, or `widest` if it is empty. Throws if it is unknown, or wider than that.
Simd choose_simd(std::string_view name, Simd widest);

// By WARPDIFF_SIMD and this processor.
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

// The chosen version of a function. Only what is inlined into it gains, and Clang flattens just one level, so loops
// further down belong in `always_inline` functions.
template <auto kFunction>
auto vectorised() -> decltype(kFunction) {
  using Versions = simd_detail::Versions<kFunction>;
  const Simd simd = chosen_simd();
  return simd == Simd::avx512 ? Versions::avx512 : simd == Simd::avx2 ? Versions::avx2 : kFunction;
}

}  // namespace warpdiff::sim
