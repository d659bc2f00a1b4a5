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

// See warpdiff::usual_tolerance. It is zero for a type that is no float.
constexpr Tolerance usual_tolerance_of(Scalar scalar) {
  switch (scalar) {
    case Scalar::f64: return {/*abs=*/1e-7, /*rel=*/1e-7};
    case Scalar::f32: return {/*abs=*/1e-5, /*rel=*/1.3e-6};
    case Scalar::f16: return {/*abs=*/1e-5, /*rel=*/1e-3};
    case Scalar::bf16: return {/*abs=*/1e-5, /*rel=*/1.6e-2};
    case Scalar::e4m3:
    case Scalar::e5m2: return {/*abs=*/0, /*rel=*/0, /*ulps=*/1};
    default: return {};
  }
}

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
