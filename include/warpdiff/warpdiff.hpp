// The target API. A target draws inputs, calls CUDA code, and compares its results with an oracle's:
//
//   void doubled(warpdiff::Case& t) {
//     const auto values = t.array<int>("values", {1, 1024}, -1000, 1000);
//     const auto buffer = t.upload("values", values);
//     double_each(buffer.data(), buffer.size());
//     t.expect_equal(buffer, oracle::double_each(values));
//   }
//   WARPDIFF_TARGET(doubled);
//
// This header compiles as C++17. Targets may rely on the standard headers that it includes.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <warpdiff/detail/bridge.hpp>

namespace warpdiff {

// How many elements to draw: an exact count, or an inclusive range.
struct Size {
  Size(std::size_t exact) : min(exact), max(exact) {}
  template <class A, class B>
  Size(A low, B high) : min(static_cast<std::size_t>(low)), max(static_cast<std::size_t>(high)) {}
  std::size_t min, max;
};

// Two numbers agree when |actual - expected| <= abs + rel * |expected|. NaN agrees with NaN.
struct Tolerance {
  double abs = 0;
  double rel = 0;
};

// Device memory that lives until the case ends.
template <class T>
class Buffer {
 public:
  Buffer(std::string_view name, T* data, std::size_t size) : name_(name), data_(data), size_(size) {}
  T* data() const { return data_; }
  std::size_t size() const { return size_; }
  const std::string& name() const { return name_; }

  // Waits for the launches so far.
  std::vector<T> download() const {
    return detail::filled_vector<T>(size_, [&](void* to, std::size_t bytes) { detail::download(to, data_, bytes); });
  }

 private:
  std::string name_;
  T* data_;
  std::size_t size_;
};

// One run of a target. A failed expectation or assumption ends it by throwing, so do not swallow unknown exceptions.
class Case {
 public:
  Case(const Case&) = delete;
  Case& operator=(const Case&) = delete;

  // Draws. Ranges are inclusive, and apply to each component of a vector type.

  template <class T>
  T value(std::string_view name) {
    return draw_one<T>(name, nullptr, nullptr);
  }

  template <class T>
  T value(std::string_view name, detail::Identity<T> low, detail::Identity<T> high) {
    if constexpr (detail::kIsOpaque<T>) {
      return static_cast<T>(value<double>(name, static_cast<double>(low), static_cast<double>(high)));
    } else {
      return draw_one<T>(name, &low, &high);
    }
  }

  // The first option is the simplest.
  template <class T>
  T pick(std::string_view name, std::initializer_list<T> options) {
    std::vector<detail::Elements> views;
    for (const T& option : options) views.push_back(detail::option_elements(option));
    detail::Domain domain;
    domain.name = name;
    domain.shape = detail::Shape::choice;
    domain.options = views.data();
    domain.option_count = views.size();
    return options.begin()[detail::draw_option(domain)];
  }

  template <class T>
  std::vector<T> array(std::string_view name, Size size) {
    return detail::draw_vector<T>(array_domain(name, detail::element_type<T>(), size));
  }

  template <class T>
  std::vector<T> array(std::string_view name, Size size, detail::Identity<T> low, detail::Identity<T> high) {
    if constexpr (detail::kIsOpaque<T>) {
      const auto numbers = array<double>(name, size, static_cast<double>(low), static_cast<double>(high));
      return std::vector<T>(numbers.begin(), numbers.end());
    } else {
      detail::Domain domain = array_domain(name, detail::element_type<T>(), size);
      domain.low = &low;
      domain.high = &high;
      return detail::draw_vector<T>(domain);
    }
  }

  std::vector<std::uint8_t> bytes(std::string_view name, Size size) { return array<std::uint8_t>(name, size); }

  // Any bytes, NUL and invalid UTF-8 included.
  std::string string(std::string_view name, Size size) { return draw_text(name, size, nullptr); }
  std::string string(std::string_view name, Size size, std::string_view alphabet) {
    return draw_text(name, size, &alphabet);
  }

  // Discards the case unless `holds`.
  void assume(bool holds) {
    if (!holds) detail::discard();
  }

  // Device memory of exactly that size, aligned as cudaMalloc aligns.

  template <class T>
  Buffer<T> output(std::string_view name, std::size_t count) {
    return {name, static_cast<T*>(detail::make_buffer(name, count, sizeof(T), nullptr)), count};
  }

  template <class Range>
  auto upload(std::string_view name, const Range& host) {
    using T = typename detail::HostView<Range>::Element;
    const detail::HostView<Range> view(host);
    const detail::Elements elements = view.elements();
    return Buffer<T>(name, static_cast<T*>(detail::make_buffer(name, elements.count, sizeof(T), elements.data)),
                     elements.count);
  }

  // Comparisons, of a buffer or of named host values. Each takes any ranges; the vector forms admit `{1, 2, 3}`.

  void expect(bool holds, std::string_view what) { detail::expect(holds, what); }

  // Floats compare by value, and NaN equals NaN. A type that is neither number nor vector compares as bytes.
  template <class Actual, class Expected>
  auto expect_equal(std::string_view name, const Actual& actual, const Expected& expected)
      -> std::void_t<decltype(std::size(actual)), decltype(std::size(expected))> {
    compare(detail::expect_equal, name, actual, expected);
  }
  template <class T>
  void expect_equal(std::string_view name, const std::vector<T>& actual, const std::vector<T>& expected) {
    compare(detail::expect_equal, name, actual, expected);
  }
  template <class T, class Expected>
  auto expect_equal(const Buffer<T>& actual, const Expected& expected) -> std::void_t<decltype(std::size(expected))> {
    expect_equal(actual.name(), actual.download(), expected);
  }
  template <class T>
  void expect_equal(const Buffer<T>& actual, const std::vector<T>& expected) {
    expect_equal(actual.name(), actual.download(), expected);
  }

  template <class Actual, class Expected>
  auto expect_near(std::string_view name, const Actual& actual, const Expected& expected, Tolerance tolerance)
      -> std::void_t<decltype(std::size(actual)), decltype(std::size(expected))> {
    compare_near(name, actual, expected, tolerance);
  }
  template <class T, class U = T>
  void expect_near(std::string_view name, const std::vector<T>& actual, const std::vector<U>& expected,
                   Tolerance tolerance) {
    compare_near(name, actual, expected, tolerance);
  }
  template <class T, class Expected>
  auto expect_near(const Buffer<T>& actual, const Expected& expected, Tolerance tolerance)
      -> std::void_t<decltype(std::size(expected))> {
    expect_near(actual.name(), actual.download(), expected, tolerance);
  }
  template <class T, class U = T>
  void expect_near(const Buffer<T>& actual, const std::vector<U>& expected, Tolerance tolerance) {
    expect_near(actual.name(), actual.download(), expected, tolerance);
  }

  // Equal but for their order.
  template <class Actual, class Expected>
  auto expect_same_elements(std::string_view name, const Actual& actual, const Expected& expected)
      -> std::void_t<decltype(std::size(actual)), decltype(std::size(expected))> {
    compare(detail::expect_same_elements, name, actual, expected);
  }
  template <class T>
  void expect_same_elements(std::string_view name, const std::vector<T>& actual, const std::vector<T>& expected) {
    compare(detail::expect_same_elements, name, actual, expected);
  }
  template <class T, class Expected>
  auto expect_same_elements(const Buffer<T>& actual, const Expected& expected)
      -> std::void_t<decltype(std::size(expected))> {
    expect_same_elements(actual.name(), actual.download(), expected);
  }
  template <class T>
  void expect_same_elements(const Buffer<T>& actual, const std::vector<T>& expected) {
    expect_same_elements(actual.name(), actual.download(), expected);
  }

 protected:
  Case() = default;
  ~Case() = default;

 private:
  static detail::Domain array_domain(std::string_view name, detail::ElementType type, Size size) {
    return {name, detail::Shape::array, type, size.min, size.max};
  }

  template <class T>
  static T draw_one(std::string_view name, const void* low, const void* high) {
    T drawn;
    const detail::Domain domain{name, detail::Shape::scalar, detail::element_type<T>(), 1, 1, low, high};
    std::memcpy(static_cast<void*>(&drawn), detail::draw(domain).data, sizeof(T));
    return drawn;
  }

  static std::string draw_text(std::string_view name, Size size, const std::string_view* alphabet) {
    detail::Domain domain = array_domain(name, {detail::Scalar::text, 1}, size);
    domain.alphabet = alphabet;
    const detail::Elements drawn = detail::draw(domain);
    return std::string(std::string_view(static_cast<const char*>(drawn.data), drawn.count));
  }

  template <class Comparison, class Actual, class Expected>
  static void compare(Comparison comparison, std::string_view name, const Actual& actual, const Expected& expected) {
    using Element = typename detail::HostView<Actual>::Element;
    static_assert(std::is_same_v<Element, typename detail::HostView<Expected>::Element>,
                  "the actual and the expected elements must have one type; expect_near accepts two");
    if constexpr (std::is_same_v<Element, long double>) {  // its padding bytes mean nothing
      compare(comparison, name, detail::as_numbers(actual), detail::as_numbers(expected));
    } else {
      comparison(name, detail::HostView<Actual>(actual).elements(), detail::HostView<Expected>(expected).elements());
    }
  }

  template <class Actual, class Expected>
  static void compare_near(std::string_view name, const Actual& actual, const Expected& expected, Tolerance tolerance) {
    const auto& left = detail::as_numbers(actual);
    const auto& right = detail::as_numbers(expected);
    detail::expect_near(name, detail::HostView(left).elements(), detail::HostView(right).elements(), tolerance);
  }
};

}  // namespace warpdiff

// Registers `void function(warpdiff::Case&)` as a target of that name.
#define WARPDIFF_TARGET(function) \
  [[maybe_unused]] static const bool warpdiff_target_##function = ::warpdiff::detail::add_target(#function, function)
