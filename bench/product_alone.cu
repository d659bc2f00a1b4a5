// The yardstick for product_256: its copies, kernels and comparison, one after the other, with no fuzzer and no draws.
#include "everyday.cu"  // NOLINT(bugprone-suspicious-include): its kernels are private to it

namespace {

void product_alone(warpdiff::Case& t) {
  constexpr int kSize = 256;
  constexpr std::size_t kElements = std::size_t{kSize} * kSize;
  static const std::vector<float> kLeft = t.array<float>("a", kElements, -1, 1);
  static const std::vector<float> kRight = t.array<float>("b", kElements, -1, 1);
  const auto a = t.upload("a", kLeft);
  const auto b = t.upload("b", kRight);
  const auto c = t.output<float>("c", kElements);
  const auto plain = t.output<float>("plain", kElements);
  const dim3 grid(kSize / kTile, kSize / kTile);
  const dim3 block(kTile, kTile);
  multiply_tiled<<<grid, block>>>(a.data(), b.data(), kSize, c.data());
  multiply_plain<<<grid, block>>>(a.data(), b.data(), kSize, plain.data());
  t.expect_near(c, plain.download(), {.abs = 1e-3});
}

}  // namespace

WARPDIFF_TARGET(product_alone);
