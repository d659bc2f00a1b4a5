// Texture and surface objects.
#include "cuda/api/entry.hpp"
#include "cuda/textures/descriptions.hpp"

using namespace warpdiff;
using namespace warpdiff::cuda_api;

namespace {

// The runtime checks these combinations itself, before it calls the driver.
cudaError_t check_read_mode(const cudaTextureDesc& sampling, devices::TexelFormat format) {
  const bool gives_floats = format.kind == devices::TexelFormat::kFloat ||
                            (format.is_narrow_integer() && sampling.readMode != cudaReadModeElementType);
  if (sampling.filterMode == cudaFilterModeLinear && !gives_floats) return cudaErrorInvalidFilterSetting;
  if (sampling.readMode == cudaReadModeNormalizedFloat && !format.is_narrow_integer())
    return cudaErrorInvalidNormSetting;
  return cudaSuccess;
}

cudaError_t get_object_resource(const char* call, cudaResourceDesc* resource, CUtexObject handle, bool is_surface) {
  return enter(call, [&](Session&) {
    return describe_texture_object(resource, handle, is_surface,
                                   [](const TextureObject& object) { return to_runtime_resource(object.resource); });
  });
}

}  // namespace

extern "C" {

cudaError_t cudaCreateTextureObject(cudaTextureObject_t* texture, const cudaResourceDesc* resource,
                                    const cudaTextureDesc* sampling, const cudaResourceViewDesc* view) {
  const char* const call = __func__;
  return enter(call, [&](Session& session) {
    if (resource == nullptr || sampling == nullptr) return cudaErrorInvalidValue;
    TextureObject object;
    if (view != nullptr) object.view = converted_view<CUDA_RESOURCE_VIEW_DESC>(*view);
    cudaError_t status = to_driver_resource(*resource, object.resource);
    if (status != cudaSuccess) return status;
    const std::optional<devices::TexelFormat> format = format_of_resource(session, call, object.resource, status);
    if (!format) return status;
    // The runtime goes by this format, even if a view gives the texels another.
    object.sampling = to_driver_sampling(*sampling, *format);
    status = check_read_mode(*sampling, *format);
    return status == cudaSuccess ? create_texture_object(session, call, texture, object) : status;
  });
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t texture) {
  return enter_cleanup(__func__, [&](Session& session) {
    return destroy_texture_object(session, "cudaDestroyTextureObject", texture, /*is_surface=*/false);
  });
}

cudaError_t cudaGetTextureObjectResourceDesc(cudaResourceDesc* resource, cudaTextureObject_t texture) {
  return get_object_resource(__func__, resource, texture, /*is_surface=*/false);
}

cudaError_t cudaGetTextureObjectTextureDesc(cudaTextureDesc* sampling, cudaTextureObject_t texture) {
  return enter(__func__, [&](Session&) {
    return describe_texture_object(sampling, texture, /*is_surface=*/false, [](const TextureObject& object) {
      return to_runtime_sampling(object.sampling, object.format);
    });
  });
}

cudaError_t cudaGetTextureObjectResourceViewDesc(cudaResourceViewDesc* view, cudaTextureObject_t texture) {
  return enter(__func__, [&](Session&) {
    return describe_texture_object(view, texture, /*is_surface=*/false, [](const TextureObject& object) {
      return converted_view<cudaResourceViewDesc>(object.described_view());
    });
  });
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t* surface, const cudaResourceDesc* resource) {
  return enter(__func__, [&](Session& session) {
    if (resource == nullptr) return cudaErrorInvalidValue;
    TextureObject object{.is_surface = true};
    const cudaError_t status = to_driver_resource(*resource, object.resource);
    return status == cudaSuccess ? create_texture_object(session, "cudaCreateSurfaceObject", surface, object) : status;
  });
}

cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t surface) {
  return enter_cleanup(__func__, [&](Session& session) {
    return destroy_texture_object(session, "cudaDestroySurfaceObject", surface, /*is_surface=*/true);
  });
}

cudaError_t cudaGetSurfaceObjectResourceDesc(cudaResourceDesc* resource, cudaSurfaceObject_t surface) {
  return get_object_resource(__func__, resource, surface, /*is_surface=*/true);
}

cudaError_t cudaDeviceGetTexture1DLinearMaxWidth(size_t* most, const cudaChannelFormatDesc* channels, int device) {
  return enter(__func__, [&](Session& session) {
    if (device != 0) return cudaErrorInvalidDevice;
    if (channels == nullptr) return cudaErrorInvalidValue;
    CUarray_format format{};
    unsigned count = 0;
    if (!to_driver_format(*channels, format, count)) return cudaErrorInvalidChannelDescriptor;
    return get_most_linear_texels(session, most, format, count);
  });
}

}  // extern "C"
