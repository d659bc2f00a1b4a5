// Child processes.
#pragma once

#include <sys/types.h>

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

// Empty if it is not set.
std::string environment(const char* name);

// Such as "SIGSEGV".
std::string signal_name(int signal);

}  // namespace warpdiff
