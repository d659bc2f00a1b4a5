// The arithmetic on layouts, against a plain list of every element's position.
#include "input/values/geometry.hpp"

#include <map>
#include <numeric>
#include <set>

#include "assertions.hpp"
#include "input/draws.hpp"
#include "input/values/layout.hpp"

namespace warpdiff::test {
namespace {

using namespace input;

std::vector<TensorLayout> random_layouts() {
  const Target target = [](Draws& t) {
    Extents shape;
    for (std::size_t rank = t.size("rank", 0, 4); rank > 0; --rank) shape.push_back(t.size("extent", 0, 4));
    t.layout("layout", shape, layouts::any);
  };
  // No draw gives the last, which is every second column of five.
  std::vector<TensorLayout> all{{.shape = {3, 3}, .strides = {5, 2}}};
  for (const Input& input : lineage(target, 0, 600)) all.push_back(layout_in(input.values.back()));
  return all;
}

std::vector<std::size_t> positions_in(const TensorLayout& layout) {
  std::vector<std::size_t> positions{layout.offset};
  for (std::size_t dimension = 0; dimension < layout.shape.rank(); ++dimension) {
    std::vector<std::size_t> longer;
    for (const std::size_t position : positions) {
      for (std::size_t step = 0; step < layout.shape[dimension]; ++step)
        longer.push_back(position + step * layout.strides[dimension]);
    }
    positions = std::move(longer);
  }
  return positions;
}

std::string name_of(const TensorLayout& layout) { return describe_extents(layout.shape) + describe_layout(layout); }

TEST(Geometry, GatheringTakesEachElementFromItsPosition) {
  for (const TensorLayout& layout : random_layouts()) {
    ASSERT_EQ(layout_problem(layout), "");
    std::vector<std::size_t> storage(layout.storage_size());
    std::iota(storage.begin(), storage.end(), 0);
    std::vector<std::size_t> elements(layout.shape.count());
    gather(elements.data(), storage.data(), layout, sizeof(std::size_t));
    ASSERT_EQ(elements, positions_in(layout)) << name_of(layout);
    for (std::size_t index = 0; index < elements.size(); ++index)
      ASSERT_EQ(position_of(layout, index), elements[index]);
  }
}

TEST(Geometry, AGapIsExactlyWhatNoElementCovers) {
  for (const TensorLayout& layout : random_layouts()) {
    const std::vector<std::size_t> listed = positions_in(layout);
    const std::set<std::size_t> elements(listed.begin(), listed.end());
    const TensorLayout ordered = in_memory_order(layout);
    const std::size_t end = layout.storage_size();
    ASSERT_TRUE(elements.empty() || *elements.rbegin() + 1 == end) << name_of(layout);
    std::optional<std::size_t> next_gap;
    for (std::size_t position = end; position-- > 0;) {
      if (!elements.contains(position)) next_gap = position;
      ASSERT_EQ(first_gap(ordered, position, end), next_gap) << name_of(layout) << " at " << position;
    }
    std::vector<std::size_t> in_runs;
    for_each_run(ordered, [&](std::size_t position, std::size_t count) {
      for (; count > 0; --count) in_runs.push_back(position++);
    });
    ASSERT_EQ(in_runs, std::vector(elements.begin(), elements.end())) << name_of(layout);
  }
}

TEST(Geometry, ImpossibleLayoutsAreNamed) {
  EXPECT_TRUE(contains(layout_problem({.shape = {2, 3}, .strides = {2, 1}}), "overlap"));
  EXPECT_TRUE(contains(layout_problem({.shape = {2, 3}, .strides = {-3, 1}}), "negative"));
  EXPECT_TRUE(contains(layout_problem({.shape = {2, 3}, .strides = {1}}), "number of dimensions"));
  EXPECT_TRUE(contains(shape_problem({2, -1}), "a negative size in its shape (2, -1)"));
  EXPECT_TRUE(contains(shape_problem({0, 1LL << 40, 1LL << 40}), "more than 2^48"));
}

// The sorts of layout that a chain of mutants takes, for a shape in which no two of them look alike.
std::set<std::string> sorts_among(const Layouts& allowed) {
  const Extents shape{2, 3, 5};
  std::set<std::string> sorts;
  for (const Input& input : lineage([&](Draws& t) { t.layout("layout", shape, allowed); }, 0, 400)) {
    const auto [unused_shape, strides, offset] = layout_in(input.values[0]);
    std::map<std::size_t, std::size_t> extent_by_stride;
    for (std::size_t dimension = 0; dimension < shape.rank(); ++dimension) {
      if (strides[dimension] != 0) extent_by_stride[strides[dimension]] = shape[dimension];
    }
    const auto note = [&](bool holds, const char* sort) { return holds && sorts.insert(sort).second; };
    note(offset != 0, "sliced");
    note(offset % 4 != 0, "misaligned");
    note(extent_by_stride.size() < shape.rank(), "broadcast");
    note(strides[2] != 1, "without unit stride");
    std::size_t tight = 1;
    std::size_t inner_extent = SIZE_MAX;
    for (const auto& [stride, extent] : extent_by_stride) {
      note(stride != tight, tight == 1 ? "stepped" : "padded");
      note(tight != 1 && stride % 4 != 0, "misaligned");
      note(extent > std::exchange(inner_extent, extent), "permuted");
      tight = stride * extent;
    }
  }
  return sorts;
}

TEST(Layouts, TheSearchTakesAllThatAreAllowedAndNoOthers) {
  using Sorts = std::set<std::string>;
  EXPECT_EQ(sorts_among(layouts::padded), (Sorts{"padded", "misaligned"}));
  EXPECT_EQ(sorts_among(layouts::stepped), (Sorts{"stepped", "misaligned", "without unit stride"}));
  EXPECT_EQ(sorts_among(layouts::permuted), (Sorts{"permuted", "misaligned", "without unit stride"}));
  EXPECT_EQ(sorts_among(layouts::sliced), (Sorts{"sliced", "misaligned"}));
  EXPECT_EQ(sorts_among(layouts::broadcast), (Sorts{"broadcast", "misaligned", "without unit stride"}));
  EXPECT_EQ(sorts_among(layouts::any.with_unit_stride().aligned_to(4)),
            (Sorts{"padded", "permuted", "sliced", "broadcast"}));
}

}  // namespace
}  // namespace warpdiff::test
