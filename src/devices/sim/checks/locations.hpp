#pragma once

#include "devices/device.hpp"
#include "devices/sim/observer.hpp"

namespace warpdiff::checks {

// Names a byte inside an object, such as "sums+4".
inline std::string describe_location(const devices::CaseState& state, const sim::ResolvedObject& object,
                                     std::uint64_t offset) {
  if (object.piece != nullptr)
    return object.piece->name + '+' + std::to_string(object.begin + offset - object.piece->begin);
  const Extent* named = object.extent->name.empty() ? state.allocations.starting_at(object.begin) : object.extent;
  return (named != nullptr ? named->name : "memory") + '+' + std::to_string(offset);
}

}  // namespace warpdiff::checks
