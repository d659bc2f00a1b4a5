#pragma once

#include <dlfcn.h>

#include "support/process.hpp"

namespace warpdiff::test {

// Asks the driver, not warpdiff: a bug there must not turn failures into skips.
inline bool has_gpu() {
  static const bool kHasGpu =
      Child([] {
        void* driver = dlopen("libcuda.so.1", RTLD_NOW);
        return driver != nullptr && reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"))(0) == 0 ? 0 : 1;
      })
          .wait()
          .succeeded();
  return kHasGpu;
}

}  // namespace warpdiff::test
