// Targets that launch graphs.
#include "sandbox.hpp"

namespace warpdiff::test {
namespace {

using Graphs = OnEachDevice;
WARPDIFF_ON_EACH_DEVICE(Graphs);

TEST_P(Graphs, AMissingEdgeIsARaceThatNamesBothNodes) {
  const Ran ran = fuzz("test_targets", "graph_lacks_an_edge", 300, {"--shrink-time", "1s"});
  ASSERT_EQ(ran.status, 1) << ran;
  const Json finding = ran.findings()[0];
  EXPECT_EQ(finding["kind"], "data-race");
  EXPECT_THAT(finding["message"], HasSubstr("a memset node in a graph on t.stream()"));
  EXPECT_THAT(finding["message"], HasSubstr("no path of edges"));
  if (has_host_lines()) {
    EXPECT_THAT(line_of(finding), HasSubstr("no edge from the memset"));
  }
}

TEST_P(Graphs, AGraphThatEachCaseMakesStaysInBatches) {
  const Ran ran = fuzz("test_targets", "graph_has_its_edge", 300);
  EXPECT_EQ(ran.status, 0) << ran;
  EXPECT_THAT(ran.err, Not(HasSubstr("unbatched")));
}

TEST_P(Graphs, AGraphThatIsCapturedOnceStaysInBatches) {
  const Ran ran = fuzz("test_targets", "graph_is_captured_once", device() == "gpu" ? 20'000 : 20, {"--time", "5m"});
  EXPECT_EQ(ran.status, 0) << ran;
  EXPECT_THAT(ran.err, Not(HasSubstr("unbatched")));
  EXPECT_EQ(ran.target()["unchecked"].dump().find("shorter-runs") != std::string::npos, device() == "gpu") << ran;
}

TEST_P(Graphs, AGraphThatOtherCasesOfABatchUpdateEndsBatching) {
  const Ran ran = fuzz("test_targets", "graph_is_kept", 200);
  EXPECT_EQ(ran.status, 0) << ran;
  EXPECT_EQ(ran.err.find("unbatched: it launches a graph") != std::string::npos, device() == "gpu") << ran;
}

TEST_P(Graphs, CorrectTargetsStayClean) {
  for (const std::string target : {"graph_is_kept", "graph_has_every_node"}) {
    const Ran ran = fuzz("test_targets", target, 200);
    EXPECT_EQ(ran.status, 0) << ran;
    EXPECT_THAT(ran.err, Not(HasSubstr("not as shipped")));
  }
}

TEST_F(GpuOnly, AsShippedCorrectGraphsStayClean) {
  for (const std::string target : {"graph_has_its_edge", "graph_is_kept", "graph_has_every_node"}) {
    const Ran ran = fuzz("test_targets", target, 100, {"--as-shipped"});
    EXPECT_EQ(ran.status, 0) << ran;
  }
}

// Only the fake GPU is sure to run the two nodes in the wrong order.
// On a real GPU it would take luck, so this is not among the tests for one.
using FakeGpuOnly = GpuOnly;
TEST_F(FakeGpuOnly, AsShippedNoWaitHidesAMissingEdge) {
  if (gpu_kind() != GpuKind::fake) GTEST_SKIP();
  const Ran ran = fuzz("test_targets", "graph_lacks_an_edge", 100, {"--as-shipped", "--shrink-time", "1s"});
  EXPECT_EQ(ran.status, 1) << ran;
}

}  // namespace
}  // namespace warpdiff::test
