// The breadth of the CUDA runtime on both devices, in a program of two units that were compiled separably.
#include "sandbox.hpp"

namespace warpdiff::test {
namespace {

class Runtime : public OnEachDevice {
 protected:
  Ran expect_clean(const std::string& target, const Words& more = {}) const {
    Ran ran = fuzz("separable_targets", target, 300, more);
    EXPECT_EQ(ran.status, 0) << target << ran;
    return ran;
  }

  Json only_finding(const std::string& target, const char* values) const {
    const Ran ran = fuzz("separable_targets", target, 300, {"--keep-going"});
    EXPECT_EQ(ran.findings().size(), 1) << ran;
    Json finding = ran.findings().at(0);
    EXPECT_EQ(finding["kind"], "out-of-bounds") << ran;
    EXPECT_EQ(finding["values"], Json::parse(values)) << ran;
    return finding;
  }
};

TEST_P(Runtime, CommonCallsStayCleanAndBatched) {
  for (const char* target :
       {"calls_another_unit", "host_visible_memory", "pitched_memory", "loaded_ptx", "asks_the_driver"}) {
    const Ran ran = expect_clean(target);
    EXPECT_THAT(ran.err, Not(HasSubstr("unbatched")));
    EXPECT_THAT(ran.err, Not(HasSubstr("no longer cross-checked")));
  }
}

TEST_P(Runtime, CallsThatTieCasesTogetherStayCleanAndSayWhyTheyAreUnbatched) {
  for (const char* target : {"managed_variable", "registered_memory", "symbol_address", "cooperative_launch"}) {
    const Ran ran = expect_clean(target);
    EXPECT_EQ(ran.err.find("runs unbatched") != std::string::npos, device() == "gpu") << ran;
  }
}

TEST_P(Runtime, AFaultInAnotherUnitNamesItsLine) {
  const Json finding = only_finding("overruns_in_another_unit", R"({"index": 4})");
  EXPECT_THAT(finding["file"], testing::EndsWith("table.cu"));
  EXPECT_THAT(line_of(finding), HasSubstr("primes[index]"));
}

TEST_P(Runtime, ABadPointerIsNamedForWhatItIs) {
  for (const auto& [target, message] : {std::pair{"uses_after_free", "(cudaMalloc#1 has 4 bytes), after it was freed"},
                                        {"passes_host_pointer", "an address in host memory"},
                                        {"overruns_pinned_memory", "cudaMallocHost#1+20"}}) {
    EXPECT_THAT(only_finding(target, R"({"number": 5})")["message"], HasSubstr(message));
  }
}

TEST_P(Runtime, OtherDriverCallsNeedAGpu) {
  const Ran ran = fuzz("separable_targets", "writes_through_the_driver", 100);
  EXPECT_EQ(ran.status, device() == "gpu" ? 0 : 2) << ran;
  EXPECT_THAT(ran.err, HasSubstr("cuStreamWriteValue32"));
}

WARPDIFF_ON_EACH_DEVICE(Runtime);

TEST_F(Sandbox, ABufferThatAStaticKeepsDoesNotPassOnTheSimulator) {
  const Ran ran = fuzz("separable_targets", "keeps_a_buffer", 100);
  ASSERT_EQ(ran.status, 1) << ran;
  EXPECT_THAT(ran.findings()[0]["message"], HasSubstr("freed in an earlier case"));
}

TEST_F(Sandbox, BuildLinksDeviceCodeAcrossSourcesAndNeedsNoDriver) {
  write("a.cu", R"(
    __device__ int answer();
    __managed__ int result;
    __global__ void ask() { result = answer(); }
    int main() {
      ask<<<1, 1>>>();
      cudaDeviceSynchronize();
      return result == 42 ? 0 : 3;
    })");
  write("b.cu", "__device__ int answer() { return 42; }");
  const Ran built = tool({"build", "a.cu", "b.cu", "-o", "program", "--", "-rdc=true", "-arch=compute_75", "-lcuda"});
  ASSERT_EQ(built.status, 0) << built;
  const Ran ran = tool({"run", "program"});
  EXPECT_EQ(ran.status, 0) << ran;
}

}  // namespace
}  // namespace warpdiff::test
