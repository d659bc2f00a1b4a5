// The tool's command line.
#pragma once

#include "tool/build/builder.hpp"
#include "tool/mutation/mutate.hpp"
#include "tool/slurm/slurm.hpp"

namespace warpdiff::tool {

// The reports to write, even if the command fails. A path is empty if that report is not wanted.
struct ReportFiles {
  fs::path junit;
  fs::path sarif;
  fs::path json;
};

struct Arguments {
  enum class Subcommand : std::uint8_t {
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
    mutate,
    doctor,
    new_target
  };

  Subcommand command = Subcommand::list;
  std::string program;
  std::vector<std::string> paths;  // inputs, corpora to merge, or sources to build
  std::vector<std::string> expected_failures;
  std::string output;                  // a file to write, or the corpus to merge into
  std::vector<std::string> words;      // the command line before --
  std::vector<std::string> passed_on;  // the words after --: flags for sbatch, or the program's arguments
  std::string debug_program;
  fs::path lcov;
  bool wants_gtest = false;
  ReportFiles reports;
  Options options;
  FuzzOptions fuzz;
  mutation::MutateOptions mutate;
  SlurmOptions slurm;
};

// Prints the help or the version if that was asked for, and then returns nothing. Throws an Error for a mistake.
std::optional<Arguments> parse_arguments(std::vector<std::string> words);

// The reports that a command line asks for, even if it cannot be parsed. They must be written then too, or CI would
// find those of an older run. Only a name that ends in .xml or .sarif counts, since the mistake may be a missing value,
// which would put the name of an input after the option.
ReportFiles guess_report_files(const std::vector<std::string>& words);

}  // namespace warpdiff::tool
