#include "devices/sim/memory/access_shape.hpp"

#include "devices/sim/execute/simd.hpp"

namespace warpdiff::sim {
namespace {

// A bit for each group of lanes in which all but the first are in the mask.
std::uint8_t groups_continued_by(LaneMask lanes) {
  std::uint8_t groups = 0;
  for (unsigned group = 0; group < kWarpSize / AccessShape::kGroupLanes; ++group)
    groups |= (lanes >> group * AccessShape::kGroupLanes & 0xfe) == 0xfe ? 1U << group : 0;
  return groups;
}

void describe_distances(const LaneDistances& from_first, const ptx::Access& access, AccessShape& shape) {
  std::int32_t lowest = 0;
  std::int32_t highest = 0;
  std::uint32_t bits = 0;
  for (const std::uint32_t distance : from_first) {
    const auto signed_distance = static_cast<std::int32_t>(distance);
    lowest = signed_distance < lowest ? signed_distance : lowest;
    highest = signed_distance > highest ? signed_distance : highest;
    bits |= distance;
  }
  const std::uint32_t of_first = -static_cast<std::uint32_t>(lowest);
  shape.of_first = of_first;
  shape.highest = of_first + highest;
  shape.is_aligned = (bits & (access.size() - 1)) == 0;
  std::array<std::uint32_t, kWarpSize + 1> before{};  // the distance of the lane before each
  WARPDIFF_INDEPENDENT_LANES
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    shape.distances[lane] = before[lane + 1] = from_first[lane] + of_first;

  const LaneMask lanes = shape.lanes;
  const auto steps_by = [&](std::uint32_t step) __attribute__((always_inline)) {
    return lanes_where([&](unsigned lane) { return shape.distances[lane] - before[lane] == step; });
  };
  const LaneMask following = access.used_size == access.size() ? steps_by(access.used_size) & lanes & lanes << 1 : 0;
  shape.run_starts = lanes & ~following;
  shape.contiguous_groups = groups_continued_by(following);
  shape.uniform_groups = groups_continued_by(steps_by(0));
  shape.pattern = bits == 0 ? AccessPattern::uniform : AccessPattern::scattered;
  if (std::has_single_bit(shape.run_starts)) shape.pattern = AccessPattern::contiguous;
}

}  // namespace

void ShapeCache::describe_shape(const LaneDistances& from_first, const ptx::Access& access, AccessShape& shape) {
  static const auto kDescribe = vectorised<describe_distances>();
  kDescribe(from_first, access, shape);
}

}  // namespace warpdiff::sim
