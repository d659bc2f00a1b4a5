#include "input/values/layout.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>

#include "input/values/geometry.hpp"

namespace warpdiff::input {
namespace {

// A saved input may hold any number. With gaps up to this, no stride overflows.
constexpr std::size_t kLargestGap = std::size_t{1} << 24;

std::size_t saturating_product(std::size_t a, std::size_t b) {
  return static_cast<std::size_t>(std::min<__uint128_t>(__uint128_t{a} * b, std::size_t{1} << 60));
}

void obey_unit_stride(bool is_column_major, LayoutParts& parts) {
  const std::size_t rank = parts.shape.rank();
  if (rank == 0) return;
  const std::size_t innermost = is_column_major ? 0 : rank - 1;
  std::size_t* order = &parts.order[0];
  std::size_t* place = std::find(order, order + rank, innermost);
  std::rotate(order, place, place + 1);
  parts.gaps[innermost] = 0;
  parts.is_broadcast.at(innermost) = false;
}

void obey(const Layouts& allowed, LayoutParts& parts) {
  if (!allowed.allows(Layouts::kPermuted)) parts.straighten_order(allowed.is_column_major);
  if (!allowed.allows(Layouts::kBroadcast)) parts.is_broadcast = {};
  if (allowed.has_unit_stride) obey_unit_stride(allowed.is_column_major, parts);
  bool is_innermost = true;
  for (const std::size_t dimension : parts.order) {
    if (parts.is_broadcast.at(dimension)) continue;
    if (!allowed.allows(is_innermost ? Layouts::kStepped : Layouts::kPadded)) parts.gaps[dimension] = 0;
    if (!is_innermost) parts.gaps[dimension] -= parts.gaps[dimension] % allowed.alignment;
    is_innermost = false;
  }
  parts.offset = allowed.allows(Layouts::kSliced) ? parts.offset - parts.offset % allowed.alignment : 0;
}

// Gaps cost time and memory, and those of several dimensions multiply.
bool has_affordable_gaps(const LayoutParts& parts, std::size_t alignment) {
  constexpr std::size_t kAlwaysAffordable = 1 << 14;
  constexpr std::size_t kMostInProportion = 1 << 24;
  const auto reach = [&](const LayoutParts& some) {
    const TensorLayout layout = some.layout(alignment);
    std::size_t most = 0;
    for (std::size_t dimension = 0; dimension < layout.shape.rank(); ++dimension)
      most = std::max(most, saturating_product(layout.strides[dimension], std::max(layout.shape[dimension], 1UL)));
    return layout.offset + most;
  };
  LayoutParts tight = parts;
  tight.offset = 0;
  for (const std::size_t dimension : parts.order) tight.gaps[dimension] = 0;
  const std::size_t least = reach(tight);
  return reach(parts) - least <= std::min(3 * least, kMostInProportion) + kAlwaysAffordable;
}

}  // namespace

LayoutParts::LayoutParts(const TensorLayout& layout, bool is_column_major)
    : shape(layout.shape), order(shape), gaps(shape), offset(std::min(layout.offset, kLargestGap)) {
  straighten_order(is_column_major);
  // Of dimensions with equal strides, only the outermost can have more than one position. A broadcast dimension keeps
  // its place, for when it ceases to be one.
  const auto place_of = [&](std::size_t dimension) {
    return std::pair(layout.strides[dimension], shape[dimension] > 1);
  };
  for (std::size_t next = 1; next < shape.rank(); ++next) {
    for (std::size_t at = next, before = next; before-- > 0 && layout.strides[order[at]] != 0;) {
      if (layout.strides[order[before]] == 0) continue;
      if (place_of(order[before]) <= place_of(order[at])) break;
      std::swap(order[before], order[at]);
      at = before;
    }
  }
  std::size_t needed = 1;
  for (const std::size_t dimension : order) {
    const std::size_t stride = layout.strides[dimension];
    is_broadcast.at(dimension) = stride == 0;
    gaps[dimension] = std::min(stride - std::min(stride, needed), kLargestGap);
    if (stride != 0) needed = saturating_product(std::max(stride, needed), std::max(shape[dimension], 1UL));
  }
}

TensorLayout LayoutParts::layout(std::size_t alignment) const {
  TensorLayout made{.shape = shape, .strides = shape, .offset = offset};
  std::size_t needed = 1;
  std::size_t unit = 1;
  for (const std::size_t dimension : order) {
    made.strides[dimension] = 0;
    if (is_broadcast.at(dimension)) continue;
    made.strides[dimension] = align_up(needed, unit) + gaps[dimension];
    needed = saturating_product(made.strides[dimension], std::max(shape[dimension], 1UL));
    unit = alignment;
  }
  return made;
}

void LayoutParts::straighten_order(bool is_column_major) {
  for (std::size_t place = 0; place < shape.rank(); ++place)
    order[place] = is_column_major ? place : shape.rank() - 1 - place;
}

TensorLayout layout_in(const Value& value) {
  TensorLayout layout{.shape = value.extents, .strides = value.extents};
  const std::size_t rank = value.extents.rank();
  for (std::size_t dimension = 0; dimension < rank; ++dimension) layout.strides[dimension] = value.component(dimension);
  layout.offset = value.component(rank);
  return layout;
}

void set_layout(const TensorLayout& layout, Value& value) {
  const std::size_t rank = layout.shape.rank();
  value.extents = layout.shape;
  value.data.resize((rank + 1) * size_of(Scalar::u64));
  for (std::size_t dimension = 0; dimension < rank; ++dimension)
    value.set_component(dimension, layout.strides[dimension]);
  value.set_component(rank, layout.offset);
}

void set_nearest_layout(const Domain& domain, LayoutParts parts, Value& value) {
  const Layouts& allowed = *domain.layouts;
  parts.shape = *domain.extents;
  obey(allowed, parts);
  while (!has_affordable_gaps(parts, allowed.alignment)) {
    for (const std::size_t dimension : parts.order) parts.gaps[dimension] /= 2;
    parts.offset /= 2;
    obey(allowed, parts);
  }
  set_layout(parts.layout(allowed.alignment), value);
}

TensorLayout simplest_layout(const Extents& shape, const Layouts& allowed) {
  if (!allowed.is_column_major && allowed.alignment == 1) return TensorLayout::contiguous(shape);
  LayoutParts parts(TensorLayout::contiguous(shape));
  parts.straighten_order(allowed.is_column_major);
  return parts.layout(allowed.alignment);
}

void make_simplest_layout(const Domain& domain, Value& value) {
  set_layout(simplest_layout(*domain.extents, *domain.layouts), value);
}

bool adapt_layout(const Domain& domain, const Value& stored, Value& value) {
  if (stored.shape != Shape::layout || stored.extents.rank() != domain.extents->rank()) {
    make_simplest_layout(domain, value);
    return true;
  }
  set_nearest_layout(domain, LayoutParts(layout_in(stored), domain.layouts->is_column_major), value);
  return value.data != stored.data || value.extents != stored.extents;
}

Extents drawn_shape(const TensorLayout& layout) {
  Extents shape = layout.shape;
  for (std::size_t dimension = 0; dimension < shape.rank(); ++dimension) {
    if (layout.strides[dimension] == 0) shape[dimension] = std::min(shape[dimension], 1UL);
  }
  return shape;
}

std::array<std::uint64_t, 5> layout_complexity(const Value& value) {
  const LayoutParts parts(layout_in(value));
  std::uint64_t swaps = 0;
  std::uint64_t gap_count = parts.offset != 0 ? 1 : 0;
  std::uint64_t gap_sum = 0;
  for (const std::size_t* place = parts.order.begin(); place != parts.order.end(); ++place) {
    swaps += std::count_if(place, parts.order.end(), [&](std::size_t outer) { return outer > *place; });
    gap_count += parts.gaps[*place] != 0 ? 1 : 0;
    gap_sum += parts.gaps[*place];
  }
  const auto broadcast = std::count(parts.is_broadcast.begin(), parts.is_broadcast.end(), true);
  return {static_cast<std::uint64_t>(broadcast), swaps, gap_count, gap_sum, parts.offset};
}

std::string describe_layout(const TensorLayout& layout) {
  const bool is_contiguous = layout.strides == TensorLayout::contiguous(layout.shape).strides;
  return (is_contiguous ? "contiguous" : "strides " + describe_extents(layout.strides)) +
         (layout.offset != 0 ? fmt::format(", offset {}", layout.offset) : "");
}

std::string describe_layouts(const Layouts& allowed) {
  constexpr std::array<std::string_view, 5> kNames{"padded", "stepped", "permuted", "sliced", "broadcast"};
  std::vector<std::string_view> names;
  if (allowed.is_column_major) names.emplace_back("column_major");
  for (std::size_t bit = 0; bit < kNames.size(); ++bit) {
    if ((allowed.freedoms >> bit & 1) != 0) names.push_back(kNames.at(bit));
  }
  return fmt::format("{}{}{}", fmt::join(names, " | "), allowed.has_unit_stride ? ", with a unit stride" : "",
                     allowed.alignment != 1 ? fmt::format(", aligned to {}", allowed.alignment) : "");
}

}  // namespace warpdiff::input
