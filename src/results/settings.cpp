#include "results/settings.hpp"

#include "support/error.hpp"
#include "support/text.hpp"

namespace warpdiff {

DeviceChoice device_named(std::string_view name, std::string_view origin) {
  if (name == "auto") return DeviceChoice::automatic;
  if (name == "gpu") return DeviceChoice::gpu;
  if (name == "sim") return DeviceChoice::sim;
  throw Error("{} is {}, but must be auto, gpu or sim", origin, quote(name));
}

}  // namespace warpdiff
