// The comparisons of a Case.
#pragma once

#include <warpdiff/detail/buffer.hpp>
#include <warpdiff/detail/tensor.hpp>

namespace warpdiff::detail {

// Each comparison takes the actual values, as a Buffer, a DeviceTensor, or a name and values, and then the expected
// values. A failure ends the case. Values may be either of those, a Tensor, or any contiguous range on the host; the
// overloads for std::vector also accept `{1, 2, 3}`.
class Expectations {
 public:
  // `what` may hold values. Unless it is a literal, the finding is identified by the line of this call.
  void expect(bool holds, std::string_view what, const char* file = __builtin_FILE(),
              unsigned line = __builtin_LINE()) {
    detail::expect(holds, what, file, line);
  }

  // Any status other than cudaSuccess is a cuda-error.
  void expect_success(cudaError_t status, std::string_view what) { detail::expect_success(status, what); }

  // Floats compare by value, and NaN equals NaN. A type that is neither number nor vector compares as bytes.
  template <class Actual, class Expected>
  auto expect_equal(std::string_view name, const Actual& actual, const Expected& expected)
      -> IfRanges<Actual, Expected> {
    compare(detail::expect_equal, name, on_host(actual), on_host(expected));
  }
  template <class T>
  void expect_equal(std::string_view name, const std::vector<T>& actual, const std::vector<T>& expected) {
    compare(detail::expect_equal, name, actual, expected);
  }
  template <class T, class Expected>
  auto expect_equal(const Buffer<T>& actual, const Expected& expected) -> IfRanges<Expected> {
    expect_equal(actual.name(), actual.download(), expected);
  }
  template <class T>
  void expect_equal(const Buffer<T>& actual, const std::vector<T>& expected) {
    expect_equal(actual.name(), actual.download(), expected);
  }

  // Compares one value. Two numbers may have different types. The empty pack keeps a caller from naming `Expected`, so
  // that `{}` always selects the overload for vectors.
  template <class Actual, int&..., class Expected>
  auto expect_equal(std::string_view name, const Actual& actual, const Expected& expected)
      -> IfScalars<Actual, Expected> {
    compare_scalar(name, Single<Actual>{actual}, expected);
  }
  template <class T, int&..., class Expected>
  auto expect_equal(const Buffer<T>& actual, const Expected& expected) -> IfScalars<Expected> {
    compare_scalar(actual.name(), actual.download(), expected);
  }

  // Compares one field of each struct. `expected` holds either structs or only that field's values.
  template <class Actual, class Expected, class Member, class Struct>
  void expect_equal(std::string_view name, const Actual& actual, const Expected& expected, Member Struct::*field) {
    const auto& structs = on_host(actual);
    compare(detail::expect_equal, name, fields_of(structs, field), fields_of(on_host(expected), field),
            locate_field(structs, field));
  }
  template <class T, class Expected, class Member, class Struct>
  void expect_equal(const Buffer<T>& actual, const Expected& expected, Member Struct::*field) {
    expect_equal(actual.name(), actual.download(), expected, field);
  }

  // The actual and the expected elements may have different types.
  template <class Actual, class Expected>
  auto expect_near(std::string_view name, const Actual& actual, const Expected& expected, Tolerance tolerance)
      -> IfRanges<Actual, Expected> {
    compare_near(name, on_host(actual), on_host(expected), tolerance);
  }
  template <class T, class U = T>
  void expect_near(std::string_view name, const std::vector<T>& actual, const std::vector<U>& expected,
                   Tolerance tolerance) {
    compare_near(name, actual, expected, tolerance);
  }
  template <class T, class Expected>
  auto expect_near(const Buffer<T>& actual, const Expected& expected, Tolerance tolerance) -> IfRanges<Expected> {
    expect_near(actual.name(), actual.download(), expected, tolerance);
  }
  template <class T, class U = T>
  void expect_near(const Buffer<T>& actual, const std::vector<U>& expected, Tolerance tolerance) {
    expect_near(actual.name(), actual.download(), expected, tolerance);
  }

  // One value.
  template <class Actual, int&..., class Expected>
  auto expect_near(std::string_view name, const Actual& actual, const Expected& expected, Tolerance tolerance)
      -> IfScalars<Actual, Expected> {
    compare_near(name, Single<Actual>{actual}, Single<Expected>{expected}, tolerance, /*is_scalar=*/true);
  }
  template <class T, int&..., class Expected>
  auto expect_near(const Buffer<T>& actual, const Expected& expected, Tolerance tolerance) -> IfScalars<Expected> {
    compare_near(actual.name(), actual.download(), Single<Expected>{expected}, tolerance, /*is_scalar=*/true);
  }

  // One field of each struct.
  template <class Actual, class Expected, class Member, class Struct>
  void expect_near(std::string_view name, const Actual& actual, const Expected& expected, Tolerance tolerance,
                   Member Struct::*field) {
    const auto& structs = on_host(actual);
    compare_near(name, fields_of(structs, field), fields_of(on_host(expected), field), tolerance, /*is_scalar=*/false,
                 locate_field(structs, field));
  }
  template <class T, class Expected, class Member, class Struct>
  void expect_near(const Buffer<T>& actual, const Expected& expected, Tolerance tolerance, Member Struct::*field) {
    expect_near(actual.name(), actual.download(), expected, tolerance, field);
  }

  // `bounds` holds the absolute error that each element may have.
  template <class Actual, class Expected, class Bounds>
  auto expect_near(std::string_view name, const Actual& actual, const Expected& expected, const Bounds& bounds)
      -> IfRanges<Actual, Expected, Bounds> {
    expect_within(
        {name, HostView(as_numbers(on_host(actual))).elements(), HostView(as_numbers(on_host(expected))).elements()},
        HostView(as_numbers(on_host(bounds))).elements());
  }
  template <class T, class Expected, class Bounds>
  auto expect_near(const Buffer<T>& actual, const Expected& expected, const Bounds& bounds)
      -> IfRanges<Expected, Bounds> {
    expect_near(actual.name(), actual.download(), expected, bounds);
  }

  // The elements are equal, in any order.
  template <class Actual, class Expected>
  auto expect_same_elements(std::string_view name, const Actual& actual, const Expected& expected)
      -> IfRanges<Actual, Expected> {
    compare(detail::expect_same_elements, name, on_host(actual), on_host(expected));
  }
  template <class T>
  void expect_same_elements(std::string_view name, const std::vector<T>& actual, const std::vector<T>& expected) {
    compare(detail::expect_same_elements, name, actual, expected);
  }
  template <class T, class Expected>
  auto expect_same_elements(const Buffer<T>& actual, const Expected& expected) -> IfRanges<Expected> {
    expect_same_elements(actual.name(), actual.download(), expected);
  }
  template <class T>
  void expect_same_elements(const Buffer<T>& actual, const std::vector<T>& expected) {
    expect_same_elements(actual.name(), actual.download(), expected);
  }

  // Compares bit patterns, so -0 differs from 0, and one NaN from another.
  template <class Actual, class Expected>
  auto expect_same_bits(std::string_view name, const Actual& actual, const Expected& expected)
      -> IfRanges<Actual, Expected> {
    compare(detail::expect_same_bits, name, on_host(actual), on_host(expected));
  }
  template <class T>
  void expect_same_bits(std::string_view name, const std::vector<T>& actual, const std::vector<T>& expected) {
    compare(detail::expect_same_bits, name, actual, expected);
  }
  template <class T, class Expected>
  auto expect_same_bits(const Buffer<T>& actual, const Expected& expected) -> IfRanges<Expected> {
    expect_same_bits(actual.name(), actual.download(), expected);
  }
  template <class T>
  void expect_same_bits(const Buffer<T>& actual, const std::vector<T>& expected) {
    expect_same_bits(actual.name(), actual.download(), expected);
  }

  // The actual characters start with the expected text, and then either end or continue with a NUL.
  template <class Actual>
  auto expect_string(std::string_view name, const Actual& actual, std::string_view expected) -> IfRanges<Actual> {
    static_assert(sizeof(ElementOf<Actual>) == 1, "expect_string compares characters or bytes");
    constexpr ElementType kText{Scalar::text, 1};
    const auto& text = on_host(actual);
    detail::expect_string({name, {kText, std::data(text), std::size(text)}, {kText, expected.data(), expected.size()}});
  }
  template <class T>
  void expect_string(const Buffer<T>& actual, std::string_view expected) {
    expect_string(actual.name(), actual.download(), expected);
  }

  // `agree(actual[i], expected[i])` holds for each i. The two types may differ.
  template <class Actual, class Expected, class Agree>
  void expect_each(std::string_view name, const Actual& actual, const Expected& expected, Agree agree) {
    compare_each(name, on_host(actual), on_host(expected), agree);
  }
  template <class T, class Expected, class Agree>
  void expect_each(const Buffer<T>& actual, const Expected& expected, Agree agree) {
    expect_each(actual.name(), actual.download(), expected, agree);
  }

  // A tensor on the device, under its own name. What follows `expected` is as above.
  template <class T, class Expected = std::vector<T>, class... More>
  void expect_equal(const DeviceTensor<T>& actual, const Expected& expected, More... more) {
    expect_equal(actual.name(), actual.download(), expected, more...);
  }
  template <class T, class Expected = std::vector<T>, class... More>
  void expect_near(const DeviceTensor<T>& actual, const Expected& expected, Tolerance tolerance, More... more) {
    expect_near(actual.name(), actual.download(), expected, tolerance, more...);
  }
  template <class T, class Expected, class Bounds>
  auto expect_near(const DeviceTensor<T>& actual, const Expected& expected, const Bounds& bounds)
      -> IfRanges<Expected, Bounds> {
    expect_near(actual.name(), actual.download(), expected, bounds);
  }
  template <class T, class Expected = std::vector<T>>
  void expect_same_elements(const DeviceTensor<T>& actual, const Expected& expected) {
    expect_same_elements(actual.name(), actual.download(), expected);
  }
  template <class T, class Expected = std::vector<T>>
  void expect_same_bits(const DeviceTensor<T>& actual, const Expected& expected) {
    expect_same_bits(actual.name(), actual.download(), expected);
  }
  template <class T, class Expected, class Agree>
  void expect_each(const DeviceTensor<T>& actual, const Expected& expected, Agree agree) {
    expect_each(actual.name(), actual.download(), expected, agree);
  }

 private:
  template <class Actual, class Expected>
  static void compare(void (*comparison)(const Compared&), std::string_view name, const Actual& actual,
                      const Expected& expected, StructField field = {}) {
    using Element = typename HostView<Actual>::Element;
    static_assert(std::is_same_v<Element, typename HostView<Expected>::Element>,
                  "the actual and the expected elements must have one type; expect_near accepts two");
    if constexpr (std::is_same_v<Element, long double>) {  // its padding bytes mean nothing
      compare(comparison, name, as_numbers(actual), as_numbers(expected), field);
    } else {
      comparison({name, HostView<Actual>(actual).elements(), HostView<Expected>(expected).elements(),
                  /*is_scalar=*/false, field});
    }
  }

  template <class Actual, class Expected, class Agree>
  static void compare_each(std::string_view name, const Actual& actual, const Expected& expected, Agree& agree) {
    std::size_t first = 0;
    std::size_t rejected = 0;
    for (std::size_t index = 0; std::size(actual) == std::size(expected) && index < std::size(actual); ++index) {
      if (!agree(std::begin(actual)[index], std::begin(expected)[index])) {
        if (rejected == 0) first = index;
        ++rejected;
      }
    }
    expect_none_rejected({name, HostView<Actual>(actual).elements(), HostView<Expected>(expected).elements()}, first,
                         rejected);
  }

  template <class Actual, class Expected>
  static void compare_scalar(std::string_view name, const Actual& actual, const Expected& expected) {
    using Element = typename HostView<Actual>::Element;
    static_assert(std::is_same_v<Element, Expected> || (!kIsOpaque<Element> && !kIsOpaque<Expected>),
                  "the actual and the expected value must have one type, or both be numbers");
    static_assert(std::is_trivially_copyable_v<Expected> || !kIsOpaque<Expected>,
                  "this value cannot be compared as bytes");
    if constexpr (std::is_same_v<Element, long double>) {
      compare_near(name, actual, Single<Expected>{expected}, {}, /*is_scalar=*/true);
    } else {
      detail::expect_equal({name,
                            HostView<Actual>(actual).elements(),
                            {element_type<Expected>(), &expected, 1, enum_spelling<Expected>()},
                            /*is_scalar=*/true});
    }
  }

  template <class Actual, class Expected>
  static void compare_near(std::string_view name, const Actual& actual, const Expected& expected, Tolerance tolerance,
                           bool is_scalar = false, StructField field = {}) {
    detail::expect_near(
        {name, HostView(as_numbers(actual)).elements(), HostView(as_numbers(expected)).elements(), is_scalar, field},
        tolerance);
  }
};

}  // namespace warpdiff::detail
