#include <array>
#include <cassert>
#include <cstdlib>
#include <stdexcept>

#include <warpdiff/warpdiff.hpp>

#include "mixed_endings.hpp"

#ifdef WARPDIFF_TESTS_CUBLAS
#include <cublas_v2.h>
#endif

// Nothing here is libFuzzer's, which would define this.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" void __sanitizer_cov_8bit_counters_init(char* /*first*/, char* /*end*/) {}

namespace warpdiff::test {
namespace {

__host__ __device__ unsigned step(unsigned value) { return value % 3 == 0 ? value / 3 : 2 * value + 1; }

__global__ void advance(const unsigned* from, unsigned count, int ending, unsigned* to) {
  const unsigned i = (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
  if (i >= count) return;
  to[i] = step(from[i]);
  if (i != count - 1) return;
  const volatile unsigned* source = from;
  if (ending == kWrong) ++to[i];
  if (ending == kStoresPastEnd) to[count] = 1;
  if (ending == kLoadsPastEnd) to[i] += source[count];
  if (ending == kMisaligned) (void)*reinterpret_cast<const volatile short*>(reinterpret_cast<const char*>(from) + 1);
  while (ending == kLoops && source[0] == from[0]) {
  }
  assert(ending != kAsserts);
}

__global__ void reverse(unsigned* values, unsigned count) {
  extern __shared__ unsigned copy[];
  for (unsigned i = threadIdx.x; i < count; i += blockDim.x) copy[i] = values[i];
  __syncthreads();
  for (unsigned i = threadIdx.x; i < count; i += blockDim.x) values[i] = copy[count - 1 - i];
}

// Reverses the values in memory that it frees at once, and ends the process at an error, as many launchers do.
void reverse_with_waits(unsigned* values, unsigned count) {
  const std::size_t bytes = count * sizeof(unsigned);
  void* scratch = nullptr;
  cudaMalloc(&scratch, count % 8 != 0 ? bytes : 1 << 20);  // a large block goes to the next case once it is freed
  cudaMemcpy(scratch, values, bytes, cudaMemcpyDeviceToDevice);
  cudaMemset(values, 0, bytes);
  const cudaError_t status = count % 3 == 0 ? cudaDeviceSynchronize() : cudaStreamSynchronize(nullptr);
  reverse<<<1, 32, bytes>>>(static_cast<unsigned*>(scratch), count);
  cudaMemcpy(values, scratch, bytes, cudaMemcpyDeviceToDevice);
  cudaFree(scratch);
  if (status != cudaSuccess) std::exit(1);
}

// The second stream takes over from the first, and the legacy stream from both.
void reverse_on_streams(unsigned* values, unsigned count) {
  const std::size_t bytes = count * sizeof(unsigned);
  std::array<cudaStream_t, 2> streams{};
  cudaEvent_t done = nullptr;
  for (cudaStream_t& stream : streams) cudaStreamCreate(&stream);
  cudaEventCreateWithFlags(&done, cudaEventDisableTiming);
  for (int turn = 0; turn < 3; ++turn) {
    if (turn > 0) cudaStreamWaitEvent(streams[turn % 2], done);
    reverse<<<1, 32, bytes, streams[turn % 2]>>>(values, count);
    cudaEventRecord(done, streams[turn % 2]);
  }
  cudaEventDestroy(done);
  for (cudaStream_t stream : streams) cudaStreamDestroy(stream);
}

void reverse_in_graph(unsigned* values, unsigned count) {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed);
  reverse<<<1, 32, count * sizeof(unsigned), stream>>>(values, count);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph);
  for (int turn = 0; turn < 3; ++turn) cudaGraphLaunch(executable, stream);
  cudaStreamSynchronize(stream);
  cudaGraphExecDestroy(executable);
  cudaGraphDestroy(graph);
  cudaStreamDestroy(stream);
}

// A null `reverse_values` stands for one plain launch.
void run_rounds(Case& t, void (*reverse_values)(unsigned* values, unsigned count)) {
  const int last_fate = t.value<int>("ending", 0, kEndings - 1);
  const int rounds = t.value<int>("rounds", 1, 4);
  const unsigned threads = t.pick<unsigned>("threads", {32, 48, 128});
  std::vector<unsigned> values = t.array<unsigned>("values", {1, 300});
  const auto count = static_cast<unsigned>(values.size());
  if (t.value<std::uint32_t>("key") == kMagicKey) t.expect(count > 0, "a case with the key has values");

  for (int round = 1; round <= rounds; ++round) {
    const int ending = round == rounds ? last_fate : kCorrect;
    const auto from = t.upload("from", values);
    const auto to = t.output<unsigned>("to", count);
    const dim3 grid((count + 2 * threads - 1) / (2 * threads), 2);
    advance<<<grid, ending == kInvalidLaunch ? 2048 : threads>>>(from.data(), count, ending, to.data());
    t.assume(ending != kDiscarded);
    if (reverse_values != nullptr) {
      reverse_values(to.data(), count);
    } else {
      reverse<<<1, threads, count * sizeof(unsigned)>>>(to.data(), count);
    }

    std::vector<unsigned> expected(values.rbegin(), values.rend());
    for (unsigned& value : expected) value = step(value);
    values = to.download();
    if (ending == kThrows) throw std::runtime_error("planted");
    if (ending == kExits) std::exit(3);
    t.expect_equal("to", values, expected);
  }
}

}  // namespace

void mixed_endings(Case& t) { run_rounds(t, nullptr); }

void mixed_endings_with_waits(Case& t) { run_rounds(t, reverse_with_waits); }

void mixed_endings_on_streams(Case& t) { run_rounds(t, reverse_on_streams); }

void mixed_endings_in_graphs(Case& t) { run_rounds(t, reverse_in_graph); }

#ifdef WARPDIFF_TESTS_CUBLAS
void mixed_endings_with_cublas(Case& t) {
  run_rounds(t, [](unsigned* values, unsigned count) {
    static cublasHandle_t handle = nullptr;
    if (handle == nullptr) cublasCreate(&handle);
    // With a negative step, cuBLAS walks a vector from its end.
    auto* floats = reinterpret_cast<float*>(values);
    cublasSswap(handle, static_cast<int>(count / 2), floats, 1, floats + (count + 1) / 2, -1);
  });
}
#endif

void reads_pinned_memory_after_a_wait(Case& t) {
  const unsigned value = t.value<unsigned>("value");
  unsigned* pinned = nullptr;
  cudaMallocHost(&pinned, sizeof value);
  cudaMemcpyAsync(pinned, t.output<unsigned>("value", 1, value).data(), sizeof value, cudaMemcpyDeviceToHost);
  cudaStreamSynchronize(nullptr);
  const unsigned copied = *pinned;
  cudaFreeHost(pinned);
  t.expect_equal("copied", copied, value);
}

}  // namespace warpdiff::test
