#include "engine/reducer.hpp"

#include "input/shrinker.hpp"
#include "input/simplicity.hpp"

namespace warpdiff::engine {

void Reducer::note(const Verdict& verdict, std::uint64_t cases) {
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
  Judge::Depth depth = reproducer.finding.device == "sim" ? Judge::Depth::with_simulator : Judge::Depth::chosen_device;
  input::Input described = reproducer.input;  // the one that the finding's message is about
  const auto run = [&](const input::Input& candidate) -> input::Trial {
    if (listener_.wants_to_stop()) return {};
    Verdict verdict = examine_(candidate, depth);
    note(verdict, reproducer.cases);
    const Finding* same = find_same_bug(verdict.findings, reproducer.finding);
    const bool reproduces = same != nullptr;
    if (reproduces && !input::is_simpler(described, verdict.input)) {
      described = verdict.input;
      reproducer.finding = *same;
    }
    return {std::move(verdict.input), reproduces};
  };

  input::Shrinker shrinker(reproducer.input, run, seconds_each_);
  const bool is_minimal = shrinker.shrink() && !listener_.wants_to_stop();
  reproducer.stage = is_minimal ? Reproducer::Stage::minimal : Reproducer::Stage::partly_shrunk;
  reproducer.input = described;
  reproducer.input.reproduces = reproducer.id();

  depth = Judge::Depth::with_simulator;  // as a replay will
  constexpr unsigned kReruns = 10;
  constexpr double kLongestRerunSeconds = 2;
  const Stopwatch stopwatch;
  while (reproducer.reruns < kReruns && stopwatch.seconds() < kLongestRerunSeconds && !listener_.wants_to_stop()) {
    ++reproducer.reruns;
    if (run(reproducer.input).reproduces) ++reproducer.repeats;
  }
}

}  // namespace warpdiff::engine
