#pragma once

#include <dlfcn.h>

namespace warpdiff {

// A function of NVIDIA's driver library, or null if the library is not installed or lacks it. The library is loaded
// when first asked for, so that a program needs it only where it uses a GPU. Loading it does not start CUDA.
inline void* find_in_cuda_driver(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  return library != nullptr ? dlsym(library, name) : nullptr;
}

}  // namespace warpdiff
