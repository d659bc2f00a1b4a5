#include "cuda/textures/simulated_textures.hpp"

namespace warpdiff::cuda_api {
namespace {

bool has_valid_modes(const sim::Texture& texture) {
  constexpr unsigned kKnownFlags = 2 * CU_TRSF_SEAMLESS_CUBEMAP - 1;
  const CUDA_TEXTURE_DESC& sampling = texture.sampling;
  const auto is_bad_mode = [](CUaddress_mode mode) { return static_cast<unsigned>(mode) > CU_TR_ADDRESS_MODE_BORDER; };
  const unsigned filters =
      static_cast<unsigned>(sampling.filterMode) | static_cast<unsigned>(sampling.mipmapFilterMode);
  return std::none_of(sampling.addressMode, sampling.addressMode + texture.image().axes(), is_bad_mode) &&
         filters <= CU_TR_FILTER_MODE_LINEAR && (sampling.flags & ~kKnownFlags) == 0 &&
         (texture.image().is_cubemap() || !texture.has(CU_TRSF_SEAMLESS_CUBEMAP));
}

// Nothing if there is no such format.
std::optional<devices::TexelFormat> format_of_view(CUresourceViewFormat format) {
  using devices::TexelFormat;
  if (format == CU_RES_VIEW_FORMAT_NONE) return std::nullopt;
  if (format > CU_RES_VIEW_FORMAT_FLOAT_4X32)
    throw Error("unsupported on the simulator: a resource view with a compressed format");
  // They come in threes, of 1, 2 and 4 channels.
  constexpr std::array<TexelFormat, 8> kChannelTypes{{{TexelFormat::kUnsigned, 1},
                                                      {TexelFormat::kSigned, 1},
                                                      {TexelFormat::kUnsigned, 2},
                                                      {TexelFormat::kSigned, 2},
                                                      {TexelFormat::kUnsigned, 4},
                                                      {TexelFormat::kSigned, 4},
                                                      {TexelFormat::kFloat, 2},
                                                      {TexelFormat::kFloat, 4}}};
  const unsigned index = format - CU_RES_VIEW_FORMAT_UINT_1X8;
  TexelFormat texel = kChannelTypes.at(index / 3);
  texel.channels = 1U << index % 3;
  return texel;
}

// The driver compares neither the last level nor the last layer with the number that the array has.
bool is_valid_view(const CUDA_RESOURCE_VIEW_DESC& view, const devices::Image& whole, bool is_mipmapped) {
  return view.width == whole.width && view.height == whole.height && view.depth == whole.depth &&
         view.firstMipmapLevel <= view.lastMipmapLevel && (is_mipmapped || view.lastMipmapLevel == 0) &&
         view.firstLayer <= view.lastLayer && (whole.is_layered() || whole.is_cubemap() || view.lastLayer == 0);
}

cudaError_t apply_resource_view(Session& session, const CUDA_RESOURCE_VIEW_DESC& view, bool is_mipmapped,
                                sim::Texture& texture) {
  const devices::Image whole = texture.image();
  const std::optional<devices::TexelFormat> format = format_of_view(view.format);
  if (!format || format->size() != whole.format.size() || !is_valid_view(view, whole, is_mipmapped))
    return cudaErrorInvalidValue;
  if (whole.is_cubemap() && (view.firstLayer != 0 || whole.is_layered()))
    throw Error("unsupported on the simulator: a resource view that selects among cubemaps");
  if (view.firstMipmapLevel >= texture.levels.size())
    throw Error("unsupported on the simulator: a resource view that has none of its array's levels");
  if (view.lastMipmapLevel >= texture.levels.size() || view.lastLayer >= whole.slices()) {
    session.result().note_unchecked("texture-unspecified",
                                    "a resource view has levels or layers that its array lacks; CUDA does not say what "
                                    "a fetch from those gives, and a GPU may differ");
  }
  texture.levels.resize(std::min(std::size_t{view.lastMipmapLevel} + 1, texture.levels.size()));
  texture.levels.erase(texture.levels.begin(), texture.levels.begin() + view.firstMipmapLevel);
  for (devices::Image& level : texture.levels) {
    level.format = *format;
    if (!whole.is_layered()) continue;
    level.begin = level.row_at(0, view.firstLayer);
    level.depth = std::size_t{view.lastLayer} - view.firstLayer + 1;
  }
  return cudaSuccess;
}

void refuse_undefined_modes(const sim::Texture& texture, bool is_mipmapped) {
  const CUDA_TEXTURE_DESC& sampling = texture.sampling;
  const devices::TexelFormat format = texture.image().format;
  const bool gives_floats = format.kind == devices::TexelFormat::kFloat ||
                            (format.is_narrow_integer() && !texture.has(CU_TRSF_READ_AS_INTEGER));
  const bool blends = sampling.filterMode == CU_TR_FILTER_MODE_LINEAR ||
                      (texture.levels.size() > 1 && sampling.mipmapFilterMode == CU_TR_FILTER_MODE_LINEAR);
  if (blends && !gives_floats && !texture.is_over_linear_memory)
    throw Error("unsupported: linear filtering of a texture that gives integers, which CUDA does not define");
  if (is_mipmapped && !texture.has(CU_TRSF_NORMALIZED_COORDINATES))
    throw Error("unsupported: a mipmapped texture without normalised coordinates, which CUDA does not define");
}

}  // namespace

cudaError_t prepare_simulated_texture(Session& session, const TextureObject& object, sim::Texture& texture) {
  if (!has_valid_modes(texture)) return cudaErrorInvalidValue;
  const bool is_mipmapped = object.resource.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
  const cudaError_t status =
      object.view ? apply_resource_view(session, *object.view, is_mipmapped, texture) : cudaSuccess;
  if (status == cudaSuccess) refuse_undefined_modes(texture, is_mipmapped);
  return status;
}

}  // namespace warpdiff::cuda_api
