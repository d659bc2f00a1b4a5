// What the calls for virtual memory and pools answer, and the queries and hints that change no result.
#include "recordings.hpp"

namespace warpdiff::test {
namespace {

using MemoryProbes = Probes;

TEST_F(MemoryProbes, TheSimulatorAnswersAsAGpuDid) {
  if (!fs::exists(program("memory_probes"))) GTEST_SKIP() << "they need CUDA 13, with its stub of the driver";
  const Words deviations{
      // CUDA promises a wait for earlier copies and fills. warpdiff waits for all of the legacy stream.
      "forced_waits.setting:",
      // The GPU accepted a mapping that reaches past its reservation, which the manual forbids.
      "mappings.cuMemMap(base + 7 * kGranule,",
  };
  expect_recorded_answers(simulate_each("memory_probes"), "tests/e2e/allocators/recording.txt", deviations);
}

}  // namespace
}  // namespace warpdiff::test
