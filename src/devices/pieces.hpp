// Parts of allocations whose bounds the target has declared: the pieces of its own pool, and buffers at an offset.
// Kernels may touch an allocation that has any only inside them.
#pragma once

#include <span>

#include "devices/allocation.hpp"

namespace warpdiff::devices {

class Pieces {
 public:
  // It replaces those that it overlaps, since a pool hands its memory out again.
  void declare(Extent piece);

  void forget_within(const Extent& allocation);
  void clear() { pieces_.clear(); }

  // In order of address.
  std::span<const Extent> within(const Extent& allocation) const;

  // The piece of the allocation that holds the address, or else the nearest. Null if it has none.
  const Extent* nearest(const Extent& allocation, Address address) const;

 private:
  std::vector<Extent> pieces_;
};

}  // namespace warpdiff::devices
