#pragma once

#include "results/report/results.hpp"
#include "tool/output/html/charts.hpp"

namespace warpdiff::html {

// Of one target: a series for each campaign, in seconds of searching since the first began.
struct History {
  std::vector<Series> features;
  std::vector<Series> rates;
  std::uint64_t cases = 0;
};

// It has no script and loads nothing. Source files are read as it is made.
std::string render_page(const std::string& title, const report::Results& results,
                        const std::map<std::string, History>& histories);

}  // namespace warpdiff::html
