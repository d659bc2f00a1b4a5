// Copies to and from arrays, and 2D and 3D copies of any memory.
#include "cuda/driver/entry.hpp"
#include "cuda/textures/box_copies.hpp"

using namespace warpdiff;
using namespace warpdiff::cuda_api;

namespace {

// One side of a CUDA_MEMCPY2D or a CUDA_MEMCPY3D.
struct DriverBoxSide {
  CUmemorytype type;
  const void* host;
  CUdeviceptr device;
  CUarray array;
  cudaPos position;
  size_t pitch;
  size_t rows_in_slice = 0;

  // Nothing if it is invalid. A pitch or a height of 0 stands for the least that holds the box.
  std::optional<BoxSide> holding(cudaExtent extent) const {
    if (type == CU_MEMORYTYPE_ARRAY) return BoxSide::in_array(array, position.x, position.y, position.z);
    if (type != CU_MEMORYTYPE_HOST && type != CU_MEMORYTYPE_DEVICE && type != CU_MEMORYTYPE_UNIFIED)
      return std::nullopt;
    return BoxSide{.start = type == CU_MEMORYTYPE_HOST ? host : reinterpret_cast<const void*>(device),
                   .position = position,
                   .pitch = pitch != 0 ? pitch : position.x + extent.width,
                   .rows_in_slice = rows_in_slice != 0 ? rows_in_slice : position.y + extent.height};
  }
};

cudaError_t copy_driver_box(Session& session, const Issue& issue, const DriverBoxSide& to, const DriverBoxSide& from,
                            cudaExtent extent) {
  const std::optional<BoxSide> target = to.holding(extent);
  const std::optional<BoxSide> source = from.holding(extent);
  if (!target || !source) return cudaErrorInvalidValue;
  const bool reads_device = from.type == CU_MEMORYTYPE_DEVICE;
  cudaMemcpyKind kind = reads_device ? cudaMemcpyDeviceToHost : cudaMemcpyDefault;
  if (to.type == CU_MEMORYTYPE_DEVICE) kind = reads_device ? cudaMemcpyDeviceToDevice : cudaMemcpyHostToDevice;
  const cudaError_t status = copy_box(session, issue, *target, *source, extent, kind);
  return status == cudaErrorInvalidPitchValue ? cudaErrorInvalidValue : status;  // the driver lacks that error
}

template <class Copy>
cudaError_t copy_as_described(Session& session, const Issue& issue, const Copy* copy) {
  if (copy == nullptr) return cudaErrorInvalidValue;
  DriverBoxSide to{
      copy->dstMemoryType, copy->dstHost, copy->dstDevice, copy->dstArray, {copy->dstXInBytes, copy->dstY, 0},
      copy->dstPitch};
  DriverBoxSide from{
      copy->srcMemoryType, copy->srcHost, copy->srcDevice, copy->srcArray, {copy->srcXInBytes, copy->srcY, 0},
      copy->srcPitch};
  cudaExtent extent{copy->WidthInBytes, copy->Height, 1};
  if constexpr (!std::is_same_v<Copy, CUDA_MEMCPY2D>) {
    if (copy->srcLOD != 0 || copy->dstLOD != 0) return cudaErrorInvalidValue;
    to.position.z = copy->dstZ;
    to.rows_in_slice = copy->dstHeight;
    from.position.z = copy->srcZ;
    from.rows_in_slice = copy->srcHeight;
    extent.depth = copy->Depth;
  }
  return copy_driver_box(session, issue, to, from, extent);
}

// These calls are for 1D arrays. Of any other array they reach only the first row.
cudaError_t copy_within_row(Session& session, const Issue& issue, const BoxSide& to, const BoxSide& from, size_t size,
                            cudaMemcpyKind kind) {
  return copy_box(session, issue, to, from, {size, 1, 1}, kind);
}

BoxSide at_device_address(CUdeviceptr address) { return BoxSide::in_memory(reinterpret_cast<const void*>(address)); }

template <class Work>
CUresult enter_driver_box_copy(const char* call, CUstream stream, Timing timing, Work work) {
  return through_runtime(call, stream, [&] { return enter_stream(call, stream, timing, work); });
}

}  // namespace

// These define the forms of a call. `version` is the suffix that cuda.h gives its name, and `work` is an expression
// that uses `session`, `issue` and the parameters.
#define WARPDIFF_ENTER_DRIVER_COPY(name, stream, timing, work) \
  enter_driver_box_copy(name, stream, Timing::timing, [&](Session& session, const Issue& issue) { return work; })
#define WARPDIFF_COPY_WITHOUT_STREAM(name, version, work, ...)                                                  \
  CUresult name##version(__VA_ARGS__) { return WARPDIFF_ENTER_DRIVER_COPY(#name, nullptr, synchronous, work); } \
  CUresult name##version##_ptds(__VA_ARGS__) {                                                                  \
    return WARPDIFF_ENTER_DRIVER_COPY(#name, CU_STREAM_PER_THREAD, synchronous, work);                          \
  }
#define WARPDIFF_COPY_ON_STREAM(name, version, work, ...)                                                            \
  CUresult name##version(__VA_ARGS__, CUstream stream) {                                                             \
    return WARPDIFF_ENTER_DRIVER_COPY(#name, stream, asynchronous, work);                                            \
  }                                                                                                                  \
  CUresult name##version##_ptsz(__VA_ARGS__, CUstream stream) {                                                      \
    return WARPDIFF_ENTER_DRIVER_COPY(#name, stream != nullptr ? stream : CU_STREAM_PER_THREAD, asynchronous, work); \
  }

extern "C" {

WARPDIFF_COPY_WITHOUT_STREAM(cuMemcpy2D, _v2, copy_as_described(session, issue, copy), const CUDA_MEMCPY2D* copy)
WARPDIFF_COPY_WITHOUT_STREAM(cuMemcpy2DUnaligned, _v2, copy_as_described(session, issue, copy),
                             const CUDA_MEMCPY2D* copy)
WARPDIFF_COPY_ON_STREAM(cuMemcpy2DAsync, _v2, copy_as_described(session, issue, copy), const CUDA_MEMCPY2D* copy)
WARPDIFF_COPY_WITHOUT_STREAM(cuMemcpy3D, _v2, copy_as_described(session, issue, copy), const CUDA_MEMCPY3D* copy)
WARPDIFF_COPY_ON_STREAM(cuMemcpy3DAsync, _v2, copy_as_described(session, issue, copy), const CUDA_MEMCPY3D* copy)
WARPDIFF_COPY_WITHOUT_STREAM(cuMemcpy3DPeer, , copy_as_described(session, issue, copy), const CUDA_MEMCPY3D_PEER* copy)
WARPDIFF_COPY_ON_STREAM(cuMemcpy3DPeerAsync, , copy_as_described(session, issue, copy), const CUDA_MEMCPY3D_PEER* copy)

WARPDIFF_COPY_WITHOUT_STREAM(cuMemcpyHtoA, _v2,
                             copy_within_row(session, issue, BoxSide::in_array(to, offset), BoxSide::in_memory(from),
                                             size, cudaMemcpyHostToDevice),
                             CUarray to, size_t offset, const void* from, size_t size)
WARPDIFF_COPY_ON_STREAM(cuMemcpyHtoAAsync, _v2,
                        copy_within_row(session, issue, BoxSide::in_array(to, offset), BoxSide::in_memory(from), size,
                                        cudaMemcpyHostToDevice),
                        CUarray to, size_t offset, const void* from, size_t size)
WARPDIFF_COPY_WITHOUT_STREAM(cuMemcpyAtoH, _v2,
                             copy_within_row(session, issue, BoxSide::in_memory(to), BoxSide::in_array(from, offset),
                                             size, cudaMemcpyDeviceToHost),
                             void* to, CUarray from, size_t offset, size_t size)
WARPDIFF_COPY_ON_STREAM(cuMemcpyAtoHAsync, _v2,
                        copy_within_row(session, issue, BoxSide::in_memory(to), BoxSide::in_array(from, offset), size,
                                        cudaMemcpyDeviceToHost),
                        void* to, CUarray from, size_t offset, size_t size)
WARPDIFF_COPY_WITHOUT_STREAM(cuMemcpyDtoA, _v2,
                             copy_within_row(session, issue, BoxSide::in_array(to, offset), at_device_address(from),
                                             size, cudaMemcpyDeviceToDevice),
                             CUarray to, size_t offset, CUdeviceptr from, size_t size)
WARPDIFF_COPY_WITHOUT_STREAM(cuMemcpyAtoD, _v2,
                             copy_within_row(session, issue, at_device_address(to), BoxSide::in_array(from, offset),
                                             size, cudaMemcpyDeviceToDevice),
                             CUdeviceptr to, CUarray from, size_t offset, size_t size)
WARPDIFF_COPY_WITHOUT_STREAM(cuMemcpyAtoA, _v2,
                             copy_within_row(session, issue, BoxSide::in_array(to, to_offset),
                                             BoxSide::in_array(from, from_offset), size, cudaMemcpyDeviceToDevice),
                             CUarray to, size_t to_offset, CUarray from, size_t from_offset, size_t size)

}  // extern "C"
