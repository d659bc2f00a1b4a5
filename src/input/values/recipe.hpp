// A recipe describes a large array as a few segments, each of which is generated from a pattern and a seed. An edit
// becomes a short segment between long ones.
// Saved inputs depend on the elements that a pattern gives, so a pattern may never change. docs/formats.md specifies
// them.
#pragma once

#include "input/values/scalar.hpp"

namespace warpdiff::input {

// Saved inputs hold these numbers, so add new patterns only at the end.
enum class Pattern : std::uint8_t {
  repeat,   // the elements in turn
  choose,   // one of the elements, at random
  uniform,  // between the two elements, at random
  ramp,     // from the first element up to the second, over a period
  scatter,  // the values of a ramp, in a fixed permutation
};
inline constexpr std::array<std::string_view, 5> kPatternNames{"repeat", "choose", "uniform", "ramp", "scatter"};

constexpr std::string_view name_of(Pattern pattern) { return kPatternNames[static_cast<std::size_t>(pattern)]; }
constexpr bool has_bounds(Pattern pattern) { return pattern >= Pattern::uniform; }
constexpr bool has_period(Pattern pattern) { return pattern >= Pattern::ramp; }

struct Segment {
  Pattern pattern = Pattern::repeat;
  std::uint64_t count = 0;
  Bytes elements;
  std::uint64_t seed = 0;  // for a ramp or a scatter, the period
  std::uint64_t skip = 0;  // how far into the pattern it starts, so that cutting it changes no element

  bool is_constant(ElementType type) const { return pattern == Pattern::repeat && elements.size() == size_of(type); }
  bool operator==(const Segment&) const = default;
};

using Recipe = std::vector<Segment>;

inline constexpr std::size_t kMaxRecipeBytes = std::size_t{16} << 30;

// Whether an array of that size is generated as a recipe.
constexpr bool is_large(ElementType type, std::size_t size) { return size > 1 && size * size_of(type) > (32 << 10); }

// Why a recipe, such as one from a file, cannot be expanded. Empty if it is valid.
std::string recipe_problem(ElementType type, const Recipe& recipe);

std::size_t size_of(const Recipe& recipe);
Bits component_of(ElementType type, const Recipe& recipe, std::size_t index);
void expand(ElementType type, const Recipe& recipe, void* to);

// Appends up to `count` elements of `from`, starting at `first`.
void append_part(const Recipe& from, std::size_t first, std::size_t count, Recipe& to);

// Rewrites the recipe with fewer and simpler segments that give the same elements.
void tidy(ElementType type, Recipe& recipe);

// The index of the first element in which two recipes of equal size differ, or that size if none does.
std::size_t first_difference(ElementType type, const Recipe& a, const Recipe& b);

}  // namespace warpdiff::input
