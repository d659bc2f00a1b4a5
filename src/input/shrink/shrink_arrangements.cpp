// The pass for a failure that depends on which element lies where. A target that works out its own strides or offsets
// gives every element another meaning when a count changes, so the few elements that matter are lost. Such a failure
// mostly needs only that neighbours differ, which many other arrangements of the same elements give.
#include <set>

#include "input/shrink/shrink_passes.hpp"
#include "input/values/edit.hpp"
#include "support/lazy_pages.hpp"

namespace warpdiff::input {
namespace {

// A few of the different elements that the array holds, so that all are in its range.
Bytes different_elements(const Value& array) {
  constexpr std::size_t kMostDifferent = 7;
  const std::size_t size = size_of(array.type);
  std::set<Bytes> seen;
  Bytes elements;
  for_each_block(array, [&](const Bytes& block) {
    for (std::size_t at = 0; at < block.size() && seen.size() < kMostDifferent; at += size) {
      const Bytes element(&block[at], block.data() + at + size);
      if (seen.insert(element).second) elements.insert(elements.end(), element.begin(), element.end());
    }
  });
  return elements;
}

// Makes the segment repeat its start, since a huge array costs only the pages that are touched if it is a repeat.
void make_periodic(ElementType type, Segment& segment) {
  constexpr std::size_t kPeriod = 61;  // an odd prime, so that an index that is off by 2^32 still reads another place
  Segment start = segment;
  start.count = kPeriod;
  segment = {.pattern = Pattern::repeat,
             .count = segment.count,
             .elements = expanded(from_segment(type, std::move(start))).data};
}

// Arrangement 0 has the different elements in turn, and any other has them at random. Returns false if all are equal.
bool rearrange(Value& array, std::uint64_t arrangement) {
  Segment segment{.pattern = arrangement == 0 ? Pattern::repeat : Pattern::choose,
                  .count = array.size(),
                  .elements = different_elements(array),
                  .seed = arrangement};
  if (segment.elements.size() <= size_of(array.type)) return false;
  if (arrangement != 0 && array.size() * size_of(array.type) > kHugeBytes) make_periodic(array.type, segment);
  array.clear();
  array.recipe = {std::move(segment)};
  normalize_recipe(array);
  return true;
}

// The positions of the arrays after that one whose sizes the target has computed.
std::vector<std::size_t> arrays_of_fixed_size(Shrinker& shrinker, std::size_t after) {
  std::vector<std::size_t> positions;
  for_each_path(shrinker, Shape::array, [&](ValuePath path) {
    if (path.row || path.position <= after || shrinker.size_at(path) < 2) return;
    if (shrinker.least_size(path) == shrinker.size_at(path)) positions.push_back(path.position);
  });
  return positions;
}

void lower_count_with_rearranged(Shrinker& shrinker, std::size_t position, std::uint64_t arrangement) {
  const std::vector<std::size_t> arrays = arrays_of_fixed_size(shrinker, position);
  search_down(1, count_at(shrinker.best(), position), [&](std::uint64_t count) {
    Input candidate = shrinker.best();
    bool has_changed = false;
    for (const std::size_t array : arrays) {
      Value* value = ValuePath{array}.in(candidate);
      if (value != nullptr && value->shape == Shape::array) has_changed |= rearrange(*value, arrangement);
    }
    if (!has_changed || count >= count_at(candidate, position)) return false;
    const std::size_t before = count_at(candidate, position);
    candidate.values[position].set_component(0, count);
    if (shrinker.propose(candidate)) return true;
    // The failure may need a square.
    for (std::size_t other = position + 1; other < candidate.values.size(); ++other) {
      if (count_at(candidate, other) == before) candidate.values[other].set_component(0, count);
    }
    return shrinker.propose(candidate);
  });
}

}  // namespace

void lower_counts_with_rearranged_elements(Shrinker& shrinker) {
  constexpr std::uint64_t kArrangements = 4;
  constexpr std::size_t kMostCounts = 8;
  std::size_t counts = 0;
  for (std::size_t position = 0; position < shrinker.best().values.size() && counts < kMostCounts; ++position) {
    if (count_at(shrinker.best(), position) < 2) continue;
    ++counts;
    for (std::uint64_t arrangement = 0; arrangement < kArrangements; ++arrangement)
      lower_count_with_rearranged(shrinker, position, arrangement);
  }
}

}  // namespace warpdiff::input
