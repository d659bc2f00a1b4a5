#include "tool/triage/triage.hpp"

#include "input/format/file_format.hpp"
#include "input/format/seed.hpp"
#include "input/values/simplicity.hpp"
#include "results/report/text_report.hpp"
#include "support/scratch_file.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"
#include "tool/output/bug_table.hpp"
#include "tool/workspace/inputs.hpp"
#include "tool/workspace/reruns.hpp"

namespace warpdiff::triage {
namespace {

using protocol::Event;
using report::PastBug;
using report::SavedFinding;
using tool::Assignment;
using tool::kReruns;
using tool::TargetResult;
using State = PastBug::State;

bool is_beside_input(const fs::path& file) {
  std::error_code ignored;
  return file.filename() == "original" && fs::exists(file.parent_path() / "input", ignored);
}

bool is_of_kind(std::string_view id, const Kinds& kinds) {
  return std::any_of(kinds.begin(), kinds.end(), [&](Kind kind) { return id.starts_with(name_of(kind)); });
}

// By the report beside it. The simulator's checks find all that those of a GPU do, but its results may differ.
bool needs_gpu(const fs::path& file) try {
  const Bytes report = read_file(file.parent_path() / "report.txt");
  const std::string_view heading = as_text(report).substr(0, as_text(report).find('\n'));
  return is_of_kind(heading, {Kind::mismatch, Kind::assertion, Kind::hang, Kind::cuda_error}) &&
         heading.find("(gpu)") != std::string_view::npos;
} catch (const Error&) {
  return false;
}

class Triage {
 public:
  Triage(CommandContext& command, const TriageOptions& options) : command_(command), options_(options) {}

  void run(const std::vector<std::string>& paths) {
    assignments_ = tool::assign_inputs(command_, paths);
    // On another target it would pass, and seem fixed.
    const std::vector<std::string>& chosen = command_.options().targets;
    std::erase_if(assignments_, [&](const Assignment& one) {
      return one.task.target != one.saved_for && std::count(chosen.begin(), chosen.end(), one.saved_for) != 0;
    });
    for (const Assignment& assignment : assignments_) {
      if (targets_.insert(assignment.task.target).second) command_.result(assignment.task.target).past_bugs.emplace();
    }
    replay();
    for (const std::string& target : targets_) {
      TargetResult& result = command_.result(target);
      // Shrinking may add to them.
      for (std::size_t index = 0; index < result.findings.size(); ++index) run_checked(result, index);
      std::erase_if(*result.past_bugs, [&](const PastBug& bug) { return still_shown_.contains({target, bug.id}); });
      command_.require_conclusive(result);
    }
  }

 private:
  void replay() {
    std::vector<Assignment> doubtful;
    tool::run_assignments(command_, assignments_, [&](const Assignment& assignment, const CaseResult& verdict) {
      tool::count_verdict(command_, assignment, verdict);
      const bool has_failed = group(assignment, verdict);
      const bool should_fail = !assignment.reproduces.empty() || tool::is_libfuzzer_artifact(assignment.task.path);
      if (should_fail && !has_failed && verdict.error.empty()) doubtful.push_back(assignment);
    });
    if (doubtful.empty()) return;
    std::vector<Assignment> repeats;
    for (const Assignment& assignment : doubtful) repeats.insert(repeats.end(), kReruns - 1, assignment);
    std::set<std::pair<std::string, std::string>> failed;
    tool::run_assignments(command_, repeats, [&](const Assignment& assignment, const CaseResult& verdict) {
      const std::pair key{assignment.task.target, assignment.task.path};
      if (!failed.contains(key) && !verdict.findings.empty() && add_findings(assignment, verdict)) failed.insert(key);
    });
  }

  // Returns whether it failed.
  bool group(const Assignment& assignment, const CaseResult& verdict) {
    const bool has_failed = add_findings(assignment, verdict);
    if (!assignment.reproduces.empty() && verdict.error.empty()) add_past_bug(assignment, verdict, has_failed);
    return has_failed;
  }

  bool add_findings(const Assignment& assignment, const CaseResult& verdict) {
    TargetResult& result = command_.result(assignment.task.target);
    const unsigned weight = is_beside_input(assignment.task.path) ? 0 : 1;
    const std::vector<Finding> failures = command_.sort_out(result, verdict.findings);
    for (const Finding& finding : failures) {
      still_shown_.emplace(result.name, finding.id(assignment.saved_for));
      SavedFinding* known = result.find(finding);
      if (known == nullptr) {
        result.findings.push_back({{finding, verdict.input, verdict.input}, assignment.task.path, weight});
        continue;
      }
      known->input_count += weight;
      Reproducer& reproducer = known->reproducer;
      if (input::is_simpler(reproducer.original, verdict.input)) reproducer.original = verdict.input;
      if (!input::is_simpler(verdict.input, reproducer.input)) continue;
      reproducer.finding = finding;
      reproducer.input = verdict.input;
      known->input_path = assignment.task.path;
    }
    return !failures.empty();
  }

  State state_of(const Assignment& assignment, const CaseResult& verdict, bool has_failed) const {
    const auto is_same = [&](const Finding& one) { return one.id(assignment.saved_for) == assignment.reproduces; };
    if (std::any_of(verdict.findings.begin(), verdict.findings.end(), is_same)) return State::hidden;
    if (has_failed) return State::changed;
    // The check of a disabled kind may not run at all.
    if (verdict.silenced || is_of_kind(assignment.reproduces, command_.options().settings.suppressions.disabled))
      return State::hidden;
    if (verdict.adapted || verdict.discarded) return State::stale;
    return why_untested(assignment).empty() ? State::fixed : State::untested;
  }

  // Empty if a pass shows a fix.
  std::string why_untested(const Assignment& assignment) const {
    if (command_.result(assignment.task.target).device == "sim")
      return needs_gpu(assignment.task.path) ? "it failed on a GPU, so that it passes on the simulator shows no fix"
                                             : "";
    const bool needs_checks = is_of_kind(assignment.reproduces, {Kind::out_of_bounds, Kind::uninitialized_read,
                                                                 Kind::data_race, Kind::barrier_divergence});
    return needs_checks && command_.options().settings.as_shipped
               ? "--as-shipped leaves out the check that finds it, so that it passes shows no fix"
               : "";
  }

  void add_past_bug(const Assignment& assignment, const CaseResult& verdict, bool has_failed) {
    TargetResult& result = command_.result(assignment.task.target);
    const std::string& path = assignment.task.path;
    if (is_beside_input(path) || still_shown_.contains({result.name, assignment.reproduces})) return;
    const State state = state_of(assignment, verdict, has_failed);
    if (state == State::untested) command_.add_error(result, path + ": " + why_untested(assignment));
    PastBug bug{assignment.reproduces, state, command_.load_input(path).saved(), path, 1, has_failed ? 1 : kReruns};
    std::vector<PastBug>& bugs = *result.past_bugs;
    const auto known = std::find_if(bugs.begin(), bugs.end(), [&](const PastBug& one) { return one.id == bug.id; });
    if (known == bugs.end()) return bugs.push_back(std::move(bug));
    bug.state = known->state = std::max(known->state, state);
    bug.input_count = ++known->input_count;
    if (input::is_simpler(bug.input, known->input)) *known = std::move(bug);
  }

  void run_checked(TargetResult& result, std::size_t index) {
    const Stopwatch stopwatch;
    if (result.findings[index].reproducer.stage == Reproducer::Stage::found)
      options_.shrinks ? shrink(result, index) : tool::rerun(command_, result.findings[index].reproducer);
    SavedFinding& saved = result.findings[index];
    tool::prefer_saved(command_, saved.reproducer);
    saved.input_count = std::max<std::uint64_t>(saved.input_count, 1);
    saved.reproducer.input.reproduces = saved.reproducer.original.reproduces = saved.reproducer.id();
    if (options_.shrinks) save(result, saved);
    saved.diagnosis = diagnose(command_, saved.reproducer, result.device, options_.debug_program);
    if (options_.shrinks) command_.print(command_.describe(saved) + report::describe(*saved.diagnosis) + '\n');
    result.statistics.seconds += stopwatch.seconds();
  }

  void shrink(TargetResult& result, std::size_t index) {
    const ScratchFile file(input::encode(result.findings[index].reproducer.input));
    protocol::Job job = command_.make_job(protocol::Job::Command::shrink);
    job.tasks = {{result.name, file.path()}};
    for (const SavedFinding& other : result.findings) {
      if (&other != &result.findings[index]) job.known.push_back(other.reproducer.id());
    }
    const std::optional<std::string> failure = command_.program().run(
        job,
        [&](const Event& event) {
          if (event.type != Event::Type::reproducer) return command_.receive(result, event);
          if (event.reproducer.stage == Reproducer::Stage::found) return;
          SavedFinding* known = result.find(event.reproducer.finding);
          if (known == nullptr) return result.findings.push_back({event.reproducer});
          const input::Input largest = std::move(known->reproducer.original);
          known->reproducer = event.reproducer;
          known->reproducer.original = largest;
        },
        command_.out().log(result.name));
    if (failure) command_.add_error(result, *failure);
    Reproducer& reproducer = result.findings[index].reproducer;
    if (reproducer.stage != Reproducer::Stage::found) return;
    reproducer.stage = Reproducer::Stage::partly_shrunk;  // it did not show there
    tool::rerun(command_, reproducer);
  }

  void save(TargetResult& result, SavedFinding& saved) try {
    command_.save(saved, tool::OutputFolder::Replace::input);
  } catch (const Error& failure) {
    command_.add_error(result, failure.what());
  }

  CommandContext& command_;
  const TriageOptions& options_;
  std::vector<Assignment> assignments_;
  std::set<std::string> targets_;
  std::set<std::pair<std::string, std::string>> still_shown_;  // targets, and ids as the inputs have them
};

}  // namespace

void triage(CommandContext& command, const std::vector<std::string>& paths, const TriageOptions& options) {
  std::vector<std::string> inputs;
  for (const std::string& path : paths) {
    const tool::OutputFolder folder(path);
    if (!folder.exists()) {
      inputs.push_back(path);
      continue;
    }
    const std::size_t earlier = inputs.size();
    const std::vector<std::string>& wanted = command.options().targets;
    for (const fs::path& finding : folder.findings()) {
      if (wanted.empty() || std::count(wanted.begin(), wanted.end(), finding.parent_path().filename()) != 0)
        inputs.push_back(finding);
    }
    if (inputs.size() == earlier) command.note(printable(path) + " has no findings");
  }
  Triage(command, options).run(inputs);
}

}  // namespace warpdiff::triage
