#include "input/mutate/mutators.hpp"

#include <cmath>

#include "input/mutate/generate.hpp"
#include "input/mutate/mutate_layout.hpp"
#include "input/values/edit.hpp"
#include "input/values/tensor_edit.hpp"

namespace warpdiff::input {
namespace {

// Replaces a random component by `change(range, old bits)`.
template <class Change>
void change_component(Mutation& m, Change change) {
  const std::size_t index = random_index(m.value.component_count(), m.random);
  const Range range(m.domain, index);
  const Bits bits = change(range, m.value.component(index)) & low_bits(width_of(range.scalar()));
  m.value.set_component(index, range.contains(bits) ? bits : generate_component(range, m.random));
}

struct ElementRun {
  std::size_t first, size;
};

// A random run of consecutive elements, whose size is a multiple of `unit`. Some runs are an aligned warp or tile.
ElementRun random_run(std::size_t total, std::size_t longest, Random& random, std::size_t unit = 1) {
  const std::size_t units = std::min(total, longest) / unit;
  if (unit == 1 && random.one_in(4)) {
    const std::size_t tile = std::size_t{1} << random.below(std::bit_width(units));
    return {.first = random.skewed_up_to(total / tile - 1) * tile, .size = tile};
  }
  const std::size_t size = (1 + random.skewed_up_to(units - 1)) * unit;
  return {.first = random_index(total - size + 1, random), .size = size};
}

ElementRun random_run(Mutation& m) { return random_run(m.value.size(), m.value.size(), m.random); }

// A random draw of this case or of its parent. For a list, it returns one of the rows.
const Value& other_draw(Mutation& m) {
  const Value& other = m.random.pick(m.earlier.empty() || m.random.one_in(2) ? m.parents : m.earlier);
  return other.rows.empty() ? other : m.random.pick(other.rows);
}

void set_interesting(Mutation& m) {
  change_component(m, [&](const Range& range, Bits) { return generate_component(range, m.random); });
}

void set_uniform(Mutation& m) {
  change_component(m, [&](const Range& range, Bits) { return uniform_component(range, m.random); });
}

void flip_bit(Mutation& m) {
  change_component(
      m, [&](const Range& range, Bits bits) { return bits ^ Bits { 1 } << m.random.below(width_of(range.scalar())); });
}

void add_small_step(Mutation& m) {
  change_component(m, [&](const Range& range, Bits bits) {
    const std::uint64_t step = (1 + m.random.skewed_up_to(31)) * range.step();
    return m.random.one_in(2) ? bits + step : bits - step;
  });
}

void scale(Mutation& m) {
  constexpr std::array<double, 6> kFactors{-1, 2, 0.5, 1.125, 0.875, 1024};
  change_component(m, [&](const Range& range, Bits bits) {
    return range.clamp(from_number(range.scalar(), to_number(range.scalar(), bits) * m.random.pick(kFactors)));
  });
}

// Copies one component over another, perhaps negated or off by one. That gives ties, near ties and terms that cancel.
void copy_component(Mutation& m) {
  const Bits bits = m.value.component(m.random.below(m.value.component_count()));
  change_component(m, [&](const Range& range, Bits) {
    switch (m.random.below(4)) {
      case 0: return is_float(range.scalar()) ? bits ^ sign_bit(range.scalar()) : -bits;
      case 1: return m.random.one_in(2) ? bits + 1 : bits - 1;
      default: return bits;
    }
  });
}

// Keys that match, and indices at an array's end, seldom arise by chance.
void copy_from_other_draw(Mutation& m) {
  const Value& other = other_draw(m);
  const std::size_t count = other.component_count();
  const bool takes_size = count == 0 || (other.shape == Shape::array && m.random.one_in(4));
  const Number number = takes_size ? static_cast<Number>(other.size() - m.random.up_to(count == 0 ? 0 : 1))
                                   : to_number(other.type.scalar, other.component(m.random.below(count)));
  change_component(m, [&](const Range& range, Bits) { return from_number(range.scalar(), number); });
}

// Writes all or part of another draw into this one, sometimes twice in a row. That puts a search pattern into a text,
// or one row into another.
void splice_other_draw(Mutation& m) {
  const Value& other = other_draw(m);
  if (other.type.components != m.value.type.components || other.size() == 0) return copy_from_other_draw(m);
  const ElementRun run =
      m.random.one_in(2) ? ElementRun{0, other.size()} : random_run(other.size(), other.size(), m.random);
  Value part = slice(other, run.first, run.size);
  convert(m.value.type.scalar, part);
  if (m.random.one_in(4)) insert(part, 0, Value(part));
  write_part(m, part);
}

void write_token(Mutation& m) {
  Value part = empty_array(m.value.type);
  assign_bytes(as_bytes(m.domain.tokens[m.random.below(m.domain.token_count)]), part);
  write_part(m, part);
}

void regenerate(Mutation& m) { generate(m.domain, m.random, m.value); }

void resize(Mutation& m) { resize_randomly(m.domain, generate_size(sizes_of(m.domain), m.random), m.random, m.value); }

void insert_run(Mutation& m) {
  const Sizes sizes = sizes_of(m.domain);
  const std::size_t size = m.value.size();
  const std::size_t units = 1 + m.random.skewed_up_to(std::min(sizes.max - size - 1, size + 7) / sizes.multiple);
  insert_random(m.domain, random_index(size + 1, m.random), units * sizes.multiple, m.random, m.value);
}

void erase_run(Mutation& m) {
  const Sizes sizes = sizes_of(m.domain);
  const ElementRun run = random_run(m.value.size(), m.value.size() - sizes.min, m.random, sizes.multiple);
  erase(m.value, run.first, run.size);
}

void refill_run(Mutation& m) {
  const ElementRun run = random_run(m);
  erase(m.value, run.first, run.size);
  insert_random(m.domain, run.first, run.size, m.random, m.value);
}

void repeat_element(Mutation& m) {
  const ElementRun run = random_run(m);
  fill(m.value, run.first, run.size, slice(m.value, run.first, 1));
}

void duplicate_run(Mutation& m) {
  const Sizes sizes = sizes_of(m.domain);
  const ElementRun run = random_run(m.value.size(), sizes.max - m.value.size(), m.random, sizes.multiple);
  insert(m.value, run.first, slice(m.value, run.first, run.size));
}

void copy_run(Mutation& m) {
  const ElementRun run = random_run(m);
  copy_within(m.value, run.first, m.random.up_to(m.value.size() - run.size), run.size);
}

void swap_elements(Mutation& m) {
  const std::size_t a = m.random.below(m.value.size());
  swap_within(m.value, a, m.random.below(m.value.size()));
}

void sort_run(Mutation& m) {
  const ElementRun run = m.random.one_in(2) ? ElementRun{0, m.value.size()} : random_run(m);
  const Scalar scalar = m.value.type.scalar;
  std::vector<std::uint64_t> ordinals(run.size);
  for (std::size_t i = 0; i < run.size; ++i) ordinals[i] = ordinal(scalar, m.value.component(run.first + i));
  std::sort(ordinals.begin(), ordinals.end());
  if (m.random.one_in(2)) std::reverse(ordinals.begin(), ordinals.end());
  for (std::size_t i = 0; i < run.size; ++i) m.value.set_component(run.first + i, from_ordinal(scalar, ordinals[i]));
}

// Calls `visit(first, axis)` for each run of the elements in one random row, column or other slice of a tensor.
template <class Visit>
void for_each_run_of_slice(Mutation& m, Visit visit) {
  const Axis axis(m.value.extents, m.random.below(m.value.extents.rank()));
  const std::size_t slice = random_index(axis.extent, m.random);
  for (std::size_t block = 0; block < axis.outer; ++block) visit((block * axis.extent + slice) * axis.inner, axis);
}

// Some failures need a whole row of one value, such as a row of logits that is all masked.
void fill_slice(Mutation& m) {
  Value one = slice(m.value, 0, 1);
  for_each_component(m.domain, 0, 1, [&](const Range& range, std::size_t index) {
    one.set_component(index, generate_component(range, m.random));
  });
  for_each_run_of_slice(m, [&](std::size_t first, const Axis& axis) { fill(m.value, first, axis.inner, one); });
}

void copy_slice(Mutation& m) {
  const std::uint64_t chosen = m.random.next();
  for_each_run_of_slice(m, [&](std::size_t first, const Axis& axis) {
    const std::size_t block = first - first % (axis.extent * axis.inner);
    copy_within(m.value, block + chosen % axis.extent * axis.inner, first, axis.inner);
  });
}

void mutate_row(Mutation& m) {
  Mutation row = m.of_row(random_index(m.value.size(), m.random));
  const bool was_large = is_large(row.value.type, row.value.size());
  mutate(row);
  finish_edits(row.domain, was_large, m.random, row.value);
}

// What a mutator may need of a value.
enum Trait : std::uint16_t {
  kAnything = 0,
  kComponents = 1 << 0,
  kSeveralComponents = 1 << 1,
  kNumbers = 1 << 2,
  kArray = 1 << 3,
  kElements = 1 << 4,
  kSeveralElements = 1 << 5,
  kListedScalars = 1 << 6,
  kRows = 1 << 7,
  kTakesTokens = 1 << 8,
  kFreeSize = 1 << 9,
  kBelowLargest = 1 << 10,
  kAboveSmallest = 1 << 11,
};

unsigned traits_of(const Mutation& m) {
  const Value& value = m.value;
  const Scalar scalar = value.type.scalar;
  const std::size_t components = m.domain.shape != Shape::choice ? value.component_count() : 0;
  const std::size_t size = value.is_sequence() ? value.size() : 0;
  const Sizes sizes = sizes_of(m.domain);
  const auto when = [](bool holds, Trait trait) { return holds ? unsigned{trait} : 0U; };
  return when(components > 0, kComponents) | when(components > 1, kSeveralComponents) |
         when(is_integer(scalar) || is_float(scalar), kNumbers) | when(m.domain.shape == Shape::array, kArray) |
         when(size > 0, kElements) | when(size > 1, kSeveralElements) |
         when(!value.data.empty() && value.type.components == 1, kListedScalars) | when(!value.rows.empty(), kRows) |
         when(m.domain.token_count > 0 && (is_text(scalar) || size_of(value.type) == 1), kTakesTokens) |
         when(m.domain.min_size < m.domain.max_size, kFreeSize) | when(size < sizes.max, kBelowLargest) |
         when(size > sizes.min, kAboveSmallest);
}

struct Mutator {
  void (*apply)(Mutation&);
  unsigned needs;
  unsigned weight;
};

constexpr std::array<Mutator, 20> kMutators{{
    {.apply = set_interesting, .needs = kComponents, .weight = 8},
    {.apply = set_uniform, .needs = kComponents, .weight = 8},
    {.apply = flip_bit, .needs = kComponents, .weight = 4},
    {.apply = add_small_step, .needs = kComponents, .weight = 4},
    {.apply = scale, .needs = kComponents | kNumbers, .weight = 1},
    {.apply = copy_component, .needs = kSeveralComponents, .weight = 2},
    {.apply = copy_from_other_draw, .needs = kComponents, .weight = 2},
    {.apply = splice_other_draw, .needs = kComponents | kArray, .weight = 1},
    {.apply = write_token, .needs = kTakesTokens, .weight = 8},
    {.apply = regenerate, .needs = kAnything, .weight = 2},
    {.apply = resize, .needs = kFreeSize, .weight = 4},
    {.apply = insert_run, .needs = kFreeSize | kBelowLargest, .weight = 3},
    {.apply = erase_run, .needs = kFreeSize | kAboveSmallest, .weight = 4},
    {.apply = duplicate_run, .needs = kFreeSize | kBelowLargest | kElements, .weight = 1},
    {.apply = refill_run, .needs = kSeveralElements, .weight = 2},
    {.apply = repeat_element, .needs = kSeveralElements, .weight = 1},
    {.apply = copy_run, .needs = kSeveralElements, .weight = 2},
    {.apply = swap_elements, .needs = kSeveralElements, .weight = 1},
    {.apply = sort_run, .needs = kSeveralElements | kListedScalars, .weight = 1},
    {.apply = mutate_row, .needs = kRows, .weight = 24},
}};

// Each mutator's index, as often as its weight.
constexpr auto kWeightedIndices = [] {
  constexpr std::size_t kTotal = [] {
    std::size_t total = 0;
    for (const Mutator& mutator : kMutators) total += mutator.weight;
    return total;
  }();
  std::array<std::uint8_t, kTotal> indices{};
  std::size_t next = 0;
  for (std::size_t index = 0; index < kMutators.size(); ++index) {
    for (unsigned copy = 0; copy < kMutators[index].weight; ++copy) indices[next++] = index;
  }
  return indices;
}();

}  // namespace

void mutate(Mutation& mutation) {
  if (mutation.domain.shape == Shape::layout) return mutate_layout(mutation.domain, mutation.random, mutation.value);
  // These are not in the table, where they would change the mutants that a seed gives for other draws.
  const bool has_listed_slices = mutation.value.extents.rank() > 1 && !mutation.value.data.empty();
  if (has_listed_slices && mutation.style.one_in(8))
    return mutation.style.one_in(3) ? copy_slice(mutation) : fill_slice(mutation);
  const unsigned traits = traits_of(mutation);
  for (;;) {
    const Mutator& mutator = kMutators[mutation.style.pick(kWeightedIndices)];
    if ((mutator.needs & ~traits) == 0) return mutator.apply(mutation);
  }
}

std::size_t random_index(std::size_t size, Random& random) {
  constexpr std::size_t kSmallSize = 64;
  if (size <= kSmallSize || random.one_in(2)) return random.below(size);
  const std::size_t offset = random.one_in(2) ? random.skewed_up_to(3) : near_round_number(size, random);
  return std::min(random.one_in(2) ? offset : size - 1 - offset, size - 1);
}

void write_part(Mutation& m, const Value& part) {
  const std::size_t size = m.value.size();
  const std::size_t max = sizes_of(m.domain).max;
  if (size + part.size() <= max && m.random.one_in(2)) {
    insert(m.value, random_index(size + 1, m.random), part);
  } else {
    const std::size_t last_start = std::min(size, max - std::min(max, part.size()));
    overwrite(m.value, random_index(last_start + 1, m.random), part);
  }
  fit(m.domain, m.value);
}

}  // namespace warpdiff::input
