// Kernels with clusters, asynchronous copies and matrix instructions. On a GPU they must run in batches, and their
// instrumented code must find what goes out of bounds.
#include <map>
#include <sstream>

#include "../../devices/fake_gpu/switches.hpp"
#include "recordings.hpp"

namespace warpdiff::test {
namespace {

class Hopper : public OnEachDevice {
 protected:
  // For each value of `fault`, this device must make a finding whose message matches the pattern with that index.
  void expect_faults(const std::string& target, const std::string& values, const Words& messages) const {
    for (std::size_t fault = 0; fault < messages.size(); ++fault) {
      const std::string name = fmt::format("{}{}.json", target, fault);
      write(name, fmt::format(R"({{"fault": {}, {}}})", fault, values));
      const Ran ran = replay("hopper_targets", {"--target", target, name});
      const Json findings = ran.findings();
      EXPECT_TRUE(std::any_of(findings.begin(), findings.end(),
                              [&](const Json& finding) {
                                return finding["device"] == device() &&
                                       testing::Value(finding["message"].get<std::string>(),
                                                      testing::ContainsRegex(messages[fault]));
                              }))
          << messages[fault] << '\n'
          << ran;
      EXPECT_THAT(ran.out + ran.err, Not(HasSubstr("context unusable")));
    }
  }

  static std::string zeros(std::size_t count) { return Json(std::vector<int>(count)).dump(); }
};

TEST_P(Hopper, CorrectKernelsAreCleanAndStayBatched) {
  for (const char* target : {"clusters", "waiting_clusters", "bulk", "tensors", "matrices", "warpgroups"}) {
    const Ran ran = fuzz("hopper_targets", target, 20);
    EXPECT_EQ(ran.status, 0) << ran;
    for (const char* gap : {"unbatched", "as-shipped", "tensor-map-bounds"})
      EXPECT_THAT(ran.out + ran.err, Not(HasSubstr(gap))) << target;
  }
}

TEST_P(Hopper, AccessesToOtherBlocksAreChecked) {
  expect_faults("faulty_clusters", R"("width": 2, "height": 2, "depth": 2, "across": 2, "down": 2, "deep": 2)",
                {"4-byte .*load at .* by block .3, 3, 3.", "4-byte .*load at .* by block .3, 3, 3.",
                 "a trap stopped block .3, 3, 3."});
}

TEST_P(Hopper, ClustersThatWaitThroughGlobalMemoryAreChecked) {
  expect_faults("faulty_waiting_clusters", R"("columns": 3)", {"4-byte store at out.24"});
}

TEST_P(Hopper, BulkCopiesAreChecked) {
  expect_faults("faulty_bulk", R"("pairs": 1, "in": )" + zeros(128),
                {"16-byte load at in.512", "16-byte shared store", "16-byte shared store",
                 "4-byte shared store .* by block 1", "16-byte store at out.1024"});
}

TEST_P(Hopper, TensorCopiesAreChecked) {
  expect_faults("faulty_tensors", R"("rows": 1, "quarter": 1, "in": )" + zeros(4),
                {"load at in.[123][0-9]", "store at out.[123][0-9]", "16-byte shared store"});
}

TEST_P(Hopper, ATensorStoreWritesWholeUnitsPastTheEndOfARow) {
  expect_faults("short_row", R"("size": 5)", {"store at out.[123][0-9]"});
  write("whole.json", R"({"fault": 0, "size": 4})");
  EXPECT_EQ(replay("hopper_targets", {"--target", "short_row", "whole.json"}).status, 0);
}

TEST_P(Hopper, AMapThatIsNotAnArgumentIsListedAsUncheckedOnAGpu) {
  const Ran ran = fuzz("hopper_targets", "stored_tensor_maps", 10);
  EXPECT_EQ(ran.status, 0) << ran;
  EXPECT_EQ(ran.out.find("tensor-map-bounds") != std::string::npos, device() == "gpu") << ran;
}

TEST_P(Hopper, SmallCopiesAndMatrixAccessesAreChecked) {
  expect_faults("faulty_matrices", R"("count": 1)",
                {"load at in", "16-byte shared store", "shared load", "shared store", "shared load", "store at out"});
  expect_faults("faulty_warpgroups", R"("value": 1)", {"shared load"});
}

// A replay's batches have a fixed size. It runs each input once instrumented, and once as shipped.
TEST_P(Hopper, SeveralCasesShareALaunch) {
  for (const auto& [target, kernel] : {std::pair("clusters", "pass_on"), std::pair("tensors", "shift")}) {
    const Words chosen{program("hopper_targets"), "--target", target, "--device"};
    ASSERT_EQ(tool(Words{"fuzz"} + chosen + Words{"sim", "--cases", "100", "--seed", "1", "--jobs", "1"}).status, 0);
    const Words log{fmt::format("{}={}", kFakeGpuLaunchLog, path(target).string())};
    const Ran ran = run(log + Words{program("warpdiff"), "replay"} + chosen +
                        Words{device(), fmt::format("warpdiff-out/corpus/{}", target)});
    EXPECT_EQ(ran.status, 0) << ran;
    if (!fs::exists(path(target))) continue;  // only the fake GPU keeps that log
    std::map<std::string, int> launches;
    std::istringstream lines(read(target));
    for (std::string source, name; lines >> source >> name;) launches[source] += name.find(kernel) != std::string::npos;
    EXPECT_GT(launches["ptx"], 0) << target;
    EXPECT_LT(launches["ptx"], launches["fatbin"]) << target;
  }
}

WARPDIFF_ON_EACH_DEVICE(Hopper);

TEST_F(Sandbox, AnExportedCaseKeepsItsClusters) {
  write("case.json", R"({"fault": 1, "width": 2, "height": 2, "depth": 2, "across": 2, "down": 2, "deep": 2})");
  const Ran exported = tool({"export", program("hopper_targets"), "case.json", "--target", "faulty_clusters",
                             "--device", "sim", "-o", "case.cu"});
  ASSERT_EQ(exported.status, 0) << exported;
  const Ran built = run(nvcc() + Words{"case.cu", "-o", "case", "-cudart=shared"});
  ASSERT_EQ(built.status, 0) << built;
  const Ran ran = tool({"run", "case"});
  EXPECT_THAT(ran.err, HasSubstr("in the block of rank 8, although the cluster has only 8 blocks")) << ran;
}

using ClusterProbes = Probes;

TEST_F(ClusterProbes, TheSimulatorAnswersAsAGpuDid) {
  if (!fs::exists(program("cluster_probes"))) GTEST_SKIP() << "they need the toolkit's stub of the driver";
  // Some probes make invalid launches, and print the errors.
  expect_recorded_answers(simulate_each("cluster_probes", {"--disable", "invalid-launch"}),
                          "tests/e2e/hopper/recording.txt");
}

}  // namespace
}  // namespace warpdiff::test
