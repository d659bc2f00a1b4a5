// The draws of a Case.
#pragma once

#include <cstring>
#include <initializer_list>
#include <string>
#include <vector>

#include <warpdiff/detail/bridge.hpp>
#include <warpdiff/detail/float_range.hpp>
#include <warpdiff/detail/host_view.hpp>
#include <warpdiff/detail/option_text.hpp>
#include <warpdiff/detail/tensor.hpp>

namespace warpdiff {

// How many elements to draw: an exact count, or an inclusive range.
struct Size {
  Size(std::size_t exact) : min(exact), max(exact) {}
  template <class A, class B>
  Size(A low, B high) : min(static_cast<std::size_t>(low)), max(static_cast<std::size_t>(high)) {}

  // Only the multiples of `unit` in the range.
  Size multiple_of(std::size_t unit) const {
    Size restricted = *this;
    restricted.multiple = unit;
    return restricted;
  }

  std::size_t min, max;
  std::size_t multiple = 1;
};

namespace detail {

// One end of a range: a T, or one number for every component of a vector type.
template <class T>
struct RangeEnd {
  template <class Number, std::enable_if_t<std::is_convertible_v<Number, T>, int> = 0>
  RangeEnd(const Number& bound) : value(static_cast<T>(bound)) {}
  template <class Number, class = IfBroadcasts<T, Number>>
  RangeEnd(Number number) : value(broadcast<T>(number)) {}
  template <class X, class Y, class... Rest>
  RangeEnd(X x, Y y, Rest... rest)
      : value{static_cast<Component<T>>(x), static_cast<Component<T>>(y), static_cast<Component<T>>(rest)...} {}
  T value;
};

// Ranges are inclusive, and apply to each component of a vector type.
class Draws {
 public:
  template <class T>
  T value(std::string_view name) {
    return draw_one<T>(scalar_domain<T>(name));
  }

  template <class T>
  T value(std::string_view name, NonDeduced<T> low, NonDeduced<T> high) {
    if constexpr (kIsOpaque<T>) {
      return static_cast<T>(value<double>(name, static_cast<double>(low), static_cast<double>(high)));
    } else {
      return draw_one<T>(ranged(scalar_domain<T>(name), low, high));
    }
  }

  template <class T, int&..., class A, class B, class = IfBroadcasts<T, A>, class = IfBroadcasts<T, B>>
  T value(std::string_view name, A low, B high) {
    return value<T>(name, broadcast<T>(low), broadcast<T>(high));
  }

  // A value in the range, or one of `specials`.
  template <class T>
  T value(std::string_view name, NonDeduced<RangeEnd<T>> low, NonDeduced<RangeEnd<T>> high,
          std::initializer_list<Component<T>> specials) {
    return draw_one<T>(ranged(scalar_domain<T>(name), low.value, high.value, specials));
  }

  template <class T>
  T value(std::string_view name, const FloatRange& range) {
    return draw_one<T>(FloatBounds<T>(range).restrict(scalar_domain<T>(name)));
  }

  // A count that is drawn as an array's size is: mostly small, often next to a round number, sometimes the largest.
  std::size_t size(std::string_view name, Size range) {
    Domain domain = ranged(scalar_domain<std::size_t>(name), range.min, range.max);
    domain.multiple = range.multiple;
    domain.is_size = true;
    return draw_one<std::size_t>(domain);
  }

  // The first option is the simplest.
  template <class T>
  T pick(std::string_view name, std::initializer_list<T> options) {
    std::vector<Elements> views;
    views.reserve(options.size());
    for (const T& option : options) views.push_back(option_elements(option));
    Domain domain;
    domain.name = name;
    domain.shape = Shape::choice;
    domain.options = views.data();
    domain.option_count = views.size();
    domain.enum_spelling = enum_spelling<T>();
    if constexpr (kIsOpaque<T>) domain.write_option = &write_option<T>;
    return options.begin()[draw_option(domain)];
  }

  template <class T>
  std::vector<T> array(std::string_view name, Size size) {
    return draw_array<T>(array_domain<T>(name, size));
  }

  template <class T>
  std::vector<T> array(std::string_view name, Size size, NonDeduced<T> low, NonDeduced<T> high) {
    if constexpr (kIsOpaque<T>) {
      const auto numbers = array<double>(name, size, static_cast<double>(low), static_cast<double>(high));
      return std::vector<T>(numbers.begin(), numbers.end());
    } else {
      return draw_array<T>(ranged(array_domain<T>(name, size), low, high));
    }
  }

  template <class T, int&..., class A, class B, class = IfBroadcasts<T, A>, class = IfBroadcasts<T, B>>
  std::vector<T> array(std::string_view name, Size size, A low, B high) {
    return array<T>(name, size, broadcast<T>(low), broadcast<T>(high));
  }

  template <class T>
  std::vector<T> array(std::string_view name, Size size, NonDeduced<RangeEnd<T>> low, NonDeduced<RangeEnd<T>> high,
                       std::initializer_list<Component<T>> specials) {
    return draw_array<T>(ranged(array_domain<T>(name, size), low.value, high.value, specials));
  }

  template <class T>
  std::vector<T> array(std::string_view name, Size size, const FloatRange& range) {
    return draw_array<T>(FloatBounds<T>(range).restrict(array_domain<T>(name, size)));
  }

  // Tensors. The search varies the layout among those that are `allowed`, and `upload` gives that layout to the device.

  template <class T>
  Tensor<T> tensor(std::string_view name, const Extents& shape, const Layouts& allowed = {}) {
    return draw_tensor<T>(scalar_domain<T>(name), shape, allowed);
  }

  template <class T>
  Tensor<T> tensor(std::string_view name, const Extents& shape, NonDeduced<RangeEnd<T>> low,
                   NonDeduced<RangeEnd<T>> high, const Layouts& allowed = {}) {
    if constexpr (kIsOpaque<T>) {
      return tensor<double>(name, shape, converted<double>(low.value), converted<double>(high.value), allowed)
          .template as<T>();
    } else {
      return draw_tensor<T>(ranged(scalar_domain<T>(name), low.value, high.value), shape, allowed);
    }
  }

  template <class T>
  Tensor<T> tensor(std::string_view name, const Extents& shape, NonDeduced<RangeEnd<T>> low,
                   NonDeduced<RangeEnd<T>> high, std::initializer_list<Component<T>> specials,
                   const Layouts& allowed = {}) {
    return draw_tensor<T>(ranged(scalar_domain<T>(name), low.value, high.value, specials), shape, allowed);
  }

  template <class T>
  Tensor<T> tensor(std::string_view name, const Extents& shape, const FloatRange& range, const Layouts& allowed = {}) {
    return draw_tensor<T>(FloatBounds<T>(range).restrict(scalar_domain<T>(name)), shape, allowed);
  }

  // Arrays that are sorted in ascending order, that have no two equal elements, or both. They never hold a NaN.

  template <class T>
  std::vector<T> sorted_array(std::string_view name, Size size) {
    return draw_array<T>(ordered_domain<T>(name, size, true, false));
  }
  template <class T>
  std::vector<T> sorted_array(std::string_view name, Size size, NonDeduced<T> low, NonDeduced<T> high) {
    return draw_array<T>(ranged(ordered_domain<T>(name, size, true, false), low, high));
  }
  template <class T>
  std::vector<T> distinct_array(std::string_view name, Size size) {
    return draw_array<T>(ordered_domain<T>(name, size, false, true));
  }
  template <class T>
  std::vector<T> distinct_array(std::string_view name, Size size, NonDeduced<T> low, NonDeduced<T> high) {
    return draw_array<T>(ranged(ordered_domain<T>(name, size, false, true), low, high));
  }
  template <class T>
  std::vector<T> sorted_distinct_array(std::string_view name, Size size) {
    return draw_array<T>(ordered_domain<T>(name, size, true, true));
  }
  template <class T>
  std::vector<T> sorted_distinct_array(std::string_view name, Size size, NonDeduced<T> low, NonDeduced<T> high) {
    return draw_array<T>(ranged(ordered_domain<T>(name, size, true, true), low, high));
  }

  std::vector<std::uint8_t> bytes(std::string_view name, Size size) { return array<std::uint8_t>(name, size); }

  // Any bytes, NUL and invalid UTF-8 included.
  std::string string(std::string_view name, Size size) { return draw_row<std::string>(text_domain(name, size)); }
  std::string string(std::string_view name, Size size, std::string_view alphabet) {
    return draw_row<std::string>(text_domain(name, size, &alphabet));
  }

  // Valid UTF-8. The size counts characters, of one to four bytes each.
  std::string utf8_string(std::string_view name, Size size) {
    return draw_row<std::string>(array_domain(name, {Scalar::character, 1}, size));
  }

  // Lists of `count` rows, each with a size of its own.

  template <class T>
  std::vector<std::vector<T>> arrays(std::string_view name, Size count, Size size) {
    return draw_arrays<T>(count, array_domain<T>(name, size));
  }
  template <class T>
  std::vector<std::vector<T>> arrays(std::string_view name, Size count, Size size, NonDeduced<RangeEnd<T>> low,
                                     NonDeduced<RangeEnd<T>> high, std::initializer_list<Component<T>> specials = {}) {
    return draw_arrays<T>(count, ranged(array_domain<T>(name, size), low.value, high.value, specials));
  }
  template <class T>
  std::vector<std::vector<T>> arrays(std::string_view name, Size count, Size size, const FloatRange& range) {
    return draw_arrays<T>(count, FloatBounds<T>(range).restrict(array_domain<T>(name, size)));
  }
  std::vector<std::string> strings(std::string_view name, Size count, Size size) {
    return draw_rows<std::string>(count, text_domain(name, size));
  }
  std::vector<std::string> strings(std::string_view name, Size count, Size size, std::string_view alphabet) {
    return draw_rows<std::string>(count, text_domain(name, size, &alphabet));
  }
  std::vector<std::string> utf8_strings(std::string_view name, Size count, Size size) {
    return draw_rows<std::string>(count, array_domain(name, {Scalar::character, 1}, size));
  }

  // Tokens that the search writes into the strings and bytes that are drawn after this call.
  void dictionary(std::vector<std::string> tokens) { tokens_ = std::move(tokens); }

  // Discards the case unless `holds`.
  void assume(bool holds) {
    if (!holds) discard();
  }

 private:
  static Domain make_domain(std::string_view name, Shape shape, ElementType type, Size size) {
    Domain domain;
    domain.name = name;
    domain.shape = shape;
    domain.type = type;
    domain.min_size = size.min;
    domain.max_size = size.max;
    domain.multiple = size.multiple;
    return domain;
  }

  template <class T>
  static Domain scalar_domain(std::string_view name) {
    Domain domain = make_domain(name, Shape::scalar, element_type<T>(), 1);
    domain.enum_spelling = enum_spelling<T>();
    return domain;
  }

  template <class T>
  Domain array_domain(std::string_view name, Size size) const {
    Domain domain = array_domain(name, element_type<T>(), size);
    domain.enum_spelling = enum_spelling<T>();
    return domain;
  }

  Domain array_domain(std::string_view name, ElementType type, Size size) const {
    Domain domain = make_domain(name, Shape::array, type, size);
    domain.tokens = tokens_.data();
    domain.token_count = tokens_.size();
    return domain;
  }

  Domain text_domain(std::string_view name, Size size, const std::string_view* alphabet = nullptr) const {
    Domain domain = array_domain(name, {Scalar::text, 1}, size);
    domain.alphabet = alphabet;
    return domain;
  }

  template <class T>
  Domain ordered_domain(std::string_view name, Size size, bool is_sorted, bool is_distinct) const {
    static_assert(scalar_of<T>() != Scalar::opaque, "only an array of numbers can be sorted or distinct");
    Domain domain = array_domain<T>(name, size);
    domain.is_sorted = is_sorted;
    domain.is_distinct = is_distinct;
    return domain;
  }

  template <class T>
  static Domain ranged(Domain domain, const T& low, const T& high, std::initializer_list<Component<T>> specials = {}) {
    static_assert(!kIsOpaque<T>, "this draw can bound only numbers and vector types");
    domain.low = &low;
    domain.high = &high;
    domain.specials = {{domain.type.scalar, 1}, specials.begin(), specials.size()};
    return domain;
  }

  template <class T>
  static T draw_one(const Domain& domain) {
    T drawn;
    draw(domain, &drawn, [](void* destination, std::size_t) { return destination; });
    return drawn;
  }

  template <class T>
  static Tensor<T> draw_tensor(const Domain& element, const Extents& shape, const Layouts& allowed) {
    using Stored = std::vector<typename Tensor<T>::Stored>;
    const TensorLayout layout = draw_layout(element.name, shape, affordable(allowed, shape, sizeof(T)));
    Stored elements;
    detail::draw_tensor(element, layout, &elements, [](void* destination, std::size_t count) -> void* {
      return (*static_cast<Stored*>(destination) = sized<Stored>(count)).data();
    });
    return {std::move(elements), element.name, layout};
  }

  template <class Row>
  static Row draw_row(const Domain& domain) {
    Row row;
    draw(domain, &row, [](void* destination, std::size_t count) -> void* {
      Row& drawn = *static_cast<Row*>(destination);
      drawn = sized<Row>(count);
      return drawn.data();
    });
    return row;
  }

  template <class Row>
  static std::vector<Row> draw_rows(Size count, const Domain& row) {
    Domain list = make_domain(row.name, Shape::list, row.type, count);
    list.row = &row;
    list.enum_spelling = row.enum_spelling;
    std::vector<Row> rows;
    draw(list, &rows, [](void* destination, std::size_t size) -> void* {
      return static_cast<std::vector<Row>*>(destination)->emplace_back(sized<Row>(size)).data();
    });
    return rows;
  }

  template <class Row>
  static Row sized(std::size_t count) {
    if constexpr (std::is_same_v<Row, std::string>) {
      return Row(count, '\0');
    } else {
      return Row(count);
    }
  }

  // A vector of bool is not contiguous, so it is drawn as bytes.

  template <class T>
  static std::vector<T> draw_array(const Domain& domain) {
    if constexpr (std::is_same_v<T, bool>) {
      const auto flags = draw_array<unsigned char>(domain);
      return std::vector<T>(flags.begin(), flags.end());
    } else {
      return draw_row<std::vector<T>>(domain);
    }
  }

  template <class T>
  static std::vector<std::vector<T>> draw_arrays(Size count, const Domain& row) {
    if constexpr (std::is_same_v<T, bool>) {
      std::vector<std::vector<T>> rows;
      for (const auto& flags : draw_arrays<unsigned char>(count, row)) rows.emplace_back(flags.begin(), flags.end());
      return rows;
    } else {
      return draw_rows<std::vector<T>>(count, row);
    }
  }

  // Numbers and text are saved as they are, and any other option as write_option spells it.
  template <class T>
  static Elements option_elements(const T& option) {
    if constexpr (!kIsOpaque<T>) {
      return {element_type<T>(), &option, 1};
    } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
      if constexpr (std::is_pointer_v<T>) {
        if (option == nullptr) return {{}, &option, 0};
      }
      const std::string_view text = option;
      return {{Scalar::text, 1}, text.data(), text.size()};
    } else {
      return {{}, std::addressof(option), 0};
    }
  }

  std::vector<std::string> tokens_;
};

}  // namespace detail
}  // namespace warpdiff
