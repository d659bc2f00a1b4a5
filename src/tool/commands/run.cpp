#include "tool/commands/run.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "results/program_monitor.hpp"
#include "tool/workspace/executable.hpp"

namespace warpdiff::tool {
namespace {

// Throws an Error if warpdiff cannot run the program at all.
bool needs_shared_runtime(const ProgramToRun& program) {
  constexpr std::string_view kRemedy = "give a .cu file, or build it with warpdiff build or warpdiff_add_program()";
  switch (inspect_executable(program.executable, program.name)) {
    case ExecutableKind::whole_program: return false;
    case ExecutableKind::shared_runtime: return true;
    case ExecutableKind::fuzzer:
      throw Error("{0} has targets, and no main of its own: use warpdiff fuzz {0}", program.name);
    case ExecutableKind::other_runtime:
      throw Error("{} was built with another major version of CUDA than warpdiff: {}", program.name, kRemedy);
    case ExecutableKind::static_runtime:
      throw Error(
          "{} has the CUDA runtime linked in, which warpdiff cannot replace: link it with -cudart shared, or {}",
          program.name, kRemedy);
    case ExecutableKind::other: break;
  }
  throw Error("{} is not a CUDA program that warpdiff can run: {}", program.name, kRemedy);
}

// Names the library by a descriptor of this process, since LD_PRELOAD cannot hold a path with a space or a colon.
std::string preload_list(const Descriptor& library) {
  const std::string others = environment("LD_PRELOAD");
  return fmt::format("/proc/{}/fd/{}{}{}", getpid(), library.number(), others.empty() ? "" : ":", others);
}

}  // namespace

void run_whole_program(const ProgramToRun& program, const Options& options, report::Results& results) {
  Descriptor library;
  if (needs_shared_runtime(program)) {
    library = Descriptor(open(program.shared_runtime.c_str(), O_RDONLY | O_CLOEXEC));
    if (!library.is_open())
      throw Error("warpdiff's library {} is missing: build warpdiff again", program.shared_runtime.string());
    setenv("LD_PRELOAD", preload_list(library).c_str(), /*replace=*/1);
  }
  std::vector<std::string> command_line{fs::absolute(program.executable)};
  command_line.insert(command_line.end(), program.arguments.begin(), program.arguments.end());

  ProgramMonitor monitor(options.settings, results);
  Child child([&]() -> int {
    if (options.json) dup2(STDERR_FILENO, STDOUT_FILENO);
    const int channel = monitor.take_program_end().release();
    fcntl(channel, F_SETFD, 0);
    setenv(protocol::kWholeProgramVariable.data(), std::to_string(channel).c_str(), /*replace=*/1);
    exec(command_line);
  });
  monitor.watch(child);
}

}  // namespace warpdiff::tool
