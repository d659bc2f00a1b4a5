#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <csignal>

#include "support/hash.hpp"
#include "support/scratch_file.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"
#include "tool/slurm/slurm.hpp"
#include "tool/slurm/slurm_ledger.hpp"

namespace warpdiff::tool {
namespace {

volatile std::sig_atomic_t was_told_to_stop = 0;

// In a process of its own, which leaves this one free to keep the time.
int search(const CommandContext& parent, const FuzzOptions& fuzz_options, const std::string& target,
           const fs::path& output) {
  std::signal(SIGTERM, SIG_DFL);
  Options options = parent.options();
  options.targets = {target};
  report::Results results;
  results.target(target);
  try {
    CommandContext command(parent.program(), options, results);
    fuzz(command, fuzz_options);
    command.print(report::summarize(results));
  } catch (const std::exception& failure) {
    results.abort(failure.what());
  }
  write_file(output, as_bytes(report::to_json(results)));
  return kExitClean;
}

// Saves the time now and then, since SIGKILL or the loss of the node gives no warning.
void keep_time(const Child& child, const Descriptor& closes_at_its_end, Ledger& ledger, double budget) {
  constexpr int kTickMilliseconds = 100;
  // Slurm signals every process of the job, and a second SIGTERM would end the search without its summary.
  constexpr double kSecondsBeforeRelay = 6;
  const double seconds_between_saves = std::clamp(budget / 100, 0.5, 30.0);
  Stopwatch unsaved;
  Stopwatch stopping;
  for (pollfd end{closes_at_its_end.number(), POLLIN, 0}; poll(&end, 1, kTickMilliseconds) <= 0;) {
    if (was_told_to_stop == 0) stopping = {};
    if (stopping.seconds() > kSecondsBeforeRelay) child.send_signal(SIGTERM), stopping = {};
    if (unsaved.seconds() < seconds_between_saves) continue;
    ledger.seconds += std::exchange(unsaved, {}).seconds();
    ledger.save();
  }
  ledger.seconds += unsaved.seconds();
  poll(nullptr, 0, kTickMilliseconds);  // if a signal ended the search, this process may be later in the line for it
}

void resume(CommandContext& command, FuzzOptions options, const std::string& target, unsigned task, Ledger& ledger) {
  constexpr double kLeastSeconds = 1;  // even a task that was stopped at its very end must come to a verdict
  const double budget = options.budget.seconds.value();
  options.budget.seconds = std::max(budget - ledger.seconds, std::min(budget, kLeastSeconds));
  ++ledger.starts;
  ledger.save();
  options.seed = stable_hash(fmt::format("{} {}", task, ledger.starts), options.seed.value());
  command.note(fmt::format("task {} searches {} for {:.1f} s of {:.1f} s, with --seed {}", task, target,
                           *options.budget.seconds, budget, *options.seed));

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("cannot create a pipe: {}", std::strerror(errno));
  const Descriptor reading(ends[0]);
  Descriptor writing(ends[1]);
  const ScratchFile results;
  const fs::path output = results.path();
  Child child([&] { return search(command, options, target, output); });
  writing = Descriptor();
  keep_time(child, reading, ledger, budget);
  child.wait();

  ledger.add_search(as_text(read_file(output)));
  ledger.is_finished = was_told_to_stop == 0;
  ledger.save();
}

}  // namespace

void run_slurm_task(CommandContext& command, const FuzzOptions& fuzz_options, const SlurmOptions& slurm) {
  const auto task = static_cast<unsigned>(whole_number(environment("SLURM_ARRAY_TASK_ID"), "SLURM_ARRAY_TASK_ID"));
  std::signal(SIGTERM, [](int) { was_told_to_stop = 1; });
  for (const std::string& target : command.program().select(command.options().targets)) {
    Ledger ledger = Ledger::load(slurm.folder, task, target);
    if (!ledger.is_finished && was_told_to_stop == 0) resume(command, fuzz_options, target, task, ledger);
    if (!ledger.is_finished)
      throw Error("task {} was stopped after {:.1f} s of {}, and goes on if Slurm requeues it", task, ledger.seconds,
                  target);
    if (!ledger.error.empty()) command.add_error(command.result(target), ledger.error);
  }
}

}  // namespace warpdiff::tool
