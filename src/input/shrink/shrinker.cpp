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
#include "support/lazy_pages.hpp"

namespace warpdiff::input {
namespace {

std::uint64_t fingerprint(const Input& input) { return stable_hash(encode(input)); }

// Lowering a number may cross a segment's other bound, or land on a surrogate. No file could hold that.
bool is_well_formed(const Value& value) {
  return (!value.is_recipe() || recipe_problem(value.type, value.recipe).empty()) && has_valid_characters(value) &&
         std::all_of(value.rows.begin(), value.rows.end(), is_well_formed);
}

// The bytes of huge arrays that every run must write, since only a repeat is filled lazily.
std::size_t written_huge_bytes(const std::vector<Value>& values) {
  std::size_t bytes = 0;
  for (const Value& value : values) {
    bytes += written_huge_bytes(value.rows);
    if (!value.is_recipe() || value.size() * size_of(value.type) <= kHugeBytes) continue;
    for (const Segment& segment : value.recipe)
      bytes += segment.pattern != Pattern::repeat ? segment.count * size_of(value.type) : 0;
  }
  return bytes;
}

Value simplest_array(ElementType type, std::size_t size) {
  Segment segment{.pattern = Pattern::repeat, .count = size, .elements = Bytes(size_of(type))};
  for (std::size_t index = 0; index < type.components; ++index) {
    store(type.scalar, segment.elements.data(), index, simplest_bits(type.scalar));
  }
  Value array = from_segment(type, std::move(segment));
  normalize_recipe(array);
  return array;
}

}  // namespace

Shrinker::Shrinker(Input failing, RunCandidate run, double time_limit_seconds)
    : best_(std::move(failing)), run_(std::move(run)), time_limit_seconds_(time_limit_seconds) {
  best_.reproduces.clear();
  tried_.insert(fingerprint(best_));
}

bool Shrinker::shrink() try {
  // Repeats the passes until they change nothing. Returns whether they changed anything.
  const auto to_fixed_point = [&](std::initializer_list<void (*)(Shrinker&)> passes) {
    const std::uint64_t at_start = fingerprint(best_);
    for (std::uint64_t before = at_start;;) {
      for (const auto pass : passes) pass(*this);
      const std::uint64_t after = fingerprint(best_);
      if (after == before) return after != at_start;
      before = after;
    }
  };
  // The largest cuts come first, since they make every later run cheaper.
  do {
    to_fixed_point({reset_settings, lower_scalars, straighten_layouts, cut_ends});
  } while (to_fixed_point({reset_runs, delete_runs, delete_iterations}) ||
           to_fixed_point({simplify_segments, merge_sums}) ||
           to_fixed_point({lower_equal_components, lower_components, move_elements_back}) ||
           to_fixed_point({join_rows, delete_equal_elements, trade_counts}) ||
           to_fixed_point({cut_with_extremes, move_between_arrays, lower_counts_with_rearranged_elements}) ||
           to_fixed_point({cut_under_other_schedules}));
  return true;
} catch (const OutOfTime&) {
  return false;
}

bool Shrinker::propose(const Input& candidate) {
  if (schedule_ && candidate.schedule != *schedule_) {
    Input rescheduled = candidate;
    rescheduled.schedule = *schedule_;
    return propose(rescheduled);
  }
  // Whichever pass made it, such a candidate would take seconds and gigabytes that the failure does not need.
  if (written_huge_bytes(candidate.values) > std::max(kHugeBytes, written_huge_bytes(best_.values))) return false;
  return tried_.insert(fingerprint(candidate)).second &&
         std::all_of(candidate.values.begin(), candidate.values.end(), is_well_formed) && accept(run(candidate));
}

Input Shrinker::observe(const Input& candidate) {
  tried_.insert(fingerprint(candidate));
  ShrinkAttempt attempt = run(candidate);
  accept(attempt);
  return std::move(attempt.record);
}

std::size_t Shrinker::least_size(ValuePath path) { return simplest_of_size(path, 0).size(); }

Value Shrinker::simplest_element(ValuePath path) {
  const Value& least = simplest_of_size(path, path.in(best_)->is_sequence() ? 0 : 1);
  // A size must be a multiple of some unit, so one element may be cut to none.
  const Value& simplest = least.size() > 0 || size_at(path) == 0 ? least : simplest_of_size(path, size_at(path));
  return simplest.size() > 0 ? slice(simplest, 0, 1) : simplest_array(simplest.type, 1);
}

// The value that the domain adapts `size` simplest elements to. Finding it takes a run, so it is cached.
const Value& Shrinker::simplest_of_size(ValuePath path, std::size_t size) {
  // A domain depends only on the draws before it, and is the same for all rows.
  const Input earlier{
      .values = {best_.values.begin(), best_.values.begin() + static_cast<std::ptrdiff_t>(path.position)}};
  const std::uint64_t key = fingerprint(earlier) + (path.row ? 2 : 0) + (size > 0 ? 1 : 0);
  if (const auto known = simplest_values_.find(key); known != simplest_values_.end()) return known->second;
  Input probe = best_;
  Value& probed = *path.in(probe);
  probed.clear();
  if (size > 0) insert(probed, 0, simplest_array(probed.type, size));
  const Input record = observe(probe);
  const Value* drawn = path.in(record);
  return simplest_values_[key] = drawn != nullptr && same_type(drawn->type, probed.type) ? *drawn : probed;
}

ShrinkAttempt Shrinker::run(const Input& candidate) {
  if (stopwatch_.seconds() > time_limit_seconds_) throw OutOfTime{};
  return run_(candidate);
}

bool Shrinker::accept(const ShrinkAttempt& attempt) {
  if (!attempt.reproduces || !is_simpler(attempt.record, best_)) return false;
  best_ = attempt.record;
  return true;
}

}  // namespace warpdiff::input
