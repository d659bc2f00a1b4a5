// The shape of an access is how its lanes lie relative to each other. A kernel has few shapes, and repeats each at many
// addresses. So what the simulator and the checks want to know about a shape is worked out once, and kept.
#pragma once

#include "devices/sim/decode/op.hpp"

namespace warpdiff::sim {

enum class AccessPattern : std::uint8_t {
  scattered,
  uniform,     // all lanes have the same offset
  contiguous,  // the lanes are adjacent, and each lane's bytes follow those of the lane before
};

using LaneDistances = std::array<std::uint32_t, kWarpSize>;

struct alignas(32) AccessShape {
  static constexpr unsigned kGroupLanes = 8;

  LaneDistances distances;  // from the lowest address. A lane that is not active repeats the first that is
  LaneMask lanes = 0;
  std::uint32_t sizes = 0;          // as `sizes_of` gives them
  std::uint32_t of_first = 0;       // the distance of the first active lane
  std::uint32_t first_to_last = 0;  // that of the last, less that of the first
  std::uint32_t highest = 0;
  LaneMask run_starts = 0;  // the active lanes whose bytes do not follow those of the lane just before them
  std::uint64_t id = 0;     // differs for each shape that a cache has held
  AccessPattern pattern = AccessPattern::scattered;
  bool is_aligned = false;  // each distance is a multiple of the size of the access
  // A bit for each group of eight lanes: whether all are active and make one run, or whether all have one address.
  std::uint8_t contiguous_groups = 0;
  std::uint8_t uniform_groups = 0;

  static std::uint32_t sizes_of(const ptx::Access& access) { return access.used_size << 16 | access.size(); }

  // Calls `visit(first_lane, count)` for each run of lanes whose bytes follow each other.
  template <class Visit>
  void for_each_run(Visit visit) const {
    const std::uint64_t ends = run_starts | ~std::uint64_t{lanes};
    for_each_lane(run_starts, [&](unsigned lane) { visit(lane, 1U + std::countr_zero(ends >> lane >> 1)); });
  }
};

class ShapeCache {
 public:
  // The shape of the lanes' addresses, or null if one lies more than 1 GiB from the first. It is valid until the next
  // call. With `wraps`, only the low 32 bits of an address count.
  template <class Base>
  [[gnu::always_inline]] const AccessShape* find(const Base* bases, LaneMask lanes, const ptx::Access& access,
                                                 bool wraps) {
    const Base first = bases[std::countr_zero(lanes)];
    const auto first_to_last = static_cast<std::uint32_t>(bases[std::bit_width(lanes) - 1] - first);
    const std::uint32_t sizes = AccessShape::sizes_of(access);
    AccessShape& shape = shapes_[(first_to_last + 5 * lanes + sizes) * kSpread >> (32 - kIndexBits)];
    if (shape.lanes == lanes && shape.sizes == sizes && shape.first_to_last == first_to_last &&
        has_distances(bases, first - shape.of_first, shape)) [[likely]] {
      return &shape;
    }
    if (!wraps && !are_near(bases, lanes, first)) return nullptr;
    LaneDistances from_first;
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      from_first[lane] = (lanes & kLaneBits[lane]) != 0 ? static_cast<std::uint32_t>(bases[lane] - first) : 0;
    shape.lanes = lanes;
    shape.sizes = sizes;
    shape.first_to_last = first_to_last;
    ++shapes_made_;
    shape.id = shapes_made_;
    describe_shape(from_first, access, shape);
    return &shape;
  }

 private:
  static constexpr unsigned kIndexBits = 5;
  static constexpr std::uint32_t kSpread = 0x9e37'79b1;

  // The bitwise or of `term(lane)` over `lanes`. It calls `term` for the other lanes too, so that the loop vectorises.
  template <class T, class Term>
  [[gnu::always_inline]] static T union_of(LaneMask lanes, Term term) {
    T bits = 0;
    if (lanes == kAllLanes) {
      for (unsigned lane = 0; lane < kWarpSize; ++lane) bits |= term(lane);
    } else {
      for (unsigned lane = 0; lane < kWarpSize; ++lane) bits |= term(lane) & -T{(lanes & kLaneBits[lane]) != 0};
    }
    return bits;
  }

  template <class Base>
  [[gnu::always_inline]] static bool has_distances(const Base* bases, Base lowest, const AccessShape& shape) {
    const std::uint32_t* distances = shape.distances.data();
    return union_of<Base>(shape.lanes, [=](unsigned lane) { return (lowest + distances[lane]) ^ bases[lane]; }) == 0;
  }

  template <class Base>
  [[gnu::always_inline]] static bool are_near(const Base* bases, LaneMask lanes, Base first) {
    const Base lowest = first - (Base{1} << 30);
    return union_of<Base>(lanes, [=](unsigned lane) { return bases[lane] - lowest; }) <= INT32_MAX;
  }

  static void describe_shape(const LaneDistances& from_first, const ptx::Access& access, AccessShape& shape);

  std::array<AccessShape, 1 << kIndexBits> shapes_;
  std::uint64_t shapes_made_ = 0;
};

// The offset of each lane's bytes in their object.
class LaneOffsets {
 public:
  LaneOffsets() = default;
  LaneOffsets(const LaneOffsets&) = delete;
  LaneOffsets& operator=(const LaneOffsets&) = delete;

  std::uint64_t operator[](unsigned lane) const { return origin_ + distances_[lane]; }
  std::uint64_t origin() const { return origin_; }

  // These two refer to their arguments, which must last.
  void use(std::uint64_t origin, const LaneDistances& distances) {
    origin_ = origin;
    distances_ = distances.data();
  }
  void use_shifted(const LaneOffsets& other, unsigned by) {
    origin_ = other.origin_ + by;
    distances_ = other.distances_;
  }

  void keep_copy() {
    std::copy_n(distances_, kWarpSize, own_.begin());
    distances_ = own_.data();
  }

  // The offsets that are set must have the same upper 32 bits.
  bool can_add(std::uint64_t offset) const { return (offset ^ origin_) >> 32 == 0; }
  void set(unsigned lane, std::uint64_t offset) {
    own_[lane] = static_cast<std::uint32_t>(offset);
    use(offset - own_[lane], own_);
  }

 private:
  std::uint64_t origin_ = 0;
  const std::uint32_t* distances_ = nullptr;
  LaneDistances own_;
};

}  // namespace warpdiff::sim
