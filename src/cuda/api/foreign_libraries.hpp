// Foreign libraries reach the GPU without passing through warpdiff's runtime: NVIDIA's own, such as cuBLAS, and shared
// libraries with a private copy of the CUDA runtime. Their kernels would overtake the commands that a batch has only
// recorded, and the simulator never sees them.
#pragma once

#include <string>

namespace warpdiff::cuda_api {

// The name of the library, such as "cuBLAS", whose handles that function creates. Null for any other function.
const char* library_opened_by(std::string_view function);

// The name of one of NVIDIA's libraries that the program is linked with, or null.
const char* linked_library();

// A message that names a loaded shared library with kernels and a private CUDA runtime, and says how to link it
// instead. Empty if there is none.
const std::string& private_runtime_problem();

// A library is opened when a handle is created for it. Targets keep handles, so it stays open for the rest of the
// process.
void note_opened_library(const char* library);
bool has_opened_library();

// Why the simulator may have missed some kernels, so that a wrong result on it proves nothing. Empty if it sees all.
std::string why_simulator_misses_kernels();

}  // namespace warpdiff::cuda_api
