// Which functions may call which.
#pragma once

#include <set>

#include "ptx/tree.hpp"

namespace warpdiff::ptx {

// The device functions that a call through a pointer may reach.
std::vector<const Function*> address_taken(const Module& module);

// Those that may be active twice in one thread. A call through a pointer may reach any with as many parameters.
std::set<const Function*> recursive_among(const std::vector<const Function*>& functions);

bool uses_opcode(const Function& function, std::string_view opcode);

}  // namespace warpdiff::ptx
