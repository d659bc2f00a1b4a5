// The pass that deletes from the middle. An extent is a drawn count, or the size of an array or a list. Deleting items
// from an extent also deletes them from all that depends on it: parallel arrays, the rows or columns of a matrix, and
// the iterations of a loop. One run with the extent lowered shows what depends on it.
#include "input/shrink/shrink_passes.hpp"
#include "input/values/edit.hpp"
#include "input/values/source.hpp"
#include "input/values/tensor_edit.hpp"

namespace warpdiff::input {
namespace {

std::size_t extent_at(const Input& input, ValuePath path) {
  const Value* value = path.in(input);
  if (value == nullptr) return 0;
  return value->is_sequence() ? value->size() : count_at(input, path.position);
}

void take_from_extent(Input& input, ValuePath path, std::size_t first, std::size_t count) {
  Value& value = *path.in(input);
  if (value.is_sequence()) {
    erase(value, first, count);
  } else {
    value.set_component(0, value.component(0) - count);
  }
}

// Deletes items from the middle axis of a sequence that is laid out as [outer][extent][inner].
void take_from_axis(Value& value, std::size_t extent, std::size_t inner, std::size_t first, std::size_t count) {
  const std::size_t block = extent * inner;
  const std::size_t outer = value.size() / block;
  if (outer <= 1 || value.data.empty()) {
    for (std::size_t index = outer; index-- > 0;) erase(value, index * block + first * inner, count * inner);
    return;
  }
  Bytes kept;
  for (std::size_t start = 0; start < outer * block; start += block) {
    kept.insert(kept.end(), value.at(start), value.at(start + first * inner));
    kept.insert(kept.end(), value.at(start + (first + count) * inner), value.at(start + block));
  }
  value.data = std::move(kept);
}

// A sequence whose size follows the extent.
struct Dependent {
  std::size_t position;
  std::vector<std::size_t> inners;  // its likely layouts, by their innermost size; the likeliest first
  bool is_square = false;           // the extent is two of its axes
};

// A dimension of a tensor that follows the extent.
struct DependentDimension {
  std::size_t position;
  std::size_t dimension;
  std::size_t slices_per_item;
};

class RunDeleter {
 public:
  RunDeleter(Shrinker& shrinker, ValuePath path) : shrinker_(shrinker), path_(path) {}

  void run() {
    // If little can be deleted from a long sequence, trying every short run would cost the square of its length. So
    // only this many runs at each end are tried.
    constexpr std::size_t kEndRuns = 8;
    if (extent() == 0 || !find_dependents()) return;
    const bool is_cheap = layouts_ == 1 && !has_large_value();
    const std::size_t most_runs = is_cheap ? 512 : 2 * kEndRuns;
    for (std::size_t count = std::bit_floor(extent() / unit_) * unit_; count >= unit_; count /= 2) {
      for (std::size_t first = 0; extent() >= least_ + count && first <= extent() - count;) {
        const std::size_t runs = extent() / count;
        if (runs > most_runs && first == kEndRuns * count) first = extent() - kEndRuns * count;
        if (!propose(first, count)) first += count;
      }
    }
  }

 private:
  std::size_t extent() const { return extent_at(shrinker_.best(), path_); }

  bool has_large_value() const {
    const std::vector<Value>& values = shrinker_.best().values;
    return std::any_of(values.begin(), values.end(),
                       [](const Value& value) { return is_large(value.type, value.size()); });
  }

  // Finds out what depends on the extent. Returns whether there is anything to delete.
  bool find_dependents() {
    const bool is_sequence = path_.in(shrinker_.best())->is_sequence();
    least_ = is_sequence ? shrinker_.least_size(path_) : 1;
    const Input before = shrinker_.best();
    const std::size_t full = extent();
    if (full <= least_) return false;
    if (path_.row) return true;
    if (!is_sequence && path_.position + 1 == before.values.size()) return false;
    Input lowered = before;
    take_from_extent(lowered, path_, full - 1, 1);
    const Input after = shrinker_.observe(lowered);
    if (extent_at(after, path_) >= full) return false;
    unit_ = full - extent_at(after, path_);

    std::size_t vanished = 0;
    for (std::size_t position = path_.position + 1; position < before.values.size(); ++position) {
      const Value& value = before.values[position];
      const Value* now = find_value(after, value, position);
      if (now == nullptr) {
        if (vanished == 0) loop_start_ = position;
        ++vanished;
      } else if (value.is_tensor() && now->is_tensor()) {
        add_dependent_dimensions(position, value.extents, now->extents);
      } else if (value.is_sequence() && now->size() < value.size()) {
        add_dependent(before, position, value.size() - now->size());
      }
    }
    draws_per_item_ = vanished / unit_;
    const std::size_t earlier_draws = (full - unit_) * draws_per_item_;
    if (loop_start_ <= path_.position + earlier_draws) draws_per_item_ = 0;  // a failure that ended the case early
    loop_start_ -= earlier_draws;
    return is_sequence || !dependents_.empty() || !dimensions_.empty() || draws_per_item_ != 0;
  }

  void add_dependent_dimensions(std::size_t position, const Extents& before, const Extents& after) {
    for (std::size_t dimension = 0; dimension < std::min(before.rank(), after.rank()); ++dimension) {
      const std::size_t lost = before[dimension] - std::min(before[dimension], after[dimension]);
      if (lost != 0 && lost % unit_ == 0)
        dimensions_.push_back({.position = position, .dimension = dimension, .slices_per_item = lost / unit_});
    }
  }

  void add_dependent(const Input& input, std::size_t position, std::size_t lost) {
    constexpr std::size_t kMostLayouts = 16;
    constexpr std::size_t kMostRecipeBlocks = 16;  // each would become a segment
    const Value& value = input.values[position];
    const std::size_t full = extent_at(input, path_);
    const std::size_t per_item = lost / unit_;
    if (const std::size_t cell = value.size() / full / full; cell > 0 && lost == cell * unit_ * (2 * full - unit_)) {
      if (!value.is_recipe()) dependents_.push_back({.position = position, .inners = {cell}, .is_square = true});
      return;
    }
    if (lost % unit_ != 0 || per_item > value.size() / full) return;
    Dependent& dependent = dependents_.emplace_back(Dependent{.position = position, .inners = {per_item}});
    const auto add_layout = [&](std::size_t inner) {
      const bool is_known =
          std::find(dependent.inners.begin(), dependent.inners.end(), inner) != dependent.inners.end();
      if (is_known || value.size() != full * per_item || layouts_ * (dependent.inners.size() + 1) > kMostLayouts)
        return;
      if (!value.is_recipe() || per_item / inner <= kMostRecipeBlocks) dependent.inners.push_back(inner);
    };
    // The other axes are earlier extents too, each outside this one or inside it.
    bool has_other_axis = false;
    for (std::size_t other = 0; other < position; ++other) {
      const std::size_t axis = other == path_.position ? 0 : extent_at(input, {other});
      if (axis < 2 || per_item % axis != 0) continue;
      has_other_axis = true;
      add_layout(per_item / axis);
      add_layout(axis);
    }
    if (has_other_axis || per_item <= kMostRecipeBlocks) add_layout(1);
    layouts_ *= dependent.inners.size();
  }

  // The best input without those items. `layout` selects one layout for each dependent sequence.
  Input without(std::size_t first, std::size_t count, std::size_t layout) const {
    Input candidate = shrinker_.best();
    const std::size_t full = extent();
    take_from_extent(candidate, path_, first, count);
    for (const Dependent& dependent : dependents_) {
      Value* value = ValuePath{dependent.position}.in(candidate);
      if (value == nullptr || !value->is_sequence()) continue;
      const std::size_t inner = dependent.inners[layout % dependent.inners.size()];
      layout /= dependent.inners.size();
      if (dependent.is_square) take_from_axis(*value, full, full * inner, first, count);
      if (dependent.inners.size() == 1 && !dependent.is_square) {
        erase(*value, first * inner, count * inner);
      } else {
        take_from_axis(*value, full, inner, first, count);
      }
    }
    for (const auto& [position, dimension, slices] : dimensions_) {
      Value* tensor = ValuePath{position}.in(candidate);
      if (tensor != nullptr && tensor->is_tensor() && dimension < tensor->extents.rank())
        erase_slices(*tensor, dimension, first * slices, count * slices);
    }
    take_from_loop(candidate.values, first, count);
    return candidate;
  }

  // Later iterations move up, and take the names of those that they replace.
  void take_from_loop(std::vector<Value>& values, std::size_t first, std::size_t count) const {
    const std::size_t end = loop_start_ + extent() * draws_per_item_;
    if (draws_per_item_ == 0 || end > values.size()) return;
    const std::size_t shift = count * draws_per_item_;
    for (std::size_t position = loop_start_ + first * draws_per_item_; position + shift < end; ++position) {
      Value moved = values[position + shift];
      moved.name = values[position].name;
      moved.occurrence = values[position].occurrence;
      values[position] = std::move(moved);
    }
  }

  bool propose(std::size_t first, std::size_t count) {
    for (std::size_t layout = 0; layout < layouts_; ++layout) {
      if (shrinker_.propose(without(first, count, layout))) return true;
    }
    const Input candidate = without(first, count, 0);
    return propose_with_same_sized(candidate, first, count) || propose_renumbered(candidate, first, count);
  }

  // Sequences of one size may be parallel although neither depends on the other.
  bool propose_with_same_sized(Input candidate, std::size_t first, std::size_t count) {
    bool has_any = false;
    for (Value& value : candidate.values) {
      if (path_.row || !value.is_sequence() || value.size() != extent()) continue;
      erase(value, first, count);
      has_any = true;
    }
    return has_any && shrinker_.propose(candidate);
  }

  // An offset, a window or an array of indices must follow the items that it points at.
  bool propose_renumbered(const Input& shorter, std::size_t first, std::size_t count) {
    constexpr std::size_t kMostTries = 4;
    std::size_t tries = 0;
    for (std::size_t position = path_.position + 1; position < shorter.values.size() && tries < kMostTries;
         ++position) {
      const Value& value = shorter.values[position];
      if (value.shape == Shape::choice || value.shape == Shape::layout) continue;
      if (!is_integer(value.type.scalar) || value.data.empty()) continue;
      Bits highest = 0;
      for (std::size_t index = 0; index < value.component_count(); ++index)
        highest = std::max(highest, value.component(index));
      if (highest <= first || highest > extent()) continue;
      Input candidate = shorter;
      for (std::size_t index = 0; index < value.component_count(); ++index) {
        const Bits item = value.component(index);
        if (item > first) candidate.values[position].set_component(index, item - std::min<Bits>(item - first, count));
      }
      if (shrinker_.propose(candidate)) return true;
      ++tries;
    }
    return false;
  }

  Shrinker& shrinker_;
  ValuePath path_;
  std::size_t least_ = 0;
  std::size_t unit_ = 1;  // the extent is a multiple of it
  std::vector<Dependent> dependents_;
  std::vector<DependentDimension> dimensions_;
  std::size_t layouts_ = 1;  // how many combinations of the dependents' layouts there are
  std::size_t loop_start_ = 0;
  std::size_t draws_per_item_ = 0;
};

}  // namespace

void delete_runs(Shrinker& shrinker) {
  for (const Shape shape : {Shape::scalar, Shape::list, Shape::array}) {
    for_each_path(shrinker, shape, [&](ValuePath path) { RunDeleter(shrinker, path).run(); });
  }
}

}  // namespace warpdiff::input
