#include "tool/triage/pattern.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <vector>

namespace warpdiff::diagnosis {
namespace {

using Indices = std::span<const std::uint64_t>;

std::string describe_tail(std::uint64_t first, std::uint64_t count, Indices block_sizes) {
  const std::string from = first + 1 == count ? fmt::format("index {}", first) : fmt::format("from index {} on", first);
  for (const std::uint64_t threads : block_sizes) {
    if (threads == 1 || first % threads != 0) continue;
    if (count - first < threads)
      return fmt::format("the last partial block, {} (a block has {} threads)", from, threads);
    return fmt::format("{}: all but the first {}", from,
                       first == threads ? fmt::format("block of {}", threads)
                                        : fmt::format("{} blocks of {}", first / threads, threads));
  }
  return first + 1 == count ? "only the last element, " + from : from;
}

std::string describe_run(Indices wrong, std::uint64_t count, Indices block_sizes) {
  const std::uint64_t first = wrong.front();
  const std::uint64_t end = wrong.back() + 1;
  const bool reaches_end = is_nearly_all(wrong.size(), count - first);
  const std::string nearly = wrong.size() < (reaches_end ? count : end) - first ? ", with a few exceptions" : "";
  if (reaches_end && first == 0) return "every element" + nearly;
  if (reaches_end) return describe_tail(first, count, block_sizes) + nearly;
  if (wrong.size() == 1) return first == 0 ? "only the first element" : fmt::format("only index {}", first);
  return (first == 0 ? fmt::format("the first {} elements", end) : fmt::format("from index {} to {}", first, end - 1)) +
         nearly;
}

// Empty unless the elements at each remainder are either never wrong or nearly always wrong.
std::string describe_period(Indices wrong, std::uint64_t count, std::uint64_t period) {
  std::vector<std::uint64_t> by_remainder(period);
  for (const std::uint64_t index : wrong) ++by_remainder[index % period];
  std::vector<std::uint64_t> remainders;
  for (std::uint64_t remainder = 0; remainder < period; ++remainder) {
    if (by_remainder[remainder] == 0) continue;
    if (!is_nearly_all(by_remainder[remainder], (count - remainder + period - 1) / period)) return {};
    remainders.push_back(remainder);
  }
  constexpr std::size_t kMostListed = 4;
  const bool is_range = remainders.back() - remainders.front() + 1 == remainders.size();
  if (remainders.size() == period || (!is_range && remainders.size() > 2 * kMostListed)) return {};
  return fmt::format("{} of every {}: where index % {} is {}", spelled(remainders.size()), spelled(period), period,
                     is_range && remainders.size() > kMostListed
                         ? fmt::format("{} to {}", remainders.front(), remainders.back())
                         : fmt::format("{}", fmt::join(remainders, ", ")));
}

}  // namespace

std::string spelled(std::uint64_t number) {
  constexpr std::array<std::string_view, 9> kWords{"none", "one", "two",   "three", "four",
                                                   "five", "six", "seven", "eight"};
  return number < kWords.size() ? std::string(kWords[number]) : std::to_string(number);
}

DimensionName name_dimension(std::size_t dimension, std::size_t rank) {
  if (dimension + 1 == rank) return {"column"};
  if (dimension + 2 == rank) return {"row"};
  if (rank == 3) return {"plane"};
  return {"position", fmt::format(" of dimension {}", dimension)};
}

std::string describe_pattern(Indices wrong, std::uint64_t count, Indices block_sizes) {
  constexpr std::uint64_t kLongestPeriod = 1024;
  constexpr std::uint64_t kFewestPeriods = 3;
  if (wrong.empty() || count < kFewestForPattern) return {};
  const std::uint64_t span = wrong.back() - wrong.front() + 1;
  for (std::uint64_t period = 2; wrong.size() < span && period <= std::min(kLongestPeriod, count / kFewestPeriods);
       ++period) {
    if (std::string text = describe_period(wrong, count, period); !text.empty()) return text;
  }
  return is_nearly_all(wrong.size(), span) ? describe_run(wrong, count, block_sizes) : "";
}

}  // namespace warpdiff::diagnosis
