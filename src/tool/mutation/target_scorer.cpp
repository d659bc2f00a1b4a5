#include "tool/mutation/target_scorer.hpp"

#include <unistd.h>

#include "support/stopwatch.hpp"
#include "support/text.hpp"
#include "tool/mutation/trial_inputs.hpp"
#include "tool/mutation/trial_pool.hpp"

namespace warpdiff::mutation {
namespace {

// On a terminal it is one line, redrawn in place. Elsewhere it is a plain line, now and then.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (is_live_) std::fputs("\r\033[K", stderr);
  }

  bool is_due() const { return !since_shown_ || since_shown_->seconds() >= (is_live_ ? 0.25 : 10); }

  void show(const std::string& text) {
    since_shown_.emplace();
    // A line that wraps could not be redrawn, so wrapping is switched off for it.
    const std::string line = is_live_ ? "\r\033[?7l" + text + "\033[K\033[?7h" : "warpdiff: " + text + '\n';
    std::fputs(line.c_str(), stderr);
  }

 private:
  bool is_live_ = isatty(STDERR_FILENO) != 0 && environment("TERM") != "dumb";
  std::optional<Stopwatch> since_shown_;
};

class TargetScorer {
 public:
  TargetScorer(tool::CommandContext& context, const std::string& target, const tool::FuzzOptions& search)
      : context_(context),
        search_(search),
        inputs_(context, target, search.corpus),
        pool_(context.program(), search.jobs),
        score_{.target = target} {}

  std::optional<Score> run(const MutateOptions& options, const std::optional<ChangedLines>& changed) {
    choose_mutants(changed);
    if (!try_all()) return std::nullopt;
    for (Candidate& candidate : candidates_) {
      if (candidate.survivor) score_.survivors.push_back(std::move(*candidate.survivor));
    }
    score_.seconds = stopwatch_.seconds();
    score_.least = options.least_score;
    if (options.into.empty()) return score_;
    const fs::path folder = options.into / score_.target;
    context_.note(
        fmt::format("added {} to {}", count_of(inputs_.save_killers(folder), "killing input"), folder.string()));
    return score_;
  }

 private:
  struct Candidate {
    KernelMutant mutant;
    std::optional<Survivor> survivor;
    std::size_t found_inputs_tried = 0;  // how many of TrialInputs::found it has replayed
  };

  // The survey replays the inputs on the unchanged kernels, to see which code they reach and what they cost.
  protocol::KernelMutantList survey() {
    const protocol::TrialJob job{.settings = context_.options().settings,
                                 .target = score_.target,
                                 .paths = inputs_.paths(),
                                 .lists_mutants = true};
    tool::Worker worker(context_.program(), job, context_.out().log(score_.target));
    protocol::KernelMutantList list;
    while (std::optional<protocol::Event> event = worker.receive()) {
      if (auto* listed = std::get_if<protocol::KernelMutantList>(&*event)) list = std::move(*listed);
      if (const auto* note = std::get_if<protocol::Note>(&*event)) throw Error("replaying its corpus, {}", note->text);
      const auto* finished = std::get_if<protocol::TrialFinished>(&*event);
      if (finished == nullptr) continue;
      if (finished->has_failed) refuse(finished->last, job);
      for (std::size_t index = 0; index < job.paths.size(); ++index)
        unchanged_shares_[job.paths[index]] = finished->tolerance_shares.at(index);
      // What the unchanged kernels leave on the device could hide a mutant.
      quick_job_ = {.settings = with_tight_limits(job.settings, *finished),
                    .target = job.target,
                    .warms_up = !finished->keeps_device_state};
      return list;
    }
    throw Error("{}", worker.describe_end());
  }

  void choose_mutants(const std::optional<ChangedLines>& changed) {
    protocol::KernelMutantList list = survey();
    if (list.mutants.empty()) throw Error("it launches no kernel with code of your own to mutate");
    score_.equivalent = list.equivalent;
    for (KernelMutant& mutant : list.mutants) {
      if (changed && !changed->has_any_of(mutant.file, mutant.line, mutant.last_line)) {
        ++score_.outside_diff;
      } else if (mutant.has_run) {
        candidates_.push_back({.mutant = std::move(mutant)});
      } else {
        score_.never_run.push_back(std::move(mutant));
      }
    }
  }

  // An input that one mutant's search has found may kill an earlier survivor, so those have a second turn.
  bool try_all() {
    ProgressLine progress;
    for (const bool is_second_turn : {false, true}) {
      for (auto next = candidates_.begin(); next != candidates_.end() || !pool_.is_idle();) {
        if (tool::is_interrupted()) return false;
        if (progress.is_due() && !candidates_.empty()) progress.show(describe_progress());
        if (next == candidates_.end() || !pool_.has_free_slot()) {
          pool_.handle_events(/*most_milliseconds=*/100);
        } else if (Candidate& candidate = *next++; !is_second_turn || has_new_inputs(candidate)) {
          start(candidate);
        }
      }
    }
    return !tool::is_interrupted();
  }

  bool has_new_inputs(const Candidate& candidate) const {
    return candidate.survivor && candidate.found_inputs_tried < inputs_.found().size();
  }

  std::string describe_progress() const {
    const auto survivors =
        std::ranges::count_if(candidates_, [](const Candidate& one) { return one.survivor.has_value(); });
    return fmt::format("{}: {} of {} tried, {} survived, {} elapsed", score_.target,
                       score_.killed() + survivors + score_.unjudged.size(), count_of(candidates_.size(), "mutant"),
                       survivors, as_duration(stopwatch_.seconds()));
  }

  void start(Candidate& candidate) {
    protocol::TrialJob job = quick_job_;
    job.mutant = candidate.mutant.key;
    job.paths = inputs_.paths();
    if (!candidate.survivor) job.search = search_.budget;
    job.random_seed = search_.seed.value_or(0) ^ job.mutant;
    candidate.found_inputs_tried = inputs_.found().size();
    const auto write = [this](const input::Input& input) { return inputs_.write(input); };
    pool_.start(MutantTrials(std::move(job), context_.options().settings, write),
                [this, &candidate](const MutantTrials& trials) { record(candidate, trials); });
  }

  void record(Candidate& candidate, const MutantTrials& trials) {
    using Outcome = MutantTrials::Outcome;
    if (trials.outcome() == Outcome::unchanged_kernels_fail) refuse(trials.unchanged_result(), trials.next_job());
    if (trials.outcome() == Outcome::killed) {
      candidate.survivor.reset();
      ++score_.killed_by[trials.reason()];
      inputs_.note_killer(trials.failing_path(), trials.unchanged_result().input);
    } else if (trials.outcome() == Outcome::survived) {
      if (!candidate.survivor) candidate.survivor = {.mutant = candidate.mutant};
      candidate.survivor->cases += trials.result_with_mutant().cases;
      candidate.survivor->has_changed_results |= has_changed_results(trials);
    } else if (!candidate.survivor) {
      score_.unjudged.push_back({.mutant = candidate.mutant, .reason = trials.reason()});
    }
  }

  bool has_changed_results(const MutantTrials& trials) const {
    const std::vector<double>& shares = trials.result_with_mutant().tolerance_shares;
    for (std::size_t index = 0; index < shares.size(); ++index) {
      const auto unchanged = unchanged_shares_.find(trials.job_with_mutant().paths.at(index));
      if (unchanged != unchanged_shares_.end() && unchanged->second != shares[index]) return true;
    }
    return false;
  }

  [[noreturn]] void refuse(const CaseResult& failed, const protocol::TrialJob& job) const {
    const Finding* finding = first_failure(failed, job);
    if (finding == nullptr) throw Error("{}", failed.error);
    throw Error(
        "it cannot be scored, since its unchanged kernels already have a finding, {}: {}\nThe input is {}, which "
        "warpdiff fuzz will report and shrink",
        finding->id(job.target), finding->message,
        save_in_corpus(context_.out().corpus(job.target), failed.input).string());
  }

  tool::CommandContext& context_;
  const tool::FuzzOptions& search_;
  TrialInputs inputs_;
  TrialPool pool_;
  Score score_;
  Stopwatch stopwatch_;
  protocol::TrialJob quick_job_;
  std::map<std::string, double> unchanged_shares_;  // of a tolerance, for each input's path
  std::vector<Candidate> candidates_;
};

}  // namespace

std::optional<Score> score_target(tool::CommandContext& context, const std::string& target,
                                  const tool::FuzzOptions& search, const MutateOptions& options,
                                  const std::optional<ChangedLines>& changed) {
  return TargetScorer(context, target, search).run(options, changed);
}

}  // namespace warpdiff::mutation
