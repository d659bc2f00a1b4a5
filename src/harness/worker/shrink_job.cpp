#include "harness/worker/shrink_job.hpp"

#include "results/protocol/channel.hpp"
#include "support/process.hpp"

namespace warpdiff::harness {
namespace {

constexpr int kMostTries = 10;  // for a child that is killed from outside

// Runs `work` in a child, and passes on its events. Returns how the child ended.
Termination in_child(const protocol::Settings& settings, const Target& target,
                     const std::function<void(CaseChecker&, const Emit&)>& work, const Emit& receive) {
  auto ends = protocol::Channel::make_pair();
  Child child([&] {
    const Emit emit = [&](const Event& event) { ends.second.send(event); };
    try {
      emit_fatal_verdicts(settings, emit);
      CaseChecker checker(open_devices(settings, emit), target);
      work(checker, emit);
    } catch (const Error& failure) {
      emit({Event::Type::error, failure.what()});
    }
    return 0;
  });
  ends.second.close();
  while (const std::optional<Event> event = ends.first.receive_event()) {
    if (event->type == Event::Type::error) throw Error("{}", event->text);
    receive(*event);
  }
  return child.wait();
}

CaseResult examine_alone(const protocol::Settings& settings, const Target& target, const input::Input& input,
                         CaseChecker::Depth depth) {
  CaseResult verdict;
  const auto run_checked = [&](CaseChecker& checker, const Emit& emit) {
    emit({.type = Event::Type::verdict, .verdict = checker.run_checked(input::Seed(input), depth)});
  };
  const auto receive = [&](const Event& event) {
    if (event.type == Event::Type::verdict) verdict = event.verdict;
  };
  // A trial that was killed has not passed.
  for (int tries = kMostTries; tries > 0; --tries) {
    if (!in_child(settings, target, run_checked, receive).came_from_outside()) break;
  }
  return verdict;
}

}  // namespace

void shrink_input(const protocol::Job& job, const Target& target, const input::Seed& seed, const Emit& emit) {
  KnownIds known(job.known.begin(), job.known.end());
  const auto shrink_in_one_process = [&](CaseChecker& checker, const Emit& to_parent) {
    const CaseResult verdict = checker.run_checked(seed);
    to_parent({.type = Event::Type::verdict, .verdict = verdict});
    Reducer reducer(examining_with(checker), emitting_listener(to_parent), known, job.settings, job.shrink_seconds);
    reducer.note(verdict, 0);
    reducer.shrink_all();
  };

  std::vector<CaseResult> unfinished;
  bool has_verdict = false;
  const auto receive = [&](const Event& event) {
    if (event.type == Event::Type::verdict) {
      unfinished.push_back(event.verdict);
      if (std::exchange(has_verdict, true)) return;
    } else if (event.type == Event::Type::reproducer && event.reproducer.stage == Reproducer::Stage::found) {
      unfinished.push_back({.findings = {event.reproducer.finding}, .input = event.reproducer.input});
    } else if (event.type == Event::Type::reproducer) {
      known.insert(event.reproducer.id());
    }
    emit(event);
  };
  Termination end;
  for (int tries = kMostTries; tries > 0; --tries) {
    end = in_child(job.settings, target, shrink_in_one_process, receive);
    if (has_verdict || !end.came_from_outside()) break;
  }
  if (!has_verdict) throw Error("the target's process {} without a report", end.describe());
  if (end.succeeded()) return;

  const auto run_checked = [&](const input::Input& input, CaseChecker::Depth depth) {
    return examine_alone(job.settings, target, input, depth);
  };
  Reducer reducer(run_checked, emitting_listener(emit), known, job.settings, job.shrink_seconds);
  for (const CaseResult& verdict : unfinished) reducer.note(verdict, 0);
  reducer.shrink_all();
}

}  // namespace warpdiff::harness
