#include "results/commands/extent.hpp"

#include <fmt/format.h>

#include "support/text.hpp"

namespace warpdiff {

std::string Extent::describe(Address address) const {
  return fmt::format("{0}{1:+} ({0} has {2})", name, static_cast<std::int64_t>(address - begin),
                     count_of(size, "byte"));
}

}  // namespace warpdiff
