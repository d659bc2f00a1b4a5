// A campaign on a Slurm cluster: a job array of searches that share one output folder, and then a job that merges and
// reports. Each job runs the same command line that submitted it, with --job-part to say which part it is. See
// docs/slurm.md.
#pragma once

#include "tool/campaign/fuzz.hpp"
#include "tool/output/replay_log.hpp"

namespace warpdiff::tool {

struct SlurmOptions {
  enum class Part : std::uint8_t { submit, search, report };

  Part part = Part::submit;
  unsigned tasks = 0;
  fs::path folder;  // of this submission; set only in the jobs

  fs::path program() const { return folder / "program"; }
};

// `words` are the tool's own arguments, up to the flags for sbatch.
void submit_to_slurm(CommandContext& context, const FuzzOptions& fuzz_options, SlurmOptions slurm,
                     std::vector<std::string> words, const std::vector<std::string>& sbatch_flags);

// Searches each target for the time that is left after this task's earlier runs.
void run_slurm_task(CommandContext& context, const FuzzOptions& fuzz_options, const SlurmOptions& slurm);

// Replays the findings, merges the corpus, and adds up the tasks' work.
void report_slurm_campaign(CommandContext& context, const SlurmOptions& slurm, const fs::path& into,
                           report::ReplayLog& log);

}  // namespace warpdiff::tool
