// Caller and callee copy arguments and results through the transfer area, a fixed part of local storage, so neither
// needs to know the other's layout.
#pragma once

#include "devices/sim/decode/decoder.hpp"

namespace warpdiff::sim {

// Each value in the transfer area starts at a multiple of this.
inline constexpr std::size_t kTransferSlot = 16;

std::size_t transfer_size_of(const ptx::Function& function);

// Emits the ops that start a device function: they save the return address and fetch the arguments.
void emit_entry(Decoder& decoder);

// A .local variable of a recursive function lives on the stack, since a callee may be given its address.
void declare_on_stack(Decoder& decoder, const ptx::Variable& variable);

// The handler of a function that the driver provides, or null. Op::offset is the transfer area's offset in local
// storage.
Handler system_call_named(std::string_view name);

}  // namespace warpdiff::sim
