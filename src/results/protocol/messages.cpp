#include "results/protocol/messages.hpp"

#include "support/error.hpp"
#include "support/text.hpp"

namespace warpdiff::protocol {

DeviceChoice device_named(std::string_view name, std::string_view origin) {
  if (name == "auto") return DeviceChoice::automatic;
  if (name == "gpu") return DeviceChoice::gpu;
  if (name == "sim") return DeviceChoice::sim;
  throw Error("{} is {}, but must be auto, gpu or sim", origin, quote(name));
}

std::string Statistics::why_inconclusive() const {
  if (discarded > 99 * cases) {
    return fmt::format("the target discarded {} of {}: draw values that fit, instead of assuming that they do",
                       cases == 0 ? "all" : "over 99%", count_of(cases + discarded, "case"));
  }
  if (cases == 0) return "no case ran";
  return launches + reproducers == 0 ? fmt::format("the target never launched a kernel in {}", count_of(cases, "case"))
                                     : "";
}

}  // namespace warpdiff::protocol
