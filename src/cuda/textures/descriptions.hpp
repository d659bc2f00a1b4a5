// Converts between the runtime's descriptions of arrays and textures, and the driver's.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/textures/texture_objects.hpp"

namespace warpdiff::cuda_api {

// Returns false, and sets nothing, if CUDA has no such format.
bool to_driver_format(const cudaChannelFormatDesc& channels, CUarray_format& format, unsigned& count);
cudaChannelFormatDesc to_runtime_format(CUarray_format format, unsigned count);

cudaError_t to_driver_resource(const cudaResourceDesc& resource, CUDA_RESOURCE_DESC& converted);
cudaResourceDesc to_runtime_resource(const CUDA_RESOURCE_DESC& resource);

CUDA_TEXTURE_DESC to_driver_sampling(const cudaTextureDesc& sampling, devices::TexelFormat format);
cudaTextureDesc to_runtime_sampling(const CUDA_TEXTURE_DESC& sampling, devices::TexelFormat format);

// Either way, since the two structures have the same fields.
template <class To, class From>
To converted_view(const From& view) {
  To converted{};
  converted.format = static_cast<decltype(converted.format)>(view.format);
  converted.width = view.width;
  converted.height = view.height;
  converted.depth = view.depth;
  converted.firstMipmapLevel = view.firstMipmapLevel;
  converted.lastMipmapLevel = view.lastMipmapLevel;
  converted.firstLayer = view.firstLayer;
  converted.lastLayer = view.lastLayer;
  return converted;
}

// The two APIs have the same handles, under different types.
inline CUarray to_driver_array(cudaArray_const_t array) {
  return reinterpret_cast<CUarray>(const_cast<cudaArray_t>(array));  // NOLINT(cppcoreguidelines-pro-type-const-cast)
}

}  // namespace warpdiff::cuda_api
