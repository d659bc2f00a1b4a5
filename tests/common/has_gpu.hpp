// Whether the tests that need a GPU can run. This asks the driver, not warpdiff: a bug there must not turn failures
// into skips.
#pragma once

#include <dlfcn.h>

#include <array>
#include <stdexcept>

#include "../devices/fake_gpu/switches.hpp"
#include "support/process.hpp"

namespace warpdiff::test {

// A child process answers with its exit status, so these avoid the statuses of a child that fails.
enum class GpuKind : std::uint8_t { none = 10, real, fake };

// Starts CUDA, after which a forked child can no longer use it.
inline GpuKind ask_driver_for_gpu() {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (driver == nullptr || reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"))(0) != 0) return GpuKind::none;
  std::array<char, 256> name{};
  reinterpret_cast<int (*)(char*, int, int)>(dlsym(driver, "cuDeviceGetName"))(name.data(), name.size(), 0);
  return name.data() == std::string(kFakeGpuName) ? GpuKind::fake : GpuKind::real;
}

// Throws if WARPDIFF_REQUIRE_FAKE_GPU is set and the fake GPU is missing, so that the test fails and is not skipped.
inline GpuKind gpu_kind() {
  static const auto kKind =
      static_cast<GpuKind>(Child([] { return static_cast<int>(ask_driver_for_gpu()); }).wait().exit_status);
  if (kKind != GpuKind::fake && !environment("WARPDIFF_REQUIRE_FAKE_GPU").empty())
    throw std::runtime_error("libcuda.so.1 is not the fake GPU: LD_LIBRARY_PATH must name the build's fake_gpu folder");
  return kKind;
}

inline bool has_gpu() { return gpu_kind() == GpuKind::real || gpu_kind() == GpuKind::fake; }

}  // namespace warpdiff::test
