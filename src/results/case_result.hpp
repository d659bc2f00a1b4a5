// The result of running one input once. The device and the harness fill it in while the case runs.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "input/mutate/operands.hpp"
#include "input/values/adaptation.hpp"
#include "input/values/input.hpp"
#include "results/coverage_hits.hpp"
#include "results/evidence.hpp"
#include "results/findings/finding.hpp"
#include "results/findings/tolerance_use.hpp"
#include "results/findings/unchecked.hpp"

namespace warpdiff {

// What a case gives the search to steer by.
struct CaseCoverage {
  std::vector<Hit> device_hits;
  std::vector<Hit> host_hits;
  std::uint64_t omitted_hits = 0;         // the sum of the counts that RunOptions::omits_known_coverage left out
  std::vector<input::Operands> operands;  // of the comparisons in host and device code, if they were traced
  bool has_all_operands = false;          // so that tracing the case again would add none
  // The share in CaseResult::tolerance_used, as the first run had it. A run as shipped may round otherwise, and the
  // search must see the same features that it saw in the batch.
  double tolerance_share = 0;
};

// What a case did that keeps its target from running in batches. Each text is a reason to show to the user.
struct BatchingObstacles {
  bool may_draw_huge_array = false;  // a batch of such cases could exhaust the memory
  bool has_huge_buffer = false;
  unsigned size_bits = 0;  // about how many bits the product of the largest values of its `t.size` draws has
  std::optional<std::string> shared_state;        // ties this case to other cases
  bool has_changed_state = false;                 // of a module variable, a kernel's attribute or a limit
  bool has_left_memory = false;                   // allocated, whether on purpose or because it ended early
  bool has_kept_memory = false;                   // device memory, which can be batched only with views
  bool uses_variable = false;                     // of a module, and likewise
  const char* must_run_alone = nullptr;           // other threads work on the case, and cannot park it
  std::optional<std::string> needs_shipped_code;  // the case could not run instrumented
};

struct CaseResult {
  // These members are also sent to the tool.
  std::vector<Finding> findings;  // each bug once, warnings included
  std::string error;              // why warpdiff cannot tell whether the case passed
  std::vector<Unchecked> unchecked;
  Evidence evidence;
  std::uint32_t launches = 0;
  bool discarded = false;
  bool is_cut_short = false;  // it is huge, and was stopped without a verdict; `discarded` is set too
  input::Adaptation adaptation = input::Adaptation::none;
  bool silenced = false;        // a failure was dropped, because a bad load or copy may have caused it
  bool is_fatal = false;        // the process could not go on after it
  ToleranceUse tolerance_used;  // the largest share among its comparisons
  input::Input input;           // the values that were drawn; set only in CaseRun::snapshot

  // These stay in the process that ran the case.
  bool stopped = false;  // by an assertion, a hang, an invalid launch or an error: nothing more runs on the device
  // Host code has got wrong data or an error from a bad load or copy. A GPU assumes so after any bad load.
  bool tainted = false;
  bool skipped_launch = false;         // host code asked for a launch after the case had stopped
  bool is_hang_proven = false;         // its hang does not depend on the limit of iterations
  bool ran_instrumented = false;       // at least one launch did, on a GPU
  bool is_from_fresh_process = false;  // so its findings need no earlier calls but those that `input` holds
  // Some of its work could overlap other work or the host's code, and this run did not check that for races.
  bool has_unchecked_overlap = false;
  // On real streams, the device waited after a launch before it learnt that work may overlap. Another run would not.
  bool has_hidden_overlap = false;
  bool has_protected_shared_page = false;  // see RunOptions::spares_shared_pages
  std::uint64_t simulated_steps = 0;       // warps that started on the simulator, and their loop iterations
  std::uint64_t huge_work = 0;             // that it needed, if it is huge: see devices/huge_case.hpp
  bool is_left_early = false;              // it is huge and has stopped, so not even its oracle should run
  CaseCoverage coverage;
  BatchingObstacles obstacles;

  // The simulator saw uninitialised data that may or may not change the result. Runs with other poisons will tell.
  bool may_depend_on_poison = false;
  // The load to report if they do, or null. It is held by pointer so that the results of a batch stay in the cache.
  std::shared_ptr<const Finding> suspected_read;

  bool has(Kind kind, const Place& place, bool is_warning = false) const;

  // Whether the target drew other values than the saved input holds.
  bool is_adapted() const { return adaptation != input::Adaptation::none; }

  // Whether it has neither a finding nor an error.
  bool is_clean() const { return findings.empty() && error.empty(); }

  // Whether it neither launched nor compared, and so counts as discarded.
  bool is_idle() const { return launches == 0 && !evidence.has_compared() && is_clean(); }

  // Null if the case did not hang.
  Finding* hang();
  const Finding* hang() const;

  // Drops a repeat of an earlier finding, and a failure that follows from the case having stopped.
  void add(const Finding& finding);

  // In place of `add`, for a failure that the wrong data of a bad load or copy may have caused.
  void silence(Kind kind);

  // Adds to `unchecked`, unless it is there already.
  void note_unchecked(std::string_view reason, std::string_view text);

  // Stops the case with that error, unless it has stopped already.
  void give_up(std::string_view why);

  // Makes it ready for the next case. The vectors that most cases fill keep their memory.
  void reset();
};

}  // namespace warpdiff
