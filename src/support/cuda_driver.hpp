#pragma once

#include <dlfcn.h>

namespace warpdiff {

// Returns a function of NVIDIA's driver library, or null if the library is not installed or lacks the function. The
// first call loads the library, so a program needs it only if it uses a GPU. Loading it does not initialise CUDA.
inline void* find_in_cuda_driver(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  return library != nullptr ? dlsym(library, name) : nullptr;
}

}  // namespace warpdiff
