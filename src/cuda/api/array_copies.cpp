// Copies to and from arrays, and 3D copies and fills.
#include "cuda/api/entry.hpp"
#include "cuda/graphs/node_work.hpp"
#include "cuda/textures/box_copies.hpp"
#include "cuda/textures/descriptions.hpp"

using namespace warpdiff;
using namespace warpdiff::cuda_api;

namespace {

// Except in a 3D copy, the kind may not say that an array is host memory.
bool suits_arrays(cudaMemcpyKind kind, const BoxSide& to, const BoxSide& from) {
  return kind == cudaMemcpyDefault ||
         ((!to.is_array || needs_device_target(kind)) && (!from.is_array || needs_device_source(kind)));
}

cudaError_t copy_array_rows(Session& session, const Issue& issue, const BoxSide& to, const BoxSide& from, size_t width,
                            size_t height, cudaMemcpyKind kind) {
  if (!suits_arrays(kind, to, from)) return cudaErrorInvalidMemcpyDirection;
  const auto lacks_pitch = [](const BoxSide& side) { return !side.is_array && side.pitch == 0; };
  if (width != 0 && height == 1 && (lacks_pitch(to) || lacks_pitch(from))) {
    // A finding even if the host collects the error, since on a GPU the call does not return.
    const std::string failure = fmt::format("{} is given a pitch of 0", issue.call);
    session.device().state().report(host_finding(
        Kind::cuda_error, failure, failure + ", by which NVIDIA's runtime divides; pass the size of the row in bytes"));
    return cudaErrorInvalidValue;
  }
  return copy_box(session, issue, to, from, {width, height, 1}, kind);
}

cudaError_t copy_array_bytes(Session& session, const Issue& issue, const BoxSide& to, const BoxSide& from, size_t size,
                             cudaMemcpyKind kind) {
  if (!suits_arrays(kind, to, from)) return cudaErrorInvalidMemcpyDirection;
  return copy_across_rows(session, issue, to, from, size, kind);
}

// Saturates, so that a negative count stays out of bounds.
size_t texels_in_bytes(size_t count, size_t texel_size) { return std::min(count, SIZE_MAX / texel_size) * texel_size; }

// Its positions and its width count texels where there is an array.
template <class Parameters>
cudaError_t copy_3d_as(Session& session, const Issue& issue, const Parameters& copy, cudaMemcpyKind kind) {
  if ((copy.srcArray != nullptr) == (copy.srcPtr.ptr != nullptr) ||
      (copy.dstArray != nullptr) == (copy.dstPtr.ptr != nullptr)) {
    const bool is_empty = copy.extent.width == 0 || copy.extent.height == 0 || copy.extent.depth == 0;
    return is_empty ? cudaSuccess : cudaErrorInvalidValue;
  }
  std::optional<size_t> texel_size;
  for (cudaArray_t handle : {copy.srcArray, copy.dstArray}) {
    if (handle == nullptr) continue;
    const std::optional<Array> array = find_array(session, issue.call, to_driver_array(handle));
    if (!array) return cudaErrorInvalidResourceHandle;
    if (texel_size && *texel_size != array->image.format.size()) return cudaErrorInvalidValue;
    texel_size = array->image.format.size();
  }
  const auto in_bytes = [&](size_t count) { return texels_in_bytes(count, texel_size.value_or(1)); };
  // The runtime compares a pitch with the width in texels. Only then does the driver compare it with that in bytes.
  const auto fails_in_driver = [&](const cudaPitchedPtr& memory) {
    return memory.ptr != nullptr && memory.pitch >= copy.extent.width && memory.pitch < in_bytes(copy.extent.width);
  };
  const bool has_rows = copy.extent.height != 0 && copy.extent.depth != 0;
  if (has_rows && (fails_in_driver(copy.srcPtr) || fails_in_driver(copy.dstPtr))) return cudaErrorInvalidValue;
  const auto side = [&](cudaArray_t array, const cudaPitchedPtr& memory, cudaPos position) {
    if (array != nullptr) return BoxSide::in_array(array, in_bytes(position.x), position.y, position.z);
    return BoxSide{.start = memory.ptr, .position = position, .pitch = memory.pitch, .rows_in_slice = memory.ysize};
  };
  return copy_box(session, issue, side(copy.dstArray, copy.dstPtr, copy.dstPos),
                  side(copy.srcArray, copy.srcPtr, copy.srcPos),
                  {in_bytes(copy.extent.width), copy.extent.height, copy.extent.depth}, kind);
}

cudaError_t copy_3d(Session& session, const Issue& issue, const cudaMemcpy3DParms* copy) {
  return copy != nullptr ? copy_3d_as(session, issue, *copy, copy->kind) : cudaErrorInvalidValue;
}

cudaError_t copy_3d(Session& session, const Issue& issue, const cudaMemcpy3DPeerParms* copy) {
  if (copy == nullptr) return cudaErrorInvalidValue;
  if (copy->srcDevice != 0 || copy->dstDevice != 0) return cudaErrorInvalidDevice;
  return copy_3d_as(session, issue, *copy, cudaMemcpyDeviceToDevice);
}

}  // namespace

// These define the forms of a call. `work` is an expression that uses `session`, `issue` and the parameters.
#define WARPDIFF_ENTER_BOX_CALL(name, stream, timing, work) \
  enter_stream(name, stream, Timing::timing, [&](Session& session, const Issue& issue) { return work; })
#define WARPDIFF_FORMS_WITHOUT_STREAM(name, work, ...)                                                 \
  cudaError_t name(__VA_ARGS__) { return WARPDIFF_ENTER_BOX_CALL(#name, nullptr, synchronous, work); } \
  cudaError_t name##_ptds(__VA_ARGS__) {                                                               \
    return WARPDIFF_ENTER_BOX_CALL(#name, cudaStreamPerThread, synchronous, work);                     \
  }
#define WARPDIFF_ALL_FORMS(name, work, ...)                                                                       \
  WARPDIFF_FORMS_WITHOUT_STREAM(name, work, __VA_ARGS__)                                                          \
  cudaError_t name##Async(__VA_ARGS__, cudaStream_t stream) {                                                     \
    return WARPDIFF_ENTER_BOX_CALL(#name "Async", stream, asynchronous, work);                                    \
  }                                                                                                               \
  cudaError_t name##Async_ptsz(__VA_ARGS__, cudaStream_t stream) {                                                \
    return WARPDIFF_ENTER_BOX_CALL(#name "Async", stream != nullptr ? stream : cudaStreamPerThread, asynchronous, \
                                   work);                                                                         \
  }

extern "C" {

WARPDIFF_ALL_FORMS(cudaMemcpy3D, copy_3d(session, issue, copy), const cudaMemcpy3DParms* copy)
WARPDIFF_ALL_FORMS(cudaMemcpy3DPeer, copy_3d(session, issue, copy), const cudaMemcpy3DPeerParms* copy)
WARPDIFF_ALL_FORMS(cudaMemset3D, fill_box(session, issue, to, byte, extent), cudaPitchedPtr to, int byte,
                   cudaExtent extent)

WARPDIFF_ALL_FORMS(cudaMemcpy2DToArray,
                   copy_array_rows(session, issue, BoxSide::in_array(to, x, y), BoxSide::in_memory(from, pitch), width,
                                   height, kind),
                   cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch, size_t width, size_t height,
                   cudaMemcpyKind kind)

WARPDIFF_ALL_FORMS(cudaMemcpy2DFromArray,
                   copy_array_rows(session, issue, BoxSide::in_memory(to, pitch), BoxSide::in_array(from, x, y), width,
                                   height, kind),
                   void* to, size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t width, size_t height,
                   cudaMemcpyKind kind)

WARPDIFF_FORMS_WITHOUT_STREAM(cudaMemcpy2DArrayToArray,
                              copy_array_rows(session, issue, BoxSide::in_array(to, to_x, to_y),
                                              BoxSide::in_array(from, from_x, from_y), width, height, kind),
                              cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from, size_t from_x,
                              size_t from_y, size_t width, size_t height, cudaMemcpyKind kind)

// These three are deprecated.

WARPDIFF_ALL_FORMS(cudaMemcpyToArray,
                   copy_array_bytes(session, issue, BoxSide::in_array(to, x, y), BoxSide::in_memory(from), size, kind),
                   cudaArray_t to, size_t x, size_t y, const void* from, size_t size, cudaMemcpyKind kind)

WARPDIFF_ALL_FORMS(cudaMemcpyFromArray,
                   copy_array_bytes(session, issue, BoxSide::in_memory(to), BoxSide::in_array(from, x, y), size, kind),
                   void* to, cudaArray_const_t from, size_t x, size_t y, size_t size, cudaMemcpyKind kind)

WARPDIFF_FORMS_WITHOUT_STREAM(cudaMemcpyArrayToArray,
                              copy_array_bytes(session, issue, BoxSide::in_array(to, to_x, to_y),
                                               BoxSide::in_array(from, from_x, from_y), size, kind),
                              cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from, size_t from_x,
                              size_t from_y, size_t size, cudaMemcpyKind kind)

}  // extern "C"
