#include "results/report/text_report.hpp"

#include <gtest/gtest.h>

namespace warpdiff::report {
namespace {

TEST(Heading, TheKindAndDeviceOfEveryReportAreReadBack) {
  for (std::size_t kind = 0; kind < kKindNames.size(); ++kind) {
    for (const DeviceKind device : {DeviceKind::sim, DeviceKind::gpu}) {
      Reproducer reproducer{
          .finding = {.kind = static_cast<Kind>(kind), .message = "not (gpu), not (sim)", .device = device}};
      reproducer.input.target = "scale";
      const std::optional<Heading> heading = parse_heading(describe(reproducer, {}, {}));
      ASSERT_TRUE(heading);
      EXPECT_EQ(heading->kind, reproducer.finding.kind);
      EXPECT_EQ(heading->device, device);
    }
  }
}

TEST(Heading, OneThatOutputFolderFormatOneWroteIsRead) {
  const std::optional<Heading> heading = parse_heading("hang in murmur2 (gpu), after 12 cases\n");
  ASSERT_TRUE(heading);
  EXPECT_EQ(heading->kind, Kind::hang);
  EXPECT_EQ(heading->device, DeviceKind::gpu);
}

TEST(Heading, OtherTextIsNone) {
  for (const char* text : {"", "mismatch", "a mismatch in scale (gpu)", "mismatch in scale\n(gpu)"})
    EXPECT_FALSE(parse_heading(text)) << text;
}

}  // namespace
}  // namespace warpdiff::report
