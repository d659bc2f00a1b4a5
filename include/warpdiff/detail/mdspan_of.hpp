// Makes an mdspan of a tensor. It uses only the mdspan's own member types, so that targets which have no use for
// <cuda/std/mdspan> need not parse it.
#pragma once

#include <limits>
#include <utility>

#include <warpdiff/detail/bridge.hpp>

namespace warpdiff::detail {

template <class Mdspan, class T>
using IfMdspanOf = std::enable_if_t<std::is_class_v<typename Mdspan::mapping_type> &&
                                    std::is_convertible_v<T*, typename Mdspan::data_handle_type>>;

template <class Mapping, class = void>
inline constexpr bool kTakesStrides = false;
template <class Mapping>
inline constexpr bool kTakesStrides<Mapping, std::void_t<decltype(std::declval<Mapping>().strides())>> = true;

template <class Mdspan, class T, std::size_t... kDimensions>
Mdspan make_mdspan(std::string_view name, T* data, const TensorLayout& layout, std::index_sequence<kDimensions...>) {
  using Mapping = typename Mdspan::mapping_type;
  using Index = typename Mdspan::index_type;
  require_mdspan_shape(name, layout, {Mdspan::static_extent(kDimensions)...},
                       static_cast<std::size_t>(std::numeric_limits<Index>::max()));
  const typename Mdspan::extents_type shape{static_cast<Index>(layout.shape[kDimensions])...};
  if constexpr (kTakesStrides<Mapping>) {
    using Strides = decltype(std::declval<Mapping>().strides());
    return Mdspan(data, Mapping(shape, Strides{static_cast<Index>(layout.strides[kDimensions])...}));
  } else {
    const Mapping mapping(shape);
    require_mdspan_strides(name, layout, {mapping.stride(kDimensions)...});
    return Mdspan(data, mapping);
  }
}

template <class Mdspan, class T>
Mdspan mdspan_of(std::string_view name, T* data, const TensorLayout& layout) {
  return make_mdspan<Mdspan>(name, data, layout, std::make_index_sequence<Mdspan::rank()>());
}

}  // namespace warpdiff::detail
