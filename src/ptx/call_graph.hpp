// Which functions may call which.
#pragma once

#include <set>

#include "ptx/tree.hpp"

namespace warpdiff::ptx {

// The device functions that a call through a pointer may reach.
std::vector<const Function*> address_taken(const Module& module);

// The functions that may call themselves, directly or not. A call through a pointer is taken to reach any function with
// the right number of parameters.
std::set<const Function*> recursive_among(const std::vector<const Function*>& functions);

bool uses_opcode(const Function& function, std::string_view opcode);

}  // namespace warpdiff::ptx
