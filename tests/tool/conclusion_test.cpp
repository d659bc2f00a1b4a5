// Planted tables, for what a machine without a GPU cannot otherwise bring about.
#include "tool/triage/conclusion.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace warpdiff::diagnosis {
namespace {

const Finding kBug{Kind::mismatch, named_place("out")};
constexpr float kExpected = 100;

Trial trial(Variant variant, float actual) {
  const auto bytes_of = [](float number) {
    const auto bytes = std::bit_cast<std::array<std::uint8_t, sizeof number>>(number);
    return Bytes(bytes.begin(), bytes.end());
  };
  const bool fails = actual != kExpected;
  ComparisonRecord record{"out",
                          protocol::Rule::near,
                          fails,
                          {input::Scalar::f32},
                          {input::Scalar::f32},
                          bytes_of(actual),
                          bytes_of(kExpected)};
  record.knows_all_wrong = fails;
  record.wrong.assign(fails ? 1 : 0, 0);
  return {variant, "", variant >= Variant::instrumented ? "gpu" : "sim", 0, std::vector<Finding>(fails ? 1 : 0, kBug),
          record};
}

Cause cause_of(float simulated, float shipped, float shipped_again, float unoptimised) {
  return find_cause(kBug, std::array{trial(Variant::simulator, simulated), trial(Variant::unfused, simulated),
                                     trial(Variant::shipped, shipped), trial(Variant::shipped, shipped_again),
                                     trial(Variant::unoptimised, unoptimised)})
      .cause;
}

TEST(Conclusion, ItGoesByHowTheBuildsDiffer) {
  EXPECT_EQ(cause_of(7, 7, 7, 7), Cause::logic_or_oracle);
  EXPECT_EQ(cause_of(100, 7, 8, 100), Cause::order_dependent);
  EXPECT_EQ(cause_of(100, 100.00001F, 100.00001F, 100), Cause::tolerance);
  EXPECT_EQ(cause_of(100, 7, 7, 100), Cause::compiler);
  EXPECT_EQ(cause_of(100, NAN, NAN, 100), Cause::compiler);
  EXPECT_EQ(cause_of(100, 100, 100, 100), Cause::unknown);
}

TEST(Conclusion, RoundingDoesNotExcuseALargeError) {
  EXPECT_EQ(cause_of(7, 7.000001F, 7.000001F, 7), Cause::logic_or_oracle);
}

TEST(Conclusion, TheSimulatorAloneDoesNotAccuseTheCompiler) {
  EXPECT_EQ(cause_of(100, 7, 7, 7), Cause::logic_or_oracle);
}

TEST(Conclusion, ACubinOfAnotherArchitectureIsPointedOut) {
  std::array trials{trial(Variant::shipped, 7), trial(Variant::unoptimised, 100)};
  trials[0].other_source = "the cubin comes from compute_90 and the PTX from compute_75";
  EXPECT_THAT(find_cause(kBug, trials).remarks, testing::Contains(testing::HasSubstr("__CUDA_ARCH__")));
}

}  // namespace
}  // namespace warpdiff::diagnosis
