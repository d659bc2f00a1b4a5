// The layouts that a draw may take, and a layout as a drawn value.
#pragma once

#include <array>

#include "input/values/input.hpp"

namespace warpdiff::input {

// A layout in terms that keep their meaning when its shape changes. Mutation and shrinking edit these.
struct LayoutParts {
  // Among dimensions with equal strides, it assumes the order of a row-major or a column-major layout. Elements that
  // overlap are moved apart.
  explicit LayoutParts(const TensorLayout& layout, bool is_column_major = false);

  // `alignment` rounds up the strides of all dimensions but the innermost, before their gaps are added.
  TensorLayout layout(std::size_t alignment = 1) const;

  void straighten_order(bool is_column_major = false);

  Extents shape;
  Extents order;  // the dimensions as they lie in memory, the innermost first
  Extents gaps;   // for each dimension, how much larger its stride is than it need be
  std::array<bool, Extents::kMostDimensions> is_broadcast{};
  std::size_t offset = 0;
};

// A Value of the shape `layout` holds the strides and then the offset.
TensorLayout layout_in(const Value& value);
void set_layout(const TensorLayout& layout, Value& value);

// Sets `value` to the nearest layout that the domain admits, which has the domain's shape.
void set_nearest_layout(const Domain& domain, LayoutParts parts, Value& value);

// It has no gaps but those that the alignment needs.
TensorLayout simplest_layout(const Extents& shape, const Layouts& allowed);

// As `make_simplest` and `adapt`, for a layout.
void make_simplest_layout(const Domain& domain, Value& value);
bool adapt_layout(const Domain& domain, const Value& stored, Value& value);

// The shape of the elements that a tensor of that layout draws: a broadcast dimension has one.
Extents drawn_shape(const TensorLayout& layout);

// Ascends from the contiguous layout: by broadcast dimensions, by swaps of dimensions, and then by gaps.
std::array<std::uint64_t, 5> layout_complexity(const Value& value);

// "contiguous", or "strides (4, 1), offset 2".
std::string describe_layout(const TensorLayout& layout);

// "padded | sliced, aligned to 4".
std::string describe_layouts(const Layouts& allowed);

}  // namespace warpdiff::input
