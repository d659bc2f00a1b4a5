#include "tool/triage/triage.hpp"

#include "input/format/file_format.hpp"
#include "input/format/seed.hpp"
#include "input/values/simplicity.hpp"
#include "results/report/replay_check.hpp"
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

// Whether the report beside the input says that it failed on a GPU, in a way that the simulator may not repeat. The
// simulator's checks find all that a GPU's do, but its results may differ.
bool needs_gpu(const fs::path& file) try {
  const Kinds may_differ{Kind::mismatch, Kind::assertion, Kind::hang, Kind::cuda_error};
  const auto heading = report::parse_heading(as_text(read_file(file.parent_path() / "report.txt")));
  return heading && heading->device == DeviceKind::gpu && may_differ.contains(heading->kind);
} catch (const Error&) {
  return false;
}

class Triage {
 public:
  Triage(CommandContext& context, const TriageOptions& options) : context_(context), options_(options) {}

  void run(const std::vector<std::string>& paths) {
    assignments_ = tool::assign_inputs(context_, paths);
    // A reproducer would pass on another target, and its bug would seem fixed.
    const std::vector<std::string>& chosen = context_.options().targets;
    std::erase_if(assignments_, [&](const Assignment& one) {
      return one.task.target != one.saved_for && std::count(chosen.begin(), chosen.end(), one.saved_for) != 0;
    });
    for (const Assignment& assignment : assignments_) {
      if (targets_.insert(assignment.task.target).second) context_.result(assignment.task.target).past_bugs.emplace();
    }
    replay();
    for (const std::string& target : targets_) {
      TargetResult& result = context_.result(target);
      // Shrinking may add findings.
      for (std::size_t index = 0; index < result.findings.size(); ++index) shrink_and_diagnose(result, index);
      std::erase_if(*result.past_bugs, [&](const PastBug& bug) { return still_shown_.contains({target, bug.id}); });
      context_.require_conclusive(result);
    }
  }

 private:
  void replay() {
    std::vector<Assignment> passed_unexpectedly;
    tool::run_assignments(context_, assignments_, [&](const Assignment& assignment, const CaseResult& case_result) {
      tool::count_case(context_, assignment, case_result);
      const bool has_failed = group(assignment, case_result);
      const bool should_fail = !assignment.reproduces.empty() || tool::is_libfuzzer_artifact(assignment.task.path);
      if (should_fail && !has_failed && case_result.error.empty()) passed_unexpectedly.push_back(assignment);
    });
    if (passed_unexpectedly.empty()) return;
    std::vector<Assignment> repeats;
    for (const Assignment& assignment : passed_unexpectedly) repeats.insert(repeats.end(), kReruns - 1, assignment);
    std::set<std::pair<std::string, std::string>> failed;
    tool::run_assignments(context_, repeats, [&](const Assignment& assignment, const CaseResult& case_result) {
      const std::pair key{assignment.task.target, assignment.task.path};
      if (!failed.contains(key) && !case_result.findings.empty() && add_findings(assignment, case_result))
        failed.insert(key);
    });
  }

  // Returns whether it failed.
  bool group(const Assignment& assignment, const CaseResult& case_result) {
    const bool has_failed = add_findings(assignment, case_result);
    if (!assignment.reproduces.empty() && case_result.error.empty()) add_past_bug(assignment, case_result, has_failed);
    return has_failed;
  }

  bool add_findings(const Assignment& assignment, const CaseResult& case_result) {
    TargetResult& result = context_.result(assignment.task.target);
    const unsigned weight = is_beside_input(assignment.task.path) ? 0 : 1;
    const std::vector<Finding> failures = context_.failures_among(result, case_result.findings);
    for (const Finding& finding : failures) {
      for (const std::string& id : finding.all_ids(assignment.saved_for)) still_shown_.emplace(result.name, id);
      const report::Recorded recorded = context_.record_finding(
          result, {.reproducer = {.finding = finding, .input = case_result.input, .original = case_result.input},
                   .input_path = assignment.task.path,
                   .input_count = weight});
      if (recorded.is_new) continue;
      SavedFinding* known = recorded.failure;
      known->input_count += weight;
      Reproducer& reproducer = known->reproducer;
      if (input::is_simpler(reproducer.original, case_result.input)) reproducer.original = case_result.input;
      if (!input::is_simpler(case_result.input, reproducer.input)) continue;
      reproducer.finding = finding;
      reproducer.input = case_result.input;
      known->input_path = assignment.task.path;
    }
    return !failures.empty();
  }

  State state_of(const Assignment& assignment, const CaseResult& case_result, bool has_failed) const {
    const auto is_same = [&](const Finding& one) { return one.has_id(assignment.reproduces, assignment.saved_for); };
    if (std::any_of(case_result.findings.begin(), case_result.findings.end(), is_same)) return State::hidden;
    if (has_failed) return State::changed;
    // The check of a disabled kind may not run at all.
    if (case_result.silenced || is_of_kind(assignment.reproduces, context_.options().settings.suppressions.disabled))
      return State::hidden;
    if (!report::why_stale(case_result, assignment.reproduces).empty()) return State::stale;
    return why_untested(assignment, case_result).empty() ? State::fixed : State::untested;
  }

  // Why a pass of this input would not show that its bug is fixed. Empty if it would.
  std::string why_untested(const Assignment& assignment, const CaseResult& case_result) const {
    if (case_result.is_cut_short) return "it is huge, and was cut short and not judged";
    if (context_.result(assignment.task.target).device == DeviceKind::sim)
      return needs_gpu(assignment.task.path)
                 ? "it failed on a GPU, so a pass on the simulator does not show that the bug is fixed"
                 : "";
    const bool needs_checks =
        is_of_kind(assignment.reproduces, {Kind::out_of_bounds, Kind::uninitialized_read, Kind::data_race,
                                           Kind::barrier_divergence, Kind::wrapped_offset});
    return needs_checks && context_.options().settings.as_shipped
               ? "--as-shipped leaves out the check that finds it, so a pass does not show that the bug is fixed"
               : "";
  }

  void add_past_bug(const Assignment& assignment, const CaseResult& case_result, bool has_failed) {
    TargetResult& result = context_.result(assignment.task.target);
    const std::string& path = assignment.task.path;
    if (is_beside_input(path) || still_shown_.contains({result.name, assignment.reproduces})) return;
    const State state = state_of(assignment, case_result, has_failed);
    if (state == State::untested) context_.add_error(result, path + ": " + why_untested(assignment, case_result));
    PastBug bug{.id = assignment.reproduces,
                .state = state,
                .input = context_.load_input(path).saved(),
                .input_path = path,
                .runs = has_failed ? 1 : kReruns};
    std::vector<PastBug>& bugs = *result.past_bugs;
    const auto known = std::find_if(bugs.begin(), bugs.end(), [&](const PastBug& one) { return one.id == bug.id; });
    if (known == bugs.end()) return bugs.push_back(std::move(bug));
    known->state = std::max(known->state, state);
    ++known->input_count;
    bug.state = known->state;
    bug.input_count = known->input_count;
    if (input::is_simpler(bug.input, known->input)) *known = std::move(bug);
  }

  void shrink_and_diagnose(TargetResult& result, std::size_t index) {
    const Stopwatch stopwatch;
    if (result.findings[index].reproducer.stage == Reproducer::Stage::found) {
      if (options_.shrinks) {
        shrink(result, index);
      } else {
        tool::rerun(context_, result.findings[index].reproducer);
      }
    }
    SavedFinding& saved = result.findings[index];
    tool::prefer_saved(context_, saved.reproducer);
    saved.input_count = std::max<std::uint64_t>(saved.input_count, 1);
    saved.reproducer.input.reproduces = saved.reproducer.original.reproduces = saved.reproducer.id();
    if (options_.shrinks) save(result, saved);
    saved.diagnosis = diagnose(context_, saved.reproducer, result.device, options_.debug_program);
    if (options_.shrinks) context_.print(context_.describe(saved) + report::describe(*saved.diagnosis) + '\n');
    result.statistics.seconds += stopwatch.seconds();
  }

  void shrink(TargetResult& result, std::size_t index) {
    const ScratchFile file(input::encode(result.findings[index].reproducer.input));
    protocol::ShrinkJob job = context_.shrink_job({.target = result.name, .path = file.path()});
    for (const SavedFinding& other : result.findings) {
      if (&other != &result.findings[index]) job.known.push_back(other.reproducer.id());
    }
    const auto receive = [&](const Event& event) {
      const auto* update = std::get_if<protocol::ReproducerUpdate>(&event);
      if (update == nullptr) return context_.receive(result, event);
      if (update->reproducer.stage == Reproducer::Stage::found) return;
      const report::Recorded recorded = context_.record_finding(result, {.reproducer = update->reproducer});
      if (recorded.failure == nullptr || recorded.is_new) return;
      Reproducer& kept = recorded.failure->reproducer;
      const input::Input largest = std::move(kept.original);
      kept = update->reproducer;
      kept.original = largest;
    };
    const std::optional<std::string> failure = context_.program().run(job, receive, context_.out().log(result.name));
    if (failure) context_.add_error(result, *failure);
    Reproducer& reproducer = result.findings[index].reproducer;
    if (reproducer.stage != Reproducer::Stage::found) return;
    reproducer.stage = Reproducer::Stage::partly_shrunk;  // the shrink job did not see it fail
    tool::rerun(context_, reproducer);
  }

  void save(TargetResult& result, SavedFinding& saved) try {
    context_.save(saved, tool::OutputFolder::Replace::input);
  } catch (const Error& failure) {
    context_.add_error(result, failure.what());
  }

  CommandContext& context_;
  const TriageOptions& options_;
  std::vector<Assignment> assignments_;
  std::set<std::string> targets_;
  std::set<std::pair<std::string, std::string>> still_shown_;  // targets, and ids as the inputs have them
};

}  // namespace

void triage(CommandContext& context, const std::vector<std::string>& paths, const TriageOptions& options) {
  std::vector<std::string> inputs;
  for (const std::string& path : paths) {
    const tool::OutputFolder folder(path);
    if (!folder.exists()) {
      inputs.push_back(path);
      continue;
    }
    const std::size_t earlier = inputs.size();
    const std::vector<std::string>& wanted = context.options().targets;
    for (const fs::path& finding : folder.findings()) {
      if (wanted.empty() || std::count(wanted.begin(), wanted.end(), finding.parent_path().filename()) != 0)
        inputs.push_back(finding);
    }
    if (inputs.size() == earlier) context.note(printable(path) + " has no findings");
  }
  Triage(context, options).run(inputs);
}

}  // namespace warpdiff::triage
