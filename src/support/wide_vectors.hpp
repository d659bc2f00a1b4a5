// The build assumes only SSE2. This lets the compiler vectorise one loop for newer processors too.
#pragma once

namespace warpdiff {

template <class Loop>
[[gnu::target("avx512f,avx512dq,avx512vl"), gnu::flatten]] auto run_with_avx512(Loop loop) {
  return loop();
}

template <class Loop>
[[gnu::target("avx2"), gnu::flatten]] auto run_with_avx2(Loop loop) {
  return loop();
}

// Calls the version of `loop` that has the widest vectors of this processor.
template <class Loop>
auto run_with_wide_vectors(Loop loop) {
  if (__builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) return run_with_avx512(loop);
  if (__builtin_cpu_supports("avx2")) return run_with_avx2(loop);
  return loop();
}

}  // namespace warpdiff
