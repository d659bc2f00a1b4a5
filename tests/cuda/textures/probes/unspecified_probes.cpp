// Fetches on which the manuals are silent, and those that the simulator refuses.
#include <cmath>

#include "texture_kit.hpp"

namespace probes {
namespace {

Image numbered(const Shape& shape) { return {shape, kF32, numbered_texels()}; }

// Its coordinates count texels, with a fraction.
void fetch_as(const Shape& made, const Shape& fetched) {
  const Image image = numbered(made);
  run(image, image.texture({}),
      {"fetch", fetch_from(fetched), 32, [&](int) { return random_point(fetched, false, 1); }});
}

void fetch_with_gradients(const Shape& shape, unsigned anisotropy) {
  const Image image(shape, kF32.times(2),
                    [](const TexelPlace& at) { return bits(at.channel == 0 ? at.level : at.x % 2); });
  cudaTextureDesc sampling = sampling_of(cudaFilterModeLinear, cudaAddressModeWrap, /*is_normalised=*/true);
  sampling.mipmapFilterMode = cudaFilterModeLinear;
  sampling.maxMipmapLevelClamp = 9;
  sampling.maxAnisotropy = anisotropy;
  const auto operands = [&](int thread) {
    Operands own = random_point(shape, /*is_normalised=*/true, 0);
    for (int index = 0; index <= thread % 4; ++index) own[kOffsets + index] = bits(random_real(-0.25, 0.25));
    return own;
  };
  for (const int is_disabled : {0, 1}) {
    sampling.disableTrilinearOptimization = is_disabled;
    run(image, image.texture(sampling),
        {is_disabled != 0 ? "not_optimised" : "optimised", fetch_from(shape, "tex.grad", ", {a5, a6}, {a7, a8}"), 256,
         operands, 2});
  }
}

}  // namespace

PROBE(extreme_coordinates) {
  const std::array<double, 12> values{NAN,      INFINITY, -INFINITY, 3e38,  -3e38, 0x1p31,
                                      16777218, -0.0,     -1e-40,    -1e-9, 1,     5};
  const auto operands = [&](int thread) {
    Operands own{0, bits(0.3), bits(0.6), bits(0.45)};
    own[kX + thread / values.size()] = bits(values[thread % values.size()]);
    return own;
  };
  for (const Shape& shape : {kVolume, kCube}) {
    const Image image = numbered(shape);
    for (int choice = 0; choice < 16; ++choice) {
      const cudaTextureDesc sampling = sampling_of(static_cast<cudaTextureFilterMode>(choice / 4 % 2),
                                                   static_cast<cudaTextureAddressMode>(choice % 4), choice >= 8);
      run(image, image.texture(sampling),
          {shape.name + ("." + std::to_string(choice)), fetch_from(shape), 36, operands});
    }
  }
  const Image levels = numbered(kPlane.with_levels(3));
  run(levels, levels.texture({.normalizedCoords = 1, .maxMipmapLevelClamp = 9}),
      {"level", fetch_from(kPlane, "tex.level", ", a4"), 12, [&](int thread) {
         return Operands{0, bits(0.3), bits(0.6), 0, bits(values[thread])};
       }});
}

PROBE(missing_layers) {
  const std::array<Word, 8> layers{1, 2, 3, 0xffff, 0x1'0000, 0x1'0001, 0x8000'0000, ~0U};
  for (const Shape& shape : {kLines, kPlanes, kCubes}) {
    const Image image = numbered(shape);
    for (const cudaTextureAddressMode mode : {cudaAddressModeClamp, cudaAddressModeBorder}) {
      run(image, image.texture(sampling_of(cudaFilterModePoint, mode, /*is_normalised=*/true)),
          {shape.name + std::string(mode == cudaAddressModeClamp ? ".clamp" : ".border"), fetch_from(shape), 8,
           [&](int thread) {
             return Operands{layers[thread], bits(0.3), bits(0.6), bits(0.9)};
           }});
    }
  }
}

// With a border along every axis, also those that the array lacks.
PROBE(missing_axes) {
  for (const cudaTextureFilterMode filter : {cudaFilterModePoint, cudaFilterModeLinear}) {
    for (const auto& [made, fetched] : {std::pair{kLine, kLine},
                                        {kLines, kLines},
                                        {kLine, kPlane},
                                        {kPlane, kVolume},
                                        {kPlane.with({5, 1, 0}), kLine}}) {
      const Image image = numbered(made);
      run(image, image.texture(sampling_of(filter, cudaAddressModeBorder)),
          {made.name + (".as_" + std::string(fetched.name)) + (filter == cudaFilterModeLinear ? ".linear" : ".point"),
           fetch_from(fetched), 32, [&shape = fetched](int) { return random_point(shape, false, 1); }});
    }
  }
}

// Integer coordinates, along more or fewer axes than the memory has.
PROBE(indices_of_other_axes) {
  const Shape row = kPlane.with({5, 1, 0});
  for (const auto& [made, fetched] : {std::pair{kLine, kPlane},
                                      {row, kLine},
                                      {kPitched.with(row.extent), kLine},
                                      {kPlane, kVolume},
                                      {kLine, kVolume},
                                      {kLine.with_levels(2), kLine},
                                      {kPlane.with_levels(2), kPlane},
                                      {kVolume.with({5, 3, 1}), kPlane},
                                      {kPlanes.with({5, 1, 3}), kLines},
                                      {kLines, kPlanes}}) {
    const Image image = numbered(made);
    const std::string name = made.name + ("." + text_of({made.levels})) + ".as_" + fetched.name;
    run(image, image.texture({.normalizedCoords = 1}),
        {name, fetch_from(fetched, "tex", "", "s32"), 16, [](Word thread) {
           return Operands{1, 1 + thread % 2 * 3, thread / 2 % 2, thread / 4 % 2};
         }});
    run(image, image.texture(sampling_of(cudaFilterModeLinear, cudaAddressModeBorder, /*is_normalised=*/true)),
        {name + ".filtered", fetch_from(fetched), 16,
         [&shape = fetched](int) { return random_point(shape, true, 0); }});
  }
}

// Each channel is 1 on the two faces of one axis, so each result is the weight of one of the corner's three texels.
PROBE(cube_corners) {
  cudaTextureDesc sampling = sampling_of(cudaFilterModeLinear, cudaAddressModeClamp, /*is_normalised=*/true);
  sampling.seamlessCubemap = 1;
  const Image image(kCube, kF32.times(4), [](const TexelPlace& at) { return bits(at.z / 2 == Word(at.channel)); });
  const auto operands = [](int thread) {
    Operands own{};
    for (int index = 0; index < 3; ++index) {
      const double size = index == 0 ? 1 : 1 - random_integer(1, 127) / 512.0;
      own[kX + (thread + index) % 3] = bits(size * (random_integer(0, 1) * 2 - 1));
    }
    return own;
  };
  run(image, image.texture(sampling), {"weights", fetch_from(kCube), 768, operands, 3});
  const Image faces = numbered(kCube);
  run(faces, faces.texture(sampling), {"gather", fetch_from(kCube, "tld4.r"), 96, operands, 4});
}

PROBE(cube_edges) {
  const Image image(kCube);
  cudaTextureDesc sampling = sampling_of(cudaFilterModeLinear, cudaAddressModeClamp, /*is_normalised=*/true);
  sampling.seamlessCubemap = 1;
  // `far` of the two lesser coordinates lie within half a texel of their edges.
  const auto towards_edges = [](int far) {
    return [far](int thread) {
      Operands operands{};
      for (int index = 0; index < 3; ++index) {
        const double size = index <= far ? random_real(0.76, 0.99) : random_real(0, 0.7);
        operands[kX + (thread + index) % 3] = bits((index == 0 ? 1 : size) * (random_integer(0, 1) * 2 - 1));
      }
      return operands;
    };
  };
  run(image, image.texture(sampling), {"seams", fetch_from(kCube), 192, towards_edges(1)});
  run(image, image.texture(sampling), {"corners", fetch_from(kCube), 192, towards_edges(2)});
  const Image faces = numbered(kCube);
  run(faces, faces.texture(sampling_of(cudaFilterModePoint, cudaAddressModeClamp, /*is_normalised=*/true)),
      {"ties", fetch_from(kCube), 27, [](int thread) {
         const auto part = [&](int weight) { return bits(std::array{-1, 0, 1}[thread / weight % 3]); };
         return Operands{0, part(1), part(3), part(9)};
       }});
}

PROBE(queries) {
  const auto query = [](const Image& image, const std::string& name, const std::string& opcode,
                        unsigned long long object) {
    const std::string rest = opcode == "txq.level" ? ", [h], a0;" : ", [h];";
    const std::string code =
        opcode + ".width.b32 r0" + rest + opcode + ".height.b32 r1" + rest + opcode + ".depth.b32 r2" + rest;
    const auto level = [](int thread) { return Operands{static_cast<Word>(thread)}; };
    const int axes = static_cast<int>(image.shape.sizes().size());
    run(image, object, {name, code, static_cast<int>(image.shape.levels), level, axes});
    run(image, object, {name + ".all", code, 5, level, 3});
  };
  for (const Shape& shape : {kLinear, kPitched, kLine, kPlane, kVolume, kLines, kPlanes, kCube, kCubes}) {
    const Image image(shape.with_flags(cudaArraySurfaceLoadStore));
    query(image, shape.name + std::string(".texture"), "txq", image.texture({}));
    if (shape.memory == cudaResourceTypeArray)
      query(image, shape.name + std::string(".surface"), "suq", image.surface());
  }
  const Image levels(kVolume.with_levels(3));
  query(levels, "levels", "txq.level", levels.texture({.normalizedCoords = 1}));
}

PROBE(unmodelled_gradients) { fetch_with_gradients(kPlane.with({32, 32, 0}).with_levels(6), 0); }
PROBE(unmodelled_anisotropy) { fetch_with_gradients(kPlane.with({32, 32, 0}), 8); }
PROBE(unmodelled_line_of_linear_memory) { fetch_as(kLinear, kLine); }
PROBE(unmodelled_line_of_a_plane) { fetch_as(kPlane, kLine); }
PROBE(unmodelled_plane_of_layers) { fetch_as(kPlanes, kPlane); }
PROBE(unmodelled_volume_of_layers) { fetch_as(kPlanes, kVolume); }
PROBE(unmodelled_layers_of_a_volume) { fetch_as(kVolume, kPlanes); }
PROBE(unmodelled_levels_without_normalised_coordinates) { fetch_as(kPlane.with_levels(2), kPlane); }

}  // namespace probes
