// Caller and callee copy arguments and results through one area of local storage, so neither needs to know the other.
#pragma once

#include "devices/sim/decode/decoder.hpp"

namespace warpdiff::sim {

// Each value in that area starts at a multiple of this.
inline constexpr std::size_t kTransferSlot = 16;

std::size_t transfer_size_of(const ptx::Function& function);

// What the decoder's function does first.
void emit_entry(Decoder& decoder);

// For the .local variables of a recursive function, since a callee may be given their addresses.
void declare_on_stack(Decoder& decoder, const ptx::Variable& variable);

// The handler of a function that the driver provides, or null. Op::offset is the area's place in local storage.
Handler system_call_named(std::string_view name);

}  // namespace warpdiff::sim
