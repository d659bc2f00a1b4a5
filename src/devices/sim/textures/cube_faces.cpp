#include "devices/sim/textures/cube_faces.hpp"

#include <cmath>

namespace warpdiff::sim {
namespace {

// A face of a cube, and the direction's two other coordinates, as that face sees them.
struct FacePoint {
  int face;
  double s;
  double t;
};

FacePoint face_point_of(double x, double y, double z) {
  const auto length = [](double along) { return std::isnan(along) ? -1 : std::fabs(along); };
  if (length(z) >= length(x) && length(z) >= length(y)) return z < 0 ? FacePoint{5, -x, -y} : FacePoint{4, x, -y};
  if (length(y) >= length(x)) return y < 0 ? FacePoint{3, x, -z} : FacePoint{2, x, z};
  return x < 0 ? FacePoint{1, z, -y} : FacePoint{0, -z, -y};
}

float without_denormal(float value) { return std::fpclassify(value) == FP_SUBNORMAL ? 0 : value; }

}  // namespace

CubePoint cube_point_of(std::array<float, 3> direction) {
  float longest = 0;
  for (const float along : direction) longest = std::fmax(longest, std::fabs(without_denormal(along)));
  const float scale = without_denormal(1 / longest);
  for (float& along : direction) along = without_denormal(without_denormal(along) * scale);
  const auto [face, s, t] = face_point_of(direction[0], direction[1], direction[2]);
  const auto on_face = [](double along) { return std::isnan(along) ? 0.5 : (along + 1) / 2; };
  int exponent = 0;
  const bool is_scale_exact = !std::isnormal(scale) || std::frexp(longest, &exponent) == 0.5F;
  return {.face = face, .coordinates = {on_face(s), on_face(t)}, .uncertainty = is_scale_exact ? 0 : 0x1p-23};
}

CubeTexel across_cube_edge(const CubeTexel& texel, std::int64_t size) {
  const auto side = static_cast<double>(size);
  const auto centre_of = [&](std::int64_t index) { return static_cast<double>(2 * index + 1) / side - 1; };
  const double s = centre_of(texel.x);
  const double t = centre_of(texel.y);
  const std::array<std::array<double, 3>, kCubeFaces> directions{
      {{1, -t, -s}, {-1, -t, s}, {s, 1, t}, {s, -1, -t}, {s, -t, 1}, {-s, -t, -1}}};
  const auto [x, y, z] = directions[texel.face];
  const FacePoint next = face_point_of(x, y, z);
  const double longest = std::fmax(std::fabs(s), std::fabs(t));
  const auto index_at = [&](double along) { return static_cast<std::int64_t>((along / longest + 1) / 2 * side); };
  return {next.face, index_at(next.s), index_at(next.t)};
}

}  // namespace warpdiff::sim
