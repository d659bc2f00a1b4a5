// Fetches in which everything is random: the size, the format, the modes, the texels and the operands. The other probes
// take one rule at a time, and these show whether the rules hold together.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "texture_kit.hpp"

namespace probes {
namespace {

bool one_in(int count) { return random_integer(1, count) == 1; }

template <class Item>
Item one_of(std::initializer_list<Item> items) {
  return items.begin()[random_integer(0, static_cast<int>(items.size()) - 1)];
}

// With extremes among the integers, and floats of many sizes. A few images also have floats that are not finite.
Texels varied_texels(Format format) {
  const bool has_specials = one_in(6);
  const int spread = one_of({1, 4, 12, 28});
  const int least_exponent = one_in(6) ? 0 : random_integer(0, (format.width == 16 ? 30 : 254) - spread);
  return [=](const TexelPlace&) {
    const Word sign = 1U << (format.width - 1);
    if (!format.is_float()) return one_in(4) ? one_of({0U, ~0U, sign, sign - 1, sign + 1}) : random_word();
    const int fraction_width = format.width == 16 ? 10 : 23;
    const Word fraction = (1U << fraction_width) - 1;
    const Word infinity = sign - 1 - fraction;
    if (has_specials && one_in(6)) return one_of({infinity, sign | infinity, infinity | 5});
    if (one_in(12)) return one_of({0U, sign});
    const Word sign_and_fraction = random_word() & (sign | fraction);
    return sign_and_fraction | (least_exponent + random_integer(0, spread)) << fraction_width;
  };
}

Shape with_random_size(const Shape& shape) {
  const auto size = [](std::size_t like) { return like == 0 ? 0 : one_of<std::size_t>({1, 2, 3, 5, 8, 11}); };
  cudaExtent extent{size(shape.extent.width), size(shape.extent.height), size(shape.extent.depth)};
  if (shape.is_cube()) extent = {extent.width, extent.width, shape.extent.depth};
  return shape.with(extent);
}

Shape with_random_levels(const Shape& shape) {
  const std::vector<int> sizes = shape.sizes();
  return shape.with_levels(std::min<unsigned>(std::bit_width<unsigned>(std::ranges::max(sizes)), random_integer(2, 4)));
}

Format random_format() {
  const Format format = one_of({kU8, kS8, kU16, kS16, kF16, kF32, kF32});
  return format.times(one_of({1, 1, 2, 4}));
}

cudaTextureDesc random_sampling(const Shape& shape, Format format) {
  cudaTextureDesc sampling = sampling_of(cudaFilterModeLinear, cudaAddressModeClamp, one_in(2), format);
  if (one_in(4)) sampling.filterMode = cudaFilterModePoint;
  for (cudaTextureAddressMode& mode : sampling.addressMode)
    mode = static_cast<cudaTextureAddressMode>(random_integer(0, 3));
  for (float& part : sampling.borderColor) part = static_cast<float>(random_real(-1.1, 1.1));
  sampling.sRGB = one_in(3) ? 1 : 0;
  sampling.seamlessCubemap = shape.is_cube() && one_in(2) ? 1 : 0;
  if (shape.memory != cudaResourceTypeMipmappedArray) return sampling;
  sampling.normalizedCoords = 1;
  sampling.mipmapFilterMode = one_in(3) ? cudaFilterModePoint : cudaFilterModeLinear;
  sampling.disableTrilinearOptimization = random_integer(0, 1);
  sampling.mipmapLevelBias = one_in(2) ? 0 : static_cast<float>(random_real(-1, 1));
  sampling.minMipmapLevelClamp = one_in(2) ? 0 : static_cast<float>(random_real(-0.5, 1.5));
  sampling.maxMipmapLevelClamp = one_in(2) ? 9 : static_cast<float>(random_real(0.5, 3));
  return sampling;
}

// In texels: anywhere, or close to where the texel or its weight changes.
double random_position(int size, int outside) {
  const double position = random_real(-outside, size + outside);
  const int kind = random_integer(0, 5);
  if (kind == 0) return std::round(position * 2) / 2;
  return kind == 1 ? (std::floor(position * 256) + 0.5) / 256 : position;
}

// Its longest coordinate is a power of two, so that dividing by it is exact.
void put_exact_direction(Operands& operands, int size) {
  const double length = one_of({-4.0, -1.0, -0.5, 0.25, 1.0, 2.0});
  const int major = random_integer(0, 2);
  for (int axis = 0; axis < 3; ++axis) {
    const double on_face = random_position(size, 0) / size * 2 - 1;
    operands[kX + axis] = axis == major ? bits(length) : bits(length * on_face);
    if (axis != major && std::fabs(on_face) < 1) operands[kX + axis] = bits_near(length * on_face);
  }
}

Operands random_operands(const Shape& shape, const cudaTextureDesc& sampling) {
  Operands operands{};
  const std::vector<int> sizes = shape.sizes();
  if (shape.is_layered()) operands[kLayer] = random_integer(0, shape.layers());
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    const double position = random_position(sizes[axis], one_of({0, 0, 0, 1, 3 * sizes[axis]}));
    operands[kX + axis] = bits_near(sampling.normalizedCoords != 0 ? position / sizes[axis] : position);
    operands[kOffsets + axis] = one_in(4) ? random_integer(-8, 7) : random_integer(-1, 1);
  }
  if (shape.is_cube()) put_exact_direction(operands, sizes[0]);
  operands[kLevel] = bits_near(random_position(static_cast<int>(shape.levels) - 1, one_in(4) ? 1 : 0));
  return operands;
}

void run_at_random(int index, const Shape& shape, const std::string& opcode,
                   const std::function<void(cudaTextureDesc&)>& adjust = {}) {
  const Format format = random_format();
  const Image image(shape, format, varied_texels(format));
  cudaTextureDesc sampling = random_sampling(shape, format);
  if (adjust) adjust(sampling);
  const bool has_offsets = !shape.is_cube() && one_in(4);
  const std::string name = std::to_string(index) + "." + shape.name + "." + format.full_name();
  Words modes(offsetof(cudaTextureDesc, seamlessCubemap) / sizeof(Word) + 1);
  std::memcpy(modes.data(), &sampling, modes.size() * sizeof(Word));
  say_input(name + ".sampling", modes);
  say_input(name + ".extent",
            {Word(shape.extent.width), Word(shape.extent.height), Word(shape.extent.depth), shape.levels});
  const std::string more = std::string(opcode == "tex.level" ? ", a4" : "") + (has_offsets ? offsets_in(shape) : "");
  run(image, image.texture(sampling),
      {name, fetch_from(shape, opcode, more), 32, [&](int) { return random_operands(shape, sampling); },
       opcode.starts_with("tld4") ? 4 : format.channels});
}

Shape random_mipmap() {
  return with_random_levels(with_random_size(one_of({kLine, kPlane, kVolume, kLines, kPlanes})));
}

}  // namespace

PROBE(random_fetches) {
  for (int index = 0; index < 300; ++index)
    run_at_random(index, with_random_size(one_of({kPitched, kLine, kPlane, kVolume, kLines, kPlanes})), "tex");
}

PROBE(random_levels) {
  for (int index = 0; index < 240; ++index) run_at_random(index, random_mipmap(), "tex.level");
}

PROBE(random_fetches_without_a_level) {
  for (int index = 0; index < 40; ++index) run_at_random(index, random_mipmap(), "tex");
}

PROBE(random_cubes) {
  for (int index = 0; index < 200; ++index) {
    const Shape shape = with_random_size(one_of({kCube, kCubes}));
    if (index < 140) {
      run_at_random(index, shape, "tex");
    } else {
      run_at_random(index, with_random_levels(shape), "tex.level");
    }
  }
}

PROBE(random_gathers) {
  for (int index = 0; index < 100; ++index) {
    const Shape shape = with_random_size(one_of({kPlane.with_flags(cudaArrayTextureGather), kPlanes, kCube}));
    run_at_random(index, shape, one_of({"tld4.r", "tld4.r", "tld4.g", "tld4.a"}));
  }
}

// Whether anisotropy changes a fetch that has no gradients.
PROBE(random_anisotropy) {
  for (int index = 0; index < 40; ++index) {
    const bool is_mipmapped = index % 2 == 0;
    run_at_random(index, is_mipmapped ? random_mipmap() : with_random_size(kPlane), is_mipmapped ? "tex.level" : "tex",
                  [](cudaTextureDesc& sampling) {
                    sampling.maxAnisotropy = one_of({2, 8, 16});
                  });
  }
}

// Directions of any length. A GPU divides by the longest coordinate with an approximate reciprocal.
PROBE(random_directions) {
  const Image image(kCube.with({61, 61, 6}));
  for (const cudaTextureFilterMode filter : {cudaFilterModePoint, cudaFilterModeLinear}) {
    run(image, image.texture(sampling_of(filter)),
        {filter == cudaFilterModePoint ? "point" : "linear", fetch_from(kCube), 2048, [](int) {
           return Operands{0, bits(random_real(-3, 3)), bits(random_real(-3, 3)), bits(random_real(-3, 3))};
         }});
  }
}

// Each level's texels are its number. The bias and the clamps reach far past the levels.
PROBE(random_level_settings) {
  const Shape shape = kPlanes.with({32, 32, 2}).with_levels(6);
  const Image image(shape, kF32, [](const TexelPlace& at) { return bits(at.level); });
  const cudaResourceViewDesc view{cudaResViewFormatFloat1, 32, 32, 2, 1, 4, 0, 1};
  for (int index = 0; index < 96; ++index) {
    const double reach = one_of({2.0, 2.0, 20.0, 70.0, 400.0});
    cudaTextureDesc sampling{.normalizedCoords = 1,
                             .mipmapFilterMode = index % 4 == 0 ? cudaFilterModePoint : cudaFilterModeLinear,
                             .mipmapLevelBias = static_cast<float>(random_real(-reach, reach)),
                             .minMipmapLevelClamp = static_cast<float>(random_real(-2, 3)),
                             .maxMipmapLevelClamp = static_cast<float>(one_in(4) ? reach * 4 : random_real(-1, 7)),
                             .disableTrilinearOptimization = random_integer(0, 1)};
    const std::string name = std::to_string(index);
    say_input(name + ".settings", {bits(sampling.mipmapLevelBias), bits(sampling.minMipmapLevelClamp),
                                   bits(sampling.maxMipmapLevelClamp), Word(sampling.disableTrilinearOptimization)});
    const cudaTextureObject_t texture = image.texture(sampling, index % 3 == 0 ? &view : nullptr);
    const auto operands = [&](int thread) {
      const double level = random_real(-1, 6) - (thread % 2 == 0 ? sampling.mipmapLevelBias : 0);
      return Operands{0, bits(0.3), bits(0.6), 0, bits(level)};
    };
    run(image, texture, {name, fetch_from(shape, "tex.level", ", a4"), 16, operands});
    run(image, texture, {name + ".without_level", fetch_from(shape), 1, operands});
  }
}

}  // namespace probes
