#include "tool/campaign/target_search.hpp"

#include <csignal>

#include "input/format/seed.hpp"
#include "support/hash.hpp"
#include "support/overloaded.hpp"
#include "support/text.hpp"
#include "tool/campaign/unfinished_inputs.hpp"

namespace warpdiff::tool {
namespace {

constexpr double kSecondsBetweenReports = 0.6;  // of a worker that is searching
constexpr double kSecondsOfOvertime = 1;        // for saved inputs, and for a search that has run too few cases

}  // namespace

TargetSearch::TargetFiles::TargetFiles(const Shared& shared, TargetResult& result)
    : log(shared.context.out().log(result.name)),
      corpus(shared.context.out().corpus(result.name), broadcasts),
      findings(shared.context, shared.pool, result, broadcasts, log) {}

TargetSearch::TargetSearch(const Shared& shared, const std::string& target)
    : shared_(shared),
      result_(shared.context.result(target)),
      random_(stable_hash(target, shared.seed)),
      is_unbatched_(shared.context.options().settings.as_shipped) {
  result_.statistics.is_of_search = true;
  if (!shared.options.corpus.empty()) find_seeds();
}

void TargetSearch::find_seeds() {
  const fs::path folder = shared_.options.corpus / result_.name;
  if (!fs::exists(folder))
    return shared_.context.note(fmt::format("{} has no seeds: there is no {}", result_.name, folder.string()));
  for (const fs::path& file : list_files(folder)) {
    try {
      shared_.context.load_input(file);
      seeds_.push_back(file);
    } catch (const Error& failure) {
      shared_.context.add_error(result_, failure.what());
    }
  }
}

bool TargetSearch::is_over() const {
  if (is_halted_ || !result_.errors.empty() || (!result_.findings.empty() && !shared_.options.keep_going)) return true;
  return has_given_up_ && result_.findings.empty() && !statistics().why_inconclusive().empty();
}

bool TargetSearch::is_time_spent() const {
  constexpr double kRounding = 1e-9;
  const std::optional<double>& budget = shared_.options.budget.seconds;
  if (!budget || clock_for_budget() == 0 || clock_for_budget() + kRounding < *budget) return false;
  return is_overdue() || statistics().cases >= kLeastCasesOfTimedSearch;
}

bool TargetSearch::is_overdue() const {
  return shared_.options.budget.seconds && clock_for_budget() >= *shared_.options.budget.seconds + kSecondsOfOvertime;
}

bool TargetSearch::has_work(const SearchWorker& worker) const {
  if (worker.phase <= SearchWorker::Phase::ready) return room_for_workers() > 0;
  return !is_over() && !(worker.phase == SearchWorker::Phase::searching ? is_time_spent() : is_overdue());
}

std::uint64_t TargetSearch::unassigned_cases() const {
  if (!shared_.options.budget.cases) return UINT64_MAX;
  std::uint64_t left = *shared_.options.budget.cases;
  left -= std::min(left, result_.statistics.cases);
  for (const auto& [number, worker] : workers_)
    left -= std::min(left, std::max(worker.assigned_cases, worker.statistics.cases));
  return left;
}

// How many more workers would have work to do. Suspects run even if the budget is spent, and seeds even if its cases
// are.
std::uint64_t TargetSearch::room_for_workers() const {
  if (is_over()) return 0;
  const bool are_seeds_assigned =
      std::any_of(workers_.begin(), workers_.end(), [](const auto& entry) { return entry.second.has_seeds; });
  const bool has_inputs_to_run = !suspects_.empty() || (!seeds_.empty() && !are_seeds_assigned && !is_overdue());
  return std::max<std::uint64_t>(is_time_spent() ? 0 : unassigned_cases(), has_inputs_to_run ? 1 : 0);
}

std::size_t TargetSearch::count_workers(SearchWorker::Phase least, SearchWorker::Phase most) const {
  return std::count_if(workers_.begin(), workers_.end(),
                       [&](const auto& entry) { return entry.second.phase >= least && entry.second.phase <= most; });
}

double TargetSearch::clock_now() const {
  double now = clock_for_budget();
  for (const auto& [number, worker] : workers_) {
    if (worker.phase < SearchWorker::Phase::running_seeds) continue;
    now = std::max(now, worker.clock_at_plan + worker.seconds());
  }
  return now;
}

Statistics TargetSearch::statistics() const {
  Statistics sum = result_.statistics;
  for (const auto& [number, worker] : workers_) sum.add(worker.statistics);
  sum.seconds = clock_;
  return sum;
}

Demand TargetSearch::demand(WorkerPool::Number without) const {
  const bool wants_worker =
      (files_ && files_->findings.wants_slot()) ||
      room_for_workers() > count_workers(SearchWorker::Phase::starting, SearchWorker::Phase::ready);
  const Budget& budget = shared_.options.budget;
  Demand demand{.wants_worker = wants_worker, .is_unbatched = is_unbatched_};
  if (budget.cases || budget.seconds) return demand;
  if (files_ && files_->findings.wants_slot()) {
    demand.rank = -1;  // ahead of every search
  } else {
    demand.rank = rank_by_progress(work_, work_ - work_at_progress_, workers_.size() - workers_.count(without));
  }
  return demand;
}

void TargetSearch::start(WorkerSlot slot) {
  if (!files_) files_.emplace(shared_, result_);
  if (files_->findings.wants_slot()) return files_->findings.start(slot);
  const WorkerPool::Number number = shared_.pool.start(
      protocol::FuzzJob{shared_.context.options().settings}, files_->log, slot,
      {.on_event = [this](WorkerPool::Number from, const Event& event) { receive(from, event); },
       .on_end = [this](WorkerPool::Number from, const std::optional<LastEvent>& last) { receive_end(from, last); }});
  workers_[number].clock_at_start = clock_now();
}

void TargetSearch::update_workers() {
  using Phase = SearchWorker::Phase;
  if (workers_.empty()) return;
  files_->corpus.refresh();
  limit_log();
  // A worker in a long case sends no reports, so they cannot be left to say that the time is up.
  if (const std::optional<double>& budget = shared_.options.budget.seconds; budget && clock_now() >= *budget)
    estimated_clock_ = clock_now();
  for (std::string& seed : files_->findings.take_seeds()) seeds_.push_back(std::move(seed));
  const bool may_begin =
      !files_->findings.is_replaying() && (count_workers(Phase::starting, Phase::starting) == 0 ||
                                           count_workers(Phase::running_seeds, Phase::searching) > 0);
  std::vector<WorkerPool::Number> idle;
  for (auto& [number, worker] : workers_) {
    if (!has_work(worker)) {
      idle.push_back(number);
    } else if (worker.phase == Phase::ready && may_begin) {
      send_plan(number, worker);
    }
  }
  for (const WorkerPool::Number number : idle) dismiss(number);
}

void TargetSearch::send_plan(WorkerPool::Number number, SearchWorker& worker) {
  const FuzzOptions& options = shared_.options;
  worker.suspects = std::exchange(suspects_, {});
  protocol::SearchPlan plan{
      .target = result_.name,
      .random_seed = static_cast<std::uint32_t>(1 + random_.below(INT32_MAX)),  // 0 means "choose one"
      .keep_going = options.keep_going,
      .shrink_seconds = shared_.context.options().shrink_seconds,
      .worker = number,
      .broadcast_log = files_->broadcasts.path(),
      .skipped = skipped_,
      .suspects = worker.suspects,
      .may_batch = !suspects_killed_batch_ && !(is_unbatched_ && has_lost_batch_),
      .may_survive_crashes = may_survive_crashes_};
  suspects_killed_batch_ = false;
  worker.has_seeds =
      std::none_of(workers_.begin(), workers_.end(), [](const auto& one) { return one.second.has_seeds; });
  if (worker.has_seeds) plan.seed_paths.assign(seeds_.begin(), seeds_.end());

  const std::size_t running = count_workers(SearchWorker::Phase::running_seeds, SearchWorker::Phase::searching);
  if (options.budget.cases) {
    const std::uint64_t shares = std::max(shared_.placement.capacity(is_unbatched_), running + 1) - running;
    const std::uint64_t cases = unassigned_cases();
    worker.assigned_cases = cases / shares + (cases % shares != 0 ? 1 : 0);
    plan.budget.cases = worker.assigned_cases;
  }
  worker.clock_at_plan = clock_now();
  if (options.budget.seconds) plan.budget.seconds = *options.budget.seconds - worker.clock_at_plan;
  worker.phase = SearchWorker::Phase::running_seeds;
  worker.owes_edges = true;
  worker.startup_seconds = worker.age.seconds();
  worker.since_report = {};
  worker.uncounted = {};
  shared_.pool.send(number, plan);
}

std::vector<WorkerPool::Number> TargetSearch::take_ended_slices() {
  constexpr double kSecondsOfRenewal = 1;
  std::vector<WorkerPool::Number> ended;
  for (auto& [number, worker] : workers_) {
    if (worker.phase != SearchWorker::Phase::searching || worker.is_dismissed ||
        worker.age.seconds() < worker.end_of_slice)
      continue;
    worker.end_of_slice = worker.age.seconds() + kSecondsOfRenewal;
    ended.push_back(number);
  }
  return ended;
}

void TargetSearch::dismiss(WorkerPool::Number number) {
  const auto worker = workers_.find(number);
  if (worker == workers_.end() || worker->second.is_dismissed) return;
  worker->second.is_dismissed = true;
  stop_worker(number, SIGUSR1);
}

// A worker that has no plan yet has nothing to lose, and is killed.
void TargetSearch::stop_worker(WorkerPool::Number number, int signal) {
  if (workers_.at(number).phase <= SearchWorker::Phase::ready) {
    shared_.pool.kill(number);
  } else {
    shared_.pool.send_signal(number, signal);
  }
}

void TargetSearch::halt() {
  if (is_halted_) return;
  is_halted_ = true;
  if (!files_) return;
  files_->findings.halt();
  for (const auto& [number, worker] : std::map(workers_)) stop_worker(number, SIGTERM);
}

void TargetSearch::conclude() {
  if (files_) files_->findings.report_remaining();
  if (has_lost_edges_) shared_.context.edges().note_loss();
  result_.statistics.seconds = clock_;
  if (result_.status() == kExitClean) {
    note_inputs_not_run(result_, "seed inputs", seeds_.size());
    note_inputs_not_run(result_, "files of the corpus", unread_inputs_.value_or(0));
    // A worker keeps its own time, and may cut a case off just before the target's clock says that it is overdue.
    const bool has_run_out = is_overdue() || result_.statistics.cut_off_seconds > 0;
    if (has_run_out && !shared_.options.is_resumed) require_enough_time();
  }
  if (!shared_.options.is_resumed || result_.statistics.cases + result_.statistics.discarded != 0)
    shared_.context.require_conclusive(result_);
}

void TargetSearch::require_enough_time() {
  const Statistics& all = result_.statistics;
  if (const std::uint64_t left = seeds_.size() + cut_off_seeds_; left != 0) {
    shared_.context.add_error(
        result_, fmt::format("the time ran out with {} left to run: raise --time", count_of(left, "seed input")));
  }
  // If many cases were discarded or cut short, more time is not the remedy.
  const bool has_other_cause =
      all.discarded + all.cut_short >= kLeastCasesOfTimedSearch && !all.why_inconclusive().empty();
  if (!has_other_cause && unassigned_cases() != 0 && !all.why_too_few_cases().empty())
    shared_.context.add_error(result_, all.why_too_few_cases());
}

void TargetSearch::receive(WorkerPool::Number number, const Event& event) {
  SearchWorker& worker = workers_.at(number);
  const std::size_t known = files_->findings.known_count();
  if (const auto* update = std::get_if<protocol::ReproducerUpdate>(&event)) {
    protocol::ReproducerUpdate counted = *update;
    counted.reproducer.cases += statistics().cases - worker.statistics.cases;  // those of the other workers
    files_->findings.receive(number, std::move(counted));
  } else {
    files_->findings.receive(number, event);
  }
  if (files_->findings.known_count() != known) note_progress();
  match(
      event, [&](const protocol::DeviceOpened& /*opened*/) { worker.phase = SearchWorker::Phase::ready; },
      [&](const protocol::SearchProgress& progress) { receive_progress(worker, progress); },
      [&](const protocol::SearchPaused& pause) {
        worker.counted_seconds = worker.seconds();
        worker.uncounted = {};
        worker.is_paused = pause.is_paused;
      },
      [&](const protocol::NewCoverage& found) {
        if (files_->corpus.offer(found.input, found.features)) note_progress();
      },
      [&](const protocol::EdgeReport& report) {
        shared_.context.edges().add(report.kernels);
        worker.owes_edges = false;
        // This worker has run the whole corpus, so its edges make up for those that another worker failed to report.
        if (worker.phase == SearchWorker::Phase::searching) has_lost_edges_ = false;
      },
      [&](const protocol::SeedTaken& /*taken*/) {
        running_seed_ = std::move(seeds_.front());
        seeds_.pop_front();
      },
      [](const auto& /*other*/) {});
}

void TargetSearch::receive_progress(SearchWorker& worker, const protocol::SearchProgress& progress) {
  const double seconds = progress.statistics.seconds - worker.statistics.seconds;
  if (seconds > 0) worker.rate = static_cast<double>(progress.statistics.cases - worker.statistics.cases) / seconds;
  worker.statistics = progress.statistics;
  worker.since_report = {};
  worker.counted_seconds = progress.statistics.seconds;
  worker.uncounted = {};
  const std::uint64_t unread = progress.has_run_seeds ? 0 : progress.unread_inputs;
  unread_inputs_ = std::min(unread_inputs_.value_or(unread), unread);
  clock_ = std::max(clock_, worker.clock_at_plan + worker.statistics.seconds);
  add_work(seconds);
  kills_ = 0;
  is_unbatched_ |= progress.is_unbatched;
  may_survive_crashes_ |= progress.suspect_failed_alone;  // so an earlier crash was not what made it fail
  files_->corpus.add_features(progress.corpus_features);
  files_->findings.count(progress.known_counts);
  if (!progress.has_run_seeds || worker.phase == SearchWorker::Phase::searching) return;

  // The first time slices are short, to find shallow bugs in all targets soon, but never so short that starting a
  // worker takes much of one.
  worker.phase = SearchWorker::Phase::searching;
  worker.end_of_slice = std::max({2.0, 10 * worker.age.seconds(), std::min(clock_ / 4, 60.0)});
  worker.suspects.clear();
  if (worker.has_seeds) running_seed_.reset();
  worker.has_seeds = false;
}

void TargetSearch::receive_end(WorkerPool::Number number, const std::optional<LastEvent>& last) {
  const SearchWorker worker = std::move(workers_.extract(number).mapped());
  files_->findings.on_process_end(number);
  account_for(worker, last);
  if (worker.has_seeds && running_seed_ && !last) seeds_.push_front(*running_seed_);
  const auto* cut_off = last ? std::get_if<protocol::CutOff>(&*last) : nullptr;
  if (cut_off != nullptr && worker.has_seeds && running_seed_ == cut_off->running_path) ++cut_off_seeds_;
  if (worker.has_seeds) running_seed_.reset();
  if (last) return receive_last(*last);
  suspects_.insert(suspects_.end(), worker.suspects.begin(), worker.suspects.end());
  if (is_halted_ && worker.phase >= SearchWorker::Phase::running_seeds) {
    shared_.context.note(
        fmt::format("a worker of {} was stopped in the middle of a long case, which has no result; if the case hangs, "
                    "--timeout reports it",
                    result_.name));
    note_cut_off_case(shared_.context, result_, {});
  }
  if (worker.is_dismissed || is_halted_) return;
  shared_.context.note(fmt::format(
      "a worker of {} was killed from outside, and is replaced; if the system ran out of memory, set --memory-limit",
      result_.name));
  ++kills_;
  if (kills_ == kMostKills)
    shared_.context.add_error(result_, fmt::format("the program's process was killed {} times in a row", kills_));
}

void TargetSearch::account_for(const SearchWorker& worker, const std::optional<LastEvent>& last) {
  result_.statistics.add(worker.statistics);
  has_lost_edges_ |= worker.owes_edges;
  const bool has_finished =
      last && (std::holds_alternative<protocol::Done>(*last) || std::holds_alternative<protocol::Inconclusive>(*last) ||
               std::holds_alternative<protocol::CutOff>(*last));
  if (worker.phase < SearchWorker::Phase::running_seeds || has_finished) return;
  // A worker that must be replaced is charged for its start-up too. Otherwise restarts could outlast any --time.
  const double unreported = last ? 0 : worker.seconds() - worker.statistics.seconds;
  clock_ = std::max(clock_, worker.clock_at_start + worker.startup_seconds + worker.statistics.seconds + unreported);
  add_work(worker.startup_seconds + unreported);
}

void TargetSearch::receive_last(const LastEvent& last) {
  constexpr double kEnoughSeconds = 10;
  constexpr std::uint64_t kEnoughCases = 100;
  match(
      last, [&](const protocol::Failed& failed) { shared_.context.add_error(result_, failed.why); },
      [&](const protocol::Inconclusive& /*inconclusive*/) { has_given_up_ = true; },
      [&](const protocol::Done& /*done*/) {
        // Without a budget, nothing else would end the search of a target that stays inconclusive.
        const Statistics& all = result_.statistics;
        const bool has_run_enough = clock_ >= kEnoughSeconds && all.cases + all.discarded >= kEnoughCases;
        has_given_up_ |= has_run_enough && !shared_.options.budget.cases && !shared_.options.budget.seconds;
      },
      [&](const protocol::KilledByCase& killed) {
        if (!killed.running_input.empty()) skipped_.insert(killed.running_input);
        files_->findings.count(killed.known_counts);
        ++result_.statistics.cases;
      },
      [&](const protocol::RetryNeeded& retry) { prepare_retry(retry); },
      [&](const protocol::CutOff& cut_off) { note_cut_off_case(shared_.context, result_, cut_off); },
      [](const protocol::BatchCrashed& /*only_from_a_replay*/) {});
}

void TargetSearch::prepare_retry(const protocol::RetryNeeded& retry) {
  using Cause = protocol::RetryNeeded::Cause;
  if (!retry.running_input.empty()) skipped_.insert(retry.running_input);
  suspects_.insert(suspects_.end(), retry.suspects.begin(), retry.suspects.end());
  if (retry.cause == Cause::batch_crashed) {
    suspects_killed_batch_ = true;
    has_lost_batch_ = true;
  } else if (retry.cause == Cause::failed_after_survived_crash) {
    may_survive_crashes_ = false;
  } else {
    shared_.context.note(
        fmt::format("a worker of {} passed the memory limit, and is replaced; unless a finding "
                    "follows, no single case took that much, and the target may leak",
                    result_.name));
  }
}

void TargetSearch::note_progress() {
  clock_at_progress_ = clock_now();
  work_at_progress_ = work_;
}

// An unbatched worker keeps others from its GPU, and is charged for them.
void TargetSearch::add_work(double seconds) {
  const Placement& placement = shared_.placement;
  work_ +=
      seconds * static_cast<double>(placement.capacity(false)) / static_cast<double>(placement.capacity(is_unbatched_));
}

// A target that prints in every case would fill the disk within a long campaign.
void TargetSearch::limit_log() {
  constexpr std::uintmax_t kMostBytes = 64 << 20;
  if (since_log_check_.seconds() < 1) return;
  since_log_check_ = {};
  std::error_code failure;
  if (fs::file_size(files_->log, failure) <= kMostBytes || failure) return;
  fs::resize_file(files_->log, 0, failure);
  shared_.context.note(fmt::format("{} is emptied whenever it passes {} MiB", files_->log.string(), kMostBytes >> 20));
}

report::TargetProgress TargetSearch::progress() const {
  using State = report::TargetProgress::State;
  const std::size_t running = count_workers(SearchWorker::Phase::running_seeds, SearchWorker::Phase::searching);
  const double clock = clock_now();
  report::TargetProgress now{.target = result_.name,
                             .device = result_.device,
                             .workers = static_cast<unsigned>(running),
                             .cases = statistics().cases,
                             .seconds = clock,
                             .features = files_ ? files_->corpus.feature_count() : 0,
                             .corpus = files_ ? files_->corpus.size() : 0,
                             .findings = result_.findings.size(),
                             .seconds_since_progress = std::max(clock - clock_at_progress_, 0.0)};
  for (const auto& [number, worker] : workers_) {
    if (worker.since_report.seconds() < 5 * kSecondsBetweenReports) now.rate += worker.rate;
  }
  if (!result_.errors.empty()) {
    now.state = State::failed;
  } else if (files_ && files_->findings.is_shrinking()) {
    now.state = State::shrinking;
  } else if (!workers_.empty()) {
    now.state = running > 0 ? State::searching : State::starting;
  } else if (room_for_workers() == 0) {
    now.state = State::done;
  }
  return now;
}

}  // namespace warpdiff::tool
