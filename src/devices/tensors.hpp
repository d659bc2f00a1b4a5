// The tensors of a case: their coordinates in reports, and the finding for a store into a gap.
//
// The simulator checks each store as it happens, in sim/checks/gap_check.cpp. A GPU cannot, so its gaps are compared
// with the byte that they were filled with: when the tensor is downloaded, and otherwise when the case ends.
#pragma once

#include "devices/device.hpp"

namespace warpdiff::devices {

// The tensor whose allocation starts at that address, or null.
const PlacedTensor* tensor_at(const CaseState& state, Address begin);

// What follows the byte offset of an address in or near that allocation, such as " (x[1, 2])". It is empty unless the
// allocation holds a tensor.
std::string describe_in_tensor(const CaseState& state, const Extent& allocation, Address address);

// "out+12, in the gap after out[0, 2] (shape (2, 3), strides (4, 1))".
std::string describe_gap(const PlacedTensor& tensor, Address address);

// For a GPU. `contents` are a copy of the tensor's memory at `from`.
void check_gaps(CaseState& state, const PlacedTensor& tensor, Address from, ByteView contents);

// For a GPU that is idle: downloads and checks the tensors that a launch may have changed since they were checked.
void check_remaining_gaps(Device& device);

}  // namespace warpdiff::devices
