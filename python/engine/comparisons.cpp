// The comparisons.
#include "bindings.hpp"

namespace warpdiff::python {
namespace {

// Elements in row-major order without gaps: their type, their address, and their shape.
using HostArray = std::tuple<unsigned, std::uintptr_t, std::vector<std::size_t>>;

// Holds what an Elements points to.
class Side {
 public:
  explicit Side(const HostArray& array) {
    const auto& [scalar, address, shape] = array;
    elements_ = {.type = {static_cast<detail::Scalar>(scalar), 1}, .data = at_address(address), .count = 1};
    for (const std::size_t size : shape) elements_.count *= size;
    shape_ = shape;
    if (!shape.empty() && shape.size() <= Extents::kMostDimensions) elements_.shape = &shape_;
  }
  Side(const Side&) = delete;
  Side& operator=(const Side&) = delete;

  const detail::Elements& elements() const { return elements_; }

 private:
  Extents shape_;
  detail::Elements elements_;
};

template <class Compare>
void compare(std::string_view name, const HostArray& actual, const HostArray& expected, Compare rule) {
  running_case("a comparison");
  const bool is_scalar = std::get<2>(actual).empty() && std::get<2>(expected).empty();
  rule({name, Side(actual).elements(), Side(expected).elements(), is_scalar});
}

template <void (*kRule)(const detail::Compared&)>
void compare_by(std::string_view name, const HostArray& actual, const HostArray& expected) {
  compare(name, actual, expected, kRule);
}

void compare_near(std::string_view name, const HostArray& actual, const HostArray& expected,
                  const std::array<double, 4>& tolerance) {
  const auto [abs, rel, ulps, nmse] = tolerance;
  compare(name, actual, expected, [given = Tolerance{abs, rel, ulps, nmse}](const detail::Compared& compared) {
    detail::expect_near(compared, given);
  });
}

void compare_within(std::string_view name, const HostArray& actual, const HostArray& expected,
                    const HostArray& bounds) {
  compare(name, actual, expected,
          [&](const detail::Compared& compared) { detail::expect_within(compared, Side(bounds).elements()); });
}

std::array<double, 4> parts_of(const Tolerance& one) { return {one.abs, one.rel, one.ulps, one.nmse}; }

std::array<double, 4> tolerance_of_reference(const HostArray& plain, const HostArray& exact, double sum_of_terms,
                                             unsigned sum_type, double factor) {
  running_case("a comparison");
  return parts_of(detail::tolerance_from(Side(plain).elements(), Side(exact).elements(), sum_of_terms,
                                         static_cast<detail::Scalar>(sum_type), factor));
}

}  // namespace

void bind_comparisons(nb::module_& module) {
  module.def("expect", [](bool holds, std::string_view what, const char* file, unsigned line) {
    running_case("a comparison");
    detail::expect(holds, what, file, line);
  });
  module.def("expect_equal", compare_by<detail::expect_equal>);
  module.def("expect_same_bits", compare_by<detail::expect_same_bits>);
  module.def("expect_same_elements", compare_by<detail::expect_same_elements>);
  module.def("tolerance_from", tolerance_of_reference);
  module.def("usual_tolerance",
             [](unsigned type) { return parts_of(detail::usual_tolerance_of(static_cast<detail::Scalar>(type))); });
  module.def("expect_near", compare_near);
  module.def("expect_within", compare_within);
}

}  // namespace warpdiff::python
