#pragma once

#include <optional>

#include "input/values/geometry.hpp"
#include "results/commands/extent.hpp"
#include "results/findings/place.hpp"
#include "support/bytes.hpp"

namespace warpdiff {

// A tensor in device memory. Its extent is its allocation, and every byte of that which is in no element is a gap.
struct PlacedTensor : Extent {
  TensorLayout layout;
  TensorLayout ordered;  // the layout in the order of memory
  std::uint64_t element_size = 1;
  std::uint8_t gap_byte = 0;  // what the gaps hold

  bool has_gaps() const { return ordered.shape.count() * element_size != size; }

  // The first byte of that range which is in a gap.
  std::optional<Address> first_gap(Address from, std::uint64_t bytes) const;

  // The first byte of a gap that no longer holds the gap byte. `contents` are a copy of the memory at `from`.
  std::optional<Address> first_changed_gap(Address from, ByteView contents) const;

  // "out[1, 2]", or "the gap after out[0, 2]". The address must be in the allocation.
  std::string describe_element(Address address) const;

  // "shape (2, 3), strides (4, 1)".
  std::string describe_layout() const;

  // Identifies every store into its gaps. A GPU does not tell which line made one.
  Place gap_place() const { return named_place("the gaps of " + name); }
};

}  // namespace warpdiff
