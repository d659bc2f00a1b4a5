#include "devices/sim/textures/sampling.hpp"

#include <bit>
#include <cmath>
#include <utility>

#include "devices/sim/textures/cube_faces.hpp"
#include "devices/sim/textures/mipmap_levels.hpp"
#include "support/float_formats.hpp"

namespace warpdiff::sim {
namespace {

using devices::Image;

constexpr std::int64_t kInBorder = INT64_MIN;

// The two neighbouring texels along one axis, and the weight of the second.
struct AxisTexels {
  std::int64_t first = 0;
  int fraction = 0;  // of kWeightSteps

  bool operator==(const AxisTexels&) const = default;
};

// `whole * fraction`, in whole steps.
int part_of_weight(int whole, int fraction, bool rounds_half_up = true) {
  return (whole * fraction + kWeightSteps / 2 - (rounds_half_up ? 0 : 1)) / kWeightSteps;
}

// A GPU keeps every weight as a whole number of steps. It divides a quad's share between the two columns, and then each
// part between the two rows. Bit 0 of a corner's index chooses the column, and bit 1 the row.
std::array<int, 4> weights_in_quad(const std::array<AxisTexels, 3>& texels, int share) {
  const int right = part_of_weight(share, texels[0].fraction);
  const int left = share - right;
  const int lower_left = part_of_weight(left, texels[1].fraction, /*rounds_half_up=*/false);
  const int lower_right = part_of_weight(right, texels[1].fraction);
  return {left - lower_left, right - lower_right, lower_left, lower_right};
}

// Only three texels meet at a corner of a cube. Each gets a third of the fourth's weight.
void share_out_weight(std::array<int, 4>& weights, unsigned missing) {
  const int whole = std::exchange(weights[missing], 0);
  const int third = (whole + 1) / 3;
  weights[missing ^ 0b01] += third;
  weights[missing ^ 0b10] += third;
  weights[missing ^ 0b11] += whole - 2 * third;
}

// How many bits of a normalised coordinate's fraction count, in that level.
int coordinate_bits_of(const Texture& texture, const Image& level, unsigned axis) {
  constexpr int kLeast = 21;
  const bool is_deep = level.axes() == 3 && level.depth > 1 << 11;
  const int least = is_deep ? kLeast + 1 : kLeast;
  if (axis == 2) return least;
  const std::size_t longest = std::max(level.width, level.height);
  const int for_every_step = static_cast<int>(std::bit_width(longest - 1)) + 8;
  const int most = texture.levels.size() > 1 || longest > 1 << 16 ? kLeast + 2 : kLeast + 1;
  return std::clamp(for_every_step, least, most);
}

// The width that fetches see. A GPU cannot describe a texture without texels.
std::size_t sampled_width_of(const Texture& texture, const Image& image) {
  if (image.width != 0) return image.width;
  return texture.is_over_linear_memory ? 1 : 1 << 16;
}

// Where a fetch falls in an image.
struct TexturePoint {
  std::array<double, 3> coordinates{};
  bool is_normalised = false;
  double uncertainty = 0;  // see CubePoint
  std::int64_t slice = 0;  // of its layer, and of its face
};

std::int64_t apply_address_mode(CUaddress_mode mode, std::int64_t index, std::int64_t size) {
  if (index >= 0 && index < size) return index;
  const auto modulo = [&](std::int64_t period) { return (index % period + period) % period; };
  switch (mode) {
    case CU_TR_ADDRESS_MODE_WRAP: return modulo(size);
    case CU_TR_ADDRESS_MODE_MIRROR: return std::min(modulo(2 * size), 2 * size - 1 - modulo(2 * size));
    case CU_TR_ADDRESS_MODE_BORDER: return kInBorder;
    default: return index < 0 ? 0 : size - 1;
  }
}

// Finds the taps of one thread's fetch in one level.
class LevelSampler {
 public:
  LevelSampler(const Texture& texture, const Image& image, FetchForm form, Taps& taps)
      : texture_(texture),
        image_(image),
        form_(form),
        taps_(taps),
        // A GPU holds a 1D array as one row of a 2D array, and samples it at y = 0.
        axes_(form.geometry == Geometry::line ? 2 : axes_of(form.geometry)),
        sizes_{static_cast<std::int64_t>(sampled_width_of(texture, image)), static_cast<std::int64_t>(image.rows()),
               static_cast<std::int64_t>(image.slices())},
        is_seamless_(image.is_cubemap() && texture.has(CU_TRSF_SEAMLESS_CUBEMAP)) {}

  // Integer coordinates take no filter and no address mode, and give zero outside the image.
  void add_indexed(const FetchOperands& operands, std::int64_t slice) {
    std::array<std::int64_t, 3> index{};
    for (unsigned axis = 0; axis < axes_; ++axis) {
      index[axis] = std::int64_t{static_cast<std::int32_t>(operands.coordinates[axis])} + operands.offsets[axis];
      if (index[axis] < 0 || index[axis] >= sizes_[axis]) return;
    }
    add(address_of(index, slice), kWeightSteps);
  }

  // `share` is this level's part of kWeightSteps.
  void add_sampled(const TexturePoint& point, const FetchOperands& operands, int share) {
    std::array<AxisTexels, 3> texels{};
    for (unsigned axis = 0; axis < axes_; ++axis) {
      const auto locate_at = [&](double shift) {
        return locate(point.coordinates[axis] + shift, point.is_normalised, axis);
      };
      texels[axis] = locate_at(0);
      taps_.is_approximate |= point.uncertainty != 0 && locate_at(-point.uncertainty) != locate_at(point.uncertainty);
      // ptxas leaves the sign of a line's offset in the bits of the offset along y.
      const bool takes_sign = form_.geometry == Geometry::line && axis == 1;
      texels[axis].first += takes_sign ? operands.offsets[0] >> 4 : operands.offsets[axis];
      if (is_clamped_to_edge(axis, texels[axis].first)) texels[axis].fraction = 0;
    }
    if (form_.kind == FetchForm::kGather) return add_gathered(texels, point.slice);
    if (!blends()) return add_nearest(texels, point.slice, share);
    const int front = part_of_weight(share, kWeightSteps - texels[2].fraction);
    add_quad(texels, point.slice, weights_in_quad(texels, front));
    if (texels[2].fraction == 0) return;
    ++texels[2].first;
    add_quad(texels, point.slice, weights_in_quad(texels, share - front));
  }

 private:
  CUaddress_mode mode_of(unsigned axis) const {
    const CUaddress_mode mode = texture_.sampling.addressMode[axis];
    const bool repeats = mode == CU_TR_ADDRESS_MODE_WRAP || mode == CU_TR_ADDRESS_MODE_MIRROR;
    const bool is_normalised = texture_.has(CU_TRSF_NORMALIZED_COORDINATES) || image_.is_cubemap();
    const bool is_clamped = is_seamless_ || (repeats && !is_normalised);
    return is_clamped ? CU_TR_ADDRESS_MODE_CLAMP : mode;
  }

  bool blends() const {
    return texture_.sampling.filterMode == CU_TR_FILTER_MODE_LINEAR || form_.kind == FetchForm::kGather;
  }

  // Whether both texels along the axis are the one at an edge.
  bool is_clamped_to_edge(unsigned axis, std::int64_t first) const {
    return !is_seamless_ && mode_of(axis) == CU_TR_ADDRESS_MODE_CLAMP && (first < 0 || first >= sizes_[axis] - 1);
  }

  AxisTexels locate(double coordinate, bool is_normalised, unsigned axis) const {
    if (std::isnan(coordinate) || std::fabs(coordinate) < std::numeric_limits<float>::min()) coordinate = 0;
    constexpr double kFar = 1 << 24;  // past every image; and each float from here on is a whole number of periods
    double position = std::clamp(coordinate, -kFar, kFar);
    if (is_normalised) {
      const double unit = floats::power_of_two(-coordinate_bits_of(texture_, image_, axis));
      position = std::floor(position / unit) * unit * static_cast<double>(sizes_[axis]);
    }
    if (!blends()) return {.first = static_cast<std::int64_t>(std::floor(position))};
    const auto half_steps = static_cast<std::int64_t>(std::floor(position * 2 * kWeightSteps));
    const std::int64_t steps = ((half_steps + 1) >> 1) - kWeightSteps / 2;
    const std::int64_t fraction = steps & (kWeightSteps - 1);
    return {.first = (steps - fraction) / kWeightSteps, .fraction = static_cast<int>(fraction)};
  }

  void add_nearest(const std::array<AxisTexels, 3>& texels, std::int64_t slice, int share) {
    quad_ = taps_.count;  // each level has one tap
    add(address_of_corner(texels, 0, slice), share);
  }

  void add_gathered(const std::array<AxisTexels, 3>& texels, std::int64_t slice) {
    for (const unsigned corner : {0b10, 0b11, 0b01, 0b00}) {
      const unsigned end = taps_.count + taps_per_gathered_texel(form_.geometry);
      std::array<int, 4> weights{};
      weights[corner] = kWeightSteps;
      add_quad(texels, slice, weights);
      while (taps_.count < end) add(Tap::kUnused, 0);
    }
  }

  // A float whose weight was only rounded to zero still counts, since it may be a NaN or infinite.
  bool counts_without_weight(const std::array<AxisTexels, 3>& texels, unsigned corner) const {
    const auto is_reached = [&](unsigned axis) { return (corner >> axis & 1) == 0 || texels[axis].fraction != 0; };
    if (image_.format.kind != devices::TexelFormat::kFloat || form_.kind == FetchForm::kGather) return false;
    if (const std::optional<unsigned> missing = missing_corner(texels)) return corner != *missing;
    return is_reached(0) && is_reached(1);
  }

  void add_quad(const std::array<AxisTexels, 3>& texels, std::int64_t slice, std::array<int, 4> weights) {
    if (const std::optional<unsigned> missing = missing_corner(texels)) share_out_weight(weights, *missing);
    const unsigned first = taps_.count;
    if (first != 0 && form_.kind != FetchForm::kGather) quad_ = taps_.all[first - 1].quad + 1;
    for (unsigned corner = 0; corner < weights.size(); ++corner) {
      if (weights[corner] == 0 && !counts_without_weight(texels, corner)) continue;
      const Address address = address_of_corner(texels, corner, slice);
      const std::span earlier = std::span(taps_.all).subspan(first, taps_.count - first);
      if (const auto same = std::ranges::find(earlier, address, &Tap::address); same != earlier.end()) {
        same->weight += weights[corner];
      } else {
        add(address, weights[corner]);
      }
    }
  }

  bool is_outside(unsigned axis, std::int64_t index) const { return index < 0 || index >= sizes_[axis]; }

  // The texel of the quad that does not exist, if the quad lies at a corner of a seamless cubemap.
  std::optional<unsigned> missing_corner(const std::array<AxisTexels, 3>& texels) const {
    if (!is_seamless_) return std::nullopt;
    for (unsigned corner = 0; corner < 4; ++corner) {
      if (is_outside(0, texels[0].first + (corner & 1)) && is_outside(1, texels[1].first + (corner >> 1)))
        return corner;
    }
    return std::nullopt;
  }

  Address address_of_corner(const std::array<AxisTexels, 3>& texels, unsigned corner, std::int64_t slice) const {
    std::array<std::int64_t, 3> index{texels[0].first + (corner & 1), texels[1].first + (corner >> 1), texels[2].first};
    if (is_seamless_ && blends() && is_outside(0, index[0]) != is_outside(1, index[1])) {
      const auto face = static_cast<int>(slice % kCubeFaces);
      const CubeTexel next = across_cube_edge({face, index[0], index[1]}, sizes_[0]);
      return address_of({next.x, next.y, 0}, slice - face + next.face);
    }
    for (unsigned axis = 0; axis < axes_; ++axis) {
      index[axis] = apply_address_mode(mode_of(axis), index[axis], sizes_[axis]);
      if (index[axis] == kInBorder) return Tap::kBorder;
    }
    return address_of(index, slice);
  }

  Address address_of(const std::array<std::int64_t, 3>& index, std::int64_t slice) const {
    return image_.row_at(index[1], slice + index[2]) + index[0] * image_.format.size();
  }

  void add(Address address, int weight) {
    taps_.all[taps_.count++] = {.address = address, .weight = static_cast<std::uint16_t>(weight), .quad = quad_};
  }

  const Texture& texture_;
  const Image& image_;
  FetchForm form_;
  Taps& taps_;
  unsigned axes_;
  std::array<std::int64_t, 3> sizes_;
  bool is_seamless_;
  std::uint8_t quad_ = 0;
};

TexturePoint point_of(const Texture& texture, Geometry geometry, const FetchOperands& operands) {
  TexturePoint point{.is_normalised = texture.has(CU_TRSF_NORMALIZED_COORDINATES) || is_cube(geometry)};
  const auto given = std::bit_cast<std::array<float, 3>>(operands.coordinates);
  std::ranges::copy(given, point.coordinates.begin());
  if (has_layers(geometry)) {
    const std::size_t slices_in_layer = is_cube(geometry) ? kCubeFaces : 1;
    const std::size_t last = texture.image().depth / slices_in_layer - 1;
    point.slice = static_cast<std::int64_t>(std::min<std::size_t>(operands.layer, last) * slices_in_layer);
  }
  if (is_cube(geometry)) {
    const CubePoint on_cube = cube_point_of(given);
    point.coordinates = {on_cube.coordinates[0], on_cube.coordinates[1], 0};
    point.uncertainty = on_cube.uncertainty;
    point.slice += on_cube.face;
  }
  return point;
}

// Whether the instruction has the number of dimensions that a GPU gives the texture. It fetches zeros if not.
bool suits(const Texture& texture, FetchForm form) {
  const Image& image = texture.image();
  switch (form.geometry) {
    case Geometry::line: return form.has_integer_coordinates ? texture.is_over_linear_memory : image.depth == 0;
    case Geometry::plane: return image.depth == 0;
    case Geometry::volume: return image.depth != 0;
    case Geometry::lines: return image.height == 0;
    case Geometry::planes: return image.height != 0;
    default: return true;
  }
}

// Even where it takes a single texel.
bool uses_filter(const CUDA_TEXTURE_DESC& sampling, FetchForm form) {
  return form.kind == FetchForm::kGather || sampling.filterMode == CU_TR_FILTER_MODE_LINEAR ||
         sampling.mipmapFilterMode == CU_TR_FILTER_MODE_LINEAR || sampling.maxAnisotropy > 1;
}

}  // namespace

void find_taps(const Texture& texture, FetchForm form, const FetchOperands& operands, Taps& taps) {
  taps.count = 0;
  if (!suits(texture, form)) return;
  const TexturePoint point = point_of(texture, form.geometry, operands);
  if (form.has_integer_coordinates)
    return LevelSampler(texture, texture.image(), form, taps).add_indexed(operands, point.slice);
  const auto [level, is_approximate] = mipmap_level_of(texture, form, operands);
  taps.is_approximate |= is_approximate;
  const int first = level / kWeightSteps;
  const int fraction = level % kWeightSteps;
  taps.is_filtered = uses_filter(texture.sampling, form);
  LevelSampler(texture, texture.levels[first], form, taps).add_sampled(point, operands, kWeightSteps - fraction);
  if (fraction != 0)
    LevelSampler(texture, texture.levels[first + 1], form, taps).add_sampled(point, operands, fraction);
}

}  // namespace warpdiff::sim
