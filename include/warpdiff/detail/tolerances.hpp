// Tolerances that a target need not derive by hand.
#pragma once

#include <warpdiff/detail/buffer.hpp>
#include <warpdiff/detail/tensor.hpp>

namespace warpdiff {

// What PyTorch's torch.testing.assert_close allows for results of that type. For fp8 it is one step of the type.
template <class T>
constexpr Tolerance usual_tolerance() {
  constexpr detail::Scalar kScalar = detail::element_type<T>().scalar;
  static_assert(detail::is_float_scalar(kScalar), "only floats have a usual tolerance: use expect_equal");
  return detail::usual_tolerance_of(kScalar);
}

// Allows `factor` times the error that a plain reference has on this input. `plain` holds that reference's results in
// the kernel's own precision, and `exact` its results in a wider type.
//
// Where terms cancel, one order of summing can be exact by luck. So the tolerance also allows for one rounding in the
// type `Sum` of `sum_of_terms`: the largest sum of the terms' magnitudes in any result, or 0 if nothing can cancel.
template <class Sum = void, class Plain, class Exact>
Tolerance tolerance_from(const Plain& plain, const Exact& exact, double sum_of_terms, double factor = 4) {
  using namespace detail;
  const auto& plain_numbers = on_host(plain);
  const HostView plain_view(plain_numbers);
  constexpr Scalar kPlain = element_type<typename decltype(plain_view)::Element>().scalar;
  static_assert(is_float_scalar(kPlain), "the plain reference must give floats, in the kernel's own precision");
  using UsualSum = std::conditional_t<kPlain == Scalar::f64, double, float>;
  constexpr Scalar kSum = scalar_of<std::conditional_t<std::is_void_v<Sum>, UsualSum, Sum>>();
  static_assert(is_float_scalar(kSum), "the sums must have a float type");
  return detail::tolerance_from(plain_view.elements(), HostView(as_numbers(on_host(exact))).elements(), sum_of_terms,
                                kSum, factor);
}

}  // namespace warpdiff
