// Code that reaches the GPU without passing through this runtime. Work that is only recorded would come too late for
// it, and the simulator never sees its kernels.
#pragma once

#include <string>

namespace warpdiff::cuda_api {

// Such as "cuBLAS", if that is one of the functions with which the use of such a library begins; else null.
const char* library_opened_by(std::string_view function);

// One of those that the program is linked with, or null.
const char* linked_library();

// About a shared library that has kernels and a CUDA runtime of its own, with the remedy. Empty if none is loaded.
const std::string& private_runtime_problem();

// Targets keep a library's handle, so one that has been opened counts for the rest of the process.
void note_opened_library(const char* library);
bool has_opened_library();

// Why a wrong result on the simulator proves nothing, or empty.
std::string why_simulator_is_bypassed();

}  // namespace warpdiff::cuda_api
