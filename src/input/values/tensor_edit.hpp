// Edits that change a tensor's shape, and keep each remaining element at its coordinates. A slice is the elements that
// have one coordinate in common: a row or a column, in a matrix.
//
// A large recipe would fall into a segment for each row. If that leaves too many, it is only cut or extended at its
// end, and so its elements move.
#pragma once

#include <functional>

#include "input/values/input.hpp"

namespace warpdiff::input {

// Stops at the end of the dimension.
void erase_slices(Value& tensor, std::size_t dimension, std::size_t first, std::size_t count);

// Cuts or extends each dimension at its end. `make(count)` gives an array of that many new elements.
void reshape(Value& tensor, const Extents& shape, const std::function<Value(std::size_t)>& make);

// Gives a dimension that has one slice `count` copies of it.
void repeat_slice(Value& tensor, std::size_t dimension, std::size_t count);

// Whether `reshape` can give the stored value the shape of the domain, which is another.
inline bool needs_reshaping(const Domain& domain, const Value& stored) {
  return domain.extents != nullptr && domain.shape == Shape::array && stored.is_tensor() &&
         stored.extents.rank() == domain.extents->rank() && stored.extents != *domain.extents &&
         same_type(stored.type, domain.type);
}

// A tensor as [outer][extent][inner], for one of its dimensions.
struct Axis {
  Axis(const Extents& shape, std::size_t dimension) : extent(shape[dimension]) {
    for (std::size_t other = 0; other < shape.rank(); ++other) {
      if (other != dimension) (other < dimension ? outer : inner) *= shape[other];
    }
  }

  std::size_t outer = 1;
  std::size_t extent;
  std::size_t inner = 1;
};

}  // namespace warpdiff::input
