#include "runtime/allocations.hpp"

#include <fmt/format.h>

#include "support/text.hpp"

namespace warpdiff::runtime {

std::string Extent::describe(Address address) const {
  return fmt::format("{0}{1:+} ({0} has {2})", name, static_cast<std::int64_t>(address - begin),
                     count_of(size, "byte"));
}

std::string describe_address(Address address, const Extent* nearest) {
  if (nearest != nullptr) return nearest->describe(address);
  constexpr Address kNearNull = 1 << 20;
  if (address < kNearNull) return fmt::format("address {}, near null", address);
  return fmt::format("{:#x}, which is far from any device allocation", address);
}

}  // namespace warpdiff::runtime
