#include "support/float_formats.hpp"

#include <gtest/gtest.h>

namespace warpdiff::floats {
namespace {

TEST(FloatFormats, TheExtremesHaveTheirPublishedValues) {
  EXPECT_EQ(widened(kF16.largest(), kF16), 65504);
  EXPECT_EQ(widened(0x8001, kF16), -0x1p-24);
  EXPECT_EQ(widened(kBf16.largest(), kBf16), 0x1.fep127);
  EXPECT_EQ(widened(kTf32.largest(), kTf32), 0x1.ffcp127);
  EXPECT_EQ(widened(kE5m2.largest(), kE5m2), 57344);
  EXPECT_EQ(widened(0x7c, kE5m2), INFINITY);
  EXPECT_EQ(widened(kE4m3.largest(), kE4m3), 448);
  EXPECT_TRUE(std::isnan(widened(0x7f, kE4m3)));
}

TEST(FloatFormats, EachModeRoundsEveryMidpointToTheRightNeighbour) {
  for (const Format format : {kF16, kBf16, kTf32, kE5m2, kE4m3}) {
    for (std::uint32_t low = 0; low < format.largest(); ++low) {
      const std::uint32_t high = low + 1;
      const double middle = (widened(low, format) + widened(high, format)) / 2;
      ASSERT_EQ(narrowed(widened(low, format), format, Rounding::up), low);
      ASSERT_EQ(narrowed(middle, format, Rounding::to_even), low % 2 == 0 ? low : high);
      ASSERT_EQ(narrowed(std::nextafter(middle, 0), format, Rounding::to_even), low);
      ASSERT_EQ(narrowed(std::nextafter(middle, INFINITY), format, Rounding::to_even), high);
      ASSERT_EQ(narrowed(middle, format, Rounding::ties_away), high);
      ASSERT_EQ(narrowed(middle, format, Rounding::toward_zero), low);
      ASSERT_EQ(narrowed(middle, format, Rounding::up), high);
      ASSERT_EQ(narrowed(middle, format, Rounding::down), low);
      ASSERT_EQ(narrowed(-middle, format, Rounding::up), format.sign() | low);
      ASSERT_EQ(narrowed(-middle, format, Rounding::down), format.sign() | high);
    }
  }
}

TEST(FloatFormats, OverflowUnderflowAndNan) {
  EXPECT_EQ(narrowed(1e300, kF16, Rounding::to_even), 0x7c00U);
  EXPECT_EQ(narrowed(1e300, kF16, Rounding::toward_zero), 0x7bffU);
  EXPECT_EQ(narrowed(INFINITY, kF16, Rounding::toward_zero), 0x7c00U);
  EXPECT_EQ(narrowed(-INFINITY, kF16, Rounding::to_even, /*stays_finite=*/true), 0xfbffU);
  EXPECT_EQ(narrowed(1000, kE4m3, Rounding::to_even), kE4m3.nan());
  EXPECT_EQ(narrowed(1000, kE4m3, Rounding::to_even, /*stays_finite=*/true), kE4m3.largest());
  EXPECT_EQ(narrowed(0x1p-1074, kBf16, Rounding::up), 1U);
  EXPECT_EQ(narrowed(-0x1p-1074, kBf16, Rounding::to_even), 0x8000U);
  EXPECT_EQ(narrowed(-NAN, kF16, Rounding::to_even), 0x7fffU);
}

}  // namespace
}  // namespace warpdiff::floats
