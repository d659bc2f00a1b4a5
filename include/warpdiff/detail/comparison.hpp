// The arguments of a comparison.
#pragma once

#include <string_view>

#include <warpdiff/detail/element_type.hpp>

namespace warpdiff {

// Two numbers agree when |actual - expected| <= abs + rel * |expected|, or when they are at most `ulps` steps of the
// actual type apart. NaN agrees with NaN. Finite numbers that do not agree still pass if the normalised mean squared
// error of all elements, sum((actual - expected)^2) / sum(expected^2), is at most `nmse`.
struct Tolerance {
  double abs = 0;
  double rel = 0;
  double ulps = 0;
  double nmse = 0;
};

namespace detail {

// Where the actual elements came from, if a comparison takes one field from each struct of an array.
struct StructField {
  const void* structs = nullptr;
  std::size_t struct_size = 0;
  std::size_t offset = 0;
};

struct Compared {
  std::string_view name;
  Elements actual;
  Elements expected;
  bool is_scalar = false;  // one element, which needs no index
  StructField field = {};
};

}  // namespace detail
}  // namespace warpdiff
