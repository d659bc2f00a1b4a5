// Random arrays and lists.
#include "input/generate.hpp"

#include "input/edit.hpp"
#include "input/order.hpp"

namespace warpdiff::input {
namespace {

// Sets listed elements.
void randomize(const Domain& domain, std::size_t first, std::size_t count, Random& random, Value& array) {
  const Scalar scalar = domain.type.scalar;
  const std::size_t stride = domain.type.components;
  const std::size_t start = first * stride;
  const auto at = [&](std::size_t index) { return load(scalar, array.data.data(), index); };
  const auto set = [&](auto make) {
    for_each_component(domain, first, count, [&](const Range& range, std::size_t index) {
      store(scalar, array.data.data(), index, make(range, index));
    });
  };
  const std::size_t few = 1 + random.skewed_up_to(7);
  const auto is_among_few = [&](std::size_t index) { return index < start + few * stride; };
  switch (random.below(10)) {
    case 0: return set([](const Range& range, std::size_t) { return range.simplest(); });
    case 1: return set([&](const Range& range, std::size_t) { return generate_component(range, random); });
    case 2:
    case 3:  // a short period gives runs
      return set([&](const Range& range, std::size_t index) {
        return is_among_few(index) ? generate_component(range, random) : at(index - few * stride);
      });
    case 4:  // a few values give ties
      return set([&](const Range& range, std::size_t index) {
        return is_among_few(index) ? generate_component(range, random)
                                   : at(start + random.below(few) * stride + index % stride);
      });
    case 5:  // a ramp, up or down
      return set([&](const Range& range, std::size_t index) {
        const std::size_t element = index / stride;
        const Bits bits = from_number(scalar, static_cast<Number>(few > 1 ? element : first + count - 1 - element));
        return range.contains(bits) ? bits : uniform_component(range, random);
      });
    case 6: {  // of one magnitude, as real data is, where the whole range would overflow every sum
      const auto reach = static_cast<double>(std::uint64_t{1} << random.skewed_up_to(15));
      return set([&](const Range& range, std::size_t) {
        const Bits bits = from_number(scalar, reach * (2 * random.fraction() - 1));
        return range.contains(bits) && !is_text(scalar) ? bits : uniform_component(range, random);
      });
    }
    default: return set([&](const Range& range, std::size_t) { return uniform_component(range, random); });
  }
}

// The whole range, or a part of it. Returns false if the domain lacks some value between the bounds.
bool set_bounds(const Domain& domain, Random& random, Segment& segment) {
  const bool is_whole = random.one_in(2);
  bool is_covered = true;
  segment.elements.resize(2 * size_of(domain.type));
  for_each_component(domain, 0, 1, [&](const Range& range, std::size_t index) {
    const Scalar scalar = range.scalar();
    Bits low = is_whole ? range.low() : generate_component(range, random);
    Bits high = is_whole ? range.high() : generate_component(range, random);
    if (ordinal(scalar, low) > ordinal(scalar, high)) std::swap(low, high);
    is_covered &= range.covers(low, high);
    store(scalar, segment.elements.data(), index, low);
    store(scalar, segment.elements.data(), domain.type.components + index, high);
  });
  return is_covered;
}

Segment random_segment(const Domain& domain, std::size_t count, Random& random) {
  Segment segment{Pattern::repeat, count};
  // Only a repeat is expanded as fast as memory is copied.
  const bool is_huge = count * size_of(domain.type) > kMaxListedBytes;
  const bool takes_bounds = is_ordered(domain) || (!is_huge && random.one_in(2));
  if (takes_bounds && set_bounds(domain, random, segment)) {
    const bool is_uniform = !is_ordered(domain) && !random.one_in(3);
    segment.pattern = is_uniform                             ? Pattern::uniform
                      : domain.is_sorted || random.one_in(2) ? Pattern::ramp
                                                             : Pattern::scatter;
    segment.seed = is_uniform ? random.below(UINT32_MAX) : count;
    return segment;
  }
  // Primes, so that an index that is off by a power of two reads another value.
  constexpr std::array<std::size_t, 6> kPeriods{1, 1, 3, 7, 31, 61};
  Value listed = empty_array(domain.type);
  listed.data.resize(random.pick(kPeriods) * size_of(domain.type));
  randomize(domain, 0, listed.size(), random, listed);
  segment.elements = std::move(listed.data);
  if (is_huge || random.one_in(2)) return segment;
  segment.pattern = Pattern::choose;
  segment.seed = random.below(UINT32_MAX);
  return segment;
}

void insert_rows(const Domain& row, std::size_t at, std::size_t count, Random& random, Value& list) {
  constexpr std::size_t kByteBudget = 32 << 10;  // past it rows are short, since a list has no recipe
  const Sizes sizes = sizes_of(row);
  const bool is_rectangular = random.one_in(4);
  const std::size_t shared_size = generate_size(sizes, random);
  list.rows.insert(list.rows.begin() + static_cast<std::ptrdiff_t>(at), count, empty_array(row.type));
  std::size_t bytes = 0;
  for (std::size_t index = at; index < at + count; ++index) {
    Value& array = list.rows[index];
    if (bytes < kByteBudget && index > at && random.one_in(8)) {
      array = list.rows[at + random.below(index - at)];
    } else {
      const std::size_t size = bytes >= kByteBudget ? sizes.min
                               : is_rectangular     ? shared_size
                                                    : generate_size(sizes, random);
      insert_random(row, 0, size, random, array);
      finish_edits(row, /*was_large=*/false, random, array);
    }
    bytes += array.size() * size_of(row.type);
  }
}

// Gives up detail until the recipe is a few KiB at most.
void abridge(Random& random, Value& array) {
  constexpr std::size_t kMostSegments = 32;
  constexpr std::size_t kMostBytes = 2048;
  Recipe& recipe = array.recipe;
  while (recipe.size() > kMostSegments) {
    const auto dropped = recipe.begin() + static_cast<std::ptrdiff_t>(1 + random.below(recipe.size() - 1));
    std::prev(dropped)->count += dropped->count;
    recipe.erase(dropped);
  }
  std::size_t bytes = 0;
  for (const Segment& segment : recipe) bytes += segment.elements.size();
  const std::size_t size = size_of(array.type);
  const std::size_t share =
      bytes <= kMostBytes ? bytes : std::max<std::size_t>(kMostBytes / recipe.size() / size, 2) * size;
  for (Segment& segment : recipe) segment.elements.resize(std::min(segment.elements.size(), share));
  settle(array);
}

}  // namespace

void insert_random(const Domain& domain, std::size_t at, std::size_t count, Random& random, Value& value) {
  if (domain.shape == Shape::list) return insert_rows(*domain.row, at, count, random, value);
  if (value.is_recipe() || is_large(domain.type, count)) {
    return insert(value, at, from_segment(domain.type, random_segment(domain, count, random)));
  }
  value.data.insert(value.at(at), count * size_of(domain.type), 0);
  randomize(domain, at, count, random, value);
}

void resize_randomly(const Domain& domain, std::size_t size, Random& random, Value& value) {
  const std::size_t kept = value.size();
  size <= kept ? erase(value, size, kept - size) : insert_random(domain, kept, size - kept, random, value);
}

void finish_edits(const Domain& domain, bool was_large, Random& random, Value& value) {
  if (domain.shape != Shape::array) return;
  if (!was_large && !value.is_recipe() && is_large(value.type, value.size())) {
    value.recipe = as_recipe(value);
    value.data.clear();
  }
  if (value.is_recipe()) settle(value);
  if (value.is_recipe()) abridge(random, value);
  if (!is_ordered(domain) || !put_in_order(domain, value) || !value.is_recipe()) return;
  value.recipe = {random_segment(domain, value.size(), random)};  // or most edits would end at the simplest recipe
  settle(value);
  put_in_order(domain, value);
}

void generate(const Domain& domain, Random& random, Value& value) {
  value.clear();
  if (domain.shape == Shape::choice) return take_option(domain, random.below(domain.option_count), value);
  if (value.is_sequence()) {
    insert_random(domain, 0, generate_size(sizes_of(domain), random), random, value);
    return finish_edits(domain, /*was_large=*/false, random, value);
  }
  value.data.resize(size_of(domain.type));
  for_each_component(domain, 0, 1, [&](const Range& range, std::size_t index) {
    value.set_component(index, generate_component(range, random));
  });
}

}  // namespace warpdiff::input
