#include "input/values/tensor_edit.hpp"

#include <algorithm>

#include "input/values/edit.hpp"

namespace warpdiff::input {
namespace {

// Joins runs of other arrays into a new one of a known size.
class Joiner {
 public:
  Joiner(ElementType type, std::size_t size) : joined_(empty_array(type)), is_large_(is_large(type, size)) {
    if (!is_large_) joined_.data.reserve(size * size_of(type));
  }

  // Returns false if the result would be a recipe of too many segments.
  bool append(const Value& from, std::size_t first, std::size_t count) {
    constexpr std::size_t kMostSegments = 64;
    if (count == 0) return true;
    if (!is_large_) {
      append_listed(from, first, count);
      return true;
    }
    Recipe& recipe = joined_.recipe;
    if (from.is_recipe()) {
      append_part(from.recipe, first, count, recipe);
    } else {
      recipe.push_back({.pattern = Pattern::repeat, .count = count, .elements = slice(from, first, count).data});
    }
    if (recipe.size() < 2 * kMostSegments) return true;
    tidy(joined_.type, recipe);
    return recipe.size() <= kMostSegments;
  }

  void move_into(Value& value) {
    normalize_recipe(joined_);
    value.data = std::move(joined_.data);
    value.recipe = std::move(joined_.recipe);
  }

  // For a large array that a seed input lists, and that stays listed.
  void keep_listed() { is_large_ = false; }
  bool makes_recipe() const { return is_large_; }

 private:
  void append_listed(const Value& from, std::size_t first, std::size_t count) {
    const std::size_t size = size_of(joined_.type);
    Bytes& data = joined_.data;
    if (!from.is_recipe()) {
      data.insert(data.end(), &from.data[first * size], from.data.data() + (first + count) * size);
      return;
    }
    part_.clear();
    append_part(from.recipe, first, count, part_);
    data.resize(data.size() + count * size);
    expand(joined_.type, part_, data.data() + data.size() - count * size);
  }

  Value joined_;
  Recipe part_;
  bool is_large_;
};

// Replaces `removed` slices, from `first` on, by `added` slices whose elements are in `fresh`.
void splice_slices(Value& tensor, std::size_t dimension, std::size_t first, std::size_t removed, std::size_t added,
                   const Value& fresh) {
  constexpr std::size_t kMostRecipeRows = 1 << 14;
  const auto [outer, extent, inner] = Axis(tensor.extents, dimension);
  tensor.extents[dimension] = extent - removed + added;
  const std::size_t size = tensor.extents.count();
  if (size == 0) return tensor.clear();
  Joiner joiner(tensor.type, size);
  if (added == 0 && !tensor.is_recipe()) joiner.keep_listed();
  bool is_joined = !joiner.makes_recipe() || outer <= kMostRecipeRows;
  for (std::size_t block = 0; block < outer && is_joined; ++block) {
    const std::size_t start = block * extent * inner;
    is_joined = joiner.append(tensor, start, first * inner) &&
                joiner.append(fresh, block * added * inner, added * inner) &&
                joiner.append(tensor, start + (first + removed) * inner, (extent - first - removed) * inner);
  }
  if (is_joined) return joiner.move_into(tensor);
  tensor.recipe = as_recipe(tensor);
  tensor.data.clear();
  insert(tensor, tensor.size(), fresh);
  erase(tensor, size, SIZE_MAX);
}

}  // namespace

void erase_slices(Value& tensor, std::size_t dimension, std::size_t first, std::size_t count) {
  const std::size_t extent = tensor.extents[dimension];
  if (first >= extent) return;
  splice_slices(tensor, dimension, first, std::min(count, extent - first), 0, empty_array(tensor.type));
}

void reshape(Value& tensor, const Extents& shape, const std::function<Value(std::size_t)>& make) {
  for (std::size_t dimension = 0; dimension < shape.rank(); ++dimension)
    erase_slices(tensor, dimension, shape[dimension], SIZE_MAX);
  for (std::size_t dimension = shape.rank(); dimension-- > 0;) {
    const auto [outer, extent, inner] = Axis(tensor.extents, dimension);
    const std::size_t added = shape[dimension] - extent;
    if (added == 0) continue;
    const std::size_t count = outer * added * inner;
    splice_slices(tensor, dimension, extent, 0, added, count != 0 ? make(count) : empty_array(tensor.type));
  }
}

void repeat_slice(Value& tensor, std::size_t dimension, std::size_t count) {
  while (tensor.extents[dimension] != 0 && tensor.extents[dimension] < count) {
    const std::size_t extent = tensor.extents[dimension];
    splice_slices(tensor, dimension, extent, 0, extent, Value(tensor));
  }
  erase_slices(tensor, dimension, count, SIZE_MAX);
}

}  // namespace warpdiff::input
