// Runs random, mostly faulty kernels. Whatever they do, they must not damage the process. --gtest_random_seed=N makes
// other kernels.
#include "wild_kernels.hpp"

#include "simulated_case.hpp"

namespace warpdiff::test {
namespace {

TEST_F(SimulatedCase, NoWildKernelHarmsTheProcess) {
  constexpr std::uint64_t kKernels = 1000;
  const std::vector<std::uint8_t> untouched(4096, 0x5c);
  std::vector<std::uint8_t> host_memory(untouched.begin(), untouched.end());
  std::set<Kind> kinds;
  std::uint64_t refused = 0;
  for (std::uint64_t index = 0; index < kKernels; ++index) {
    WildKernelMaker maker(GTEST_FLAG_GET(random_seed) * kKernels + index, &host_memory[host_memory.size() / 2]);
    next_case(index % 3);
    const std::string body = maker.make_body();
    testing::internal::CaptureStdout();  // what it prints
    run_ptx(body, maker.choose_threads(), output(256), std::string(kWildModuleScope), 1 + index % 2);
    testing::internal::GetCapturedStdout();
    ASSERT_EQ(host_memory, untouched) << body;
    for (const Finding& finding : findings()) kinds.insert(finding.kind);
    refused += error().empty() ? 0 : 1;
  }
  EXPECT_LT(refused, kKernels / 5);  // or they would not have run
  EXPECT_GE(kinds.size(), 6);

  next_case();
  int* out = output(1);
  run_ptx("st.global.u32 [out], 7;", 1, out);
  EXPECT_EQ(download(out, 1), std::vector{7});
  EXPECT_TRUE(is_clean());
}

}  // namespace
}  // namespace warpdiff::test
