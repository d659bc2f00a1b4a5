// Pictures as inline SVG. Their colours come from the page's style sheet.
#pragma once

#include <string>
#include <vector>

#include "results/recording/recording.hpp"

namespace warpdiff::html {

struct Point {
  double seconds = 0;
  double value = 0;
};
using Series = std::vector<Point>;

// Both axes start at 0.
std::string line_chart(std::string_view title, const std::vector<Series>& lines, double seconds);

// A grid with a cell for each element. If there are many, a cell stands for several in a row, and is marked if any of
// them is wrong.
std::string difference_map(const protocol::ComparisonRecord& comparison);

}  // namespace warpdiff::html
