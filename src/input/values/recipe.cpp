#include "input/values/recipe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "input/values/pattern_loops.hpp"

namespace warpdiff::input {
namespace {

// Computes one component, such as x, of each element of a segment.
class ComponentGenerator {
 public:
  ComponentGenerator(ElementType type, const Segment& segment, std::size_t component)
      : type_(type), segment_(segment), component_(component), listed_(segment.elements.size() / size_of(type)) {
    if (!has_bounds(segment.pattern)) return;
    first_ = ordinal(type.scalar, listed(0));
    last_ = ordinal(type.scalar, listed(1));
    low_ = static_cast<double>(to_number(type.scalar, listed(0)));
    high_ = static_cast<double>(to_number(type.scalar, listed(1)));
  }

  Bits at(std::uint64_t index) const {
    const std::uint64_t position = segment_.skip + index;
    const std::uint64_t period = segment_.seed;
    switch (segment_.pattern) {
      case Pattern::repeat: return listed(position % listed_);
      case Pattern::choose: return listed(__uint128_t{random_word(segment_.seed, position)} * listed_ >> 64);
      case Pattern::uniform: return between(random_word(segment_.seed, position * type_.components + component_));
      case Pattern::ramp: return nth(position % period * choices() / period);
      default: return nth(__uint128_t{position} * kScatterPrime % period * choices() / period);
    }
  }

 private:
  Bits listed(std::size_t index) const {
    return load(type_.scalar, segment_.elements.data(), index * type_.components + component_);
  }
  __uint128_t choices() const { return __uint128_t{last_ - first_} + 1; }
  Bits nth(std::uint64_t offset) const { return from_ordinal(type_.scalar, first_ + offset); }

  Bits between(std::uint64_t word) const {
    if (!is_float(type_.scalar) || !std::isfinite(low_) || !std::isfinite(high_)) return nth(word * choices() >> 64);
    const double share = static_cast<double>(word >> 11) * 0x1p-53;
    // Volatile, since fusing either product with the sum would give other values.
    const volatile double from_low = low_ * (1 - share);
    const volatile double from_high = high_ * share;
    const std::uint64_t position = ordinal(type_.scalar, from_number(type_.scalar, from_low + from_high));
    return from_ordinal(type_.scalar, std::clamp(position, first_, last_));
  }

  ElementType type_;
  const Segment& segment_;
  std::size_t component_;
  std::size_t listed_;
  std::uint64_t first_ = 0, last_ = 0;  // ordinals
  double low_ = 0, high_ = 0;
};

void expand(ElementType type, const Segment& segment, std::uint8_t* to) {
  if (expand_in_loop(type, segment, to)) return;
  const std::size_t total = segment.count * size_of(type);
  const std::size_t computed = segment.pattern == Pattern::repeat ? std::min(segment.elements.size(), total) : total;
  const std::size_t count = computed / size_of(type);
  for (std::size_t component = 0; component < type.components; ++component) {
    const ComponentGenerator generator(type, segment, component);
    for (std::size_t index = 0; index < count; ++index) {
      store(type.scalar, to, index * type.components + component, generator.at(index));
    }
  }
  for (std::size_t done = computed; done < total; done *= 2) std::memcpy(to + done, to, std::min(done, total - done));
}

std::string segment_problem(ElementType type, const Segment& segment) {
  constexpr std::uint64_t kLongestPeriod = std::uint64_t{1} << 48;
  const std::string_view name = name_of(segment.pattern);
  if (segment.count == 0) return "a segment has a count of 0";
  if (segment.elements.empty() || segment.elements.size() % size_of(type) != 0) {
    return fmt::format("{} needs at least one whole element", name);
  }
  if (segment.skip > kLongestPeriod) return "a segment skips more than 2^48 elements";
  if (!has_bounds(segment.pattern)) return "";
  if (segment.elements.size() != 2 * size_of(type)) return fmt::format("{} needs two elements, its bounds", name);
  if (type.scalar == Scalar::character) return fmt::format("{} cannot make characters", name);
  for (std::size_t component = 0; component < type.components; ++component) {
    const auto bound = [&](std::size_t at) {
      return ordinal(type.scalar, load(type.scalar, segment.elements.data(), at));
    };
    if (bound(component) > bound(type.components + component))
      return fmt::format("{} needs its lower bound first", name);
  }
  const bool lacks_period = has_period(segment.pattern) && (segment.seed == 0 || segment.seed > kLongestPeriod);
  return lacks_period ? fmt::format("{} needs a period from 1 to 2^48", name) : "";
}

void tidy(ElementType type, Segment& segment) {
  constexpr std::size_t kLongestListed = 32;
  const std::size_t size = size_of(type);
  const std::size_t listed = segment.elements.size() / size;
  if (segment.pattern == Pattern::repeat || segment.count <= kLongestListed) {
    const std::uint64_t count = segment.count;
    if (segment.pattern == Pattern::repeat) segment.count = std::min<std::uint64_t>(count, listed);
    Bytes elements(segment.count * size);
    expand(type, segment, elements.data());
    segment = {.pattern = Pattern::repeat, .count = count, .elements = std::move(elements)};
  }
  const Bytes& elements = segment.elements;
  if (std::equal(elements.data() + size, elements.data() + elements.size(), elements.data())) {
    segment = {
        .pattern = Pattern::repeat, .count = segment.count, .elements = Bytes(elements.data(), elements.data() + size)};
  }
}

// Whether `b` from element `in_b` on gives the same elements as `a` does from `in_a` on. It compares only the two
// descriptions, so it may miss a match.
bool gives_same_elements(ElementType type, const Segment& a, std::uint64_t in_a, const Segment& b, std::uint64_t in_b) {
  if (a.pattern != b.pattern || a.seed != b.seed || a.elements != b.elements) return false;
  const std::uint64_t period = a.pattern == Pattern::repeat ? a.elements.size() / size_of(type) : UINT64_MAX;
  return (a.skip + in_a) % period == (b.skip + in_b) % period;
}

// Where a segment of listed elements touches a constant segment, moves the elements at that end which equal the
// constant into the constant segment.
void extend_constant(ElementType type, Segment& constant, Segment& listed, bool is_listed_first) {
  const std::size_t size = size_of(type);
  Bytes& elements = listed.elements;
  if (!constant.is_constant(type) || listed.pattern != Pattern::repeat || listed.is_constant(type) ||
      elements.size() != listed.count * size) {
    return;
  }
  // The loop ends, since a segment that is not constant has an element that differs.
  std::size_t equal = 0;
  while (std::memcmp(&elements[(is_listed_first ? listed.count - 1 - equal : equal) * size], constant.elements.data(),
                     size) == 0) {
    ++equal;
  }
  constant.count += equal;
  listed.count -= equal;
  listed.skip = is_listed_first ? 0 : equal;
  tidy(type, listed);
}

}  // namespace

std::string recipe_problem(ElementType type, const Recipe& recipe) {
  std::uint64_t room = kMaxRecipeBytes / size_of(type);
  for (const Segment& segment : recipe) {
    if (std::string problem = segment_problem(type, segment); !problem.empty()) return problem;
    if (segment.count > room) return fmt::format("it makes more than {} GiB", kMaxRecipeBytes >> 30);
    room -= segment.count;
  }
  return recipe.empty() ? "it has no segments" : "";
}

std::size_t size_of(const Recipe& recipe) {
  std::size_t size = 0;
  for (const Segment& segment : recipe) size += segment.count;
  return size;
}

Bits component_of(ElementType type, const Recipe& recipe, std::size_t index) {
  std::size_t element = index / type.components;
  const Segment* segment = recipe.data();
  for (; element >= segment->count; ++segment) element -= segment->count;
  return ComponentGenerator(type, *segment, index % type.components).at(element);
}

void expand(ElementType type, const Recipe& recipe, void* to) {
  auto* next = static_cast<std::uint8_t*>(to);
  for (const Segment& segment : recipe) {
    expand(type, segment, next);
    next += segment.count * size_of(type);
  }
}

void append_part(const Recipe& from, std::size_t first, std::size_t count, Recipe& to) {
  for (const Segment& segment : from) {
    const std::size_t skipped = std::min<std::size_t>(first, segment.count);
    const std::size_t taken = std::min<std::size_t>(count, segment.count - skipped);
    if (taken > 0)
      to.push_back({.pattern = segment.pattern,
                    .count = taken,
                    .elements = segment.elements,
                    .seed = segment.seed,
                    .skip = segment.skip + skipped});
    first -= skipped;
    count -= taken;
  }
}

void tidy(ElementType type, Recipe& recipe) {
  for (Segment& segment : recipe) tidy(type, segment);
  // Repeats until nothing changes, since one merge can allow another, and replaying a tidy recipe must not change it.
  for (Recipe before; before != recipe;) {
    before = std::exchange(recipe, {});
    for (Segment segment : before) {
      if (!recipe.empty()) {
        extend_constant(type, recipe.back(), segment, /*is_listed_first=*/false);
        extend_constant(type, segment, recipe.back(), /*is_listed_first=*/true);
      }
      if (!recipe.empty() && gives_same_elements(type, recipe.back(), recipe.back().count, segment, 0)) {
        recipe.back().count += segment.count;
      } else {
        recipe.push_back(std::move(segment));
      }
    }
  }
}

std::size_t first_difference(ElementType type, const Recipe& a, const Recipe& b) {
  std::size_t done = 0;
  std::uint64_t in_left = 0;
  std::uint64_t in_right = 0;
  for (auto left = a.begin(), right = b.begin(); left != a.end() && right != b.end();) {
    const std::uint64_t shared = std::min(left->count - in_left, right->count - in_right);
    const std::uint64_t unsure = gives_same_elements(type, *left, in_left, *right, in_right) ? 0 : shared;
    for (std::uint64_t index = 0; index < unsure * type.components; ++index) {
      const auto [element, component] = std::pair(index / type.components, index % type.components);
      if (ComponentGenerator(type, *left, component).at(in_left + element) !=
          ComponentGenerator(type, *right, component).at(in_right + element)) {
        return done + element;
      }
    }
    done += shared;
    in_left = (in_left + shared) % left->count;
    in_right = (in_right + shared) % right->count;
    if (in_left == 0) ++left;
    if (in_right == 0) ++right;
  }
  return done;
}

}  // namespace warpdiff::input
