// The pass that brings the layout of each tensor nearer to the contiguous one.
#include "input/shrink/shrink_passes.hpp"
#include "input/values/layout.hpp"
#include "input/values/tensor_edit.hpp"

namespace warpdiff::input {
namespace {

class Straightener {
 public:
  Straightener(Shrinker& shrinker, std::size_t position) : shrinker_(shrinker), position_(position) {}

  void run() {
    const std::size_t rank = shrinker_.best().values[position_].extents.rank();
    if (propose([](LayoutParts& parts) { parts = LayoutParts(TensorLayout::contiguous(parts.shape)); })) return;
    for (std::size_t dimension = 0; dimension < rank; ++dimension)
      propose([&](LayoutParts& parts) { parts.is_broadcast.at(dimension) = false; });
    propose([](LayoutParts& parts) { parts.straighten_order(); });
    for (std::size_t outer = 1; outer < rank; ++outer) {
      for (std::size_t inner = 0; inner < outer; ++inner) swap_back(inner, outer);
    }
    lower([](LayoutParts& parts) -> std::size_t& { return parts.offset; });
    for (std::size_t dimension = 0; dimension < rank; ++dimension)
      lower([&](LayoutParts& parts) -> std::size_t& { return parts.gaps[dimension]; });
  }

 private:
  bool is_still_drawn() const {
    const Value* value = ValuePath{position_}.in(shrinker_.best());
    return value != nullptr && value->shape == Shape::layout;
  }

  // The elements keep their coordinates. They are repeated along a dimension that is no longer broadcast.
  template <class Edit>
  bool propose(Edit edit) {
    if (!is_still_drawn()) return false;
    const LayoutParts before(layout_in(shrinker_.best().values[position_]));
    LayoutParts parts = before;
    edit(parts);
    if (parts.layout().strides == before.layout().strides && parts.offset == before.offset) return false;
    Input candidate = shrinker_.best();
    set_layout(parts.layout(), candidate.values[position_]);
    Value* tensor = ValuePath{position_ + 1}.in(candidate);
    const bool has_tensor = tensor != nullptr && tensor->is_tensor() && tensor->extents == drawn_shape(before.layout());
    for (std::size_t dimension = 0; has_tensor && dimension < parts.shape.rank(); ++dimension) {
      if (before.is_broadcast.at(dimension) && !parts.is_broadcast.at(dimension))
        repeat_slice(*tensor, dimension, parts.shape[dimension]);
    }
    return shrinker_.propose(candidate);
  }

  void swap_back(std::size_t inner, std::size_t outer) {
    propose([&](LayoutParts& parts) {
      if (parts.order[inner] < parts.order[outer]) std::swap(parts.order[inner], parts.order[outer]);
    });
  }

  template <class NumberIn>
  void lower(NumberIn number_in) {
    if (!is_still_drawn()) return;
    LayoutParts now(layout_in(shrinker_.best().values[position_]));
    search_down(0, number_in(now),
                [&](std::size_t lower) { return propose([&](LayoutParts& parts) { number_in(parts) = lower; }); });
  }

  Shrinker& shrinker_;
  std::size_t position_;
};

}  // namespace

void straighten_layouts(Shrinker& shrinker) {
  for_each_path(shrinker, Shape::layout, [&](ValuePath path) { Straightener(shrinker, path.position).run(); });
}

}  // namespace warpdiff::input
