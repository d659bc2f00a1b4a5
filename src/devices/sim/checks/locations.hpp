#pragma once

#include "devices/device.hpp"
#include "devices/sim/observer.hpp"

namespace warpdiff::checks {

// "sums+4", of a byte that lies inside the target.
inline std::string describe_location(const devices::CaseState& state, const sim::Target& target, std::uint64_t offset) {
  if (target.piece != nullptr)
    return target.piece->name + '+' + std::to_string(target.begin + offset - target.piece->begin);
  const Extent* named = target.extent->name.empty() ? state.allocations.starting_at(target.begin) : target.extent;
  return (named != nullptr ? named->name : "memory") + '+' + std::to_string(offset);
}

}  // namespace warpdiff::checks
