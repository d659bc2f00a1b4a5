#pragma once

#include <cuda_runtime.h>

#include "cuda/session/session.hpp"
#include "kernels.hpp"
#include "simulated_case.hpp"

// An access that the compiler keeps, at its place among the CUDA calls. A report names no line in warpdiff's namespace.
inline int load(const int* address) { return *static_cast<const volatile int*>(address); }
inline void store(int* address, int value) { *static_cast<volatile int*>(address) = value; }

namespace warpdiff::test {

using namespace launchers;

// A case on the simulator with two non-blocking streams.
class StreamCase : public SimulatedCase {
 protected:
  static cudaStream_t make_stream(unsigned flags) {
    cudaStream_t stream = nullptr;
    cudaStreamCreateWithFlags(&stream, flags);
    return stream;
  }

  static cudaEvent_t record(cudaStream_t stream) {
    cudaEvent_t event = nullptr;
    cudaEventCreate(&event);
    cudaEventRecord(event, stream);
    return event;
  }

  static int* pinned(std::size_t count) {
    int* memory = nullptr;
    cudaMallocHost(&memory, count * sizeof(int));
    std::fill_n(memory, count, 0);
    return memory;
  }

  int* zeros(std::size_t count = 1) { return upload("data", std::vector<int>(count)); }

  // Each of these two checks the case, and starts the next.
  testing::AssertionResult ends_clean() {
    end_case();
    testing::AssertionResult result = is_clean();
    next_case();
    return result;
  }
  testing::AssertionResult ends_in_race(std::string_view message) {
    end_case();
    testing::AssertionResult result = found(Kind::data_race, "", message);
    next_case();
    return result;
  }

  cudaStream_t first_ = make_stream(cudaStreamNonBlocking);
  cudaStream_t second_ = make_stream(cudaStreamNonBlocking);
};

}  // namespace warpdiff::test
