#pragma once

#include "devices/device.hpp"
#include "devices/sim/observer.hpp"
#include "devices/tensors.hpp"

namespace warpdiff::checks {

// Names a byte inside an object, such as "sums+4".
inline std::string describe_location(const devices::CaseState& state, const sim::ResolvedObject& object,
                                     std::uint64_t offset) {
  if (object.piece != nullptr)
    return object.piece->name + '+' + std::to_string(object.begin + offset - object.piece->begin);
  if (object.space == ptx::Space::shared) return object.extent->name + '+' + std::to_string(offset);
  const Extent* named = object.extent->name.empty() ? state.allocations.containing(object.begin, 0) : object.extent;
  if (named == nullptr) return "memory+" + std::to_string(offset);
  return named->name + '+' + std::to_string(object.begin + offset - named->begin) +
         devices::describe_in_tensor(state, *named, object.begin + offset);
}

}  // namespace warpdiff::checks
