#include "tool/output/html/charts.hpp"

#include <fmt/format.h>

#include <cmath>

#include "support/text.hpp"

namespace warpdiff::html {
namespace {

// 1, 2 or 5 times a power of ten, and no less than the number.
double round_up(double number) {
  const double decade = std::pow(10, std::floor(std::log10(std::max(number, 1.0))));
  for (const double factor : {1, 2, 5}) {
    if (number <= factor * decade) return factor * decade;
  }
  return 10 * decade;
}

}  // namespace

std::string line_chart(std::string_view title, const std::vector<Series>& lines, double seconds) {
  constexpr double kLeft = 44;
  constexpr double kTop = 26;
  constexpr double kWidth = 290;
  constexpr double kHeight = 100;
  constexpr std::size_t kMostPoints = 300;
  const double last = std::max(std::ceil(seconds), 1.0);
  double highest = 0;
  for (const Series& line : lines) {
    for (const Point& point : line) highest = std::max(highest, point.value);
  }
  highest = round_up(highest);
  std::string svg =
      fmt::format(R"(<svg class="chart" viewBox="0 0 350 150" role="img"><text class="title" x="{}" y="14">{}</text>)",
                  kLeft, markup_text(title));
  for (const double share : {0.0, 0.5, 1.0}) {
    const double y = kTop + kHeight * (1 - share);
    svg += fmt::format(R"(<path class="grid" d="M{} {}h{}"/><text x="{}" y="{}" text-anchor="end">{}</text>)", kLeft, y,
                       kWidth, kLeft - 5, y + 4,
                       share * highest < 10 ? fmt::format("{}", share * highest) : abbreviated(share * highest));
  }
  svg += fmt::format(R"(<text x="{0}" y="{1}">0s</text><text x="{2}" y="{1}" text-anchor="end">{3}</text>)", kLeft,
                     kTop + kHeight + 16, kLeft + kWidth, as_duration(last));
  for (const Series& line : lines) {
    std::string points;
    for (std::size_t index = 0; index < line.size(); ++index) {
      if (index % (line.size() / kMostPoints + 1) != 0 && index + 1 != line.size()) continue;
      const std::string point = fmt::format("{:.1f},{:.1f} ", kLeft + kWidth * line[index].seconds / last,
                                            kTop + kHeight * (1 - line[index].value / highest));
      points += line.size() == 1 ? point + point : point;  // a line of no length shows as a dot
    }
    svg += fmt::format(R"(<polyline points="{}"/>)", points);
  }
  return svg + "</svg>";
}

std::string difference_map(const protocol::ComparisonRecord& comparison) {
  constexpr std::size_t kColumns = 64;
  constexpr std::size_t kMostCells = 16 * kColumns;
  constexpr std::size_t kPitch = 8;
  const std::size_t count = comparison.actual_elements().count;
  const std::size_t each = std::bit_ceil((count + kMostCells - 1) / kMostCells);
  std::vector<bool> is_wrong((count + each - 1) / each);
  for (const std::uint64_t index : comparison.wrong) is_wrong[index / each] = true;
  std::array<std::string, 2> paths;
  for (std::size_t cell = 0; cell < is_wrong.size(); ++cell)
    paths.at(is_wrong[cell] ? 1 : 0) +=
        fmt::format("M{} {}h7v7h-7z", cell % kColumns * kPitch, cell / kColumns * kPitch);
  return fmt::format(
      R"(<figure><svg class="map" viewBox="0 0 {} {}" role="img"><path class="right" d="{}"/><path class="wrong" d="{}"/></svg>)"
      "<figcaption>{}, {} to a cell and {} to a row; red is wrong</figcaption></figure>",
      kColumns * kPitch, (is_wrong.size() + kColumns - 1) / kColumns * kPitch, paths[0], paths[1],
      count_of(count, "element"), each, each * kColumns);
}

}  // namespace warpdiff::html
