#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "input/mutate/operands.hpp"
#include "ptx/edges.hpp"
#include "results/coverage_hits.hpp"
#include "results/findings/finding.hpp"
#include "results/findings/tolerance_use.hpp"

namespace warpdiff {

// What one case came to.
struct Outcome {
  std::vector<Finding> findings;  // each bug once, warnings included
  std::string error;              // why the case could not be judged
  std::vector<Hit> device_hits;
  std::vector<Hit> host_hits;
  std::uint64_t sifted_edges = 0;         // the sum of the counts that RunOptions::sifts_coverage left out
  ToleranceUse tolerance_used;            // the largest
  std::vector<input::Operands> operands;  // of comparisons, if they were traced
  std::uint32_t launches = 0;
  std::uint64_t steps = 0;  // on the simulator: warps that started, and their iterations
  bool discarded = false;
  bool stopped = false;      // by an assertion, a hang, an invalid launch or an error: nothing more runs on the device
  bool tainted = false;      // an out-of-bounds load made up a value, so what follows proves nothing
  bool silenced = false;     // and so a failure that followed was dropped
  bool may_be_huge = false;  // it has a draw so large that a batch of such cases could exhaust the memory
  bool is_huge = false;      // it has a buffer that large
  bool is_hang_proven = false;    // and so does not depend on the limit of iterations
  bool ran_instrumented = false;  // any of its launches, on a GPU
  std::string shared_state;       // what ties this case to others, if anything
  std::string unbatchable;        // why it could not be instrumented, if so

  // What a check saw of uninitialised data that may or may not change the result. Other poisons will tell.
  bool may_depend_on_poison = false;
  std::optional<Finding> suspected_read;

  bool has(Kind kind, const Place& place, bool is_warning = false) const {
    return std::any_of(findings.begin(), findings.end(), [&](const Finding& known) {
      return known.kind == kind && known.place.key == place.key && known.is_warning == is_warning;
    });
  }

  // Drops a repeat, and what is only the consequence of an earlier finding.
  void add(Finding finding);

  void give_up(std::string_view why);

  // Keeps its memory.
  void reset();
};

}  // namespace warpdiff
