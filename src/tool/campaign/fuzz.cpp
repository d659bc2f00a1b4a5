#include "tool/campaign/fuzz.hpp"

#include <csignal>
#include <random>

#include "tool/campaign/target_search.hpp"
#include "tool/output/statistics_file.hpp"

namespace warpdiff::tool {
namespace {

volatile std::sig_atomic_t was_interrupted = 0;

// A later signal ends the tool at once, and its workers with it. One that follows closely is the same request, sent to
// both the process and its group.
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

// One worker has the GPU to itself anyway, and is spared the time that counting takes.
std::vector<std::string> gpus_to_share(const CommandContext& command, const FuzzOptions& options) {
  if (options.jobs == 1 || command.options().settings.device == protocol::DeviceChoice::sim) return {};
  return find_gpus();
}

class Campaign {
 public:
  Campaign(CommandContext& command, const FuzzOptions& options, std::uint64_t seed,
           const std::vector<std::string>& targets, const std::vector<std::string>& gpus)
      : command_(command),
        takes_turns_(!options.budget.cases && !options.budget.seconds),
        placement_(options.jobs, gpus.size()),
        crew_(command, gpus),
        statistics_(command.out().new_statistics_file()) {
    for (const std::string& target : targets)
      searches_.emplace_back(TargetSearch::Context{command, options, placement_, crew_, command.footprints(), seed},
                             target);
    if (takes_turns_) {
      command.note(fmt::format("no --time or --cases: searching until {}Ctrl-C",
                               options.keep_going ? "" : "each target has a finding, or until "));
    }
    command.before_printing([this] { view_.erase(); });
  }
  Campaign(const Campaign&) = delete;
  Campaign& operator=(const Campaign&) = delete;
  ~Campaign() {
    command_.before_printing([] {});
  }

  void run() {
    for (bool goes_on = true; goes_on;) or_abort([&] { goes_on = step(); });
    view_.erase();
    for (TargetSearch& search : searches_) search.conclude();
    or_abort([&] { statistics_.append(progress()); });
  }

 private:
  // Workers are still stopped in good order, and what they have found is reported.
  void or_abort(const std::function<void()>& work) try { work(); } catch (const Error& failure) {
    command_.abort(failure.what());
  }

  // Returns false once there is nothing left to do.
  bool step() {
    constexpr int kMillisecondsBetweenLooks = 100;
    if (was_interrupted != 0 || command_.has_aborted()) {
      halt();
    } else {
      schedule();
    }
    if (crew_.is_empty()) return false;
    crew_.handle_events(kMillisecondsBetweenLooks);
    if (since_shown_.seconds() * 1000 < kMillisecondsBetweenLooks || command_.has_aborted()) return true;
    since_shown_ = {};
    const std::vector<report::Progress> now = progress();
    view_.show(now);
    statistics_.sample(now);
    return true;
  }

  void halt() {
    constexpr double kSecondsOfGrace = 3;  // for a worker in the middle of a long case
    if (!since_halt_) since_halt_.emplace();
    for (TargetSearch& search : searches_) search.halt();
    if (since_halt_->seconds() > kSecondsOfGrace) crew_.kill_all();
  }

  void schedule() {
    for (TargetSearch& search : searches_) search.tend();
    const std::vector<WorkerPool::Number> seated = crew_.seated();
    for (const std::size_t index : placement_.surplus(demands(), seats()))
      searches_[crew_.seat_of(seated[index]).target].dismiss(seated[index]);
    if (takes_turns_) end_turns();
    while (const std::optional<WorkerSlot> seat = placement_.next(demands(), seats()))
      searches_[seat->target].start(*seat);
  }

  // A worker stays if its target would get the seat again.
  void end_turns() {
    for (std::size_t target = 0; target < searches_.size(); ++target) {
      for (const WorkerPool::Number number : searches_[target].take_ended_turns()) {
        const std::optional<WorkerSlot> next = placement_.next(demands(number), seats(number));
        if (!next || next->target != target) searches_[target].dismiss(number);
      }
    }
  }

  std::vector<Demand> demands(WorkerPool::Number without = 0) const {
    std::vector<Demand> all;
    for (const TargetSearch& search : searches_) all.push_back(search.demand(without));
    return all;
  }

  std::vector<WorkerSlot> seats(WorkerPool::Number without = 0) const {
    std::vector<WorkerSlot> all;
    for (const WorkerPool::Number number : crew_.seated()) {
      if (number != without) all.push_back(crew_.seat_of(number));
    }
    return all;
  }

  std::vector<report::Progress> progress() const {
    std::vector<report::Progress> all;
    for (const TargetSearch& search : searches_) all.push_back(search.progress());
    return all;
  }

  CommandContext& command_;
  bool takes_turns_;
  Placement placement_;
  WorkerPool crew_;
  std::deque<TargetSearch> searches_;
  report::ProgressView view_;
  report::StatisticsFile statistics_;
  Stopwatch since_shown_;
  std::optional<Stopwatch> since_halt_;
};

}  // namespace

void fuzz(CommandContext& command, const FuzzOptions& options) {
  options.require_corpus_folder();
  const std::vector<std::string> targets = command.program().select(command.options().targets);
  const std::uint64_t seed = options.seed.value_or(std::random_device()());
  if (!options.seed) command.note(fmt::format("using --seed {}", seed));
  handle_signals();
  for (const std::string& target : targets) command.result(target);  // so that an error names them all
  Campaign campaign(command, options, seed, targets, gpus_to_share(command, options));
  campaign.run();

  for (const std::string& target : targets) {
    if (options.keep_going) command.print(report::summarize_repeats(command.result(target)));
  }
  command.resolve_coverage();
}

}  // namespace warpdiff::tool
