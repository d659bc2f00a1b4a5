// The entry point of every program that warpdiff_add_fuzzer or `warpdiff build` makes.
#include "fuzzer/standalone.hpp"
#include "fuzzer/worker.hpp"
#include "support/error.hpp"

int main(int argc, char** argv) try {
  using namespace warpdiff;
  static const char* volatile worker_flag = protocol::kWorkerFlag.data();  // the tool looks for this text in the file
  if (argc == 2 && std::string_view(argv[1]) == worker_flag) fuzzer::run_worker();
  // libFuzzer ends with exit(), whose handlers still need it.
  const auto& command_line = *new fuzzer::CommandLine({argv, argv + argc});
  return command_line.number("minimize_crash") != 0 ? fuzzer::minimize_crash(command_line)
                                                    : fuzzer::run_standalone(command_line);
} catch (const std::exception& failure) {
  warpdiff::fuzzer::print_note(fmt::format("error: {}", failure.what()));
  return warpdiff::kExitError;
}
