// Texture and surface objects, for both APIs. On a GPU they are the driver's own.
#pragma once

#include "cuda/textures/arrays.hpp"

namespace warpdiff::cuda_api {

struct TextureObject {
  bool is_surface = false;
  CUDA_RESOURCE_DESC resource{};
  CUDA_TEXTURE_DESC sampling{};
  std::optional<CUDA_RESOURCE_VIEW_DESC> view;
  devices::TexelFormat format;  // of the resource; create_texture_object fills it in

  // For an object without a view, NVIDIA's calls succeed and leave their answer undefined.
  CUDA_RESOURCE_VIEW_DESC described_view() const { return view.value_or(CUDA_RESOURCE_VIEW_DESC{}); }
};

// `call` is the entry point's name, for messages.

// The format of a valid resource. Otherwise nothing, and `status` says why.
std::optional<devices::TexelFormat> format_of_resource(Session& session, const char* call,
                                                       const CUDA_RESOURCE_DESC& resource, cudaError_t& status);

cudaError_t create_texture_object(Session& session, const char* call, CUtexObject* handle, TextureObject object);
cudaError_t destroy_texture_object(Session& session, const char* call, CUtexObject handle, bool is_surface);

// Null for a bad handle. The result is valid until the next call.
const TextureObject* find_texture_object(CUtexObject handle, bool is_surface);

// For the calls that ask about an object: sets `*answer` to `describe(object)`.
template <class Answer, class Describe>
cudaError_t describe_texture_object(Answer* answer, CUtexObject handle, bool is_surface, Describe describe) {
  const TextureObject* object = find_texture_object(handle, is_surface);
  if (answer == nullptr || object == nullptr) return cudaErrorInvalidValue;
  *answer = describe(*object);
  return cudaSuccess;
}

// The most texels of a texture over linear memory.
cudaError_t get_most_linear_texels(Session& session, std::size_t* most, CUarray_format format, unsigned channels);

}  // namespace warpdiff::cuda_api
