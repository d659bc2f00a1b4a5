// The findings that both devices make, so that both word and identify them alike.
#pragma once

#include "devices/device.hpp"
#include "results/findings/finding.hpp"

namespace warpdiff::devices {

Place kernel_place(const ptx::Kernel& kernel);

// Where an address lies that the case may not use: next to an allocation, in freed memory, on the host. `nearest` is
// the live object that is closest to it, or null.
std::string describe_address(const CaseState& state, Address address, const Extent* nearest);

// `where` describes the address.
Finding bad_access(Kind kind, const Place& place, const ptx::Access& access, std::string_view where,
                   const Launch& launch, ThreadIndex thread);

// `place` is an assert or a trap.
Finding failed_assertion(const Place& place, const Launch& launch, ThreadIndex thread);

// `loop` is only described: a hang is identified by its kernel, since any of several loops may be the one caught.
// There is no limit to name if the loop is proven endless.
Finding endless_loop(const Place& loop, std::optional<std::uint32_t> max_iterations, const Launch& launch,
                     ThreadIndex thread);

}  // namespace warpdiff::devices
