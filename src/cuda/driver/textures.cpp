// Texture and surface objects.
#include "cuda/driver/entry.hpp"
#include "cuda/textures/texture_objects.hpp"

using namespace warpdiff;
using namespace warpdiff::cuda_api;

namespace {

CUresult destroy_driver_texture(const char* call, CUtexObject handle, bool is_surface) {
  return enter_driver(call,
                      [&](Session& session) { return destroy_texture_object(session, call, handle, is_surface); });
}

template <class Answer, class Field>
CUresult get_texture_field(const char* call, Answer* answer, CUtexObject handle, bool is_surface, Field field) {
  return enter_driver(
      call, [&](Session&) { return describe_texture_object(answer, handle, is_surface, std::mem_fn(field)); });
}

}  // namespace

extern "C" {

CUresult cuTexObjectCreate(CUtexObject* texture, const CUDA_RESOURCE_DESC* resource, const CUDA_TEXTURE_DESC* sampling,
                           const CUDA_RESOURCE_VIEW_DESC* view) {
  return enter_driver(__func__, [&](Session& session) {
    if (resource == nullptr || sampling == nullptr) return cudaErrorInvalidValue;
    TextureObject object{.resource = *resource, .sampling = *sampling};
    if (view != nullptr) object.view = *view;
    return create_texture_object(session, "cuTexObjectCreate", texture, object);
  });
}

CUresult cuTexObjectDestroy(CUtexObject texture) {
  return destroy_driver_texture(__func__, texture, /*is_surface=*/false);
}

CUresult cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC* resource, CUtexObject texture) {
  return get_texture_field(__func__, resource, texture, /*is_surface=*/false, &TextureObject::resource);
}

CUresult cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC* sampling, CUtexObject texture) {
  return get_texture_field(__func__, sampling, texture, /*is_surface=*/false, &TextureObject::sampling);
}

CUresult cuTexObjectGetResourceViewDesc(CUDA_RESOURCE_VIEW_DESC* view, CUtexObject texture) {
  return get_texture_field(__func__, view, texture, /*is_surface=*/false, &TextureObject::described_view);
}

CUresult cuSurfObjectCreate(CUsurfObject* surface, const CUDA_RESOURCE_DESC* resource) {
  return enter_driver(__func__, [&](Session& session) {
    if (resource == nullptr) return cudaErrorInvalidValue;
    return create_texture_object(session, "cuSurfObjectCreate", surface, {.is_surface = true, .resource = *resource});
  });
}

CUresult cuSurfObjectDestroy(CUsurfObject surface) {
  return destroy_driver_texture(__func__, surface, /*is_surface=*/true);
}

CUresult cuSurfObjectGetResourceDesc(CUDA_RESOURCE_DESC* resource, CUsurfObject surface) {
  return get_texture_field(__func__, resource, surface, /*is_surface=*/true, &TextureObject::resource);
}

CUresult cuDeviceGetTexture1DLinearMaxWidth(size_t* most, CUarray_format format, unsigned channels, CUdevice device) {
  return enter_driver(__func__, [&](Session& session) {
    return device == 0 ? get_most_linear_texels(session, most, format, channels) : cudaErrorInvalidDevice;
  });
}

}  // extern "C"
