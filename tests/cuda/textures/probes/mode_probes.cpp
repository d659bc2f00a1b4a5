// Every address, filter and read mode, on every kind of memory and every format.
#include <algorithm>

#include "texture_kit.hpp"

namespace probes {
namespace {

constexpr std::array kAddressModes{cudaAddressModeWrap, cudaAddressModeClamp, cudaAddressModeMirror,
                                   cudaAddressModeBorder};
constexpr std::array kFilters{cudaFilterModePoint, cudaFilterModeLinear};

std::string name_of(const cudaTextureDesc& sampling) {
  return std::array{".wrap", ".clamp", ".mirror", ".border"}[sampling.addressMode[0]] +
         std::string(sampling.filterMode == cudaFilterModeLinear ? ".linear" : ".point") +
         (sampling.normalizedCoords != 0 ? ".normalised" : "") +
         (sampling.readMode == cudaReadModeNormalizedFloat ? ".as_float" : "");
}

auto points_around(const Shape& shape, const cudaTextureDesc& sampling) {
  return [shape, is_normalised = sampling.normalizedCoords != 0](int) { return random_point(shape, is_normalised, 2); };
}

// With a border colour along each axis that the shape has.
cudaTextureDesc with_border_colour(const Shape& shape, cudaTextureDesc sampling) {
  std::ranges::copy(std::array{0.3F, -0.6F, 0.9F, 0.7F}, sampling.borderColor);
  std::fill(sampling.addressMode + shape.sizes().size(), sampling.addressMode + 3, cudaAddressModeClamp);
  return sampling;
}

// Each of the 16 combinations.
std::vector<cudaTextureDesc> all_modes(const Shape& shape) {
  std::vector<cudaTextureDesc> all;
  for (int index = 0; index < 16; ++index) {
    all.push_back(
        with_border_colour(shape, sampling_of(kFilters[index / 4 % 2], kAddressModes[index % 4], index >= 8)));
  }
  return all;
}

Operands random_index(const Shape& shape, int outside) {
  Operands operands = random_point(shape, /*is_normalised=*/false, 0);
  const std::vector<int> sizes = shape.sizes();
  for (std::size_t axis = 0; axis < sizes.size(); ++axis)
    operands[kX + axis] = random_integer(-outside, sizes[axis] + outside - 1);
  return operands;
}

void read_format(Format format, cudaTextureReadMode mode) {
  const Image plane(kPlane, format);
  const Image linear(kLinear, format);
  for (const cudaTextureFilterMode filter : kFilters) {
    if (filter == cudaFilterModeLinear && mode == cudaReadModeElementType && !format.is_float()) continue;
    for (const cudaTextureAddressMode address_mode : {cudaAddressModeClamp, cudaAddressModeBorder}) {
      cudaTextureDesc sampling = with_border_colour(kPlane, sampling_of(filter, address_mode));
      sampling.readMode = mode;
      run(plane, plane.texture(sampling),
          {format.full_name() + name_of(sampling), fetch_from(kPlane), 16, points_around(kPlane, sampling), 4});
    }
  }
  run(linear, linear.texture({.readMode = mode}),
      {format.full_name() + (mode == cudaReadModeNormalizedFloat ? ".indexed.as_float" : ".indexed"),
       fetch_from(kLinear, "tex", "", "s32"), 16, [](int) { return random_index(kLinear, 8); }, 4});
}

}  // namespace

PROBE(modes) {
  for (const Shape& shape : {kPitched, kLine, kPlane, kVolume, kLines, kPlanes, kCube, kCubes}) {
    const Image image(shape);
    for (const cudaTextureDesc& sampling : all_modes(shape)) {
      run(image, image.texture(sampling),
          {shape.name + name_of(sampling), fetch_from(shape), 64, points_around(shape, sampling)});
    }
  }
  const Image volume(kVolume);
  const cudaTextureDesc mixed{.addressMode = {cudaAddressModeMirror, cudaAddressModeBorder, cudaAddressModeWrap},
                              .normalizedCoords = 1};
  run(volume, volume.texture(mixed), {"volume.mixed", fetch_from(kVolume), 128, points_around(kVolume, mixed)});
}

PROBE(formats) {
  for (const Format& format : kFormats) {
    for (const int channels : {1, 2, 4}) {
      read_format(format.times(channels), cudaReadModeElementType);
      if (format.is_narrow_integer()) read_format(format.times(channels), cudaReadModeNormalizedFloat);
    }
  }
}

// Every value of 8 bits, and values of 16 bits from their whole range.
PROBE(conversions) {
  const auto convert = [](const std::string& name, Format format, bool is_srgb) {
    const int count = format.width == 8 ? 256 : 1024;
    const Shape shape = kLine.with({static_cast<std::size_t>(count), 0, 0});
    const Image image(shape, format, [&](const TexelPlace& at) {
      return format.width == 8 ? at.x : at.x * 64 + std::array{0, 1, 37, 63}[at.x % 4];
    });
    const cudaTextureDesc sampling{
        .readMode = format.is_float() ? cudaReadModeElementType : cudaReadModeNormalizedFloat, .sRGB = is_srgb ? 1 : 0};
    run(image, image.texture(sampling),
        {name, fetch_from(shape), count,
         [](int thread) {
           return Operands{0, bits(thread + 0.5)};
         },
         format.channels});
  };
  for (const Format& format : {kU8, kS8, kU16, kS16, kF16}) convert(format.name, format, false);
  convert("srgb.u8x4", kU8.times(4), true);
  for (const Format& format : {kU8, kU8.times(2), kS8, kU16}) convert("srgb." + format.full_name(), format, true);
}

PROBE(indices) {
  for (const Shape& shape : {kLinear, kPitched, kLine, kPlane, kVolume, kLines, kPlanes}) {
    const Image image(shape);
    for (const cudaTextureDesc& sampling : all_modes(shape)) {
      if (sampling.addressMode[0] == cudaAddressModeMirror) continue;
      run(image, image.texture(sampling),
          {shape.name + name_of(sampling), fetch_from(shape, "tex", "", "s32"), 32,
           [&](int) { return random_index(shape, 1); }});
    }
  }
}

PROBE(offsets) {
  for (const Shape& shape : {kLine, kPlane, kVolume, kPlanes}) {
    const Image image(shape);
    for (const cudaTextureDesc& sampling : all_modes(shape)) {
      const auto operands = [&](int thread) {
        Operands own = points_around(shape, sampling)(thread);
        for (int axis = 0; axis < 3; ++axis)
          own[kOffsets + axis] = thread < 8 ? random_integer(-8, 7) : random_integer(-2, 2);
        return own;
      };
      run(image, image.texture(sampling),
          {shape.name + name_of(sampling), fetch_from(shape, "tex", offsets_in(shape)), 32, operands});
    }
  }
}

PROBE(gather) {
  const Image image(kPlane.with_flags(cudaArrayTextureGather), kF32.times(4));
  for (const cudaTextureDesc& sampling : all_modes(kPlane)) {
    const std::string channel(1, "rgba"[random_integer(0, 3)]);
    const auto operands = [&](int) {  // a quarter of a texel from its centre
      Operands own{};
      for (const int axis : {0, 1}) {
        const int size = kPlane.sizes()[axis];
        own[kX + axis] = bits((random_integer(-4, 2 * size + 4) + 0.5) / 2 / (sampling.normalizedCoords ? size : 1));
      }
      return own;
    };
    run(image, image.texture(sampling),
        {channel + name_of(sampling), fetch_from(kPlane, "tld4." + channel), 32, operands, 4});
  }
  // Around the point where the first texel changes, in steps of 1/2048.
  run(image, image.texture({}), {"near_a_centre", fetch_from(kPlane, "tld4.r"), 32, [](int thread) {
                                   return Operands{0, bits(1.5 + (thread - 16) / 2048.0), bits(1)};
                                 }});
}

PROBE(levels) {
  const auto at_levels = [](const Shape& shape) {
    return [shape](int) {
      Operands operands = random_point(shape, /*is_normalised=*/true, 0);
      const int quarters = random_integer(-4, 19);
      operands[kLevel] = bits((quarters + random_real(0.1, 0.9)) / 4);
      return operands;
    };
  };
  for (const Shape& base : {kLine.with({16, 0, 0}), kPlane.with({16, 4, 0}), kVolume.with({8, 4, 2}),
                            kPlanes.with({8, 8, 3}), kCube.with({8, 8, 6})}) {
    const Image image(base.with_levels(4));
    for (int choice = 0; choice < 8; ++choice) {
      cudaTextureDesc sampling = sampling_of(kFilters[choice % 2], cudaAddressModeClamp, /*is_normalised=*/true);
      sampling.mipmapFilterMode = kFilters[choice / 2 % 2];
      sampling.disableTrilinearOptimization = 1;
      sampling.maxMipmapLevelClamp = choice < 4 ? 9 : 2.25;
      sampling.minMipmapLevelClamp = choice < 4 ? 0 : 1;
      sampling.mipmapLevelBias = choice < 4 ? 0 : 0.75;
      const std::string name = base.name + name_of(sampling) + (choice / 2 % 2 == 1 ? ".blended" : ".nearest") +
                               (choice < 4 ? "" : ".biased");
      run(image, image.texture(sampling), {name, fetch_from(base, "tex.level", ", a4"), 64, at_levels(base)});
      run(image, image.texture(sampling), {name + ".without_level", fetch_from(base), 8, at_levels(base)});
    }
  }
  const Shape shape = kPlanes.with({8, 8, 3}).with_levels(4);
  const Image image(shape);
  const cudaResourceViewDesc view{cudaResViewFormatFloat1, 8, 8, 3, 1, 2, 1, 2};
  run(image, image.texture({.normalizedCoords = 1, .maxMipmapLevelClamp = 9}, &view),
      {"view", fetch_from(shape, "tex.level", ", a4"), 64, at_levels(shape.with({8, 8, 2}))});
}

}  // namespace probes
