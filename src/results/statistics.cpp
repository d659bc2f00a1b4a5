#include "results/statistics.hpp"

#include <fmt/format.h>

#include "support/text.hpp"

namespace warpdiff {

std::string Statistics::why_inconclusive() const {
  if (discarded > 99 * cases) {
    return fmt::format("the target discarded {} of {}: draw values that fit, instead of assuming that they do",
                       cases == 0 ? "all" : "over 99%", count_of(cases + discarded, "case"));
  }
  if (cases == 0) return "no case ran";
  if (launches + reproducers != 0) return {};
  return fmt::format("the target never launched a kernel in {}", count_of(cases, "case"));
}

}  // namespace warpdiff
