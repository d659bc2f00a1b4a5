#include "harness/worker/worker.hpp"

#include <fcntl.h>

#include <map>

#include "harness/record/record_case.hpp"
#include "harness/worker/coverage_job.hpp"
#include "harness/worker/fuzz_job.hpp"
#include "harness/worker/shrink_job.hpp"
#include "results/protocol/channel.hpp"

namespace warpdiff::harness {
namespace {

using protocol::Job;

// The next tasks of one target, as many as are worth batching. A file that cannot be read ends them, so that its Error
// comes only once all before it have their verdicts.
std::vector<input::Seed> load_next(std::span<const protocol::Task> tasks, std::size_t most_files,
                                   const Limits& limits) {
  constexpr std::uintmax_t kMostBytes = 16 << 20;
  std::vector<input::Seed> seeds{input::Seed::load(tasks.front().path, limits)};
  std::uintmax_t bytes = 0;
  try {
    for (const protocol::Task& task : tasks.subspan(1)) {
      if (task.target != tasks.front().target || seeds.size() == most_files) break;
      std::error_code unknown_size;
      bytes += std::min(fs::file_size(task.path, unknown_size), kMostBytes);
      if (bytes >= kMostBytes) break;
      seeds.push_back(input::Seed::load(task.path, limits));
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
  return seeds;
}

void replay(const Job& job, const Emit& emit) {
  constexpr std::size_t kMostFilesAtOnce = 1024;
  emit_fatal_verdicts(job.settings, emit, [&emit](const Suspects& /*suspects*/) {
    emit({Event::Type::suspects});
    _exit(kExitFindings);
  });
  const auto send = [&](const CaseResult& result) {
    Event event{.type = Event::Type::verdict, .verdict = result};
    if (job.reports_features)
      event.features =
          list_features(result.coverage.device_hits, result.coverage.host_hits, result.tolerance_used.share);
    event.lacks_device_features = result.launches != 0 && result.coverage.device_hits.empty();
    emit(event);
  };
  Devices& devices = open_devices(job.settings, emit);
  std::map<std::string, CaseChecker> checkers;
  for (std::span<const protocol::Task> rest = job.tasks; !rest.empty();) {
    const std::string& target = rest.front().target;
    CaseChecker& checker = checkers.try_emplace(target, devices, target_named(target)).first->second;
    const bool batches = checker.is_batched() && job.may_batch;
    const std::vector<input::Seed> seeds = load_next(rest, batches ? kMostFilesAtOnce : 1, job.settings.limits);
    checker.run_all_checked(seeds, send);
    rest = rest.subspan(seeds.size());
  }
  if (!job.reports_footprints) return;
  const bool ran_as_shipped = devices.has_gpu() && std::any_of(checkers.begin(), checkers.end(), [](const auto& one) {
                                return one.second.first_run_is_final();
                              });
  emit({.type = Event::Type::footprints, .footprints = gather_footprints(devices, ran_as_shipped)});
}

void record_case(const Job& job, const Emit& emit) {
  emit_fatal_verdicts(job.settings, emit);
  const protocol::Task& task = job.tasks.at(0);
  auto [verdict, recording] = record_case(open_devices(job.settings, emit), target_named(task.target),
                                          input::Seed::load(task.path, job.settings.limits), job.plan);
  emit({.type = Event::Type::verdict, .verdict = std::move(verdict), .recording = std::move(recording)});
}

void run(const Job& job, const Emit& emit) {
  switch (job.command) {
    case Job::Command::list:
      for (const Target& target : targets()) emit({Event::Type::target, target.name});
      return;
    case Job::Command::replay: return replay(job, emit);
    case Job::Command::shrink:
      return shrink_input(job, target_named(job.tasks.at(0).target),
                          input::Seed::load(job.tasks.at(0).path, job.settings.limits), emit);
    case Job::Command::coverage: return run_coverage_job(job, emit);
    case Job::Command::record_case: return record_case(job, emit);
    case Job::Command::fuzz: run_fuzz_job(job, emit);
  }
}

}  // namespace

void run_worker() {
  fcntl(protocol::kChannelDescriptor, F_SETFD, FD_CLOEXEC);
  const protocol::Channel channel{Descriptor(protocol::kChannelDescriptor)};
  const Emit emit = [&](const Event& event) { channel.send(event); };
  try {
    const std::optional<Job> job = channel.receive_job();
    if (!job) end_process(kExitError);
    run(*job, emit);
    emit({Event::Type::done});
  } catch (const std::exception& failure) {
    emit({Event::Type::error, failure.what()});
  }
  end_process(kExitClean);
}

}  // namespace warpdiff::harness
