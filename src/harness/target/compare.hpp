// The comparisons of the target API. Each returns how the elements differ, or nothing if they agree.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <warpdiff/detail/comparison.hpp>

#include "harness/target/tensor_download.hpp"
#include "results/recording/recording.hpp"

namespace warpdiff::harness {

struct Comparison : detail::Compared {
  std::uint8_t poison;                     // the case's, so that a message can point out an element that nothing wrote
  const TensorDownload* source = nullptr;  // where the actual elements were gathered from, if that is known

  // The shape of either side. It has no dimensions unless one of them is a tensor.
  Extents shape() const {
    if (actual.shape != nullptr) return *actual.shape;
    return expected.shape != nullptr && expected.count == actual.count ? *expected.shape : Extents();
  }
};

struct Difference {
  std::string message;
  // The first actual element that differs, where it was downloaded to. Null if no single element is at fault.
  const void* address = nullptr;
  std::size_t size = 0;
  std::size_t index = 0;
  MismatchSort sort = MismatchSort::none;
  std::size_t wrong_elements = 0;               // 0 if they were not counted
  std::vector<Difference> of_other_sorts = {};  // in the order of their sorts, which all come after this one's
};

// What a comparison requires of the elements.
struct Criterion {
  protocol::ComparisonRule rule;
  Tolerance tolerance = {};
  const input::Elements* bounds = nullptr;  // a tolerance for each element, in place of `tolerance`
};

// Whether the elements are equal exactly when their bits are.
inline bool compares_as_bits(const detail::Compared& compared) {
  return input::same_type(compared.actual.type, compared.expected.type) &&
         !input::is_float(compared.actual.type.scalar);
}

std::optional<Difference> compare_equal(const Comparison& comparison);
std::optional<Difference> compare_bits(const Comparison& comparison);
std::optional<Difference> compare_same_elements(const Comparison& comparison);

// The actual text may go on after a NUL.
std::optional<Difference> compare_string(const Comparison& comparison);

// For a comparator of the user's own, which has rejected `rejected` elements, from `first` on.
std::optional<Difference> describe_rejection(const Comparison& comparison, std::size_t first, std::size_t rejected);

// `share` receives how much of the tolerance was used, if the elements agree. These throw an Error for a tolerance
// that is negative or NaN, or for elements of different widths.
std::optional<Difference> compare_near(const Comparison& comparison, const Tolerance& tolerance, double& share);
std::optional<Difference> compare_within(const Comparison& comparison, const input::Elements& bounds, double& share);

}  // namespace warpdiff::harness
