#include "tool/campaign/fuzz.hpp"

#include <csignal>
#include <random>

#include "tool/campaign/target_search.hpp"
#include "tool/output/statistics_file.hpp"

namespace warpdiff::tool {
namespace {

volatile std::sig_atomic_t was_interrupted = 0;

// The first signal stops the campaign in good order. A later one ends the tool at once, and its workers with it. A
// signal within half a second counts as the same request, sent to both the process and its group.
void on_interrupt(int signal) {
  static timespec first{};
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  if (was_interrupted == 0) first = now;
  was_interrupted = 1;
  if ((now.tv_sec - first.tv_sec) * 1000 + (now.tv_nsec - first.tv_nsec) / 1'000'000 < 500) return;
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void handle_signals() {
  struct sigaction action {};
  action.sa_handler = on_interrupt;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on files then fails a write, as a full disk does
  std::signal(SIGCHLD, SIG_DFL);  // if it were inherited as ignored, how a worker ended would be lost
}

// A single worker has the GPU to itself anyway, so it need not wait for the GPUs to be counted.
std::vector<std::string> gpus_to_share(const CommandContext& context, const FuzzOptions& options) {
  if (options.jobs == 1 || context.options().settings.device == DeviceChoice::sim) return {};
  return find_gpus();
}

class Campaign {
 public:
  Campaign(CommandContext& context, const FuzzOptions& options, std::uint64_t seed,
           const std::vector<std::string>& targets, const std::vector<std::string>& gpus)
      : context_(context),
        uses_time_slices_(!options.budget.cases && !options.budget.seconds),
        placement_(options.jobs, gpus.size()),
        pool_(context, gpus),
        statistics_(context.out().new_statistics_file()) {
    for (const std::string& target : targets)
      searches_.emplace_back(
          TargetSearch::Shared{
              .context = context, .options = options, .placement = placement_, .pool = pool_, .seed = seed},
          target);
    if (uses_time_slices_) {
      context.note(fmt::format("no --time or --cases: searching until {}Ctrl-C",
                               options.keep_going ? "" : "each target has a finding, or until "));
    }
    context.before_printing([this] { view_.erase(); });
  }
  Campaign(const Campaign&) = delete;
  Campaign& operator=(const Campaign&) = delete;
  ~Campaign() {
    context_.before_printing([] {});
  }

  void run() {
    for (bool goes_on = true; goes_on;) or_abort([&] { goes_on = step(); });
    view_.erase();
    for (TargetSearch& search : searches_) search.conclude();
    or_abort([&] { statistics_.append(progress()); });
  }

 private:
  // After an Error, the workers are still stopped in good order, and what they have found is reported.
  void or_abort(const std::function<void()>& work) try { work(); } catch (const Error& failure) {
    context_.abort(failure.what());
  }

  // Returns false once there is nothing left to do.
  bool step() {
    constexpr int kMillisecondsBetweenPolls = 100;
    if (was_interrupted != 0 || context_.has_aborted()) {
      halt();
    } else {
      schedule();
    }
    if (pool_.is_empty()) return false;
    pool_.handle_events(kMillisecondsBetweenPolls);
    if (since_shown_.seconds() * 1000 < kMillisecondsBetweenPolls || context_.has_aborted()) return true;
    since_shown_ = {};
    const std::vector<report::TargetProgress> now = progress();
    view_.show(now);
    statistics_.sample(now);
    return true;
  }

  void halt() {
    constexpr double kSecondsOfGrace = 3;  // for a worker in the middle of a long case
    if (!since_halt_) since_halt_.emplace();
    for (TargetSearch& search : searches_) search.halt();
    if (since_halt_->seconds() > kSecondsOfGrace) pool_.kill_all();
  }

  void schedule() {
    for (TargetSearch& search : searches_) search.update_workers();
    const std::vector<WorkerPool::Number> workers = pool_.counted_workers();
    for (const std::size_t index : placement_.surplus(demands(), slots()))
      searches_[pool_.slot_of(workers[index]).target].dismiss(workers[index]);
    if (uses_time_slices_) end_time_slices();
    while (const std::optional<WorkerSlot> slot = placement_.next(demands(), slots()))
      searches_[slot->target].start(*slot);
  }

  // When a worker's time slice ends, the worker stays only if its target would get the slot again.
  void end_time_slices() {
    for (std::size_t target = 0; target < searches_.size(); ++target) {
      for (const WorkerPool::Number number : searches_[target].take_ended_slices()) {
        const std::optional<WorkerSlot> next = placement_.next(demands(number), slots(number));
        if (!next || next->target != target) searches_[target].dismiss(number);
      }
    }
  }

  std::vector<Demand> demands(WorkerPool::Number without = 0) const {
    std::vector<Demand> all;
    for (const TargetSearch& search : searches_) all.push_back(search.demand(without));
    return all;
  }

  std::vector<WorkerSlot> slots(WorkerPool::Number without = 0) const {
    std::vector<WorkerSlot> all;
    for (const WorkerPool::Number number : pool_.counted_workers()) {
      if (number != without) all.push_back(pool_.slot_of(number));
    }
    return all;
  }

  std::vector<report::TargetProgress> progress() const {
    std::vector<report::TargetProgress> all;
    for (const TargetSearch& search : searches_) all.push_back(search.progress());
    return all;
  }

  CommandContext& context_;
  bool uses_time_slices_;
  Placement placement_;
  WorkerPool pool_;
  std::deque<TargetSearch> searches_;
  report::ProgressView view_;
  report::StatisticsFile statistics_;
  Stopwatch since_shown_;
  std::optional<Stopwatch> since_halt_;
};

}  // namespace

bool is_interrupted() { return was_interrupted != 0; }

void fuzz(CommandContext& context, const FuzzOptions& options) {
  options.require_corpus_folder();
  const std::vector<std::string> targets = context.program().select(context.options().targets);
  const std::uint64_t seed = options.seed.value_or(std::random_device()());
  if (!options.seed) context.note(fmt::format("using --seed {}", seed));
  handle_signals();
  for (const std::string& target : targets) context.result(target);  // so that an error names them all
  Campaign campaign(context, options, seed, targets, gpus_to_share(context, options));
  campaign.run();

  for (const std::string& target : targets) {
    if (options.keep_going) context.print(report::summarize_repeats(context.result(target)));
  }
  context.resolve_coverage();
}

}  // namespace warpdiff::tool
