#include "support/process.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "support/error.hpp"

namespace warpdiff {

std::string Termination::describe() const {
  return signal != 0 ? "was killed by " + signal_name(signal) : fmt::format("exited with status {}", exit_status);
}

Child::Child() {
  std::fflush(nullptr);  // or both processes would write what is buffered
  pid_ = ::fork();
  if (pid_ < 0) throw Error("cannot start a process: {}", std::strerror(errno));
  if (is_this_process()) prctl(PR_SET_PDEATHSIG, SIGKILL);
}

Child::Child(const std::function<int()>& body) : Child() {
  if (!is_this_process()) return;
  int status = kExitError;
  try {
    status = body();
  } catch (const std::exception& failure) {
    fmt::print(stderr, "warpdiff: error: {}\n", failure.what());
  }
  std::fflush(nullptr);
  _exit(status);
}

Child::~Child() {
  if (pid_ <= 0) return;
  send_signal(SIGKILL);
  wait();
}

void Child::send_signal(int signal) const {
  if (pid_ > 0) kill(pid_, signal);
}

Termination Child::wait() {
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
  pid_ = -1;
  if (WIFSIGNALED(status)) return {.signal = WTERMSIG(status)};
  return {.exit_status = WEXITSTATUS(status)};
}

void exec(const std::vector<std::string>& command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  throw Error("cannot run {}: {}", command[0], std::strerror(errno));
}

Termination run_command(const std::vector<std::string>& command) {
  return Child([&]() -> int {
           dup2(STDERR_FILENO, STDOUT_FILENO);
           exec(command);
         })
      .wait();
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string signal_name(int signal) {
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal);
}

}  // namespace warpdiff
