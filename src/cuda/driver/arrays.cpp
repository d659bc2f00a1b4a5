// Allocating arrays, and asking about them.
#include "cuda/textures/arrays.hpp"

#include "cuda/driver/entry.hpp"

using namespace warpdiff;
using namespace warpdiff::cuda_api;

namespace {

// Runs `body(description)` if the array is valid.
template <class Body>
CUresult with_described_array(const char* call, CUarray handle, Body body) {
  return enter_driver(call, [&](Session& session) {
    const std::optional<Array> array = find_array(session, call, handle);
    return array ? body(array->description) : cudaErrorInvalidResourceHandle;
  });
}

}  // namespace

extern "C" {

CUresult cuArrayCreate(CUarray* array, const CUDA_ARRAY_DESCRIPTOR* description) {
  return enter_driver("cuArrayCreate", [&](Session& session) {
    if (description == nullptr) return cudaErrorInvalidValue;
    const CUDA_ARRAY3D_DESCRIPTOR whole{.Width = description->Width,
                                        .Height = description->Height,
                                        .Format = description->Format,
                                        .NumChannels = description->NumChannels};
    return create_array(session, "cuArrayCreate", array, &whole);
  });
}

CUresult cuArray3DCreate(CUarray* array, const CUDA_ARRAY3D_DESCRIPTOR* description) {
  constexpr const char* kCall = "cuArray3DCreate";
  return enter_driver(kCall, [&](Session& session) { return create_array(session, kCall, array, description); });
}

CUresult cuArrayDestroy(CUarray array) {
  constexpr const char* kCall = "cuArrayDestroy";
  return enter_driver(kCall, [&](Session& session) { return destroy_array(session, kCall, array); });
}

CUresult cuArrayGetDescriptor(CUDA_ARRAY_DESCRIPTOR* description, CUarray array) {
  return with_described_array("cuArrayGetDescriptor", array, [&](const CUDA_ARRAY3D_DESCRIPTOR& whole) {
    return set_output(description, {whole.Width, whole.Height, whole.Format, whole.NumChannels});
  });
}

CUresult cuArray3DGetDescriptor(CUDA_ARRAY3D_DESCRIPTOR* description, CUarray array) {
  return with_described_array("cuArray3DGetDescriptor", array,
                              [&](const CUDA_ARRAY3D_DESCRIPTOR& whole) { return set_output(description, whole); });
}

CUresult cuMipmappedArrayCreate(CUmipmappedArray* mipmap, const CUDA_ARRAY3D_DESCRIPTOR* description, unsigned levels) {
  constexpr const char* kCall = "cuMipmappedArrayCreate";
  return enter_driver(kCall,
                      [&](Session& session) { return create_mipmap(session, kCall, mipmap, description, levels); });
}

CUresult cuMipmappedArrayGetLevel(CUarray* level, CUmipmappedArray mipmap, unsigned index) {
  constexpr const char* kCall = "cuMipmappedArrayGetLevel";
  return enter_driver(kCall, [&](Session& session) { return get_mipmap_level(session, kCall, level, mipmap, index); });
}

CUresult cuMipmappedArrayDestroy(CUmipmappedArray mipmap) {
  constexpr const char* kCall = "cuMipmappedArrayDestroy";
  return enter_driver(kCall, [&](Session& session) { return destroy_mipmap(session, kCall, mipmap); });
}

}  // extern "C"
