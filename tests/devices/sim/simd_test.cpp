#include "devices/sim/execute/simd.hpp"

#include "assertions.hpp"

namespace warpdiff::test {
namespace {

using sim::choose_simd;
using sim::Simd;

std::string refusal_of(std::string_view name, Simd widest) {
  return error_of([&] { choose_simd(name, widest); });
}

TEST(Simd, TheWidestIsTakenUnlessANarrowerOneIsNamed) {
  EXPECT_EQ(choose_simd("", Simd::avx512), Simd::avx512);
  EXPECT_EQ(choose_simd("", Simd::portable), Simd::portable);
  EXPECT_EQ(choose_simd("avx2", Simd::avx512), Simd::avx2);
  EXPECT_EQ(choose_simd("portable", Simd::avx2), Simd::portable);
}

TEST(Simd, AnUnknownOrAbsentOneIsAnError) {
  EXPECT_TRUE(contains(refusal_of("sse", Simd::avx512), "set it to portable, avx2 or avx512"));
  EXPECT_TRUE(contains(refusal_of("avx512", Simd::avx2), "the widest that it has is avx2"));
}

}  // namespace
}  // namespace warpdiff::test
