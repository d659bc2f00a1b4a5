// A large array as a few segments, each a pattern with a seed. An edit is a short segment between long ones.
// Saved inputs depend on what these give, so a pattern never changes. docs/formats.md specifies them.
#pragma once

#include "input/values/scalar.hpp"

namespace warpdiff::input {

// Saved inputs hold these numbers: add at the end only.
enum class Pattern : std::uint8_t {
  repeat,   // the elements in turn
  choose,   // one of the elements, at random
  uniform,  // between the two elements, at random
  ramp,     // from the first element up to the second, over a period
  scatter,  // the same values, in a fixed disorder
};
inline constexpr std::array<std::string_view, 5> kPatternNames{"repeat", "choose", "uniform", "ramp", "scatter"};

constexpr std::string_view name_of(Pattern pattern) { return kPatternNames[static_cast<std::size_t>(pattern)]; }
constexpr bool has_bounds(Pattern pattern) { return pattern >= Pattern::uniform; }
constexpr bool has_period(Pattern pattern) { return pattern >= Pattern::ramp; }

struct Segment {
  Pattern pattern = Pattern::repeat;
  std::uint64_t count = 0;
  Bytes elements;
  std::uint64_t seed = 0;  // or the period
  std::uint64_t skip = 0;  // how far into the pattern it starts, so that cutting it changes no element

  bool is_constant(ElementType type) const { return pattern == Pattern::repeat && elements.size() == size_of(type); }
  bool operator==(const Segment&) const = default;
};

using Recipe = std::vector<Segment>;

inline constexpr std::size_t kMaxRecipeBytes = std::size_t{16} << 30;

// Whether an array of that size is made as a recipe.
constexpr bool is_large(ElementType type, std::size_t size) { return size > 1 && size * size_of(type) > (32 << 10); }

// Why a recipe from outside cannot be expanded, or nothing.
std::string recipe_problem(ElementType type, const Recipe& recipe);

std::size_t size_of(const Recipe& recipe);
Bits component_of(ElementType type, const Recipe& recipe, std::size_t index);
void expand(ElementType type, const Recipe& recipe, void* to);

// Appends `count` elements of `from`, starting at `first`, as far as it has them.
void append_part(const Recipe& from, std::size_t first, std::size_t count, Recipe& to);

// Gives the same elements with fewer and plainer segments.
void tidy(ElementType type, Recipe& recipe);

// The first element in which two recipes of one size differ, or that size.
std::size_t first_difference(ElementType type, const Recipe& a, const Recipe& b);

}  // namespace warpdiff::input
