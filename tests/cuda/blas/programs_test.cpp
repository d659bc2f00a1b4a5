// Programs that use cuBLAS and other libraries, as a user runs them.
#include "sandbox.hpp"

namespace warpdiff::test {
namespace {

class Libraries : public OnEachDevice {
 protected:
  Ran search(const std::string& target, const Words& more = {}) const {
    return fuzz("library_targets", target, 20, Words{"--shrink-time", "1ms"} + more);
  }

  void expect_all_checks(const std::string& target) const {
    const Ran ran = search(target);
    EXPECT_EQ(ran.status, 0) << ran;
    EXPECT_THAT(ran.err, Not(HasSubstr("unbatched")));
    EXPECT_THAT(ran.out, Not(testing::ContainsRegex("as-shipped|no-cross-check")));
  }

  void expect_finding(const std::string& target, const std::string& kind, const std::string& message) const {
    const Ran ran = search(target);
    ASSERT_EQ(ran.status, 1) << ran;
    const std::vector<Json> findings = of_kind(ran.findings(), kind);
    ASSERT_FALSE(findings.empty()) << ran;
    EXPECT_THAT(Json(findings).dump(), HasSubstr(message));
  }

  void expect_only_on_a_gpu(const std::string& target, const std::string& call) const {
    const Ran ran = search(target);
    if (device() == "sim") return expect_refusal(ran, "call on the simulator: " + call);
    EXPECT_EQ(ran.status, 0) << ran;
    EXPECT_THAT(ran.out, HasSubstr("no cross-check: it calls " + call));
  }
};

TEST_P(Libraries, LinkingAndMakingAHandleCostNothing) { expect_all_checks("only_links"); }

TEST_P(Libraries, ACallOfCublasKeepsItsPlaceAndTheTargetItsChecks) {
  expect_all_checks("right");
  expect_all_checks("in_graph");
  expect_all_checks("scalar_on_device");
  expect_finding("kernel_overrun", "out-of-bounds", "add_one");
}

TEST_P(Libraries, ABadOperandIsAFinding) { expect_finding("operand_overrun", "out-of-bounds", "cublasSscal writes x"); }

TEST_P(Libraries, AHandleOnAnotherStreamRaces) { expect_finding("wrong_stream", "data-race", "as its operand x"); }

TEST_P(Libraries, ACallWithoutAStandInNeedsAGpu) {
  expect_only_on_a_gpu("without_stand_in", "cublasStrmv");
  expect_only_on_a_gpu("opens_cudnn", "cudnnCreate");
  expect_only_on_a_gpu("calls_npp", "nppsSet_32s_Ctx");
}

TEST_P(Libraries, APrivateRuntimeIsNoticedWhenItIsOpened) {
  const Ran ran = search("opens_private_runtime");
  EXPECT_THAT(ran.err, HasSubstr("libhidden_kernels.so has a private copy of the CUDA runtime"));
  EXPECT_EQ(ran.out.find("as-shipped") != std::string::npos, device() == "gpu") << ran;
}

TEST_P(Libraries, AMismatchIsTriagedAndExportNamesTheCall) {
  const Ran found = search("wrong_oracle");
  ASSERT_EQ(found.status, 1) << found;
  const std::string input = found.findings().at(0).at("input");
  const Ran triaged = tool({"triage", program("library_targets"), input, "--json", "--device", device()});
  EXPECT_TRUE(triaged.findings().at(0).contains("triage")) << triaged;
  expect_refusal(tool({"export", program("library_targets"), input, "--device", device()}), "calls cublasSscal");
}

WARPDIFF_ON_EACH_DEVICE(Libraries);

TEST_F(Sandbox, ASettingThatAnEarlierCaseLeftInAHandleHidesNoBug) {
  const Ran ran = fuzz("library_targets", "relies_on_kept_mode", 2000, {"--jobs", "1"});
  ASSERT_EQ(ran.status, 1) << ran;
  EXPECT_GT(ran.findings().at(0)["values"]["count"], 200);
}

}  // namespace
}  // namespace warpdiff::test
