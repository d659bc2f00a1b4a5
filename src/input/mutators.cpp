#include "input/mutators.hpp"

#include "input/generate.hpp"

namespace warpdiff::input {
namespace {

// Replaces a random component by `change(range, old bits)`.
template <class Change>
void change_component(Mutation& m, Change change) {
  const std::size_t index = m.random.below(m.value.component_count());
  const Range range(m.domain, index);
  const Bits bits = change(range, m.value.component(index)) & low_bits(width_of(range.scalar()));
  m.value.set_component(index, range.contains(bits) ? bits : generate_component(range, m.random));
}

struct Run {
  std::size_t first, size;
};

Run random_run(std::size_t total, std::size_t longest, Random& random) {
  const std::size_t size = 1 + random.skewed_up_to(std::min(total, longest) - 1);
  return {random.up_to(total - size), size};
}

void set_remarkable(Mutation& m) {
  change_component(m, [&](const Range& range, Bits) { return generate_component(range, m.random); });
}

void set_uniform(Mutation& m) {
  change_component(m, [&](const Range& range, Bits) { return uniform_component(range, m.random); });
}

void flip_bit(Mutation& m) {
  change_component(
      m, [&](const Range& range, Bits bits) { return bits ^ Bits { 1 } << m.random.below(width_of(range.scalar())); });
}

void nudge(Mutation& m) {
  change_component(m, [&](const Range&, Bits bits) {
    const std::uint64_t step = 1 + m.random.skewed_up_to(31);
    return m.random.one_in(2) ? bits + step : bits - step;
  });
}

// Keys that match, and indices at an array's end, seldom arise by chance.
void copy_from_other_draw(Mutation& m) {
  const Value& other = m.random.pick(m.earlier.empty() || m.random.one_in(2) ? m.parents : m.earlier);
  const bool take_size = other.data.empty() || (other.shape == Shape::array && m.random.one_in(4));
  const Number number = take_size
                            ? static_cast<Number>(other.size() - m.random.up_to(other.data.empty() ? 0 : 1))
                            : to_number(other.type.scalar, other.component(m.random.below(other.component_count())));
  change_component(m, [&](const Range& range, Bits) { return from_number(range.scalar(), number); });
}

void regenerate(Mutation& m) { generate(m.domain, m.random, m.value); }

void resize(Mutation& m) { resize_randomly(m.domain, generate_size(m.domain, m.random), m.random, m.value); }

void insert_run(Mutation& m) {
  const std::size_t size = m.value.size();
  const std::size_t added = 1 + m.random.skewed_up_to(std::min(m.domain.max_size - size - 1, size + 7));
  resize_randomly(m.domain, size + added, m.random, m.value);
  std::rotate(m.value.at(m.random.up_to(size)), m.value.at(size), m.value.data.end());
}

void erase_run(Mutation& m) {
  const Run run = random_run(m.value.size(), m.value.size() - m.domain.min_size, m.random);
  m.value.data.erase(m.value.at(run.first), m.value.at(run.first + run.size));
}

void repeat_element(Mutation& m) {
  const Run run = random_run(m.value.size(), m.value.size(), m.random);
  for (std::size_t i = 1; i < run.size; ++i) {
    std::copy(m.value.at(run.first), m.value.at(run.first + 1), m.value.at(run.first + i));
  }
}

void copy_run(Mutation& m) {
  const Run run = random_run(m.value.size(), m.value.size(), m.random);
  const std::size_t to = m.random.up_to(m.value.size() - run.size);
  std::memmove(&*m.value.at(to), &*m.value.at(run.first), run.size * size_of(m.value.type));
}

void swap_elements(Mutation& m) {
  const std::size_t a = m.random.below(m.value.size());
  const std::size_t b = m.random.below(m.value.size());
  if (a != b) std::swap_ranges(m.value.at(a), m.value.at(a + 1), m.value.at(b));
}

bool always(const Mutation& /*m*/) { return true; }
bool has_components(const Mutation& m) { return m.domain.shape != Shape::choice && !m.value.data.empty(); }
bool has_several_elements(const Mutation& m) { return m.domain.shape == Shape::array && m.value.size() > 1; }
bool has_free_size(const Mutation& m) { return m.domain.min_size < m.domain.max_size; }
bool can_grow(const Mutation& m) { return has_free_size(m) && m.value.size() < m.domain.max_size; }
bool can_shrink(const Mutation& m) { return has_free_size(m) && m.value.size() > m.domain.min_size; }

struct Mutator {
  void (*apply)(Mutation&);
  bool (*applies)(const Mutation&);
  unsigned weight;
};

constexpr std::array<Mutator, 12> kMutators{{
    {set_remarkable, has_components, 4},
    {set_uniform, has_components, 4},
    {flip_bit, has_components, 2},
    {nudge, has_components, 2},
    {copy_from_other_draw, has_components, 1},
    {regenerate, always, 1},
    {resize, has_free_size, 2},
    {insert_run, can_grow, 2},
    {erase_run, can_shrink, 2},
    {repeat_element, has_several_elements, 1},
    {copy_run, has_several_elements, 1},
    {swap_elements, has_several_elements, 1},
}};
constexpr unsigned kHeaviest = 4;

}  // namespace

void mutate(Mutation& mutation) {
  for (;;) {
    const Mutator& mutator = mutation.random.pick(kMutators);
    if (mutation.random.below(kHeaviest) < mutator.weight && mutator.applies(mutation)) return mutator.apply(mutation);
  }
}

}  // namespace warpdiff::input
