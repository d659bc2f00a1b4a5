// Finds where the wrong elements of a tensor lie, and joins that with what they hold (wrong_values.hpp).
#include "tool/triage/tensor_pattern.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "input/values/geometry.hpp"
#include "tool/triage/pattern.hpp"
#include "tool/triage/wrong_values.hpp"

namespace warpdiff::diagnosis {
namespace {

using Positions = std::vector<std::uint64_t>;

struct Subject {
  std::string text;
  bool is_plural = false;
};

Subject describe_consecutive(std::uint64_t first, std::uint64_t end, std::uint64_t extent, const std::string& noun) {
  const bool is_one = end - first == 1;
  if (first == 1 && end == extent) return {fmt::format("every {} after the first", noun)};
  if (is_one && (first == 0 || end == extent)) return {fmt::format("the {} {}", first == 0 ? "first" : "last", noun)};
  if (is_one) return {fmt::format("{} {}", noun, first)};
  if (first == 0 && end + 1 == extent) return {fmt::format("every {} but the last", noun)};
  if (first == 0) return {fmt::format("the first {} {}s", end, noun), true};
  if (end == extent) return {fmt::format("every {0} from {0} {1} on", noun, first)};
  return {fmt::format("{}s {} to {}", noun, first, end - 1), true};
}

std::optional<Subject> describe_periodic(const Positions& positions, std::uint64_t extent, const std::string& noun) {
  constexpr std::size_t kMostListed = 4;
  for (std::uint64_t period = 2; 2 * period <= extent; ++period) {
    const Positions remainders(positions.begin(), std::lower_bound(positions.begin(), positions.end(), period));
    if (remainders.empty()) continue;
    const bool is_range = remainders.back() - remainders.front() + 1 == remainders.size();
    if (!is_range && remainders.size() > kMostListed) break;
    const auto nth = [&](std::size_t index) {
      return index / remainders.size() * period + remainders[index % remainders.size()];
    };
    std::size_t matched = 0;
    while (matched < positions.size() && positions[matched] == nth(matched)) ++matched;
    if (matched < positions.size() || nth(matched) < extent) continue;
    return Subject{fmt::format("every {0} where {0} % {1} is {2}", noun, period,
                               remainders.size() > kMostListed
                                   ? fmt::format("{} to {}", remainders.front(), remainders.back())
                                   : fmt::format("{}", fmt::join(remainders, " or ")))};
  }
  return std::nullopt;
}

std::optional<Subject> describe_positions(const Positions& positions, std::uint64_t extent, const std::string& noun) {
  if (positions.back() - positions.front() + 1 == positions.size())
    return describe_consecutive(positions.front(), positions.back() + 1, extent, noun);
  if (positions == Positions{0, extent - 1}) return Subject{fmt::format("the first and the last {}", noun), true};
  return describe_periodic(positions, extent, noun);
}

std::string note_on_exceptions(std::uint64_t wrong, std::uint64_t count) {
  return wrong < count ? ", with a few exceptions" : "";
}

struct Region {
  Subject subject;
  std::uint64_t count = 0;  // of its elements, of which a few may be right
};

// For wrong elements that fill the crossings of some rows, some columns and so on.
std::optional<Region> find_crossings(const protocol::ComparisonRecord& record) {
  const Extents& shape = record.shape;
  std::vector<Positions> used(shape.rank());
  for (const std::uint64_t index : record.wrong) {
    const Extents coordinates = input::coordinates_of(shape, index);
    for (std::size_t dimension = 0; dimension < shape.rank(); ++dimension)
      used[dimension].push_back(coordinates[dimension]);
  }
  Region region{.count = 1};
  for (std::size_t dimension = shape.rank(); dimension-- > 0;) {
    Positions& positions = used[dimension];
    std::sort(positions.begin(), positions.end());
    positions.erase(std::unique(positions.begin(), positions.end()), positions.end());
    region.count *= positions.size();
    if (positions.size() == shape[dimension]) continue;
    const auto [noun, suffix] = name_dimension(dimension, shape.rank());
    const std::optional<Subject> part = describe_positions(positions, shape[dimension], noun);
    if (!part) return std::nullopt;
    if (region.subject.text.empty()) region.subject.is_plural = part->is_plural;
    region.subject.text += (region.subject.text.empty() ? "" : " in ") + part->text + suffix;
  }
  if (region.subject.text.empty()) region.subject.text = "every element";
  return region;
}

// For parts of each matrix that no rows and columns describe.
std::optional<Region> find_part_of_matrices(const protocol::ComparisonRecord& record) {
  struct Part {
    std::string_view name;
    bool (*contains)(std::size_t row, std::size_t column, std::size_t rows, std::size_t columns);
  };
  using Size = std::size_t;
  constexpr std::array<Part, 8> kParts{{
      {"every element on the diagonal", [](Size row, Size column, Size, Size) { return row == column; }},
      {"every element above the diagonal", [](Size row, Size column, Size, Size) { return row < column; }},
      {"every element below the diagonal", [](Size row, Size column, Size, Size) { return row > column; }},
      {"every element on or above the diagonal", [](Size row, Size column, Size, Size) { return row <= column; }},
      {"every element on or below the diagonal", [](Size row, Size column, Size, Size) { return row >= column; }},
      {"every element off the diagonal", [](Size row, Size column, Size, Size) { return row != column; }},
      {"every element of the last row or the last column",
       [](Size row, Size column, Size rows, Size columns) { return row + 1 == rows || column + 1 == columns; }},
      {"every element on the border",
       [](Size row, Size column, Size rows, Size columns) {
         return row == 0 || column == 0 || row + 1 == rows || column + 1 == columns;
       }},
  }};
  const std::size_t rows = record.shape[record.shape.rank() - 2];
  const std::size_t columns = record.shape[record.shape.rank() - 1];
  if (std::min(rows, columns) < 3) return std::nullopt;
  std::optional<Region> smallest;
  for (const Part& part : kParts) {
    const auto contains = [&](std::size_t index) {
      return part.contains(index / columns % rows, index % columns, rows, columns);
    };
    if (!std::all_of(record.wrong.begin(), record.wrong.end(), contains)) continue;
    Region region{.subject = {std::string(part.name)}};
    for (std::size_t index = 0; index < record.shape.count(); ++index) region.count += contains(index) ? 1 : 0;
    if (!smallest || region.count < smallest->count) smallest = std::move(region);
  }
  return smallest;
}

// For wrong elements that are consecutive in row-major order, as when the grid is too small.
Region find_run(const protocol::ComparisonRecord& record) {
  const std::uint64_t first = record.wrong.front();
  const std::uint64_t last = record.wrong.back();
  const std::string end = last + 1 == record.shape.count() ? "on" : "to " + input::describe_index(record.shape, last);
  return {.subject = {fmt::format("every element from {} {}", input::describe_index(record.shape, first), end)},
          .count = last - first + 1};
}

// The region that has the fewest right elements, if it has hardly any.
std::optional<Region> find_region(const protocol::ComparisonRecord& record) {
  if (record.wrong.size() == 1)
    return Region{.subject = {"only " + input::describe_index(record.shape, record.wrong.front())}, .count = 1};
  std::optional<Region> best = find_crossings(record);
  const auto offer = [&](std::optional<Region> other) {
    if (other && (!best || other->count < best->count)) best = std::move(other);
  };
  offer(find_part_of_matrices(record));
  // A few elements at the ends may be right by chance, and rows say more than a run does.
  if (!best || !is_nearly_all(record.wrong.size(), best->count)) offer(find_run(record));
  return best && is_nearly_all(record.wrong.size(), best->count) ? best : std::nullopt;
}

}  // namespace

std::string describe_tensor_pattern(const protocol::ComparisonRecord& record) {
  if (record.wrong.empty() || record.shape.rank() < 2 || record.shape.count() < kFewestForPattern) return {};
  const std::optional<Region> region = find_region(record);
  const std::string values = describe_wrong_values(record);
  if (!region) return values.empty() ? "" : "each wrong element is " + values;
  const std::string exceptions = note_on_exceptions(record.wrong.size(), region->count);
  if (values.empty()) return region->subject.text + exceptions;
  return fmt::format("{} {} {}{}", region->subject.text, region->subject.is_plural ? "are" : "is", values, exceptions);
}

}  // namespace warpdiff::diagnosis
