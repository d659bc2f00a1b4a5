#include "tool/workspace/program.hpp"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "results/findings/host_stack.hpp"
#include "support/error.hpp"
#include "support/overloaded.hpp"
#include "support/text.hpp"
#include "tool/workspace/executable.hpp"
#include "tool/workspace/python_program.hpp"

namespace warpdiff::tool {
namespace {

void require_fuzzer(const fs::path& executable, const std::string& name) {
  if (is_python_program(executable)) return require_python(executable);
  const ExecutableKind kind = inspect_executable(executable, name);
  if (kind == ExecutableKind::fuzzer) return;
  if (kind == ExecutableKind::whole_program)
    throw Error("{0} has a main of its own, and no targets: use warpdiff run {0}", name);
  throw Error(
      "{} is not a warpdiff program: give a .cu or .py file, or build one with warpdiff build or warpdiff_add_fuzzer()",
      name);
}

// The hundreds of cases in a batch each hold some small vectors, and by default malloc's quickest cache keeps only
// seven freed blocks of each size. Only this variable can change that. The user's own settings come later in it, and so
// win.
void enlarge_malloc_cache() {
  const std::string others = environment("GLIBC_TUNABLES");
  const std::string all = "glibc.malloc.tcache_count=256" + (others.empty() ? "" : ":" + others);
  setenv("GLIBC_TUNABLES", all.c_str(), /*replace=*/1);
}

[[noreturn]] void become_worker(const Program& program, int channel, const fs::path& log, const std::string& gpu) {
  enlarge_malloc_cache();
  if (!gpu.empty()) setenv("CUDA_VISIBLE_DEVICES", gpu.c_str(), /*replace=*/1);
  const int output = log.empty() ? STDERR_FILENO : open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (output < 0) throw Error("cannot write {}: {}", log.string(), std::strerror(errno));
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  dup2(channel, protocol::kChannelDescriptor);
  fcntl(protocol::kChannelDescriptor, F_SETFD, 0);
  program.executable().exec(std::string(protocol::kWorkerFlag));
}

Child start_worker(const Program& program, int channel, const fs::path& log, const std::string& gpu) {
  program.executable().require_unchanged();
  return Child([&]() -> int { become_worker(program, channel, log, gpu); });
}

}  // namespace

Program::Program(const fs::path& executable, std::string name) : executable_(executable), name_(std::move(name)) {
  require_fuzzer(executable, name_);
  try {
    targets_ = ask<protocol::TargetList>(protocol::ListJob{}).names;
  } catch (const Error& failure) {
    throw Error("{}: {}", name_, failure.what());
  }
}

std::vector<std::string> Program::select(const std::vector<std::string>& wanted) const {
  std::vector<std::string> selected;
  for (const std::string& target : wanted) {
    if (std::find(targets_.begin(), targets_.end(), target) == targets_.end()) {
      throw Error("{} has no target {}; it has {}", name_, quote(target), fmt::join(targets_, ", "));
    }
    if (std::find(selected.begin(), selected.end(), target) == selected.end()) selected.push_back(target);
  }
  return wanted.empty() ? targets_ : selected;
}

std::optional<std::string> Program::run(const Job& job, const std::function<void(const Event&)>& receive,
                                        const fs::path& log) const {
  Worker worker(*this, job, log);
  while (const std::optional<Event> event = worker.receive()) {
    if (const auto* failed = protocol::get_if_last<protocol::Failed>(*event)) return failed->why;
    if (protocol::get_if_last<protocol::Done>(*event) != nullptr) {
      worker.wait();  // lets it flush the target's output
      return std::nullopt;
    }
    receive(*event);
  }
  return worker.describe_end();
}

std::vector<Event> Program::collect_events(const Job& job, const fs::path& log) const {
  for (unsigned kills = 1;; ++kills) {
    Worker worker(*this, job, log);
    std::vector<Event> events;
    while (std::optional<Event> event = worker.receive()) {
      if (const auto* failed = protocol::get_if_last<protocol::Failed>(*event)) throw Error("{}", failed->why);
      if (protocol::get_if_last<protocol::Done>(*event) != nullptr) return events;
      events.push_back(std::move(*event));
    }
    if (!worker.wait().came_from_outside() || kills == kMostKills) throw Error("{}", worker.describe_end());
  }
}

Worker::Worker(const Program& program, const Job& job, const fs::path& log, const std::string& gpu)
    : child_(start_worker(program, ends_.second.descriptor(), log, gpu)) {
  ends_.second.close();
  ends_.first.send(job);
}

std::optional<Event> Worker::receive() const {
  std::optional<Event> event = ends_.first.receive<Event>();
  if (!event) return event;
  match(
      *event, [](protocol::FindingSeen& seen) { symbolize(seen.finding); },
      [](protocol::ReproducerUpdate& update) { symbolize(update.reproducer.finding); },
      [](protocol::CaseFinished& finished) {
        for (Finding& finding : finished.result.findings) symbolize(finding);
      },
      [](auto& /*other*/) {});
  return event;
}

Termination Worker::wait() {
  if (!end_) end_ = child_.wait();
  return *end_;
}

std::string Worker::describe_end() {
  const Termination end = wait();
  return fmt::format("the program's process {} without a report{}", end.describe(),
                     end.signal == SIGKILL ? " (out of memory?)" : "");
}

}  // namespace warpdiff::tool
