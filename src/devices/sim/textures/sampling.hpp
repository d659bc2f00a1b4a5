// Which texels a fetch reads, and their weights. This follows the CUDA C++ Programming Guide, "Texture Fetching", and
// the PTX ISA, "Texture Instructions". The rounding is worked out from the recording in tests/e2e/textures/.
#pragma once

#include <array>

#include "devices/sim/textures/texel_values.hpp"

namespace warpdiff::sim {

// The geometry modifier of an instruction, in the order 1d, 2d, 3d, a1d, a2d, cube, acube.
enum class Geometry : std::uint8_t { line, plane, volume, lines, planes, cube, cubes };

constexpr bool has_layers(Geometry geometry) {
  return geometry == Geometry::lines || geometry == Geometry::planes || geometry == Geometry::cubes;
}
constexpr bool is_cube(Geometry geometry) { return geometry == Geometry::cube || geometry == Geometry::cubes; }
// The number of axes along which texels are blended.
constexpr unsigned axes_of(Geometry geometry) {
  if (geometry == Geometry::line || geometry == Geometry::lines) return 1;
  return geometry == Geometry::volume ? 3 : 2;
}

// A gather has this many taps for each of its results. It blends three texels at the corner of a seamless cubemap.
constexpr unsigned taps_per_gathered_texel(Geometry geometry) { return is_cube(geometry) ? 3 : 1; }

struct FetchForm {
  enum Kind : std::uint8_t { kBase, kAtLevel, kWithGradients, kGather };

  Geometry geometry = Geometry::line;
  Kind kind = kBase;
  bool has_integer_coordinates = false;
  std::uint8_t most_taps = 0;
};

// One thread's operands, as bits.
struct FetchOperands {
  std::uint32_t layer = 0;
  std::array<std::uint32_t, 3> coordinates{};
  std::uint32_t level = 0;
  std::array<std::int32_t, 3> offsets{};
};

// A texel that contributes to a fetch.
struct Tap {
  static constexpr Address kBorder = 0;
  static constexpr Address kUnused = 1;

  Address address;       // or one of those two
  std::uint16_t weight;  // of kWeightSteps
  std::uint8_t quad;
};

struct Taps {
  static constexpr unsigned kMost = 4 * kMostQuads;

  std::array<Tap, kMost> all;
  unsigned count = 0;
  bool is_filtered = false;
  bool is_approximate = false;  // a GPU may choose another texel, or a slightly different weight
};

// A gather gets its taps in the order of its results.
// Throws an Error for what the simulator does not model.
void find_taps(const Texture& texture, FetchForm form, const FetchOperands& operands, Taps& taps);

}  // namespace warpdiff::sim
