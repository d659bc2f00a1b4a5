// Also has the untyped calls by which Tensor and DeviceTensor refuse a wrong use (include/warpdiff/detail/bridge.hpp).
#include "harness/target/tensor_rules.hpp"

#include <fmt/ranges.h>

#include <stdexcept>

#include <warpdiff/detail/bridge.hpp>

#include "harness/target/in_case.hpp"
#include "input/values/geometry.hpp"
#include "input/values/layout.hpp"
#include "support/text.hpp"

namespace warpdiff {
namespace {

using input::describe_extents;

std::string name_tensor(std::string_view name) { return name.empty() ? "a tensor" : "the tensor " + quote(name); }

// Empty if an mdspan with those extents and indices can stand for the tensor.
std::string mdspan_problem(const TensorLayout& layout, const Extents& static_extents, std::size_t largest_index) {
  const Extents& shape = layout.shape;
  if (static_extents.rank() != shape.rank()) return fmt::format("the mdspan has the rank {}", static_extents.rank());
  for (std::size_t dimension = 0; dimension < shape.rank(); ++dimension) {
    if (static_extents[dimension] != SIZE_MAX && static_extents[dimension] != shape[dimension])
      return fmt::format("dimension {} of the mdspan has the static extent {}", dimension, static_extents[dimension]);
    if (layout.strides[dimension] == 0)
      return "an mdspan may not have the stride 0. Draw the tensor without layouts::broadcast";
    if (std::max({shape[dimension], layout.strides[dimension], layout.storage_size() - layout.offset}) > largest_index)
      return fmt::format("the mdspan's index type holds only numbers up to {}", largest_index);
  }
  return "";
}

void refuse_mdspan(std::string_view name, const TensorLayout& layout, std::string_view why) {
  harness::in_case([&](harness::CaseRun&) {
    throw Error("{}, of shape {} and strides {}, does not fit its mdspan: {}", name_tensor(name),
                describe_extents(layout.shape), describe_extents(layout.strides), why);
  });
}

}  // namespace

namespace harness {

void require_valid_shape(std::string_view name, const Extents& shape) {
  if (const std::string problem = input::shape_problem(shape); !problem.empty())
    throw Error("{} has {}", name_tensor(name), problem);
}

void require_valid_layout(std::string_view name, const TensorLayout& layout) {
  if (const std::string problem = input::layout_problem(layout); !problem.empty())
    throw Error("{} has {}", name_tensor(name), problem);
}

void require_host_tensor(CaseRun& run, std::string_view name, std::size_t bytes) {
  const Limits& limits = run.settings().limits;
  if (bytes <= limits[kMaxDrawSize]) return;
  const std::string what = fmt::format("{} has {} on the host", name_tensor(name), count_of(bytes, "byte"));
  if (run.state().device_kind == DeviceKind::sim)
    devices::refuse_huge_memory(run.state(), describe_excess(limits, kMaxDrawSize, what));
  refuse_past(limits, kMaxDrawSize, what);
}

}  // namespace harness

namespace detail {

// An oracle may make a tensor on any thread, and outside a case.
std::size_t checked_count(std::string_view name, const Extents& shape, std::size_t element_size) {
  if (harness::CaseRun::current() == nullptr) {
    harness::require_valid_shape(name, shape);
    return shape.count();
  }
  harness::in_case([&](harness::CaseRun& run) {
    harness::require_valid_shape(name, shape);
    harness::require_host_tensor(run, name, shape.count() * element_size);
  });
  return shape.count();
}

void require_same_shape(std::string_view name, const Extents& of_tensor, const Extents& of_layout) {
  if (of_tensor == of_layout) return;
  harness::in_case([&](harness::CaseRun&) {
    throw Error("{} has the shape {}, and its layout is for the shape {}", name_tensor(name),
                describe_extents(of_tensor), describe_extents(of_layout));
  });
}

std::string name_slice(std::string_view name, const Extents& shape, std::size_t dimension, std::size_t first,
                       std::size_t count) {
  std::string slice(name);
  slice += '[';
  for (std::size_t before = 0; before < dimension; ++before) slice += ":, ";
  slice += fmt::format("{}:{}]", static_cast<std::int64_t>(first), static_cast<std::int64_t>(first + count));
  if (first <= shape[dimension] && count <= shape[dimension] - first) return slice;
  harness::expect_no_difference({name}, [&](harness::CaseRun&) {
    return harness::Difference{fmt::format("{} has the shape {}, and so no part {}", printable(name),
                                           describe_extents(shape), printable(slice))};
  });
  harness::end_case();
}

void throw_bad_dimension(std::string_view name, const Extents& shape, std::size_t dimension) {
  throw std::out_of_range(fmt::format("{} of shape {} has no dimension {}", name_tensor(name), describe_extents(shape),
                                      static_cast<std::int64_t>(dimension)));
}

void throw_bad_coordinates(std::string_view name, const Extents& shape, const Extents& coordinates) {
  throw std::out_of_range(fmt::format("{} of shape {} has no element at {}", name_tensor(name), describe_extents(shape),
                                      describe_extents(coordinates)));
}

void require_mdspan_shape(std::string_view name, const TensorLayout& layout, const Extents& static_extents,
                          std::size_t largest_index) {
  if (const std::string why = mdspan_problem(layout, static_extents, largest_index); !why.empty())
    refuse_mdspan(name, layout, why);
}

void require_mdspan_strides(std::string_view name, const TensorLayout& layout, const Extents& strides) {
  for (std::size_t dimension = 0; dimension < strides.rank() && layout.shape.count() != 0; ++dimension) {
    if (layout.shape[dimension] == 1 || layout.strides[dimension] == strides[dimension]) continue;
    refuse_mdspan(name, layout,
                  fmt::format("the mdspan's layout has the strides {}. Use layout_stride, or allow fewer layouts",
                              describe_extents(strides)));
  }
}

}  // namespace detail
}  // namespace warpdiff
