// The driver API in whole programs and in targets, however they reach the driver.
#include <cuda_runtime_api.h>

#include "recordings.hpp"

namespace warpdiff::test {
namespace {

using DriverPrograms = Probes;

TEST_F(DriverPrograms, TheSimulatorAnswersAsAGpuDid) {
  if (CUDART_VERSION < 13000) GTEST_SKIP() << "some errors of CUDA 12 differ";
  // The driver rejects a second definition when it is added. warpdiff does when the link is completed.
  const Words deviations{"module_link.defined_twice."};
  // Some probes make invalid launches, and print the errors.
  expect_recorded_answers(simulate_each("driver_probes", {"--disable", "invalid-launch"}),
                          "tests/cuda/driver/recording.txt", deviations);
}

TEST_F(DriverPrograms, TheSummarySaysWhyAModuleWasRejected) {
  if (CUDART_VERSION < 13000) GTEST_SKIP() << "that probe needs CUDA 13";
  EXPECT_THAT(tool({"run", program("driver_probes"), "--", "module_load"}).err,
              HasSubstr("cuModuleLoadDataEx rejected device code: ptxas application ptx input, line 4"));
}

TEST_F(DriverPrograms, OpeningTheDriverGivesWarpdiffEvenIfAnotherIsInstalled) {
  const std::string fake_gpu = fs::path(program("warpdiff")).parent_path() / "../fake_gpu";
  for (const std::string& folders : {std::string(), fake_gpu}) {
    const Ran ran = run({"LD_LIBRARY_PATH=" + folders, program("warpdiff"), "run", program("opens_driver"), "--",
                         fmt::format("libcudart.so.{}", CUDART_VERSION / 1000)});
    EXPECT_EQ(ran.status, 0) << ran;
    EXPECT_EQ(ran.out, "warpdiff\nwarpdiff\nwarpdiff\nwarpdiff\n");
  }
}

TEST_F(DriverPrograms, AProgramMayReachCudaOnlyThroughItsLibrary) {
  const Ran correct = tool({"run", program("uses_launcher_library")});
  EXPECT_EQ(correct.status, 0) << correct;
  const Ran faulty = tool({"run", program("uses_launcher_library"), "--", "overrun"});
  EXPECT_EQ(faulty.status, 1) << faulty;
  EXPECT_THAT(faulty.out + faulty.err, HasSubstr("cuMemsetD32Async writes 12 bytes"));
}

TEST_F(DriverPrograms, AFuzzerWithSuchALibraryStartsWithoutTheTool) {
  const Ran ran = run({"WARPDIFF_DEVICE=sim", "WARPDIFF_TARGET=linked_library", program("driver_targets"), "-runs=20"});
  EXPECT_EQ(ran.status, 0) << ran;
}

class DriverTargets : public OnEachDevice {
 protected:
  Ran search(const std::string& target) const { return fuzz("driver_targets", target, 300, {"--jobs", "1"}); }

  void expect_finding(const std::string& target, const std::string& kind, const std::string& text) const {
    const Ran ran = search(target);
    ASSERT_EQ(ran.status, 1) << target << ran;
    EXPECT_THAT(of_kind(ran.findings(), kind).at(0).dump(), HasSubstr(text)) << ran;
  }
};

TEST_P(DriverTargets, CorrectOnesStayCleanAndBatched) {
  for (const char* target : {"own_context", "context_from_before_main", "kept_context", "waits_for_its_fill",
                             "linked_library", "plugin", "opens_driver", "module_in_own_context"}) {
    const Ran ran = search(target);
    EXPECT_EQ(ran.status, 0) << target << ran;
    EXPECT_THAT(ran.err, Not(HasSubstr("unbatched"))) << target;
    EXPECT_THAT(ran.out, Not(HasSubstr("as-shipped"))) << target;
  }
}

TEST_P(DriverTargets, ReportsNameTheCallsOfTheDriver) {
  expect_finding("own_context_overruns", "out-of-bounds", "cuMemAlloc#1");
  expect_finding("races_with_its_fill", "data-race", "cuMemsetD32Async on ");
  expect_finding("linked_library_overruns", "out-of-bounds", "cuMemsetD32Async writes 12 bytes");
  expect_finding("plugin_overruns", "out-of-bounds", "cuMemsetD32Async writes 12 bytes");
}

TEST_P(DriverTargets, OneThatForgetsItsContextDoesNotPass) {
  expect_finding("forgets_its_context", "mismatch", "cuLaunchKernel failed with CUDA_ERROR_INVALID_CONTEXT");
}

TEST_P(DriverTargets, AModuleWorksOnlyInItsContext) {
  for (const char* target : {"module_of_destroyed_context", "module_of_other_context", "module_after_reset"})
    expect_finding(target, "mismatch", "cuLaunchKernel failed with CUDA_ERROR_INVALID_HANDLE");
  const Ran ran = search("kept_module_after_failure");
  ASSERT_EQ(ran.findings().size(), 1) << ran;
  EXPECT_THAT(ran.findings().dump(), HasSubstr("the end"));
}

// No real GPU has 4 either.
TEST_P(DriverTargets, ASavedInputKeepsTheNumberOfMultiprocessors) {
  const Words on_device{"--target", "needs_four_multiprocessors", "--device", device(), "--json"};
  const Words count = device() == "sim" ? Words{"--sim-multiprocessors", "12"} : Words();
  const Ran found = run(Words{std::string(kFakeGpuMultiprocessors) + "=12", program("warpdiff"), "fuzz",
                              program("driver_targets"), "--cases", "5", "--jobs", "1"} +
                        on_device + count);
  ASSERT_EQ(found.status, 1) << found;
  const Ran replayed =
      tool({"replay", program("driver_targets"), found.findings().at(0).at("input"), "--device", "sim"});
  EXPECT_EQ(replayed.status, 1) << replayed;
}

WARPDIFF_ON_EACH_DEVICE(DriverTargets);

}  // namespace
}  // namespace warpdiff::test
