// What the tool asks of a worker. A worker does one job, and then ends, unless that is a TrialJob.
//
// To add a job: declare it here and add it to Job, list its members in frames.cpp, and run it in
// harness/worker/worker.cpp.
#pragma once

#include <variant>

#include "input/format/seed.hpp"
#include "results/protocol/kernel_coverage.hpp"
#include "results/recording/recording.hpp"
#include "results/settings.hpp"

namespace warpdiff::protocol {

// One file to run on one target.
struct Task {
  std::string target;
  std::string path;
};

// Answered by a TargetList.
struct ListJob {};

// Opens the devices, sends DeviceOpened, and waits for a SearchPlan. So a target's workers begin to search together,
// and none of the budget is spent on starting CUDA.
struct FuzzJob {
  Settings settings;
};

// Answered by a CaseFinished for each task, in order.
struct ReplayJob {
  Settings settings;
  std::vector<Task> tasks;
  bool may_batch = true;          // false once a batch has killed a process
  bool reports_features = false;  // sends CaseFeatures
  bool reports_edges = false;     // sends EdgeReport
};

// Answered by a CaseFinished for the task, and then by ReproducerUpdates for its findings.
struct ShrinkJob {
  Settings settings;
  Task task;
  std::vector<std::string> known;  // the ids of findings to ignore
  double shrink_seconds = kDefaultShrinkSeconds;
};

// Maps edges to source lines. Answered by a SourceCoverage.
struct CoverageJob {
  unsigned architecture = 0;  // chooses among the program's PTX
  std::vector<TakenEdges> kernels;
  bool lists_all_lines = false;  // also those of the kernels that never ran, which must all be parsed for that
};

// Answered by a CaseRecorded, unless the case kills the process, and then by a CaseFinished.
struct RecordJob {
  Settings settings;
  Task task;
  RecordingPlan plan;
};

// Runs each call of one input once, and confirms nothing. A worker asks this of a fresh process. Answered by a
// CaseDetails and a CaseFinished.
struct RunOnceJob {
  enum class Mode : std::uint8_t { simulator, instrumented, shipped };

  Settings settings;
  std::string target;
  input::Seed::Packed seed;
  Mode mode = Mode::simulator;
  bool reports_edges = false;    // sends EdgeReport first
  bool expects_overlap = false;  // an earlier fresh process has had CaseResult::has_hidden_overlap
  // These are as in devices::RunOptions.
  std::uint32_t max_iterations = UINT32_MAX;
  bool traces_operands = false;
  bool spares_shared_pages = false;
};

// Runs a target on the simulator with one kernel mutant planted, or with none, until a case fails. It runs in a fork of
// the worker, and is answered by a TrialFinished and a Done. The worker then takes further jobs of this kind, unless it
// cannot fork.
struct TrialJob {
  Settings settings;
  std::string target;
  std::uint64_t mutant = 0;        // a KernelMutant's key, or 0 for the unchanged kernels
  std::vector<std::string> paths;  // of inputs, which run first and in order
  Budget search;                   // what follows them; with neither member set, nothing does
  std::uint64_t random_seed = 0;
  bool lists_mutants = false;  // also runs the target's first inputs, and sends a KernelMutantList unless a case fails
  // Before its first fork, the worker runs the inputs itself, so that every fork finds their code loaded. Its later
  // jobs must have the same target and settings.
  bool warms_up = false;
};

using Job = std::variant<ListJob, FuzzJob, ReplayJob, ShrinkJob, CoverageJob, RecordJob, RunOnceJob, TrialJob>;

// The second half of a FuzzJob.
struct SearchPlan {
  std::string target;
  Budget budget;
  std::uint32_t random_seed = 0;
  bool keep_going = false;
  double shrink_seconds = kDefaultShrinkSeconds;
  std::uint64_t worker = 0;             // the number by which broadcasts name this worker
  std::string broadcast_log;            // its path
  std::vector<std::string> seed_paths;  // seed inputs, which run before any mutant
  std::set<std::string> skipped;        // inputs that have killed a process, each by its `running_input` name
  std::vector<input::Input> suspects;   // these run first, since one of them may have killed an earlier process
  bool may_batch = true;                // false once a batch has killed a process
  bool may_survive_crashes = true;      // a known crash then ends only its case, and not the process
};

}  // namespace warpdiff::protocol
