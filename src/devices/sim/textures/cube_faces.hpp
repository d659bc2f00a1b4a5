// Where a direction meets a cubemap, and which texels are neighbours across the edges of its faces.
#pragma once

#include <array>
#include <cstdint>

namespace warpdiff::sim {

constexpr int kCubeFaces = 6;

struct CubePoint {
  int face = 0;
  std::array<double, 2> coordinates{};  // on the face, from 0 to 1
  // How far from these a GPU's coordinates may be, since it multiplies by an approximate reciprocal.
  double uncertainty = 0;
};

CubePoint cube_point_of(std::array<float, 3> direction);

struct CubeTexel {
  int face;
  std::int64_t x;
  std::int64_t y;
};

// `texel` lies just past one edge of its face. Returns the texel of the next face that takes its place.
CubeTexel across_cube_edge(const CubeTexel& texel, std::int64_t size);

}  // namespace warpdiff::sim
