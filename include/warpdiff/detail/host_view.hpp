// The target's own values and ranges, as the untyped Elements that the library takes.
#pragma once

#include <iterator>
#include <vector>

#include <warpdiff/detail/comparison.hpp>
#include <warpdiff/detail/enum_spelling.hpp>

namespace warpdiff::detail {

// Keeps a parameter out of template argument deduction.
template <class T>
using NonDeduced = typename std::enable_if<true, T>::type;

template <class Range>
using ElementOf = std::remove_cv_t<std::remove_reference_t<decltype(*std::data(std::declval<const Range&>()))>>;

template <class T, class = void>
inline constexpr bool kIsRange = false;
template <class T>
inline constexpr bool kIsRange<T, std::void_t<decltype(std::size(std::declval<const T&>()))>> = true;

template <class... Ranges>
using IfRanges = std::enable_if_t<(kIsRange<Ranges> && ...)>;

// Enables an overload if each type is one value, such as a number or a float4, and not a range or a pointer.
template <class... Values>
using IfScalars = std::enable_if_t<((!kIsRange<Values> && !std::is_pointer_v<Values>)&&...)>;

// One value as a range.
template <class T>
struct Single {
  const T& value;
  const T* data() const { return &value; }
  std::size_t size() const { return 1; }
  const T* begin() const { return &value; }
  const T* end() const { return &value + 1; }
};

// A contiguous range as Elements.
template <class Range>
class HostView {
 public:
  using Element = ElementOf<Range>;
  explicit HostView(const Range& range)
      : elements_{element_type<Element>(), std::data(range), std::size(range), enum_spelling<Element>()} {}
  const Elements& elements() const { return elements_; }

 private:
  Elements elements_;
};

// std::vector<bool> is not contiguous, so its elements are copied into bytes.
template <class Allocator>
class HostView<std::vector<bool, Allocator>> {
 public:
  using Element = bool;
  explicit HostView(const std::vector<bool, Allocator>& bits) : bytes_(bits.begin(), bits.end()) {}
  Elements elements() const { return {element_type<bool>(), bytes_.data(), bytes_.size()}; }

 private:
  std::vector<unsigned char> bytes_;
};

// A vector of `count` elements, which `fill(pointer, bytes)` writes.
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

// A class that has only `operator float` may not convert to double at all.
template <class T, class = double>
constexpr bool kConvertsToDouble = std::is_arithmetic_v<T>;
template <class T>
constexpr bool kConvertsToDouble<T, decltype(std::declval<const T&>().operator double())> = true;

template <class To, class From>
To converted(const From& number) {
  if constexpr (std::is_same_v<To, From> || kConvertsToDouble<From> || std::is_enum_v<From>) {
    return static_cast<To>(number);
  } else {
    return static_cast<To>(static_cast<float>(number));
  }
}

// Numbers of a type that the library does not know, such as long double, are compared as doubles.
template <class Range>
decltype(auto) as_numbers(const Range& range) {
  using Element = typename HostView<Range>::Element;
  if constexpr (kIsOpaque<Element>) {
    std::vector<double> numbers;
    for (const Element& element : range) {
      numbers.push_back(static_cast<std::conditional_t<kConvertsToDouble<Element>, double, float>>(element));
    }
    return numbers;
  } else {
    return range;
  }
}

// Copies one field out of each struct. A range of any other type is taken to hold that field's values already.
template <class Range, class Member, class Struct>
decltype(auto) fields_of(const Range& range, Member Struct::*field) {
  if constexpr (std::is_base_of_v<Struct, typename HostView<Range>::Element>) {
    std::vector<std::remove_cv_t<Member>> fields;
    fields.reserve(std::size(range));
    for (const Struct& element : range) fields.push_back(element.*field);
    return fields;
  } else {
    return range;
  }
}

template <class Range, class Member, class Struct>
StructField locate_field(const Range& structs, Member Struct::*field) {
  if (std::size(structs) == 0) return {};
  const auto* first = std::data(structs);
  const auto offset = reinterpret_cast<const char*>(&(first->*field)) - reinterpret_cast<const char*>(first);
  return {first, sizeof(*first), static_cast<std::size_t>(offset)};
}

}  // namespace warpdiff::detail
