// For a kernel that deduces the type of its mdspan. A tensor converts to an mdspan of a given type without this header.
#pragma once

#include <cuda/std/mdspan>

#include <warpdiff/warpdiff.hpp>

namespace warpdiff {

// The type that holds any tensor of that rank, unless it is broadcast.
template <class T, std::size_t kRank, class Index = std::size_t>
using StridedMdspan = cuda::std::mdspan<T, cuda::std::dextents<Index, kRank>, cuda::std::layout_stride>;

template <std::size_t kRank, class Index = std::size_t, class T>
StridedMdspan<T, kRank, Index> to_mdspan(const DeviceTensor<T>& tensor) {
  return tensor;
}
template <std::size_t kRank, class Index = std::size_t, class T>
StridedMdspan<T, kRank, Index> to_mdspan(Tensor<T>& tensor) {
  return tensor;
}
template <std::size_t kRank, class Index = std::size_t, class T>
StridedMdspan<const T, kRank, Index> to_mdspan(const Tensor<T>& tensor) {
  return tensor;
}

}  // namespace warpdiff
