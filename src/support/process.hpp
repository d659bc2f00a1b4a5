// Child processes.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace warpdiff {

// How a process ended.
struct Termination {
  int exit_status = 0;
  int signal = 0;  // 0 if it exited

  bool succeeded() const { return signal == 0 && exit_status == 0; }
  std::string describe() const;

  // By a signal that people, batch systems and the kernel send, and that says nothing about the process's own work.
  bool came_from_outside() const;
};

// Never outlives its owner, even if the owner is killed.
class Child {
 public:
  // Runs `body` in a forked copy of this process, which exits with its result.
  explicit Child(const std::function<int()>& body);

  // Returns in both processes.
  static Child fork() { return {}; }
  bool is_this_process() const { return pid_ == 0; }

  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  void send_signal(int signal) const;
  Termination wait();

 private:
  Child();

  pid_t pid_;  // 0 in the child itself, and negative once it has ended
};

// Replaces this process, looking for the program on PATH. Throws only.
[[noreturn]] void exec(const std::vector<std::string>& command);

// Runs a command to its end, with its standard output sent to standard error.
Termination run_command(const std::vector<std::string>& command);

// Where a command's standard error goes while its standard output is captured.
enum class StandardError : std::uint8_t { captured, inherited, discarded };

struct CaptureOptions {
  StandardError standard_error = StandardError::captured;
  std::vector<std::string> unset_variables;  // removed from the command's environment
};

struct Captured {
  Termination end;
  std::string output;
};

// Runs a command to its end, and returns what it printed. A command that cannot be started exits with kExitError, and
// the reason goes to its standard error.
Captured run_captured(const std::vector<std::string>& command, const CaptureOptions& options = {});

// Empty if it is not set.
std::string environment(const char* name);

// The most that this process has had resident, in bytes.
std::uint64_t peak_memory();

// The machine's, or the lowest limit of this process's control groups if that is less.
std::uint64_t usable_memory();

// Such as "SIGSEGV".
std::string signal_name(int signal);

}  // namespace warpdiff
