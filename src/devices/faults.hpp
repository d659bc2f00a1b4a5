// The findings that both the GPU and the simulator report. They are made here so that their messages and ids agree.
#pragma once

#include "devices/device.hpp"
#include "results/findings/finding.hpp"

namespace warpdiff::devices {

Place kernel_place(const ptx::Kernel& kernel);

// Describes an address that the case may not use: next to an allocation, in freed memory, or on the host. `nearest` is
// the live allocation, piece or variable that is closest to the address, or null.
std::string describe_address(const CaseState& state, Address address, const Extent* nearest);

// `where` describes the address.
Finding bad_access(Kind kind, const Place& place, const ptx::Access& access, std::string_view where,
                   const Launch& launch, ThreadIndex thread);

// `place` is an assert or a trap.
Finding failed_assertion(const Place& place, const Launch& launch, ThreadIndex thread);

// The finding shows `loop`, but is identified by its kernel, since any of several loops may be the one that is caught.
// `max_iterations` is the limit that was reached, or empty if the loop is proven endless.
Finding endless_loop(const Place& loop, std::optional<std::uint32_t> max_iterations, const Launch& launch,
                     ThreadIndex thread);

}  // namespace warpdiff::devices
