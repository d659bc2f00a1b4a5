// Questions about the layout of sparse, deferred and planar arrays. warpdiff makes no such array, and for any other
// CUDA answers with an invalid value.
#include "cuda/api/entry.hpp"
#include "cuda/textures/arrays.hpp"

using namespace warpdiff;
using namespace warpdiff::cuda_api;

namespace {

cudaError_t ask_for_layout(const char* call, cudaArray_t array) {
  return enter(call, [&](Session& session) {
    const bool is_valid =
        find_array(session, session.reported_name(call), reinterpret_cast<CUarray>(array)).has_value();
    return is_valid ? cudaErrorInvalidValue : cudaErrorInvalidResourceHandle;
  });
}

cudaError_t ask_for_layout(const char* call, cudaMipmappedArray_t mipmap) {
  return enter(call, [&](Session& session) {
    const auto handle = reinterpret_cast<CUmipmappedArray>(mipmap);
    const bool is_valid = !find_mipmap_levels(session, session.reported_name(call), handle).empty();
    return is_valid ? cudaErrorInvalidValue : cudaErrorInvalidResourceHandle;
  });
}

}  // namespace

extern "C" {

cudaError_t cudaArrayGetPlane(cudaArray_t* /*plane*/, cudaArray_t array, unsigned /*index*/) {
  return ask_for_layout(__func__, array);
}

cudaError_t cudaArrayGetSparseProperties(cudaArraySparseProperties* /*properties*/, cudaArray_t array) {
  return ask_for_layout(__func__, array);
}

cudaError_t cudaMipmappedArrayGetSparseProperties(cudaArraySparseProperties* /*properties*/,
                                                  cudaMipmappedArray_t mipmap) {
  return ask_for_layout(__func__, mipmap);
}

cudaError_t cudaArrayGetMemoryRequirements(cudaArrayMemoryRequirements* /*needs*/, cudaArray_t array, int device) {
  return device == 0 ? ask_for_layout(__func__, array) : finish_call(__func__, cudaErrorInvalidValue);
}

cudaError_t cudaMipmappedArrayGetMemoryRequirements(cudaArrayMemoryRequirements* /*needs*/, cudaMipmappedArray_t mipmap,
                                                    int device) {
  return device == 0 ? ask_for_layout(__func__, mipmap) : finish_call(__func__, cudaErrorInvalidValue);
}

}  // extern "C"
