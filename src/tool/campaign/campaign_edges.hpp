#pragma once

#include "results/report/coverage_report.hpp"
#include "tool/workspace/program.hpp"

namespace warpdiff::tool {

// The union of what all workers of all targets ran.
class Footprints {
 public:
  void add(const std::vector<protocol::Footprint>& of_one_worker);

  // For a worker that ended without telling what it had run.
  void note_loss() { has_lost_some_ = true; }

  // Has the program map them to its source. Empty if no worker got as far as a search.
  std::optional<report::Coverage> resolve(const Program& program, const protocol::Settings& settings) const;

 private:
  std::map<std::pair<std::uint32_t, std::string>, protocol::Footprint> by_kernel_;
  bool has_heard_any_ = false;
  bool has_lost_some_ = false;
};

}  // namespace warpdiff::tool
