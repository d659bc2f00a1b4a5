// The untyped calls that the templates of warpdiff.hpp reduce to. Each acts on the case that is running.
#pragma once

#include <cstring>
#include <iterator>
#include <string_view>
#include <vector>

#include <warpdiff/detail/domain.hpp>

namespace warpdiff {
class Case;
struct Tolerance;
}  // namespace warpdiff

namespace warpdiff::detail {

bool add_target(const char* name, void (*body)(Case&));

// The view is valid until the next draw.
Elements draw(const Domain& domain);
std::size_t draw_option(const Domain& domain);
[[noreturn]] void discard();

// Null `contents` leave the buffer poisoned.
void* make_buffer(std::string_view name, std::size_t count, std::size_t element_size, const void* contents);
void download(void* host, const void* device, std::size_t bytes);

void expect(bool holds, std::string_view what);
void expect_equal(std::string_view name, const Elements& actual, const Elements& expected);
void expect_near(std::string_view name, const Elements& actual, const Elements& expected, const Tolerance& tolerance);
void expect_same_elements(std::string_view name, const Elements& actual, const Elements& expected);

// Keeps a parameter out of template argument deduction.
template <class T>
using Identity = typename std::enable_if<true, T>::type;

template <class Range>
using ElementOf = std::remove_cv_t<std::remove_reference_t<decltype(*std::data(std::declval<const Range&>()))>>;

// A contiguous range as Elements.
template <class Range>
class HostView {
 public:
  using Element = ElementOf<Range>;
  explicit HostView(const Range& range) : elements_{element_type<Element>(), std::data(range), std::size(range)} {}
  const Elements& elements() const { return elements_; }

 private:
  Elements elements_;
};

// The one vector that is not contiguous.
template <class Allocator>
class HostView<std::vector<bool, Allocator>> {
 public:
  using Element = bool;
  explicit HostView(const std::vector<bool, Allocator>& bits) : bytes_(bits.begin(), bits.end()) {}
  Elements elements() const { return {element_type<bool>(), bytes_.data(), bytes_.size()}; }

 private:
  std::vector<unsigned char> bytes_;
};

// Lets `fill(pointer, bytes)` write `count` elements.
template <class T, class Fill>
std::vector<T> filled_vector(std::size_t count, Fill fill) {
  if constexpr (std::is_same_v<T, bool>) {
    const auto bytes = filled_vector<unsigned char>(count, fill);
    return std::vector<bool>(bytes.begin(), bytes.end());
  } else {
    std::vector<T> elements(count);
    fill(static_cast<void*>(elements.data()), count * sizeof(T));
    return elements;
  }
}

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

// Numbers of a type that the library does not know, such as long double, are compared as doubles.
template <class Range>
decltype(auto) as_numbers(const Range& range) {
  using Element = typename HostView<Range>::Element;
  if constexpr (kIsOpaque<Element>) {
    std::vector<double> numbers;
    for (const Element& element : range) {
      numbers.push_back(static_cast<std::conditional_t<std::is_arithmetic_v<Element>, double, float>>(element));
    }
    return numbers;
  } else {
    return range;
  }
}

}  // namespace warpdiff::detail
