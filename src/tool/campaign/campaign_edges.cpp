#include "tool/campaign/campaign_edges.hpp"

#include "support/error.hpp"

namespace warpdiff::tool {

void Footprints::add(const std::vector<protocol::Footprint>& of_one_worker) {
  has_heard_any_ = true;
  for (const protocol::Footprint& footprint : of_one_worker) {
    protocol::Footprint& all = by_kernel_.try_emplace({footprint.kernel, footprint.name}, footprint).first->second;
    all.slots.insert(footprint.slots.begin(), footprint.slots.end());
    if (all.why_incomplete.empty()) all.why_incomplete = footprint.why_incomplete;
  }
}

std::optional<report::Coverage> Footprints::resolve(const Program& program, const protocol::Settings& settings) const {
  if (has_lost_some_) return report::Coverage{.error = "a worker ended without saying what it had run"};
  if (!has_heard_any_) return std::nullopt;
  Job job{.command = Job::Command::coverage, .settings = settings};
  for (const auto& [kernel, footprint] : by_kernel_) job.footprints.push_back(footprint);
  report::Coverage coverage;
  try {
    for (Event& event : program.ask(job, "/dev/null")) {
      if (event.type == Event::Type::coverage) coverage.kernels = std::move(event.kernels);
    }
  } catch (const Error& failure) {
    coverage.error = failure.what();
  }
  return coverage;
}

}  // namespace warpdiff::tool
