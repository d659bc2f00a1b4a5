#include "input/shrink/shrinker.hpp"

#include <algorithm>
#include <utility>

#include "input/format/file_format.hpp"
#include "input/shrink/shrink_passes.hpp"
#include "input/values/edit.hpp"
#include "input/values/simplicity.hpp"
#include "input/values/source.hpp"
#include "input/values/utf8.hpp"
#include "support/hash.hpp"

namespace warpdiff::input {
namespace {

std::uint64_t fingerprint(const Input& input) { return stable_hash(encode(input)); }

// Lowering a number may cross a segment's other bound, or land on a surrogate. No file could hold that.
bool is_well_formed(const Value& value) {
  return (!value.is_recipe() || recipe_problem(value.type, value.recipe).empty()) && has_valid_characters(value) &&
         std::all_of(value.rows.begin(), value.rows.end(), is_well_formed);
}

Value plain_array(ElementType type, std::size_t size) {
  Segment segment{Pattern::repeat, size, Bytes(size_of(type))};
  for (std::size_t index = 0; index < type.components; ++index) {
    store(type.scalar, segment.elements.data(), index, simplest_bits(type.scalar));
  }
  Value array = from_segment(type, std::move(segment));
  settle(array);
  return array;
}

}  // namespace

Shrinker::Shrinker(Input failing, Run run, double time_limit_seconds)
    : best_(std::move(failing)), run_(std::move(run)), time_limit_seconds_(time_limit_seconds) {
  best_.reproduces.clear();
  tried_.insert(fingerprint(best_));
}

bool Shrinker::shrink() try {
  const auto to_fixed_point = [&](std::initializer_list<void (*)(Shrinker&)> passes) {
    const std::uint64_t at_start = fingerprint(best_);
    for (std::uint64_t before = at_start;;) {
      for (const auto pass : passes) pass(*this);
      const std::uint64_t after = fingerprint(best_);
      if (std::exchange(before, after) == after) return after != at_start;
    }
  };
  // Bold cuts first: every later trial is cheaper for them.
  do {
    to_fixed_point({reset_settings, lower_scalars, cut_ends});
  } while (to_fixed_point({flatten_runs, delete_runs, delete_iterations}) ||
           to_fixed_point({simplify_segments, merge_sums}) ||
           to_fixed_point({lower_equal_components, lower_components, move_elements_back}) ||
           to_fixed_point({join_rows, delete_equal_elements, trade_counts}) ||
           to_fixed_point({cut_with_extremes, move_between_arrays}));
  return true;
} catch (const OutOfTime&) {
  return false;
}

bool Shrinker::propose(const Input& candidate) {
  return tried_.insert(fingerprint(candidate)).second &&
         std::all_of(candidate.values.begin(), candidate.values.end(), is_well_formed) && accept(run(candidate));
}

Input Shrinker::observe(const Input& candidate) {
  tried_.insert(fingerprint(candidate));
  Trial trial = run(candidate);
  accept(trial);
  return std::move(trial.record);
}

std::size_t Shrinker::least_size(Slot slot) { return floor_of(slot, 0).size(); }

Value Shrinker::simplest_element(Slot slot) {
  const Value& least = floor_of(slot, slot.in(best_)->is_sequence() ? 0 : 1);
  // A size must be a multiple of some unit, so one element may be cut to none.
  const Value& floor = least.size() > 0 || size_at(slot) == 0 ? least : floor_of(slot, size_at(slot));
  return floor.size() > 0 ? slice(floor, 0, 1) : plain_array(floor.type, 1);
}

// What the domain makes of `size` plain elements.
const Value& Shrinker::floor_of(Slot slot, std::size_t size) {
  // A domain depends only on the draws before it, and is the same for all rows.
  const Input earlier{
      .values = {best_.values.begin(), best_.values.begin() + static_cast<std::ptrdiff_t>(slot.position)}};
  const std::uint64_t key = fingerprint(earlier) + (slot.row ? 2 : 0) + (size > 0 ? 1 : 0);
  if (const auto known = floors_.find(key); known != floors_.end()) return known->second;
  Input probe = best_;
  Value& plain = *slot.in(probe);
  plain.clear();
  if (size > 0) insert(plain, 0, plain_array(plain.type, size));
  const Input record = observe(probe);
  const Value* drawn = slot.in(record);
  return floors_[key] = drawn != nullptr && same_type(drawn->type, plain.type) ? *drawn : plain;
}

Trial Shrinker::run(const Input& candidate) {
  if (stopwatch_.seconds() > time_limit_seconds_) throw OutOfTime{};
  return run_(candidate);
}

bool Shrinker::accept(const Trial& trial) {
  if (!trial.reproduces || !is_simpler(trial.record, best_)) return false;
  best_ = trial.record;
  return true;
}

}  // namespace warpdiff::input
