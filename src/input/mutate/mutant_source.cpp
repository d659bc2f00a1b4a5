#include "input/mutate/mutant_source.hpp"

#include "input/mutate/generate.hpp"
#include "input/values/edit.hpp"
#include "input/values/tensor_edit.hpp"

namespace warpdiff::input {

MutantSource::MutantSource(const Input& parent, std::uint64_t seed, const Input* second_parent,
                           std::span<const Operands> operands, const std::optional<std::uint64_t>& style)
    : parent_(&parent),
      second_parent_(second_parent),
      random_(seed),
      style_(style ? *style : random_.next()),
      schedule_seed_(~seed),
      plan_(choose_plan(!operands.empty())),
      changed_position_(style_.below(parent.values.size())) {
  if (plan_ == Plan::cut) cut_share_ = random_.fraction();
  if (plan_ == Plan::steer) {
    steering_.emplace(parent, operands, random_, style_);
    changed_position_ = steering_->position();
  }
}

MutantSource::Plan MutantSource::choose_plan(bool has_operands) {
  constexpr std::array<Plan, 3> kCrossOvers{Plan::mix_draws, Plan::cut, Plan::splice};
  if (style_.one_in(16)) return Plan::from_scratch;
  if (style_.one_in(64)) return Plan::change_settings;
  if (has_operands && !parent_->values.empty() && style_.one_in(4)) return Plan::steer;
  return second_parent_ != nullptr && style_.one_in(12) ? style_.pick(kCrossOvers) : Plan::mutate;
}

void MutantSource::begin(Input& record) {
  // Read as a float or an integer, the bytes after the default give zero, a huge value, NaN or -1, a tiny value or
  // true, and the lowest value.
  constexpr std::array<std::uint8_t, 6> kPoisons{kDefaultPoison, 0x00, 0x7f, 0xff, 0x01, 0x80};
  const Input& settings_parent = plan_ == Plan::mix_draws && random_.one_in(2) ? *second_parent_ : *parent_;
  const std::uint64_t odds = plan_ == Plan::change_settings ? 1 : 64;
  record.poison = random_.one_in(odds) ? random_.pick(kPoisons) : settings_parent.poison;
  record.schedule = random_.one_in(odds) ? random_.skewed_up_to(UINT16_MAX) : settings_parent.schedule;
  // A result that depends on the order of blocks shows only if the values suit it too, and no coverage leads there. So
  // many mutants get another schedule, which takes nothing away from their other changes.
  Random of_schedule(schedule_seed_);
  // Masks take the place of branches here, which the processor could not predict.
  const std::uint64_t changes = -std::uint64_t{of_schedule.one_in(3)};
  const std::uint64_t is_any = -std::uint64_t{!of_schedule.one_in(2)};
  const std::uint64_t other = of_schedule.up_to(3 | (is_any & UINT16_MAX));
  record.schedule = (other & changes) | (record.schedule & ~changes);
}

void MutantSource::fill(const Domain& domain, const CaseProgress& progress, Value& value) {
  const std::size_t position = progress.values.size();
  const Value* inherited = plan_ == Plan::from_scratch ? nullptr : find_value(*parent_, value, position);
  const Value* theirs = plan_ >= Plan::mix_draws ? find_value(*second_parent_, value, position) : nullptr;
  if (theirs != nullptr && (inherited == nullptr || (plan_ == Plan::mix_draws && random_.one_in(2)))) {
    return inherit(domain, *theirs, value);
  }
  if (inherited == nullptr) return generate(domain, random_, value);
  inherit(domain, *inherited, value);

  const bool must_change = position == changed_position_;
  const bool mutates = plan_ == Plan::mutate && (must_change || style_.one_in(2 * parent_->values.size()));
  if (!mutates && theirs == nullptr && !(plan_ == Plan::steer && must_change)) return;
  const bool was_large = is_large(value.type, value.size());
  Mutation mutation{.domain = domain,
                    .earlier = progress.values,
                    .parents = parent_->values,
                    .random = random_,
                    .style = style_,
                    .value = value};
  if (mutates) {
    do {
      mutate(mutation);
    } while (style_.one_in(2));
  } else if (theirs != nullptr) {
    cross(*inherited, *theirs, must_change, mutation);
  } else {
    steering_->apply(mutation);
  }
  finish_edits(domain, was_large, random_, value);
}

// A sequence that must grow gets fresh elements, where replay would pad it with the simplest.
void MutantSource::inherit(const Domain& domain, const Value& inherited, Value& value) {
  if (needs_reshaping(domain, inherited)) return inherit_with_other_shape(domain, inherited, value);
  const bool adapted = adapt(domain, inherited, value);
  if (!adapted || !value.is_sequence() || inherited.size() >= value.size()) return;
  const std::size_t size = value.size();
  erase(value, inherited.size(), size);
  normalize_recipe(value);
  resize_randomly(domain, size, random_, value);
  finish_edits(domain, /*was_large=*/false, random_, value);
}

void MutantSource::inherit_with_other_shape(const Domain& domain, Value tensor, Value& value) {
  reshape(tensor, *domain.extents, [&](std::size_t count) {
    Value added = empty_array(domain.type);
    insert_random(domain, 0, count, random_, added);
    return added;
  });
  adapt(domain, tensor, value);
  finish_edits(domain, /*was_large=*/false, random_, value);
}

void MutantSource::cross(const Value& ours, const Value& theirs, bool must_change, Mutation& mutation) {
  Value& value = mutation.value;
  const bool are_alike = value.is_sequence() && value.shape == theirs.shape && same_type(value.type, theirs.type);
  if (plan_ == Plan::cut && are_alike) {
    const auto shorter = static_cast<double>(std::min(ours.size(), theirs.size()));
    const std::size_t cut = std::min(static_cast<std::size_t>(cut_share_ * shorter), value.size());
    erase(value, cut, SIZE_MAX);
    insert(value, cut, slice(theirs, cut, SIZE_MAX));
    fit(mutation.domain, value);
  } else if (plan_ == Plan::splice && must_change) {
    if (!are_alike || theirs.size() == 0) return inherit(mutation.domain, theirs, value);
    const std::size_t first = random_.one_in(2) ? 0 : random_.below(theirs.size());
    write_part(mutation, slice(theirs, first, random_.one_in(2) ? SIZE_MAX : 1 + random_.below(theirs.size() - first)));
  }
}

}  // namespace warpdiff::input
