#include "harness/confirm/reducer.hpp"

#include "input/shrink/shrinker.hpp"
#include "input/values/simplicity.hpp"

namespace warpdiff::harness {

void Reducer::note(const CaseResult& verdict, std::uint64_t cases) {
  for (const Finding& finding : verdict.findings) {
    const std::string id = finding.id(verdict.input.target);
    if (!known_.insert(id).second) continue;
    if (settings_.suppressions.covers(finding, verdict.input.target)) {
      listener_.on_suppressed(finding);
      continue;
    }
    if (finding.is_warning) listener_.on_warning(finding);
    if (finding.is_warning && !settings_.strict) continue;
    Reproducer& reproducer =
        waiting_.emplace_back(Reproducer{finding, verdict.input, verdict.input, Reproducer::Stage::found, cases});
    reproducer.input.reproduces = reproducer.original.reproduces = id;
    listener_.on_reproducer(reproducer);
  }
}

bool Reducer::shrink_all() {
  const bool any = !waiting_.empty();
  for (; !waiting_.empty(); waiting_.pop_front()) {
    shrink(waiting_.front());
    listener_.on_reproducer(waiting_.front());
  }
  return any;
}

void Reducer::shrink(Reproducer& reproducer) {
  // A hang is slow to confirm, so only the end of a quick search is.
  if (reproducer.finding.kind == Kind::hang) {
    Reproducer quick = reproducer;
    shrink_at(CaseChecker::Depth::quick, quick);
    rerun(quick);
    if (quick.repeats > 0) {
      reproducer = std::move(quick);
      return;
    }
  }
  shrink_at(reproducer.finding.device == DeviceKind::sim ? CaseChecker::Depth::with_simulator
                                                         : CaseChecker::Depth::chosen_device,
            reproducer);
  rerun(reproducer);
}

input::Trial Reducer::attempt(const input::Input& candidate, CaseChecker::Depth depth, Reproducer& reproducer) {
  if (listener_.wants_to_stop(reproducer)) return {};
  CaseResult verdict = examine_(candidate, depth);
  if (depth != CaseChecker::Depth::quick) note(verdict, reproducer.cases);
  const Finding* same = find_same_bug(verdict.findings, reproducer.finding);
  const bool reproduces = same != nullptr;
  // The finding's message must be about the input that is kept.
  if (reproduces && !input::is_simpler(reproducer.input, verdict.input)) {
    reproducer.finding = *same;
    reproducer.input = verdict.input;
    reproducer.input.reproduces = reproducer.id();
  }
  return {std::move(verdict.input), reproduces};
}

void Reducer::shrink_at(CaseChecker::Depth depth, Reproducer& reproducer) {
  input::Shrinker shrinker(
      reproducer.input, [&](const input::Input& candidate) { return attempt(candidate, depth, reproducer); },
      seconds_each_);
  const bool is_minimal = shrinker.shrink() && !listener_.wants_to_stop(reproducer);
  reproducer.stage = is_minimal ? Reproducer::Stage::minimal : Reproducer::Stage::partly_shrunk;
}

// As a replay will.
void Reducer::rerun(Reproducer& reproducer) {
  constexpr unsigned kReruns = 10;
  constexpr double kLongestRerunSeconds = 2;
  const Stopwatch stopwatch;
  while (reproducer.reruns < kReruns && stopwatch.seconds() < kLongestRerunSeconds &&
         !listener_.wants_to_stop(reproducer)) {
    ++reproducer.reruns;
    if (attempt(input::Input(reproducer.input), CaseChecker::Depth::with_simulator, reproducer).reproduces)
      ++reproducer.repeats;
  }
}

}  // namespace warpdiff::harness
