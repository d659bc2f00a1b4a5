// `auto [low, high] = size` and `auto [abs, rel] = tolerance` name the first two members, however many there are.
#pragma once

#include <utility>

#include <warpdiff/detail/comparison.hpp>
#include <warpdiff/detail/draws.hpp>

namespace warpdiff {

template <std::size_t kIndex, class Any, std::enable_if_t<std::is_same_v<std::decay_t<Any>, Size>, int> = 0>
constexpr auto&& get(Any&& size) {
  return kIndex == 0 ? std::forward<Any>(size).min : std::forward<Any>(size).max;
}

template <std::size_t kIndex, class Any, std::enable_if_t<std::is_same_v<std::decay_t<Any>, Tolerance>, int> = 0>
constexpr auto&& get(Any&& tolerance) {
  return kIndex == 0 ? std::forward<Any>(tolerance).abs : std::forward<Any>(tolerance).rel;
}

}  // namespace warpdiff

template <>
struct std::tuple_size<warpdiff::Size> : std::integral_constant<std::size_t, 2> {};
template <std::size_t kIndex>
struct std::tuple_element<kIndex, warpdiff::Size> : std::common_type<std::size_t> {};

template <>
struct std::tuple_size<warpdiff::Tolerance> : std::integral_constant<std::size_t, 2> {};
template <std::size_t kIndex>
struct std::tuple_element<kIndex, warpdiff::Tolerance> : std::common_type<double> {};
