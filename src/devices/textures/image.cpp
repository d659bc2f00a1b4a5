#include "devices/textures/image.hpp"

#include <array>
#include <bit>

#include "support/bytes.hpp"
#include "support/error.hpp"

namespace warpdiff::devices {
namespace {

struct PlainFormat {
  CUarray_format format;
  TexelFormat::Kind kind;
  unsigned channel_size;
};

constexpr std::array<PlainFormat, 8> kPlainFormats{{{CU_AD_FORMAT_UNSIGNED_INT8, TexelFormat::kUnsigned, 1},
                                                    {CU_AD_FORMAT_UNSIGNED_INT16, TexelFormat::kUnsigned, 2},
                                                    {CU_AD_FORMAT_UNSIGNED_INT32, TexelFormat::kUnsigned, 4},
                                                    {CU_AD_FORMAT_SIGNED_INT8, TexelFormat::kSigned, 1},
                                                    {CU_AD_FORMAT_SIGNED_INT16, TexelFormat::kSigned, 2},
                                                    {CU_AD_FORMAT_SIGNED_INT32, TexelFormat::kSigned, 4},
                                                    {CU_AD_FORMAT_HALF, TexelFormat::kFloat, 2},
                                                    {CU_AD_FORMAT_FLOAT, TexelFormat::kFloat, 4}}};

bool is_volume(const CUDA_ARRAY3D_DESCRIPTOR& array) {
  return (array.Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP)) == 0;
}

}  // namespace

std::optional<TexelFormat> texel_format_of(CUarray_format format, unsigned channels) {
  if (format > CU_AD_FORMAT_FLOAT && format <= UINT8_MAX) {
    throw Error("unsupported: the array format {:#x}; warpdiff has only channels of plain integers, halves and floats",
                static_cast<int>(format));
  }
  const auto* plain = std::ranges::find(kPlainFormats, format, &PlainFormat::format);
  if (plain == kPlainFormats.end() || (channels != 1 && channels != 2 && channels != 4)) return std::nullopt;
  return TexelFormat{.kind = plain->kind, .channel_size = plain->channel_size, .channels = channels};
}

std::optional<CUarray_format> array_format_of(TexelFormat::Kind kind, unsigned channel_size) {
  for (const PlainFormat& plain : kPlainFormats) {
    if (plain.kind == kind && plain.channel_size == channel_size) return plain.format;
  }
  return std::nullopt;
}

Image image_of_array(const CUDA_ARRAY3D_DESCRIPTOR& array, unsigned level) {
  constexpr std::size_t kWidestSurfaceAccess = 16;  // so an aligned offset in any row gives an aligned address
  const auto shrunk = [&](std::size_t extent) { return extent == 0 ? 0 : std::max<std::size_t>(extent >> level, 1); };
  Image image{.format = texel_format_of(array.Format, array.NumChannels).value_or(TexelFormat()),
              .width = shrunk(array.Width),
              .height = shrunk(array.Height),
              .depth = is_volume(array) ? shrunk(array.Depth) : array.Depth,
              .flags = array.Flags};
  image.pitch = align_up(image.row_size(), kWidestSurfaceAccess);
  return image;
}

unsigned levels_of_mipmap(const CUDA_ARRAY3D_DESCRIPTOR& array, unsigned wanted) {
  const std::size_t largest = std::max({array.Width, array.Height, is_volume(array) ? array.Depth : 0});
  return std::clamp<unsigned>(wanted, 1, std::bit_width(largest));
}

std::optional<Image> image_of_memory(const CUDA_RESOURCE_DESC& resource) {
  if (resource.resType == CU_RESOURCE_TYPE_LINEAR) {
    const auto& linear = resource.res.linear;
    const std::optional<TexelFormat> format = texel_format_of(linear.format, linear.numChannels);
    if (!format) return std::nullopt;
    return Image{.begin = linear.devPtr, .format = *format, .width = linear.sizeInBytes / format->size()};
  }
  const auto& pitched = resource.res.pitch2D;
  const std::optional<TexelFormat> format = texel_format_of(pitched.format, pitched.numChannels);
  if (!format) return std::nullopt;
  return Image{.begin = pitched.devPtr,
               .format = *format,
               .width = pitched.width,
               .height = pitched.height,
               .pitch = pitched.pitchInBytes};
}

}  // namespace warpdiff::devices
