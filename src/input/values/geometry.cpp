#include "input/values/geometry.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <vector>

namespace warpdiff::input {
namespace {

// The dimensions along which the position changes, the one with the largest stride first.
Extents dimensions_by_stride(const TensorLayout& layout) {
  Extents dimensions;
  for (std::size_t dimension = 0; dimension < layout.shape.rank(); ++dimension) {
    if (layout.shape[dimension] == 1 || layout.strides[dimension] == 0) continue;
    dimensions.push_back(dimension);
    for (std::size_t at = dimensions.rank() - 1;
         at > 0 && layout.strides[dimensions[at - 1]] < layout.strides[dimensions[at]]; --at)
      std::swap(dimensions[at - 1], dimensions[at]);
  }
  return dimensions;
}

// How many elements lie side by side from that position on.
std::size_t run_at(const TensorLayout& ordered, std::size_t position) {
  if (position < ordered.offset) return 0;
  std::size_t rest = position - ordered.offset;
  for (std::size_t dimension = 0; dimension < ordered.shape.rank(); ++dimension) {
    const std::size_t stride = ordered.strides[dimension];
    const std::size_t coordinate = stride == 1 ? rest : rest / stride;
    if (coordinate >= ordered.shape[dimension]) return 0;
    if (stride == 1) return ordered.shape[dimension] - coordinate;
    rest -= coordinate * stride;
  }
  return rest == 0 ? 1 : 0;
}

// Calls `copy(byte in the storage, byte among the elements, size)` for all elements.
template <class Copy>
void copy_runs(const TensorLayout& layout, std::size_t element_size, Copy copy) {
  std::size_t done = 0;
  for_each_run(layout, [&](std::size_t position, std::size_t count) {
    const std::size_t size = count * element_size;
    // With a constant size, the copy of a single element is no call.
    switch (size) {
      case 2: copy(position * element_size, done, 2); break;
      case 4: copy(position * element_size, done, 4); break;
      default: copy(position * element_size, done, size);
    }
    done += size;
  });
}

}  // namespace

std::string shape_problem(const Extents& shape) {
  if (shape.rank() > Extents::kMostDimensions)
    return fmt::format("{} dimensions, and the most is {}", shape.rank(), Extents::kMostDimensions);
  __uint128_t count = 1;
  for (const std::size_t extent : shape) {
    if (static_cast<std::int64_t>(extent) < 0) return "a negative size in its shape " + describe_extents(shape);
    count *= std::max(extent, 1UL);
    if (count > kMostTensorElements) return "more than 2^48 elements in its shape " + describe_extents(shape);
  }
  return "";
}

std::string layout_problem(const TensorLayout& layout) {
  if (std::string problem = shape_problem(layout.shape); !problem.empty()) return problem;
  const auto with = [&](std::string_view what) {
    return fmt::format("the shape {} and the strides {}, {}", describe_extents(layout.shape),
                       describe_extents(layout.strides), what);
  };
  if (layout.strides.rank() != layout.shape.rank()) return with("which differ in their number of dimensions");
  const auto is_absurd = [](std::size_t number) { return number > kMostTensorElements; };
  if (is_absurd(layout.offset)) return fmt::format("the offset {}", static_cast<std::int64_t>(layout.offset));
  if (std::any_of(layout.strides.begin(), layout.strides.end(), is_absurd))
    return with("of which one is negative or above 2^48");
  if (layout.shape.count() == 0) return "";
  const Extents dimensions = dimensions_by_stride(layout);
  __uint128_t span = 1;
  for (std::size_t place = dimensions.rank(); place-- > 0;) {
    const std::size_t dimension = dimensions[place];
    if (layout.strides[dimension] < span) return with("whose dimensions overlap or interleave");
    span += __uint128_t{layout.strides[dimension]} * (layout.shape[dimension] - 1);
    if (span > kMostTensorElements) return with("which span more than 2^48 elements");
  }
  return "";
}

std::string describe_extents(const Extents& extents) {
  const std::vector<std::int64_t> numbers(extents.begin(), extents.end());
  return fmt::format("({})", fmt::join(numbers, ", "));
}

Extents coordinates_of(const Extents& shape, std::size_t index) {
  Extents coordinates = shape;
  for (std::size_t dimension = shape.rank(); dimension-- > 0;) {
    const std::size_t extent = dimension == 0 ? SIZE_MAX : std::max(shape[dimension], 1UL);
    coordinates[dimension] = index % extent;
    index /= extent;
  }
  return coordinates;
}

std::size_t position_of(const TensorLayout& layout, std::size_t index) {
  const Extents coordinates = coordinates_of(layout.shape, index);
  std::size_t position = layout.offset;
  for (std::size_t dimension = 0; dimension < coordinates.rank(); ++dimension)
    position += coordinates[dimension] * layout.strides[dimension];
  return position;
}

std::string describe_index(const Extents& shape, std::size_t index) {
  if (shape.rank() == 0) return fmt::format("[{}]", index);
  return fmt::format("[{}]", fmt::join(coordinates_of(shape, index), ", "));
}

TensorLayout merged(const TensorLayout& layout) {
  if (layout.shape.count() <= 1) return {.shape = {layout.shape.count()}, .strides = {1}, .offset = layout.offset};
  TensorLayout fewer{.offset = layout.offset};
  for (std::size_t dimension = 0; dimension < layout.shape.rank(); ++dimension) {
    const std::size_t extent = layout.shape[dimension];
    const std::size_t stride = layout.strides[dimension];
    if (extent == 1) continue;
    const std::size_t rank = fewer.shape.rank();
    if (rank != 0 && fewer.strides[rank - 1] == extent * stride) {
      fewer.shape[rank - 1] *= extent;
      fewer.strides[rank - 1] = stride;
    } else {
      fewer.shape.push_back(extent);
      fewer.strides.push_back(stride);
    }
  }
  return fewer;
}

TensorLayout in_memory_order(const TensorLayout& layout) {
  if (layout.shape.count() == 0) return merged(layout);
  TensorLayout ordered{.offset = layout.offset};
  for (const std::size_t dimension : dimensions_by_stride(layout)) {
    ordered.shape.push_back(layout.shape[dimension]);
    ordered.strides.push_back(layout.strides[dimension]);
  }
  return merged(ordered);
}

bool is_row_major(const TensorLayout& layout) { return merged(layout).strides == Extents{1}; }

std::optional<std::size_t> first_gap(const TensorLayout& ordered, std::size_t begin, std::size_t end) {
  for (std::size_t run = 0; begin < end; begin += run) {
    run = run_at(ordered, begin);
    if (run == 0) return begin;
  }
  return std::nullopt;
}

Extents nearest_coordinates(const TensorLayout& layout, std::size_t position) {
  Extents coordinates = coordinates_of(layout.shape, 0);
  std::size_t rest = position - layout.offset;
  for (const std::size_t dimension : dimensions_by_stride(layout)) {
    coordinates[dimension] = std::min(rest / layout.strides[dimension], layout.shape[dimension] - 1);
    rest -= coordinates[dimension] * layout.strides[dimension];
  }
  return coordinates;
}

void gather(void* elements, const void* storage, const TensorLayout& layout, std::size_t element_size) {
  copy_runs(layout, element_size, [&](std::size_t in_storage, std::size_t in_elements, std::size_t size) {
    std::memcpy(static_cast<char*>(elements) + in_elements, static_cast<const char*>(storage) + in_storage, size);
  });
}

void spread(void* storage, const void* elements, const TensorLayout& layout, std::size_t element_size) {
  copy_runs(layout, element_size, [&](std::size_t in_storage, std::size_t in_elements, std::size_t size) {
    std::memcpy(static_cast<char*>(storage) + in_storage, static_cast<const char*>(elements) + in_elements, size);
  });
}

}  // namespace warpdiff::input
