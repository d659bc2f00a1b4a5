#include "harness/mutation/trial_server.hpp"

#include "harness/mutation/trial.hpp"
#include "support/process.hpp"

namespace warpdiff::harness {

void serve_trials(protocol::TrialJob job, const protocol::Channel& channel, bool (&has_other_threads)()) {
  const Emit emit = [&](const Event& event) { channel.send(event); };
  TrialDevices* warm = nullptr;  // never destroyed, like all devices
  const auto run = [&] {
    try {
      run_trial(job, warm != nullptr ? *warm : *new TrialDevices(job.settings), emit);
    } catch (const std::exception& failure) {
      emit(protocol::TrialFinished{.has_failed = true, .last = {.error = failure.what()}});
    }
    return kExitClean;
  };
  if (job.warms_up) warm_up(job, *(warm = new TrialDevices(job.settings)));
  while (true) {
    if (has_other_threads()) end_process(run());  // the next job gets a new worker
    const Termination end = Child(run).wait();
    if (!end.succeeded()) emit(protocol::Note{fmt::format("its process {}", end.describe())});
    emit(protocol::Done{});
    std::optional<protocol::Job> next = channel.receive<protocol::Job>();
    if (!next) end_process(kExitClean);
    job = std::get<protocol::TrialJob>(std::move(*next));
  }
}

}  // namespace warpdiff::harness
