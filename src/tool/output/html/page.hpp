#pragma once

#include "results/report/results.hpp"
#include "tool/mutation/score.hpp"
#include "tool/output/html/charts.hpp"

namespace warpdiff::html {

// One target's statistics over time, with a series for each campaign. Time is in seconds of searching since the first
// campaign began.
struct History {
  std::vector<Series> features;
  std::vector<Series> rates;
  std::uint64_t cases = 0;
};

// The page has no script and loads nothing. The source files that it shows are read during this call.
std::string render_page(const std::string& title, const report::Results& results,
                        const std::map<std::string, History>& histories, const mutation::Scores& scores);

}  // namespace warpdiff::html
