#include "harness/worker/shrink_job.hpp"

#include "devices/budget_pause.hpp"
#include "harness/worker/shrink_timer.hpp"
#include "results/protocol/channel.hpp"
#include "support/process.hpp"

namespace warpdiff::harness {
namespace {

constexpr int kMostTries = 10;  // for a child that is killed from outside

// Runs `work` in a child, and passes on its events. Returns how the child ended.
Termination in_child(const Settings& settings, const Target& target,
                     const std::function<void(CaseChecker&, const Emit&)>& work, const Emit& receive) {
  auto ends = protocol::Channel::make_pair();
  Child child([&] {
    const Emit emit = [&](const Event& event) { ends.second.send(event); };
    try {
      emit_fatal_results(settings, emit);
      CaseChecker checker(open_devices(settings, emit), target);
      work(checker, emit);
    } catch (const Error& failure) {
      emit(protocol::Failed{failure.what()});
    }
    return 0;
  });
  ends.second.close();
  while (const std::optional<Event> event = ends.first.receive<Event>()) {
    if (const auto* failed = protocol::get_if_last<protocol::Failed>(*event)) throw Error("{}", failed->why);
    receive(*event);
  }
  return child.wait();
}

CaseResult run_in_new_process(const Settings& settings, const Target& target, const input::Input& input,
                              CaseChecker::Depth depth) {
  CaseResult result;
  const auto run_checked = [&](CaseChecker& checker, const Emit& emit) {
    emit(protocol::CaseFinished{checker.run_checked(input::Seed(input), depth)});
  };
  const auto receive = [&](const Event& event) {
    if (const auto* finished = std::get_if<protocol::CaseFinished>(&event)) result = finished->result;
  };
  // A run that was killed from outside must not count as a pass.
  for (int tries = kMostTries; tries > 0; --tries) {
    if (!in_child(settings, target, run_checked, receive).came_from_outside()) break;
  }
  return result;
}

}  // namespace

void shrink_input(const Settings& settings, const Target& target, const input::Seed& seed, KnownIds known,
                  double shrink_seconds, const Emit& emit) {
  const auto shrink_in_one_process = [&](CaseChecker& checker, const Emit& to_parent) {
    FreshChecker fresh(checker);
    const CaseResult result = fresh.run_again_if_leaking(fresh.replay(seed));
    to_parent(protocol::CaseFinished{result});
    checker.runner().limit_huge_work_to_that_of(result);
    const BudgetPause pause;
    ShrinkTimer timer(shrink_seconds, [] { end_process(kExitFindings); });  // the parent shrinks the other findings
    FindingShrinker shrinker(running_with(checker), timer.watch(emitting_listener(to_parent)), known, settings,
                             shrink_seconds, &fresh);
    shrinker.add_findings(result, 0);
    shrinker.shrink_all();
  };

  std::vector<CaseResult> unfinished;
  bool has_result = false;
  const auto receive = [&](const Event& event) {
    if (const auto* finished = std::get_if<protocol::CaseFinished>(&event)) {
      unfinished.push_back(finished->result);
      if (has_result) return;  // this is the result of a candidate that killed the child
      has_result = true;
    } else if (const auto* update = std::get_if<protocol::ReproducerUpdate>(&event)) {
      const Reproducer& reproducer = update->reproducer;
      if (reproducer.stage == Reproducer::Stage::found) {
        unfinished.push_back({.findings = {reproducer.finding}, .input = reproducer.input});
      } else {
        known.insert(reproducer.id());
      }
    }
    emit(event);
  };
  Termination end;
  for (int tries = kMostTries; tries > 0; --tries) {
    end = in_child(settings, target, shrink_in_one_process, receive);
    if (has_result || !end.came_from_outside()) break;
  }
  if (!has_result) throw Error("the target's process {} without a report", end.describe());
  if (end.succeeded()) return;

  const auto run_checked = [&](const input::Input& input, CaseChecker::Depth depth) {
    return run_in_new_process(settings, target, input, depth);
  };
  FindingShrinker shrinker(run_checked, emitting_listener(emit), known, settings, shrink_seconds);
  for (const CaseResult& result : unfinished) shrinker.add_findings(result, 0);
  shrinker.shrink_all();
}

}  // namespace warpdiff::harness
