#include "input/mutant_source.hpp"

#include "input/generate.hpp"
#include "input/mutators.hpp"

namespace warpdiff::input {

MutantSource::MutantSource(const Input& parent, std::uint64_t seed, const Input* second_parent,
                           std::span<const Operands> operands)
    : parent_(&parent),
      second_parent_(second_parent),
      operands_(operands),
      random_(seed),
      from_scratch_(random_.one_in(16)),
      surely_mutated_(random_.below(parent.values.size())) {}

void MutantSource::begin(Input& record) {
  record.poison = parent_->poison;
  record.schedule = parent_->schedule;
  constexpr std::array<std::uint8_t, 4> kPoisons{kDefaultPoison, 0x00, 0x7f, 0xff};
  if (random_.one_in(64)) record.poison = random_.pick(kPoisons);
  if (random_.one_in(64)) record.schedule = random_.skewed_up_to(UINT16_MAX);
}

void MutantSource::fill(const Domain& domain, const Progress& progress, Value& value) {
  const std::size_t position = progress.values.size();
  const Value* inherited = from_scratch_ ? nullptr : find_value(*parent_, value, position);
  if (inherited == nullptr) return generate(domain, random_, value);
  inherit(domain, *inherited, value);
  if (position != surely_mutated_ && !random_.one_in(2 * parent_->values.size())) return;
  Mutation mutation{domain, progress.values, parent_->values, random_, value};
  do {
    mutate(mutation);
  } while (random_.one_in(2));
}

// An array that must grow gets fresh elements, where replay would pad it with the simplest.
void MutantSource::inherit(const Domain& domain, const Value& inherited, Value& value) {
  const bool adapted = adapt(domain, inherited, value);
  if (!adapted || domain.shape != Shape::array || inherited.size() >= value.size()) return;
  const std::size_t size = value.size();
  value.data.erase(value.at(inherited.size()), value.data.end());
  resize_randomly(domain, size, random_, value);
}

}  // namespace warpdiff::input
