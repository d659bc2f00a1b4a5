#include "harness/worker/worker.hpp"

#include <fcntl.h>

#include <map>

#include "harness/mutation/trial_server.hpp"
#include "harness/record/record_case.hpp"
#include "harness/run/calls.hpp"
#include "harness/run/case_details.hpp"
#include "harness/run/front_end.hpp"
#include "harness/run/loaded_code.hpp"
#include "harness/worker/coverage_job.hpp"
#include "harness/worker/fuzz_job.hpp"
#include "harness/worker/shrink_job.hpp"
#include "harness/worker/used_kernels.hpp"
#include "results/protocol/channel.hpp"
#include "support/overloaded.hpp"

namespace warpdiff::harness {
namespace {

// Loads the next tasks of one target, as many as are worth batching. It stops before a file that cannot be read, so
// that the file's Error is thrown only once all earlier tasks have their results.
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

void run_replay_job(const protocol::ReplayJob& job, const Emit& emit) {
  constexpr std::size_t kMostFilesAtOnce = 1024;
  emit_fatal_results(job.settings, emit, [&emit](const Suspects& /*suspects*/) {
    emit(protocol::BatchCrashed{});
    _exit(kExitFindings);
  });
  const auto send = [&](const CaseResult& result) {
    if (job.reports_features) {
      const CaseCoverage& coverage = result.coverage;
      emit(protocol::CaseFeatures{.features = list_features(result),
                                  .lacks_device_features = result.launches != 0 && coverage.device_hits.empty()});
    }
    emit(protocol::CaseFinished{result});
  };
  Devices& devices = open_devices(job.settings, emit);
  if (job.reports_edges) devices.fresh_processes().count_edges_in(devices.edges());
  std::map<std::string, CaseChecker> checkers;
  std::map<std::string, FreshChecker> fresh_checkers;
  for (std::span<const protocol::Task> rest = job.tasks; !rest.empty();) {
    const std::string& target = rest.front().target;
    CaseChecker& checker = checkers.try_emplace(target, devices, target_named(target)).first->second;
    const bool batches = checker.is_batched() && job.may_batch;
    const std::vector<input::Seed> seeds = load_next(rest, batches ? kMostFilesAtOnce : 1, job.settings.limits);
    FreshChecker& fresh = fresh_checkers.try_emplace(target, checker).first->second;
    const auto send_with_lost_checks = [&](CaseResult result) {
      for (const Unchecked& one : checker.runner().policy().unchecked()) result.note_unchecked(one.reason, one.text);
      send(result);
    };
    checker.run_all_checked(
        seeds, send_with_lost_checks, [&](const input::Seed& seed) { return fresh.replay(seed); },
        [&](CaseResult passed) { return fresh.judge_pass(std::move(passed)); });
    rest = rest.subspan(seeds.size());
  }
  if (!job.reports_edges) return;
  const bool ran_as_shipped = devices.has_gpu() && std::any_of(checkers.begin(), checkers.end(), [](const auto& one) {
                                return one.second.first_run_is_final();
                              });
  emit(protocol::EdgeReport{gather_edges(devices, ran_as_shipped)});
}

void run_once_job(const protocol::RunOnceJob& job, const Emit& emit) {
  using Mode = protocol::RunOnceJob::Mode;
  CallSequence calls;
  const auto send = [&](const CaseResult& result) {
    emit(details_of(result));
    emit(protocol::CaseFinished{result});
  };
  const auto send_fatal = [&](const CaseResult& result) {
    send(calls.with_earlier_calls(result));
    _exit(kExitFindings);
  };
  start_watchdog({.on_result = send_fatal}, job.settings);
  Devices& devices = open_devices(job.settings, [](const Event& /*event*/) {});
  if (job.expects_overlap) cuda_api::Streams::expect_overlap_from_start();
  Runner& on_gpu = job.mode == Mode::shipped ? devices.shipped() : devices.instrumented();
  const CaseResult result = calls.run(job.mode == Mode::simulator ? devices.simulator() : on_gpu,
                                      target_named(job.target), input::Seed(job.seed),
                                      {.max_iterations = job.max_iterations,
                                       .traces_operands = job.traces_operands,
                                       .spares_shared_pages = job.spares_shared_pages,
                                       .most_huge_work = job.most_huge_work,
                                       .is_probe = job.is_probe});
  if (job.reports_edges) emit(protocol::EdgeReport{gather_edges(devices, /*searched_as_shipped=*/false)});
  send(result);
}

void run_record_job(const protocol::RecordJob& job, const Emit& emit) {
  emit_fatal_results(job.settings, emit);
  auto [result, recording] = record_case(open_devices(job.settings, emit), target_named(job.task.target),
                                         input::Seed::load(job.task.path, job.settings.limits), job.plan);
  emit(protocol::CaseRecorded{std::move(recording)});
  emit(protocol::CaseFinished{std::move(result)});
}

void run_shrink_job(const protocol::ShrinkJob& job, const Emit& emit) {
  shrink_input(job.settings, target_named(job.task.target), input::Seed::load(job.task.path, job.settings.limits),
               KnownIds(job.known.begin(), job.known.end()), job.shrink_seconds, emit);
}

void run_list_job(const Emit& emit) {
  protocol::TargetList list;
  for (const Target& target : targets()) list.names.push_back(target.name);
  emit(std::move(list));
}

// Null for a job that runs no case.
const Settings* settings_of(const protocol::Job& any_job) {
  const auto of_job = [](const auto& job) -> const Settings* {
    if constexpr (requires { job.settings; }) return &job.settings;
    return nullptr;
  };
  return std::visit(of_job, any_job);
}

void load_front_end_targets(const protocol::Job& job) {
  static constinit bool are_loaded = false;
  if (front_end == nullptr || are_loaded || std::holds_alternative<protocol::CoverageJob>(job)) return;
  const Settings* settings = settings_of(job);
  front_end->load_targets(settings != nullptr ? *settings : Settings{.device = DeviceChoice::sim}, settings != nullptr);
  are_loaded = true;
}

bool may_need_fresh_processes(const protocol::Job& job) {
  return std::holds_alternative<protocol::FuzzJob>(job) || std::holds_alternative<protocol::ReplayJob>(job);
}

void run_job(const protocol::Job& any_job, const Emit& emit) {
  note_program_kernels();
  match(
      any_job, [&](const protocol::ListJob& /*job*/) { run_list_job(emit); },
      [&](const protocol::FuzzJob& job) { run_fuzz_job(job, emit); },
      [&](const protocol::ReplayJob& job) { run_replay_job(job, emit); },
      [&](const protocol::ShrinkJob& job) { run_shrink_job(job, emit); },
      [&](const protocol::CoverageJob& job) { run_coverage_job(job, emit); },
      [&](const protocol::RunOnceJob& job) { run_once_job(job, emit); },
      [&](const protocol::RecordJob& job) { run_record_job(job, emit); },
      [&](const protocol::TrialJob& /*job*/) { throw Error("only the tool may ask for a trial"); });
}

// A fork would lack the threads that static initialisers have started.
bool has_other_threads() { return std::distance(fs::directory_iterator("/proc/self/task"), {}) > 1; }

}  // namespace

void run_fork_server() {
  fcntl(protocol::kChannelDescriptor, F_SETFD, FD_CLOEXEC);
  const protocol::Channel channel{Descriptor(protocol::kChannelDescriptor)};
  const Emit emit = [&](const Event& event) { channel.send(event); };
  UsedKernels used_kernels;
  while (const std::optional<protocol::Job> job = channel.receive<protocol::Job>()) {
    try {
      load_front_end_targets(*job);
    } catch (const std::exception& failure) {
      emit(protocol::Failed{failure.what()});
      break;
    }
    const auto run = [&] {
      try {
        run_job(*job, emit);
      } catch (const std::exception& failure) {
        emit(protocol::Failed{failure.what()});
      }
      used_kernels.note();
      return kExitClean;
    };
    if (has_other_threads()) end_process(run());  // the next job gets a new server
    if (const auto* once = std::get_if<protocol::RunOnceJob>(&*job))
      used_kernels.parse(once->settings.sim_architecture);
    Child(run).wait();
    emit(protocol::Done{});
  }
  end_process(kExitClean);
}

void run_worker() {
  fcntl(protocol::kChannelDescriptor, F_SETFD, FD_CLOEXEC);
  const protocol::Channel channel{Descriptor(protocol::kChannelDescriptor)};
  const Emit emit = [&](const Event& event) { channel.send(event); };
  try {
    const std::optional<protocol::Job> job = channel.receive<protocol::Job>();
    if (!job) end_process(kExitError);
    load_front_end_targets(*job);
    if (front_end != nullptr && may_need_fresh_processes(*job) && !has_other_threads())
      FreshProcesses::fork_first_server(run_fork_server);
    if (const auto* trial = std::get_if<protocol::TrialJob>(&*job)) serve_trials(*trial, channel, has_other_threads);
    run_job(*job, emit);
    emit(protocol::Done{});
  } catch (const std::exception& failure) {
    emit(protocol::Failed{failure.what()});
  }
  end_process(kExitClean);
}

}  // namespace warpdiff::harness
