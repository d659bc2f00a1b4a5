// Tensor maps, and the results of tensor copies and of bulk reductions.
#include "recordings.hpp"

namespace warpdiff::test {
namespace {

using TensorCopyProbes = Probes;

TEST_F(TensorCopyProbes, TheSimulatorAnswersAsAGpuDid) {
  expect_recorded_answers(simulate_each("tensor_copy_probes"), "tests/cuda/tensor_copies/recording.txt");
}

}  // namespace
}  // namespace warpdiff::test
