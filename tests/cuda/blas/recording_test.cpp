// The stand-ins against the real cuBLAS.
#include <cuda_runtime_api.h>

#include <sstream>

#include "recordings.hpp"

namespace warpdiff::test {
namespace {

constexpr const char* kCublasRecording = "tests/cuda/blas/recording.txt";

// The numbers of correct bits, by question.
std::map<std::string, double> precisions_in(std::string_view answers) {
  std::map<std::string, double> bits;
  std::istringstream lines{std::string(answers)};
  for (std::string line; std::getline(lines, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("precision.")) bits[line.substr(0, colon)] = std::stod(line.substr(colon + 2));
  }
  return bits;
}

// They depend on the kernel that the real library chooses. It may also be more exact than it was asked to be.
void expect_recorded_precisions(const std::string& answers) {
  constexpr double kBitsFromTf32ToBf16 = 3;
  const std::map<std::string, double> simulated = precisions_in(answers);
  const std::map<std::string, double> recorded = precisions_in(as_text(read_file(source(kCublasRecording))));
  ASSERT_EQ(simulated.size(), recorded.size());
  for (const auto& [question, bits] : recorded) {
    const bool was_in_tf32 = question.starts_with("precision.fast_bf16.");
    EXPECT_NEAR(simulated.at(question), bits - (was_in_tf32 ? kBitsFromTf32ToBf16 : 0), 2.5) << question;
  }
}

using CublasProbes = Probes;

TEST_F(CublasProbes, TheStandInsAnswerAsTheRealLibraryDid) {
  const Ran ran = tool({"run", program("cublas_probes"), "--strict"});
  EXPECT_EQ(ran.status, 0) << ran.err;
  if (CUDART_VERSION < 13000) GTEST_SKIP() << "the recording is of CUDA 13";
  const Words deviations{
      "precision.",
      // Only the first such call of a process failed, and it still copied.
      "copies.set_matrix:",
      // Only some of the library's kernels skip A and B here. Others do not: see gemm_special_values.
      "factors_of_zero.gemm_alpha.device:",
      // The library did not reject these invalid arguments, although its manual says that it does.
      "matrix_arguments.gemv.trans",
      "matrix_arguments.gemv.m",
      "matrix_arguments.gemv.n",
      "matrix_arguments.gemv.inc",
      "matrix_arguments.gemv_strided.inc",
      "matrix_arguments.gemv_strided.count",
  };
  expect_recorded_answers(ran.out, kCublasRecording, deviations);
  expect_recorded_precisions(ran.out);
}

}  // namespace
}  // namespace warpdiff::test
