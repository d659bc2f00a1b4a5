// What a program's process tells the tool.
//
// To add an event: declare it here and add it to Event, and list its members in frames.cpp. Receivers ignore the events
// that they do not ask for.
#pragma once

#include <variant>

#include "results/case_result.hpp"
#include "results/findings/reproducer.hpp"
#include "results/protocol/kernel_coverage.hpp"
#include "results/protocol/kernel_mutant.hpp"
#include "results/recording/recording.hpp"
#include "results/statistics.hpp"

namespace warpdiff::protocol {

// For the id of each known finding, how many cases have shown it since the last such count.
using CasesById = std::map<std::string, std::uint64_t>;

struct TargetList {
  std::vector<std::string> names;
};

struct DeviceOpened {
  DeviceKind device = DeviceKind::sim;
};

// For the user.
struct Note {
  std::string text;
};

// A finding without an input: a warning, a suppressed finding, or any finding of a whole program.
struct FindingSeen {
  Finding finding;
};

// Sent when a failure is found, and again when its input has been shrunk.
struct ReproducerUpdate {
  Reproducer reproducer;
};

// The result of the job's next task.
struct CaseFinished {
  CaseResult result;
};

// The coverage of the case whose CaseFinished comes next.
struct CaseFeatures {
  std::vector<std::uint32_t> features;  // comparable only within one build of the program
  bool lacks_device_features = false;   // its kernels ran as shipped
};

// What a CaseFinished leaves out of its result, and a worker needs to confirm it. harness/run/case_details.hpp packs
// it.
struct CaseDetails {
  Bytes numbers;
  std::optional<std::string> shared_state;
  std::optional<std::string> needs_shipped_code;
  std::optional<Finding> suspected_read;
};

// The recording of the case whose CaseFinished comes next.
struct CaseRecorded {
  Recording recording;
};

struct SearchProgress {
  Statistics statistics;                       // since this worker began
  std::vector<std::uint32_t> corpus_features;  // those that corpus files have added since the last such event
  CasesById known_counts;
  std::uint64_t unread_inputs = 0;  // files of the corpus that it has yet to run
  bool has_run_seeds = false;
  bool is_unbatched = false;          // never set on the simulator
  bool suspect_failed_alone = false;  // one of the plan's suspects has failed when it ran by itself
};

// A BudgetPause has begun or ended.
struct SearchPaused {
  bool is_paused = false;
};

// The plan's next seed input is about to run.
struct SeedTaken {};

// An input for the corpus.
struct NewCoverage {
  input::Input input;
  std::vector<std::uint32_t> features;  // those that were new to this worker
};

// All the edges that this process's kernels took. Sent when the job is about to end.
struct EdgeReport {
  std::vector<TakenEdges> kernels;
};

struct SourceCoverage {
  std::vector<KernelCoverage> kernels;
  std::map<std::string, std::string> sources = {};  // the text of each of their files that is a GeneratedSource
};

// The mutants of the kernels that a trial has launched.
struct KernelMutantList {
  std::vector<KernelMutant> mutants;
  std::uint64_t equivalent = 0;  // how many others provably change nothing
};

struct TrialFinished {
  bool has_failed = false;  // `last` has a failure or an error
  CaseResult last;          // the case that failed, or else the last of the job's inputs
  std::uint64_t inputs_passed = 0;
  std::uint64_t cases = 0;
  std::vector<double> tolerance_shares;  // of each of the job's inputs that passed
  bool has_planted = false;              // a kernel that holds the mutant was launched
  bool has_forked = false;               // false if the worker has threads, and has therefore ended

  // These are about the job's inputs alone.
  std::uint64_t most_steps = 0;  // simulated in one case
  double longest_seconds = 0;    // of one case
  std::uint64_t peak_memory = 0;
  bool keeps_device_state = false;
};

// Sent whenever it changes.
struct WholeProgramStatus {
  bool has_launched = false;
  bool is_silenced = false;  // as in CaseResult
  std::vector<Unchecked> unchecked;
};

// A file that holds a whole program's RunningKernel. The path is valid until the event has been answered.
struct RunningKernelFile {
  std::string path;
};

// The events from here on end a job.

struct Done {};

struct Failed {
  std::string why;
};

// A search has given up, since its cases say nothing about the target's kernels.
struct Inconclusive {};

// A batch of a replay killed the process.
struct BatchCrashed {};

// A search met a failure that it cannot attribute to one case. A new process must run each suspect alone.
struct RetryNeeded {
  enum class Cause : std::uint8_t {
    batch_crashed,
    failed_after_survived_crash,  // that crash may have damaged the process
    out_of_memory,                // earlier cases may have taken the memory
  };

  Cause cause = Cause::batch_crashed;
  std::vector<input::Input> suspects;
  std::string running_input;  // its path or name if the next worker would run it too; empty for a mutant or a suspect
};

// A case of a search killed the process. Its findings have been sent.
struct KilledByCase {
  std::string running_input;  // as above
  CasesById known_counts;
};

// A search was told to stop, and has ended in the middle of a long case.
struct CutOff {
  std::vector<input::Input> inputs;  // of the cases that were running, as far as they had been drawn
  std::string running_path;          // set if that was a seed input or a file of the corpus
  double seconds = 0;                // that they had run
};

using LastEvent = std::variant<Done, Failed, Inconclusive, BatchCrashed, RetryNeeded, KilledByCase, CutOff>;

// A whole program waits for a Done in reply to each event, so that reports keep their place among its own output. It
// goes on after a Failed.
using Event =
    std::variant<TargetList, DeviceOpened, Note, FindingSeen, ReproducerUpdate, CaseFinished, CaseFeatures, CaseDetails,
                 CaseRecorded, SearchProgress, SeedTaken, NewCoverage, EdgeReport, SourceCoverage, WholeProgramStatus,
                 SearchPaused, RunningKernelFile, KernelMutantList, TrialFinished, LastEvent>;

// Null unless the event is a LastEvent of that type.
template <class Last>
const Last* get_if_last(const Event& event) {
  return std::get_if<Last>(std::get_if<LastEvent>(&event));
}

}  // namespace warpdiff::protocol
