#include "input/shrinker.hpp"

#include <utility>

#include "input/file_format.hpp"
#include "input/shrink_passes.hpp"
#include "input/simplicity.hpp"
#include "input/source.hpp"
#include "support/hash.hpp"

namespace warpdiff::input {
namespace {

std::uint64_t fingerprint(const Input& input) { return stable_hash(encode(input)); }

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
  } while (to_fixed_point({flatten_runs, delete_runs, delete_counted_runs}) ||
           to_fixed_point({lower_equal_components, lower_components, move_elements_back}));
  return true;
} catch (const OutOfTime&) {
  return false;
}

bool Shrinker::propose(const Input& candidate) {
  return tried_.insert(fingerprint(candidate)).second && accept(run(candidate));
}

Value Shrinker::floor_of(std::size_t position, std::size_t size) {
  Input probe = best_;
  Value& plain = probe.values[position];
  plain.data.assign(size * size_of(plain.type), static_cast<std::uint8_t>(simplest_bits(plain.type.scalar)));
  const auto [entry, is_new] = floors_.try_emplace(stable_hash(plain.key(), fingerprint(probe)), plain);
  if (is_new) {
    const Trial trial = run(probe);
    const Value* drawn = find_value(trial.record, plain, position);
    if (drawn != nullptr && same_type(drawn->type, plain.type)) entry->second = *drawn;
  }
  return entry->second;
}

Trial Shrinker::run(const Input& candidate) {
  if (stopwatch_.seconds() > time_limit_seconds_) throw OutOfTime{};
  return run_(candidate);
}

bool Shrinker::accept(Trial trial) {
  if (!trial.reproduces || !is_simpler(trial.record, best_)) return false;
  best_ = std::move(trial.record);
  return true;
}

}  // namespace warpdiff::input
