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

#include <warpdiff/detail/expectations.hpp>
#include <warpdiff/detail/registration.hpp>

namespace warpdiff::detail {

template <class T>
std::vector<T> draw_vector(const Domain& domain) {
  const Elements drawn = draw(domain);
  return filled_vector<T>(drawn.count, [&](void* to, std::size_t bytes) {
    if (bytes != 0) std::memcpy(to, drawn.data, bytes);
  });
}

// Numbers and text are saved by value, so that a corpus survives a reordering of the options.
template <class T>
Elements option_elements(const T& option) {
  if constexpr (!kIsOpaque<T>) {
    return {element_type<T>(), &option, 1};
  } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    if constexpr (std::is_pointer_v<T>) {
      if (option == nullptr) return {};
    }
    const std::string_view text = option;
    return {{Scalar::text, 1}, text.data(), text.size()};
  } else {
    return {};
  }
}

}  // namespace warpdiff::detail

namespace warpdiff {

// How many elements to draw: an exact count, or an inclusive range.
struct Size {
  Size(std::size_t exact) : min(exact), max(exact) {}
  template <class A, class B>
  Size(A low, B high) : min(static_cast<std::size_t>(low)), max(static_cast<std::size_t>(high)) {}
  std::size_t min, max;
};

// One run of a target. A failed expectation or assumption ends it by throwing, so do not swallow unknown exceptions.
class Case : public detail::Expectations {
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

  template <class T>
  Buffer<T> output(std::string_view name, std::size_t count, const detail::Identity<T>& fill) {
    Buffer<T> buffer = output<T>(name, count);
    detail::fill_buffer(buffer.data(), count, sizeof(T), &fill);
    return buffer;
  }

  template <class Range>
  auto upload(std::string_view name, const Range& host) {
    using T = typename detail::HostView<Range>::Element;
    const detail::HostView<Range> view(host);
    const detail::Elements elements = view.elements();
    return Buffer<T>(name, static_cast<T*>(detail::make_buffer(name, elements.count, sizeof(T), elements.data)),
                     elements.count);
  }

  // A stream other than the default one. It needs no destroying.
  cudaStream_t stream() { return detail::stream(); }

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
};

}  // namespace warpdiff

// Registers `void function(warpdiff::Case&)`, or an instance of a template, as a target. Options may follow:
//
//   WARPDIFF_TARGET(sum<float, 4>).named("sum").set_up(load_tables).unbatched().example(R"({"values": [1, 2]})");
#define WARPDIFF_TARGET(...)                                                               \
  [[maybe_unused]] static const auto WARPDIFF_DETAIL_JOIN(warpdiff_target_, __COUNTER__) = \
      ::warpdiff::detail::Registration(#__VA_ARGS__, __VA_ARGS__)
