#pragma once

#include "tool/build/builder.hpp"
#include "tool/slurm/slurm.hpp"

namespace warpdiff::tool {

// Written however the command ends. Empty if not wanted.
struct ReportFiles {
  fs::path junit;
  fs::path sarif;
  fs::path json;
};

struct Arguments {
  enum class Command : std::uint8_t {
    fuzz,
    replay,
    show,
    shrink,
    list,
    build,
    run,
    merge,
    slurm,
    triage,
    export_input,
    report,
    doctor,
    new_target
  };

  Command command = Command::list;
  std::string program;
  std::vector<std::string> paths;  // inputs, corpora to merge, or sources to build
  std::vector<std::string> expected_failures;
  std::string output;                  // a file, or the corpus to merge into
  std::vector<std::string> words;      // those before --
  std::vector<std::string> passed_on;  // those after it: nvcc's or sbatch's flags, or the program's arguments
  std::string debug_program;
  fs::path lcov;
  bool wants_gtest = false;
  ReportFiles reports;
  Options options;
  FuzzOptions fuzz;
  SlurmOptions slurm;
};

// Empty if help or the version was asked for, and has been printed. Throws an Error for a mistake.
std::optional<Arguments> parse_arguments(std::vector<std::string> words);

// For a command line with a mistake, after which CI must not find an older run's reports. Only a name that ends in .xml
// or .sarif is taken, since the mistake may be that a value is missing and an input stands in its place.
ReportFiles guess_report_files(const std::vector<std::string>& words);

}  // namespace warpdiff::tool
