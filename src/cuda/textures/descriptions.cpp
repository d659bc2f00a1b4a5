#include "cuda/textures/descriptions.hpp"

namespace warpdiff::cuda_api {
namespace {

constexpr std::array<std::pair<int cudaTextureDesc::*, unsigned>, 4> kSamplingFlags{
    {{&cudaTextureDesc::normalizedCoords, CU_TRSF_NORMALIZED_COORDINATES},
     {&cudaTextureDesc::sRGB, CU_TRSF_SRGB},
     {&cudaTextureDesc::disableTrilinearOptimization, CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION},
     {&cudaTextureDesc::seamlessCubemap, CU_TRSF_SEAMLESS_CUBEMAP}}};

// The fields that both APIs have. Their modes have the same numbers.
template <class To, class From>
To with_common_sampling(const From& from) {
  To to{};
  using AddressMode = std::remove_extent_t<decltype(to.addressMode)>;
  std::ranges::transform(from.addressMode, to.addressMode, [](auto mode) { return static_cast<AddressMode>(mode); });
  to.filterMode = static_cast<decltype(to.filterMode)>(from.filterMode);
  to.mipmapFilterMode = static_cast<decltype(to.filterMode)>(from.mipmapFilterMode);
  std::ranges::copy(from.borderColor, to.borderColor);
  to.maxAnisotropy = from.maxAnisotropy;
  to.mipmapLevelBias = from.mipmapLevelBias;
  to.minMipmapLevelClamp = from.minMipmapLevelClamp;
  to.maxMipmapLevelClamp = from.maxMipmapLevelClamp;
  return to;
}

}  // namespace

bool to_driver_format(const cudaChannelFormatDesc& channels, CUarray_format& format, unsigned& count) {
  constexpr unsigned kPastAllKinds = 64;
  const auto kind = static_cast<unsigned>(channels.f);
  if (kind > cudaChannelFormatKindNone && kind < kPastAllKinds) {
    throw Error("unsupported: the channel format kind {}; warpdiff has only plain integers, halves and floats", kind);
  }
  const std::array bits{channels.x, channels.y, channels.z, channels.w};
  const auto* unused = std::ranges::find_if(bits, [&](int width) { return width != channels.x; });
  const bool has_gap = std::any_of(unused, bits.end(), [](int width) { return width != 0; });
  if (kind >= cudaChannelFormatKindNone || has_gap || channels.x % 8 != 0 || unused - bits.begin() == 3) return false;
  const std::optional<CUarray_format> found =
      devices::array_format_of(static_cast<devices::TexelFormat::Kind>(kind), channels.x / 8);
  if (!found) return false;
  format = *found;
  count = unused - bits.begin();
  return true;
}

cudaChannelFormatDesc to_runtime_format(CUarray_format format, unsigned count) {
  const devices::TexelFormat texel = devices::texel_format_of(format, count).value_or(devices::TexelFormat());
  const auto bits = [&](unsigned channel) { return channel < count ? static_cast<int>(8 * texel.channel_size) : 0; };
  return {.x = bits(0), .y = bits(1), .z = bits(2), .w = bits(3), .f = static_cast<cudaChannelFormatKind>(texel.kind)};
}

cudaError_t to_driver_resource(const cudaResourceDesc& resource, CUDA_RESOURCE_DESC& converted) {
  converted = {.resType = static_cast<CUresourcetype>(resource.resType)};
  const auto convert_memory = [](const auto& from, auto& to) {
    to.devPtr = reinterpret_cast<CUdeviceptr>(from.devPtr);
    return to_driver_format(from.desc, to.format, to.numChannels) ? cudaSuccess : cudaErrorInvalidChannelDescriptor;
  };
  switch (resource.resType) {
    case cudaResourceTypeArray:
      converted.res.array.hArray = to_driver_array(resource.res.array.array);
      return cudaSuccess;
    case cudaResourceTypeMipmappedArray:
      converted.res.mipmap.hMipmappedArray = reinterpret_cast<CUmipmappedArray>(resource.res.mipmap.mipmap);
      return cudaSuccess;
    case cudaResourceTypeLinear:
      converted.res.linear.sizeInBytes = resource.res.linear.sizeInBytes;
      return convert_memory(resource.res.linear, converted.res.linear);
    case cudaResourceTypePitch2D:
      converted.res.pitch2D.width = resource.res.pitch2D.width;
      converted.res.pitch2D.height = resource.res.pitch2D.height;
      converted.res.pitch2D.pitchInBytes = resource.res.pitch2D.pitchInBytes;
      return convert_memory(resource.res.pitch2D, converted.res.pitch2D);
    default: return cudaErrorInvalidValue;
  }
}

cudaResourceDesc to_runtime_resource(const CUDA_RESOURCE_DESC& resource) {
  cudaResourceDesc converted{.resType = static_cast<cudaResourceType>(resource.resType)};
  const auto& linear = resource.res.linear;
  const auto& pitched = resource.res.pitch2D;
  switch (resource.resType) {
    case CU_RESOURCE_TYPE_ARRAY:
      converted.res.array.array = reinterpret_cast<cudaArray_t>(resource.res.array.hArray);
      break;
    case CU_RESOURCE_TYPE_MIPMAPPED_ARRAY:
      converted.res.mipmap.mipmap = reinterpret_cast<cudaMipmappedArray_t>(resource.res.mipmap.hMipmappedArray);
      break;
    case CU_RESOURCE_TYPE_LINEAR:
      converted.res.linear = {.devPtr = reinterpret_cast<void*>(linear.devPtr),
                              .desc = to_runtime_format(linear.format, linear.numChannels),
                              .sizeInBytes = linear.sizeInBytes};
      break;
    default:
      converted.res.pitch2D = {.devPtr = reinterpret_cast<void*>(pitched.devPtr),
                               .desc = to_runtime_format(pitched.format, pitched.numChannels),
                               .width = pitched.width,
                               .height = pitched.height,
                               .pitchInBytes = pitched.pitchInBytes};
  }
  return converted;
}

CUDA_TEXTURE_DESC to_driver_sampling(const cudaTextureDesc& sampling, devices::TexelFormat format) {
  auto converted = with_common_sampling<CUDA_TEXTURE_DESC>(sampling);
  converted.flags =
      format.is_narrow_integer() && sampling.readMode == cudaReadModeElementType ? CU_TRSF_READ_AS_INTEGER : 0;
  for (const auto& [field, flag] : kSamplingFlags) converted.flags |= sampling.*field != 0 ? flag : 0;
  return converted;
}

cudaTextureDesc to_runtime_sampling(const CUDA_TEXTURE_DESC& sampling, devices::TexelFormat format) {
  auto converted = with_common_sampling<cudaTextureDesc>(sampling);
  const bool is_normalised = format.is_narrow_integer() && (sampling.flags & CU_TRSF_READ_AS_INTEGER) == 0;
  converted.readMode = is_normalised ? cudaReadModeNormalizedFloat : cudaReadModeElementType;
  for (const auto& [field, flag] : kSamplingFlags) converted.*field = (sampling.flags & flag) != 0 ? 1 : 0;
  return converted;
}

}  // namespace warpdiff::cuda_api
