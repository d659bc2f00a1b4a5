// Random arrays and lists.
#include "input/mutate/generate.hpp"

#include "input/mutate/mutate_layout.hpp"
#include "input/values/edit.hpp"
#include "input/values/order.hpp"

namespace warpdiff::input {
namespace {

// Sets each component of `count` listed elements to `make(range, uniform, index)`.
template <class Make>
void set_each(const Domain& domain, std::size_t first, std::size_t count, Value& array, Make make) {
  const std::size_t stride = domain.type.components;
  std::uint8_t* const data = array.data.data();
  for (std::size_t component = 0; component < stride; ++component) {
    const Range range(domain, component);
    const UniformComponents uniform(range);
    const Scalar scalar = range.scalar();
    for (std::size_t index = first * stride + component; index < (first + count) * stride; index += stride)
      store(scalar, data, index, make(range, uniform, index));
  }
}

void fill_with_noise(std::span<std::uint8_t> bytes, Random& random) {
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(std::uint64_t)) {
    const std::uint64_t word = random.next();
    if (at + sizeof(word) <= bytes.size()) {
      std::memcpy(&bytes[at], &word, sizeof(word));
    } else {
      std::memcpy(&bytes[at], &word, bytes.size() - at);
    }
  }
}

// Sets each word after the first `few` to a random one of those first words.
template <class Word>
void choose_among_first(std::span<std::uint8_t> bytes, std::size_t few, Random& random) {
  constexpr std::size_t kChoicesInWord = 4;
  std::uint64_t bits = 0;
  for (std::size_t index = few; index < bytes.size() / sizeof(Word); ++index, bits >>= 16) {
    if ((index - few) % kChoicesInWord == 0) bits = random.next();
    std::memcpy(&bytes[index * sizeof(Word)], &bytes[((bits & 0xffff) * few >> 16) * sizeof(Word)], sizeof(Word));
  }
}

// Fills `count` listed elements, from `first` on, in one of several patterns.
void randomize(const Domain& domain, std::size_t first, std::size_t count, Random& random, Value& array) {
  // Interesting values are slow to make, and soon repeat anyway.
  constexpr std::size_t kMostInteresting = 32;
  const Scalar scalar = domain.type.scalar;
  const std::size_t stride = domain.type.components;
  const std::span<std::uint8_t> bytes(array.at(first), array.at(first + count));
  const auto start_with = [&](std::size_t few) {
    set_each(domain, first, std::min(few, count), array,
             [&](const Range& range, const auto&, std::size_t) { return generate_component(range, random); });
  };
  const auto choose_among = [&](std::size_t few) {
    start_with(few);
    if (count <= few) return;
    if (stride == 1)
      return with_word_of(scalar, [&](auto word) { choose_among_first<decltype(word)>(bytes, few, random); });
    set_each(domain, first + few, count - few, array, [&](const Range&, const auto&, std::size_t index) {
      return load(scalar, bytes.data(), random.below(few) * stride + index % stride);
    });
  };
  const std::size_t few = 1 + random.skewed_up_to(7);
  switch (random.below(10)) {
    case 0: return set_to_simplest(domain, first, count, array.data);
    case 1: return choose_among(kMostInteresting);
    case 2:
    case 3:  // a short period gives runs
      start_with(few);
      return repeat_start(bytes, few * size_of(domain.type));
    case 4: return choose_among(few);  // a few values give ties
    case 5:                            // a ramp, up or down
      return set_each(domain, first, count, array, [&](const Range& range, const auto& uniform, std::size_t index) {
        const std::size_t element = stride == 1 ? index : index / stride;
        const Bits bits =
            from_integer(scalar, static_cast<std::int64_t>(few > 1 ? element : first + count - 1 - element));
        return range.contains(bits) ? bits : uniform(random);
      });
    case 6: {  // values of similar size, as in real data; values from the whole range would overflow every sum
      const auto reach = static_cast<double>(std::uint64_t{1} << random.skewed_up_to(15));
      if (is_text(scalar)) break;
      return set_each(domain, first, count, array, [&](const Range& range, const auto& uniform, std::size_t) {
        const Bits bits = from_double(scalar, reach * (2 * random.fraction() - 1));
        return range.contains(bits) ? bits : uniform(random);
      });
    }
    default: break;
  }
  if (is_unrestricted(domain)) return fill_with_noise(bytes, random);
  set_each(domain, first, count, array,
           [&](const Range&, const auto& uniform, std::size_t) { return uniform(random); });
}

// Sets the segment's bounds to the whole range or a part of it. Returns false if the domain lacks a value between them.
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
  Segment segment{.pattern = Pattern::repeat, .count = count};
  // Only a repeat is expanded as fast as memory is copied.
  const bool is_huge = count * size_of(domain.type) > kMaxListedBytes;
  const bool takes_bounds = is_ordered(domain) || (!is_huge && random.one_in(2));
  if (takes_bounds && set_bounds(domain, random, segment)) {
    if (!is_ordered(domain) && !random.one_in(3)) {
      segment.pattern = Pattern::uniform;
      segment.seed = random.below(UINT32_MAX);
    } else {
      segment.pattern = domain.is_sorted || random.one_in(2) ? Pattern::ramp : Pattern::scatter;
      segment.seed = count;
    }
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
  constexpr std::size_t kByteBudget = 32 << 10;  // later rows get the least size, since a list has no recipe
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
      std::size_t size = sizes.min;
      if (bytes < kByteBudget) size = is_rectangular ? shared_size : generate_size(sizes, random);
      insert_random(row, 0, size, random, array);
      finish_edits(row, /*was_large=*/false, random, array);
    }
    bytes += array.size() * size_of(row.type);
  }
}

// Merges segments and shortens their lists of elements, until the recipe is a few KiB at most. The size stays the same.
void limit_recipe_size(Random& random, Value& array) {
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
  normalize_recipe(array);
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
  if (size <= kept) {
    erase(value, size, kept - size);
  } else {
    insert_random(domain, kept, size - kept, random, value);
  }
}

void finish_edits(const Domain& domain, bool was_large, Random& random, Value& value) {
  if (domain.shape != Shape::array) return;
  if (!was_large && !value.is_recipe() && is_large(value.type, value.size())) {
    value.recipe = as_recipe(value);
    value.data.clear();
  }
  if (value.is_recipe()) normalize_recipe(value);
  if (value.is_recipe()) limit_recipe_size(random, value);
  if (!is_ordered(domain) || !put_in_order(domain, value) || !value.is_recipe()) return;
  // put_in_order has replaced the recipe by the simplest one. Most edits would end there, so take a random one instead.
  value.recipe = {random_segment(domain, value.size(), random)};
  normalize_recipe(value);
  put_in_order(domain, value);
}

void generate(const Domain& domain, Random& random, Value& value) {
  value.clear();
  if (domain.shape == Shape::choice) return take_option(domain, random.below(domain.option_count), value);
  if (domain.shape == Shape::layout) return generate_layout(domain, random, value);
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
