// The options that `fuzz` and `slurm` share. These functions are inline, since each file that includes CLI11 is slow to
// compile.
#pragma once

#include "tool/arguments/option_types.hpp"
#include "tool/campaign/fuzz.hpp"

namespace warpdiff::tool {

inline void add_memory_limit(CLI::App& command, Settings& settings) {
  const auto set = [&settings](const std::string& text) { settings.memory_limit = parse_size(text, "--memory-limit"); };
  command
      .add_option_function<std::string>(
          "--memory-limit", set,
          "Host memory for each process, such as 4G; 0 is no limit (default: half of the machine's)")
      ->type_name("SIZE");
}

inline void add_fuzz_options(CLI::App& fuzz, FuzzOptions& options, Settings& settings) {
  constexpr std::uint64_t kMostJobs = 1024;
  add_duration(fuzz, "--time", options.budget.seconds, "Search each target for this long, such as 90s, 10m or 2h");
  add_count(fuzz, "--cases", options.budget.cases, 1, UINT64_MAX, "Run this many cases of each target");
  add_count(fuzz, "--seed", options.seed, 0, UINT64_MAX,
            "Seed the random numbers, to make a search on the simulator repeatable");
  add_count(fuzz, "--jobs", options.jobs, 1, kMostJobs, "Number of worker processes (default: 1)");
  add_memory_limit(fuzz, settings);
  fuzz.add_flag("--keep-going", options.keep_going, "Keep searching a target after its first finding");
  add_repeatable(fuzz, "--without", "GUIDE", "Search without device-coverage or operands, to see what they add",
                 [&guides = settings.unused_guides](const std::string& guide) {
                   if (guide != "device-coverage" && guide != "operands") {
                     throw Error("--without takes device-coverage or operands, not {}", quote(guide));
                   }
                   guides.insert(guide == "operands" ? Guide::operands : Guide::device_coverage);
                 });
  fuzz.add_option("--corpus", options.corpus, "Start from the seed inputs in DIR/<target>/")->type_name("DIR");
}

}  // namespace warpdiff::tool
