// Where a tensor's elements lie in memory, and which such layouts a target allows. All numbers count elements.
#pragma once

#include <warpdiff/detail/extents.hpp>

namespace warpdiff {

// The element at coordinates c lies `offset` plus the sum of c[d] * strides[d] past the start of its allocation. What
// is no element is a gap.
struct TensorLayout {
  Extents shape;
  Extents strides;  // 0 for a dimension that is broadcast
  std::size_t offset = 0;

  // Row-major, without gaps.
  static constexpr TensorLayout contiguous(const Extents& shape) {
    TensorLayout layout{shape, shape, 0};
    std::size_t stride = 1;
    for (auto dimension = static_cast<std::size_t>(shape.end() - shape.begin()); dimension-- > 0;) {
      layout.strides[dimension] = stride;
      stride *= shape[dimension] == 0 ? 1 : shape[dimension];
    }
    return layout;
  }

  // The size of the allocation, which ends with the last element.
  constexpr std::size_t storage_size() const {
    if (shape.count() == 0) return offset;
    std::size_t last = offset;
    const std::size_t* stride = strides.begin();
    for (const std::size_t extent : shape) last += (extent - 1) * *stride++;
    return last + 1;
  }
};

// A set of layouts. Combine the constants of `warpdiff::layouts` with `|`.
struct Layouts {
  enum Freedom : unsigned {
    kPadded = 1 << 0,
    kStepped = 1 << 1,
    kPermuted = 1 << 2,
    kSliced = 1 << 3,
    kBroadcast = 1 << 4,
    kAll = (1 << 5) - 1,
  };

  unsigned freedoms = 0;
  std::size_t alignment = 1;
  bool is_column_major = false;
  bool has_unit_stride = false;

  constexpr bool allows(Freedom freedom) const { return (freedoms & freedom) != 0; }

  // The offset, and every stride but that of the innermost dimension, is a multiple of `elements`.
  constexpr Layouts aligned_to(std::size_t elements) const {
    return {freedoms, elements, is_column_major, has_unit_stride};
  }

  // The last dimension always has the stride 1. With `column_major`, it is the first that does.
  constexpr Layouts with_unit_stride() const { return {freedoms, alignment, is_column_major, true}; }

  constexpr Layouts without(const Layouts& other) const {
    return {freedoms & ~other.freedoms, alignment, is_column_major, has_unit_stride};
  }

  friend constexpr Layouts operator|(const Layouts& a, const Layouts& b) {
    return {a.freedoms | b.freedoms, a.alignment == 1 ? b.alignment : a.alignment,
            a.is_column_major || b.is_column_major, a.has_unit_stride || b.has_unit_stride};
  }
};

// NOLINTBEGIN(readability-identifier-naming): constants of the API are spelled as those of the standard library
namespace layouts {

inline constexpr Layouts contiguous{};
inline constexpr Layouts padded{Layouts::kPadded};        // gaps between rows, between planes, and so on
inline constexpr Layouts stepped{Layouts::kStepped};      // gaps between the elements of a row, as in x[:, ::2]
inline constexpr Layouts permuted{Layouts::kPermuted};    // the dimensions lie in memory in any order
inline constexpr Layouts sliced{Layouts::kSliced};        // the first element lies past an aligned address
inline constexpr Layouts broadcast{Layouts::kBroadcast};  // any dimension may have the stride 0
inline constexpr Layouts any{Layouts::kAll};
inline constexpr Layouts column_major{0, 1, /*is_column_major=*/true};  // the first dimension is the innermost

}  // namespace layouts
// NOLINTEND(readability-identifier-naming)

}  // namespace warpdiff
