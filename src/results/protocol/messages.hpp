// What the warpdiff tool and a program's process say to each other. This is private to one version of warpdiff.
#pragma once

#include <optional>

#include "results/case_result.hpp"
#include "results/findings/reproducer.hpp"
#include "results/findings/suppressions.hpp"
#include "results/findings/tolerance_use.hpp"
#include "results/protocol/kernel_coverage.hpp"
#include "results/recording/recording.hpp"
#include "support/limits.hpp"

namespace warpdiff::protocol {

// Every program holds the marker, so that the tool runs nothing else. The version changes with these messages.
inline constexpr std::string_view kMarker = "warpdiff-worker-protocol=";
inline constexpr std::string_view kWorkerFlag = "--warpdiff-worker-protocol=8";
inline constexpr int kChannelDescriptor = 3;

// Likewise for a program with a main of its own, whose arguments are not ours to take. The variable has the number of
// its channel's descriptor.
inline constexpr std::string_view kWholeProgramMarker = "WARPDIFF_ORDINARY_CHANNEL_";
inline constexpr std::string_view kWholeProgramVariable = "WARPDIFF_ORDINARY_CHANNEL_8";

// Such a program is one target with one case. The name goes into ids, which so survive renaming the program.
inline constexpr const char* kWholeProgramTarget = "main";

enum class DeviceChoice : std::uint8_t { automatic, gpu, sim };

// `origin` is the option or variable to name in the Error for an unknown one.
DeviceChoice device_named(std::string_view name, std::string_view origin);

inline constexpr unsigned kLeastArchitecture = 50;
inline constexpr unsigned kGreatestArchitecture = 129;

// What steers the search besides the host's coverage.
enum class Guide : std::uint8_t { device_coverage, operands };

// How cases are run and judged.
struct Settings {
  DeviceChoice device = DeviceChoice::automatic;
  unsigned sim_architecture = 90;
  std::uint32_t max_iterations = kDefaultMaxIterations;
  double timeout_seconds = 60;                // for a case's host code, or an unguarded kernel; 0 is none
  std::optional<std::uint64_t> memory_limit;  // bytes for each process; 0 is none, and the default half of all
  bool as_shipped = false;
  bool strict = false;
  std::set<Guide> unused_guides;
  Suppressions suppressions;
  Limits limits = default_limits();
  std::uint64_t schedule = 0;  // of an ordinary program; a case has its own

  // Whether it makes the exit status 1.
  bool fails_on(const Finding& finding, std::string_view target) const {
    return (strict || !finding.is_warning) && !suppressions.covers(finding, target);
  }
};

struct Budget {
  std::optional<double> seconds;
  std::optional<std::uint64_t> cases;
};

struct Statistics {
  std::uint64_t cases = 0;
  std::uint64_t discarded = 0;
  std::uint64_t launches = 0;
  double seconds = 0;
  std::uint64_t reproducers = 0;  // replayed; a fix may well be to launch nothing for one
  std::uint64_t silenced = 0;     // cases that failed after an out-of-bounds load, which may explain it
  ToleranceUse tolerance_used;    // the largest

  void count(const CaseResult& result) {
    ++(result.discarded ? discarded : cases);
    launches += result.launches;
    silenced += result.silenced ? 1 : 0;
    if (!result.discarded) tolerance_used.raise(result.tolerance_used.share, result.tolerance_used.comparison);
  }

  double discarded_share() const {
    return discarded == 0 ? 0 : static_cast<double>(discarded) / static_cast<double>(cases + discarded);
  }

  // Why so much says nothing about the target's kernels, or empty.
  std::string why_inconclusive() const;
};

// One file to run on one target.
struct Task {
  std::string target;
  std::string path;
};

struct Job {
  enum class Command : std::uint8_t { list, fuzz, replay, shrink, coverage, record_case };

  Command command = Command::list;
  Settings settings;
  std::vector<Task> tasks;          // to replay or shrink; for fuzz, the seeds
  std::vector<std::string> known;   // ids that need no further report
  double shrink_seconds = 60;       // for each finding
  bool reports_features = false;    // for replay
  bool reports_footprints = false;  // likewise
  bool may_batch = true;            // not after a batch has killed a process

  // For fuzz. The first Job has only the settings. A second, with these, answers the `device` event, so that workers
  // begin together and no budget is spent on starting CUDA.
  std::string target;
  Budget budget;
  std::uint32_t seed = 0;
  bool keep_going = false;
  std::uint64_t worker = 0;            // its number on the bulletin
  std::string bulletin;                // the path
  std::set<std::string> skipped;       // inputs that have killed a process, as last events named them
  std::vector<input::Input> suspects;  // to run first, since one of them may have killed an earlier process
  bool may_survive_crashes = true;     // known ones

  std::vector<Footprint> footprints;  // for coverage
  RecordingPlan plan;
};

// How a search is going.
struct Pace {
  bool has_run_seeds = false;
  bool is_unbatched = false;                          // on a GPU
  std::map<std::string, std::uint64_t> known_counts;  // by id, the cases that showed it since the last event
  bool suspect_failed_alone = false;                  // one of the job's suspects has failed by itself
};

// An ordinary program waits for `done` in reply to each, so that reports keep their place in its output.
struct Event {
  enum class Type : std::uint8_t {
    target,      // `text` names one
    device,      // `text` is "gpu" or "sim"
    note,        // `text` is for the user
    progress,    // `statistics`; of a fuzz job also `pace`, and the `features` that files of the corpus brought
    input,       // `inputs` has one for the corpus, and `features` what it brought that was new to the process
    reproducer,  // sent when it is found, and again when it is shrunk
    warning,     // `reproducer.finding`
    suppressed,  // likewise
    finding,     // likewise, of an ordinary program
    verdict,     // on the next task; of a recording also `recording`, unless it is fatal
    seed_taken,  // the next task of a fuzz job is about to run
    footprints,  // of a job that is about to end
    coverage,    // `kernels`
    // The rest end a fuzz job. `text` names the input in hand, if it was one that the next worker would run too.
    suspects,       // a batch killed the process; `inputs` has its cases, unless they are a replay's files
    doubt,          // `inputs` failed, but in a process that had lived through a crash
    out_of_memory,  // while running `inputs`, though earlier cases may have taken it
    died,           // of a finding that has been sent
    error,          // `text`
    done,           // of a fuzz job, `text` is set if it gave up on a target that cannot be judged
  };

  Type type = Type::done;
  std::string text;
  Statistics statistics;
  Reproducer reproducer;
  CaseResult verdict;
  std::vector<Footprint> footprints;
  std::vector<KernelCoverage> kernels;
  std::vector<std::uint32_t> features;  // with a verdict, if the job asks: opaque, and alike within one build
  bool lacks_device_features = false;   // its kernels ran as shipped
  std::vector<input::Input> inputs;
  Pace pace;
  std::optional<Recording> recording;
};

}  // namespace warpdiff::protocol
