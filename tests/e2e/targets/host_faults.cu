// Faults in host code, and targets that cannot be judged.
#include <csignal>
#include <stdexcept>

#include <warpdiff/warpdiff.hpp>

namespace {

__global__ void do_nothing() {}

// Whether a drawn number is past 499, after a wait for the device.
bool is_large(warpdiff::Case& t) {
  const int number = t.value<int>("number", 0, 1000);
  do_nothing<<<1, 1>>>();
  cudaDeviceSynchronize();
  return number >= 500;
}

void oracle_throws(warpdiff::Case& t) {
  if (is_large(t)) throw std::out_of_range("too large");
}

void oracle_crashes(warpdiff::Case& t) {
  if (is_large(t)) std::raise(SIGSEGV);
}

void exits_on_error(warpdiff::Case& t) {
  if (is_large(t) && cudaSetDevice(7) != cudaSuccess) std::exit(0);
}

void ignores_error(warpdiff::Case& t) {
  int on_the_host = 0;
  if (is_large(t)) cudaFree(&on_the_host);
}

void oracle_hangs(warpdiff::Case& t) {
  for (volatile bool forever = !is_large(t); forever;) {
  }
}

void fails_once(warpdiff::Case& t) {
  static int runs = 0;
  is_large(t);
  t.expect(++runs != 20, "not the twentieth run");
}

__device__ int launches;
__global__ void count_launch(int* earlier) { *earlier = launches++; }

void forgets_to_reset(warpdiff::Case& t) {
  const auto earlier = t.output<int>("earlier", 1);
  count_launch<<<1, 1>>>(earlier.data());
  t.expect_equal(earlier, {0});
}

void impossible_range(warpdiff::Case& t) { do_nothing<<<1, t.value<int>("threads", 5, 4)>>>(); }
void impossible_size(warpdiff::Case& t) { t.bytes("data", {0, -1}); }
void never_launches(warpdiff::Case& t) { t.expect(t.value<int>("number", 0, 9) < 10, "a digit"); }
void discards_all(warpdiff::Case& t) { t.assume(is_large(t) && t.value<int>("digit", 0, 9) == 10); }

void uses_graphs(warpdiff::Case& t) {
  cudaGraph_t graph = nullptr;
  if (is_large(t) && cudaGraphCreate(&graph, 0) != cudaSuccess) std::exit(1);
}

__global__ void fetch_texel(cudaTextureObject_t texture, bool fetches, float* out) {
  if (fetches) asm volatile("tex.1d.v4.f32.s32 {%0, _, _, _}, [%1, {%2}];" : "=f"(*out) : "l"(texture), "r"(0));
}

void uses_textures(warpdiff::Case& t) {
  fetch_texel<<<1, 1>>>(0, t.value<bool>("fetches"), t.output<float>("out", 1).data());
}

}  // namespace

WARPDIFF_TARGET(oracle_throws);
WARPDIFF_TARGET(oracle_crashes);
WARPDIFF_TARGET(exits_on_error);
WARPDIFF_TARGET(ignores_error);
WARPDIFF_TARGET(oracle_hangs);
WARPDIFF_TARGET(fails_once);
WARPDIFF_TARGET(forgets_to_reset);
WARPDIFF_TARGET(impossible_range);
WARPDIFF_TARGET(impossible_size);
WARPDIFF_TARGET(never_launches);
WARPDIFF_TARGET(discards_all);
WARPDIFF_TARGET(uses_graphs);
WARPDIFF_TARGET(uses_textures);
