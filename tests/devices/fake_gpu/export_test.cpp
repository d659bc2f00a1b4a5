// Exports of cases that were recorded on the fake GPU. An exported program needs NVIDIA's runtime to use a GPU, so here
// it runs on the simulator. e2e/triage/export_test.cpp runs such programs on a real GPU.
#include "sandbox.hpp"

namespace warpdiff::test {
namespace {

class ExportFromFakeGpu : public Sandbox {
 protected:
  void SetUp() override {
    if (gpu_kind() != GpuKind::fake) GTEST_SKIP() << "LD_LIBRARY_PATH does not name the build's fake_gpu folder";
  }

  void expect_export_to_fail(const std::string& target, const std::string& values, const std::string& text) const {
    write("input.json", values);
    const Ran exported =
        tool({"export", program("planted"), "input.json", "--target", target, "--device", "gpu", "-o", "export.cu"});
    ASSERT_EQ(exported.status, 0) << exported;
    const Ran built = run(nvcc() + Words{"export.cu", "-o", "export", "-cudart=shared"});
    ASSERT_EQ(built.status, 0) << built;
    const Ran ran = tool({"run", "export"});
    EXPECT_EQ(ran.status, 1) << ran;
    EXPECT_THAT(ran.out, HasSubstr(text)) << ran;
  }
};

TEST_F(ExportFromFakeGpu, PointersSymbolsAndManagedMemoryAreRepeated) {
  expect_export_to_fail("planted_indirect", R"({"values": [1, 2, 3, 4]})", "out[2] is 5, expected 4");
}

TEST_F(ExportFromFakeGpu, ACheckInHostCodeBecomesAComparisonWithTheRecording) {
  expect_export_to_fail("planted_host_check", R"({"wrong_from": 2})", "FAILED: the results are those that failed");
}

}  // namespace
}  // namespace warpdiff::test
