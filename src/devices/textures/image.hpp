// Texels in device memory: an array, one level of a mipmapped array, or the memory under a texture object. warpdiff
// describes all of these with the driver's structures, to which the runtime's are converted.
#pragma once

#include <cuda.h>

#include <algorithm>
#include <optional>

#include "results/commands/extent.hpp"

namespace warpdiff::devices {

struct TexelFormat {
  enum Kind : std::uint8_t { kSigned, kUnsigned, kFloat };  // in the order of cudaChannelFormatKind

  Kind kind = kFloat;
  unsigned channel_size = 0;  // in bytes
  unsigned channels = 0;

  unsigned size() const { return channel_size * channels; }
  // Only such a format can be read as normalised floats.
  bool is_narrow_integer() const { return kind != kFloat && channel_size < 4; }
};

// Nothing if CUDA has no such format. Throws an Error for a compressed, planar or packed one.
std::optional<TexelFormat> texel_format_of(CUarray_format format, unsigned channels);
std::optional<CUarray_format> array_format_of(TexelFormat::Kind kind, unsigned channel_size);

struct Image {
  Address begin = 0;
  TexelFormat format;
  // As in CUDA, the extent is 0 along an axis that the image lacks. Layers and the faces of cubes count as depth.
  std::size_t width = 0;
  std::size_t height = 0;
  std::size_t depth = 0;
  std::size_t pitch = 0;
  unsigned flags = 0;  // CUDA_ARRAY3D_*

  bool is_layered() const { return (flags & CUDA_ARRAY3D_LAYERED) != 0; }
  bool is_cubemap() const { return (flags & CUDA_ARRAY3D_CUBEMAP) != 0; }
  // Layers and the faces of cubes are no axis.
  unsigned axes() const { return 1 + (height != 0 ? 1 : 0) + (depth != 0 && !is_layered() && !is_cubemap() ? 1 : 0); }
  std::size_t rows() const { return std::max<std::size_t>(height, 1); }
  std::size_t slices() const { return std::max<std::size_t>(depth, 1); }
  std::size_t row_size() const { return width * format.size(); }
  // From the first byte of the first texel to the last byte of the last.
  std::size_t size() const { return (slices() * rows() - 1) * pitch + row_size(); }
  Address row_at(std::int64_t y, std::int64_t z) const { return begin + (z * rows() + y) * pitch; }
};

// How warpdiff lays out a level of a valid array. The caller fills in `begin`.
Image image_of_array(const CUDA_ARRAY3D_DESCRIPTOR& array, unsigned level = 0);
// The number of levels that a mipmapped array gets, when that many are asked for.
unsigned levels_of_mipmap(const CUDA_ARRAY3D_DESCRIPTOR& array, unsigned wanted);

// For linear or pitched memory. Nothing if the format is invalid.
std::optional<Image> image_of_memory(const CUDA_RESOURCE_DESC& resource);

}  // namespace warpdiff::devices
