#include "fuzzer/worker.hpp"

#include <fcntl.h>

#include <map>

#include "fuzzer/coverage_job.hpp"
#include "fuzzer/fuzz_job.hpp"
#include "fuzzer/shrink_job.hpp"
#include "protocol/channel.hpp"

namespace warpdiff::fuzzer {
namespace {

using protocol::Job;

void replay(const Job& job, const Emit& emit) {
  emit_fatal_verdicts(job.settings, emit);
  engine::Devices& devices = open_devices(job.settings, emit);
  std::map<std::string, engine::Judge> judges;
  for (const protocol::Task& task : job.tasks) {
    engine::Judge& judge = judges.try_emplace(task.target, devices, engine::target_named(task.target)).first->second;
    emit({.type = Event::Type::verdict, .verdict = judge.examine(input::Seed::load(task.path)).verdict});
  }
}

void run(const Job& job, const Emit& emit) {
  switch (job.command) {
    case Job::Command::list:
      for (const engine::Target& target : engine::targets()) emit({Event::Type::target, target.name});
      return;
    case Job::Command::replay: return replay(job, emit);
    case Job::Command::shrink:
      return shrink_input(job, engine::target_named(job.tasks.at(0).target), input::Seed::load(job.tasks.at(0).path),
                          emit);
    case Job::Command::coverage: return run_coverage_job(job, emit);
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

}  // namespace warpdiff::fuzzer
