// Takes the linear filter apart, so that its arithmetic can be worked out from a recording: how a coordinate becomes a
// fraction, how fractions become weights, and how weights and texels become a result.
#include <cmath>
#include <cstring>

#include "texture_kit.hpp"

namespace probes {
namespace {

// The last two blend two levels. A coordinate in steps of 1/256 of a texel is exact in each.
std::vector<Shape> filtered_shapes() {
  const Shape plane = kPlane.with({8, 8, 0});
  const Shape volume = kVolume.with({4, 4, 4});
  return {kLine.with({64, 0, 0}), plane, volume, plane.with_levels(2), volume.with_levels(2)};
}

std::string name_with_levels(const Shape& shape) { return shape.name + std::string(shape.levels > 1 ? ".levels" : ""); }

cudaTextureDesc blending(Format format, cudaTextureAddressMode mode = cudaAddressModeWrap) {
  cudaTextureDesc sampling = sampling_of(cudaFilterModeLinear, mode, /*is_normalised=*/true, format);
  sampling.mipmapFilterMode = cudaFilterModeLinear;
  sampling.maxMipmapLevelClamp = 9;
  return sampling;
}

// Its fractions and its level are whole steps in every level. Every fourth thread has coarse ones, which make ties.
Operands point_on_steps(const Shape& shape, int thread) {
  const int stride = thread % 4 == 0 ? 32 : 1;
  const std::vector<int> sizes = shape.sizes();
  Operands operands{};
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    const int steps = 256 * sizes[axis] / static_cast<int>(shape.levels);
    operands[kX + axis] = bits(1.0 * random_integer(0, steps / stride - 1) * stride / steps);
  }
  operands[kLevel] = bits(random_integer(0, 256 / stride) * stride / 256.0);
  return operands;
}

Experiment blend_on_steps(const std::string& name, const Shape& shape, int threads, int results) {
  return {name_with_levels(shape) + "." + name, fetch_from(shape, "tex.level", ", a4"), threads,
          [shape](int thread) { return point_on_steps(shape, thread); }, results};
}

void locate_along_line(std::size_t size, const cudaTextureDesc& sampling, const char* name, int periods) {
  const Shape shape = kLine.with({size, 0, 0});
  const Image ramp(shape, kF32, [](const TexelPlace& at) { return bits(static_cast<double>(at.x % 64)); });
  const auto operands = [&](int thread) {
    double position = random_real(-periods, 1 + periods) * static_cast<double>(size);
    // In turn: anywhere, near the edge of a texel, and near the middle between two steps.
    if (thread % 3 == 1) position = std::floor(position);
    if (thread % 3 == 2) position = (std::floor(position * 256) + 0.5) / 256;
    return Operands{0, bits_near(sampling.normalizedCoords != 0 ? position / static_cast<double>(size) : position)};
  };
  const char* filter = sampling.filterMode == cudaFilterModeLinear ? ".linear." : ".point.";
  run(ramp, ramp.texture(sampling), {std::to_string(size) + filter + name, fetch_from(shape), 192, operands});
}

}  // namespace

// A texel's value is its index, modulo 64.
PROBE(coordinates) {
  for (const cudaTextureFilterMode filter : {cudaFilterModePoint, cudaFilterModeLinear}) {
    for (const std::size_t size : {3, 64, 600, 9001, 100'003}) {
      locate_along_line(size, sampling_of(filter), "plain", 0);
      locate_along_line(size, sampling_of(filter, cudaAddressModeClamp, true), "normalised", 0);
    }
    for (const int periods : {2, 5000}) {
      locate_along_line(periods == 2 ? 600 : 37, sampling_of(filter, cudaAddressModeWrap, true), "wrap", periods);
      locate_along_line(periods == 2 ? 600 : 37, sampling_of(filter, cudaAddressModeMirror, true), "mirror", periods);
    }
  }
}

// How many bits of a normalised coordinate count, by the texture's size along that axis and along the others.
PROBE(coordinates_by_size) {
  std::vector<Shape> shapes;
  for (const std::size_t size : {4095, 8191, 8192, 8193, 16383, 16384, 16385, 32767, 32768, 32769, 65535, 65536, 65537})
    shapes.push_back(kLine.with({size, 0, 0}));
  shapes.insert(shapes.end(), {kPlane.with({9001, 3, 0}), kPlane.with({3, 9001, 0}), kPlane.with({3, 40001, 0}),
                               kPlane.with({70001, 3, 0}), kPitched.with({9001, 3, 0}), kPitched.with({3, 9001, 0}),
                               kVolume.with({3, 3, 1500}), kVolume.with({3, 3, 3001}), kVolume.with({5001, 3, 3}),
                               kVolume.with({3, 9001, 3}), kVolume.with({3, 3, 9001}), kLines.with({9001, 0, 2}),
                               kLine.with({9001, 0, 0}).with_levels(3), kPlane.with({20001, 3, 0}).with_levels(3)});
  for (const Shape& shape : shapes) {
    const Image image(shape, kF32,
                      [](const TexelPlace& at) { return bits(at.x % 16 + at.y % 16 * 16 + at.z % 16 * 256); });
    const std::vector<int> sizes = shape.sizes();
    // One coordinate lies close to the middle between two steps, and the others on the centres of texels.
    const auto operands = [&](int thread) {
      Operands own{};
      const int level = random_integer(0, static_cast<int>(shape.levels) - 1);
      own[kLevel] = bits(level);
      for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
        const int size = std::max(sizes[axis] >> level, 1);
        const int steps = random_integer(0, 256 * size - 1);
        const double miss = random_real(-0x1p-21, 0x1p-21);
        own[kX + axis] =
            bits(axis == thread % sizes.size() ? (steps + 0.5) / 256 / size + miss : ((steps >> 8) + 0.5) / size);
      }
      return own;
    };
    run(image, image.texture(blending(kF32)),
        {name_with_levels(shape) + " " + text_of({shape.extent.width, shape.extent.height, shape.extent.depth}),
         fetch_from(shape, "tex.level", ", a4"), 96 * static_cast<int>(sizes.size()), operands});
  }
}

// How a border colour is rounded to each format. Most colours lie near the middle between two of the format's values.
PROBE(border_colours) {
  const Words extremes{0x8000'0000, 1,           0x3380'0000, 0x3300'0001, 0x387f'ffff, 0xb6ab'cdef, 0x3f7f'ffff,
                       0x3f80'0000, 0xbf80'0000, 0x4000'0000, 0xc000'0000, 0x477f'f000, 0x4f00'0000, 0x7f80'0000,
                       0xff80'0000, 0x7fc1'2345, 0xff80'0001, 0x3f00'0000, 0xbf00'0000, 0x807f'ffff};
  const std::array formats{kU8, kS8, kU16, kS16, kF16, kF32, kU8};  // the last has sRGB
  for (std::size_t index = 0; index < formats.size(); ++index) {
    const Format format = formats[index].times(4);
    const Image image(kPlane, format);
    cudaTextureDesc sampling = sampling_of(cudaFilterModeLinear, cudaAddressModeBorder, false, format);
    sampling.filterMode = cudaFilterModePoint;
    sampling.sRGB = index == formats.size() - 1 ? 1 : 0;
    const int largest = (1 << (std::min(format.width, 16) - (format.kind == cudaChannelFormatKindSigned ? 1 : 0))) - 1;
    const std::size_t count = format.is_float() ? 48 : 384;
    for (std::size_t first = 0; first < count; first += 4) {
      Words colour;
      for (std::size_t part = first; part < first + 4; ++part) {
        const int whole = random_integer(format.kind == cudaChannelFormatKindUnsigned ? 0 : -largest, largest - 1);
        const double miss = std::ldexp(random_real(-0.5, 0.5), -static_cast<int>(part % 4 * 2));
        colour.push_back(part < extremes.size() ? extremes[part] : bits((whole + 0.5 + miss) / largest));
      }
      std::memcpy(sampling.borderColor, colour.data(), sizeof sampling.borderColor);
      const std::string name = (sampling.sRGB != 0 ? "srgb" : format.name) + ("." + std::to_string(first));
      say_input(name + ".colour", colour);
      run(image, image.texture(sampling), {name, fetch_from(kPlane), 1, [](int) { return Operands{0, bits(-9)}; }, 4});
    }
  }
}

// Sums over slices and levels whose texels differ much in size.
PROBE(wide_blends) {
  for (const Shape& shape : filtered_shapes()) {
    if (shape.sizes().size() + shape.levels < 4) continue;
    for (const Format& format : {kF16, kF32}) {
      const Image image(shape, format, [&](const TexelPlace& at) {
        const int scale = static_cast<int>(at.z % 2 * 3 + at.level * 5 + at.z / 2 * 6);
        const Word sign_and_fraction = random_word() & (format.width == 16 ? 0x83ff : 0x807f'ffff);
        if (format.width == 16) return sign_and_fraction | (random_integer(12, 15) - scale) << 10;
        return sign_and_fraction | (random_integer(124, 127) - scale) << 23;
      });
      run(image, image.texture(blending(format)), blend_on_steps(format.name, shape, 2048, 1));
    }
  }
}

// Each channel is 1 in one of every four texels of one level's odd or even slices. So each result is one weight.
PROBE(weights) {
  for (const Shape& shape : filtered_shapes()) {
    const unsigned slices = shape.sizes().size() == 3 ? 2 : 1;
    for (unsigned part = 0; part < slices * shape.levels; ++part) {
      const Image image(shape, kF32.times(4), [&](const TexelPlace& at) {
        const bool is_chosen = at.level * slices + at.z % 2 == part && at.x % 2 + at.y % 2 * 2 == Word(at.channel);
        return bits(is_chosen ? 1 : 0);
      });
      const std::string name = std::to_string(part);
      run(image, image.texture(blending(kF32)), blend_on_steps("wrap." + name, shape, 384, 4));
      run(image, image.texture(blending(kF32, cudaAddressModeClamp)), blend_on_steps("clamp." + name, shape, 96, 4));
    }
  }
}

// Each level's texels are its number, so each result is the level that the fetch has used.
PROBE(level_weights) {
  const Shape shape = kPlane.with({8, 8, 0}).with_levels(4);
  const Image image(shape, kF32, [](const TexelPlace& at) { return bits(at.level); });
  const auto operands = [](int thread) {
    const double level = thread % 2 == 0 ? random_real(-1, 4) : random_integer(0, 3 * 512) / 512.0;
    return Operands{0, bits(0.3), bits(0.6), 0, bits_near(thread % 8 == 1 ? std::floor(level) + 0.5 : level)};
  };
  for (int choice = 0; choice < 8; ++choice) {
    cudaTextureDesc sampling = blending(kF32);
    std::string name = (choice & 1) != 0 ? "blended" : "nearest";
    sampling.mipmapFilterMode = (choice & 1) != 0 ? cudaFilterModeLinear : cudaFilterModePoint;
    if ((choice & 2) != 0) {
      name += ".not_optimised";
      sampling.disableTrilinearOptimization = 1;
    }
    if ((choice & 4) != 0) {
      name += ".biased";
      sampling.mipmapLevelBias = -0.3F;
      sampling.minMipmapLevelClamp = 0.2F;
      sampling.maxMipmapLevelClamp = 2.7F;
    }
    run(image, image.texture(sampling), {name, fetch_from(shape, "tex.level", ", a4"), 192, operands});
  }
}

PROBE(blends) {
  const Texels of_any_size = [](const TexelPlace&) {
    const Word sign_and_fraction = random_word() & 0x807f'ffff;
    return sign_and_fraction | random_integer(107, 126) << 23;
  };
  for (const Shape& shape : filtered_shapes()) {
    for (const Format& format : {kU8, kS8, kU16, kS16, kF16, kF32}) {
      const Image image(shape, format);
      run(image, image.texture(blending(format)), blend_on_steps(format.name, shape, 384, 1));
    }
    const Image varied(shape, kF32, of_any_size);
    run(varied, varied.texture(blending(kF32)), blend_on_steps("f32.varied", shape, 768, 1));
    for (const Format& format : {kU8.times(4), kF16.times(4), kF32.times(4)}) {
      const Image image(shape, format);
      cudaTextureDesc sampling = blending(format);
      run(image, image.texture(sampling), blend_on_steps(format.full_name(), shape, 32, 4));
      sampling.sRGB = 1;
      if (!format.is_float()) run(image, image.texture(sampling), blend_on_steps("srgb", shape, 96, 4));
    }
  }
}

// Every pair of zeros, denormals, extremes, infinities and NaNs, at each one's centre and between them.
PROBE(special_texels) {
  const Words floats{0,           0x8000'0000, 1,           0x807f'ffff, 0x80'0000,
                     0x3f80'0001, 0x7f7f'ffff, 0x7f80'0000, 0xff80'0000, 0xffa0'1234};
  const Words halves{0, 0x8000, 1, 0x83ff, 0x400, 0x3c01, 0x7bff, 0x7c00, 0xfc00, 0xfd12};
  const Shape pairs = kLine.with({200, 0, 0});
  for (const Format& format : {kF16, kF32}) {
    const Words& values = format.width == 16 ? halves : floats;
    const Image image(pairs, format,
                      [&](const TexelPlace& at) { return values[at.x % 2 == 0 ? at.x / 20 : at.x / 2 % 10]; });
    const auto operands = [](int thread) {
      const int first = thread / 4 * 2;
      return Operands{0, bits(first + std::array{0.5, 0.5 + 1 / 256.0, 1.0, 1.5}[thread % 4])};
    };
    run(image, image.texture(sampling_of(cudaFilterModePoint)),
        {format.name + std::string(".point"), fetch_from(pairs), 400, operands});
    run(image, image.texture(sampling_of(cudaFilterModeLinear)),
        {format.name + std::string(".linear"), fetch_from(pairs), 400, operands});
  }
}

}  // namespace probes
