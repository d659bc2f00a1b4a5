// Arithmetic on the shapes and layouts of tensors. Positions count elements from the start of a tensor's storage.
#pragma once

#include <optional>
#include <string>

#include <warpdiff/detail/layout.hpp>

namespace warpdiff::input {

// No tensor, and no tensor's storage, has more elements.
inline constexpr std::size_t kMostTensorElements = std::size_t{1} << 48;

// Why no tensor can have that shape or layout, as in "a negative size". Empty if one can. The other functions take
// only what has passed these.
std::string shape_problem(const Extents& shape);
std::string layout_problem(const TensorLayout& layout);

// "(2, 3)". A negative number that has been converted shows as it was.
std::string describe_extents(const Extents& extents);

// Of the element at that place in row-major order.
Extents coordinates_of(const Extents& shape, std::size_t index);
std::size_t position_of(const TensorLayout& layout, std::size_t index);

// "[1, 2]"; or "[5]" if the shape has no dimensions, as that of a plain array.
std::string describe_index(const Extents& shape, std::size_t index);

// The same elements in the same order, in as few dimensions as can hold them, and at least one.
TensorLayout merged(const TensorLayout& layout);

// The same, but in the order in which they lie in memory, and each only once.
TensorLayout in_memory_order(const TensorLayout& layout);

// Whether the storage is the elements themselves, in row-major order, apart from the offset.
bool is_row_major(const TensorLayout& layout);

// Calls `visit(position)` with the first element of each row, which runs along the last dimension. The layout must have
// a dimension.
template <class Visit>
void for_each_row(const TensorLayout& layout, Visit visit) {
  if (layout.shape.count() == 0) return;
  const std::size_t last = layout.shape.rank() - 1;
  Extents coordinates = layout.shape;
  for (std::size_t dimension = 0; dimension <= last; ++dimension) coordinates[dimension] = 0;
  for (std::size_t position = layout.offset;;) {
    visit(position);
    std::size_t dimension = last;
    while (dimension-- > 0 && ++coordinates[dimension] == layout.shape[dimension]) {
      position -= (layout.shape[dimension] - 1) * layout.strides[dimension];
      coordinates[dimension] = 0;
    }
    if (dimension == SIZE_MAX) return;
    position += layout.strides[dimension];
  }
}

// Calls `visit(position, count)` for each run of elements that are neighbours both in the layout's order and in memory.
template <class Visit>
void for_each_run(const TensorLayout& layout, Visit visit) {
  const TensorLayout rows = merged(layout);
  const std::size_t width = rows.shape[rows.shape.rank() - 1];
  const std::size_t step = rows.strides[rows.shape.rank() - 1];
  for_each_row(rows, [&](std::size_t position) {
    if (step == 1) return visit(position, width);
    for (std::size_t column = 0; column < width; ++column) visit(position + column * step, 1);
  });
}

// The first position from `begin` up to `end` that holds no element. `ordered` is a result of `in_memory_order`.
std::optional<std::size_t> first_gap(const TensorLayout& ordered, std::size_t begin, std::size_t end);

// The coordinates of the last element in memory that is at or before the position, which is at least the offset.
Extents nearest_coordinates(const TensorLayout& layout, std::size_t position);

// These copy between a storage and its elements in row-major order. `spread` leaves the gaps as they are.
void gather(void* elements, const void* storage, const TensorLayout& layout, std::size_t element_size);
void spread(void* storage, const void* elements, const TensorLayout& layout, std::size_t element_size);

}  // namespace warpdiff::input
