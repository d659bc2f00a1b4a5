// Address ranges, such as allocations, and looking them up by address.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace warpdiff {

using Address = std::uint64_t;

// A named range of some address space.
struct Extent {
  Address begin = 0;
  std::uint64_t size = 0;
  std::string name;

  bool contains(Address address, std::uint64_t bytes) const {
    return address - begin <= size && bytes <= size - (address - begin);
  }

  bool overlaps(const Extent& other) const { return begin < other.begin + other.size && other.begin < begin + size; }

  // 0 for an address inside.
  std::uint64_t distance_to(Address address) const {
    if (address < begin) return begin - address;
    return address - begin < size ? 0 : address - begin - size + 1;
  }

  // "text+5 (text has 5 bytes)"
  std::string describe(Address address) const;
};

// Extents that do not overlap, in order of address. T derives from Extent.
template <class T>
class ExtentMap {
 public:
  T& insert(T extent) {
    if (extents_.empty() || extents_.back().begin <= extent.begin) return extents_.emplace_back(std::move(extent));
    return *extents_.insert(first_after(extent.begin), std::move(extent));
  }
  void erase(Address begin) {
    if (const T* found = starting_at(begin)) extents_.erase(extents_.begin() + (found - extents_.data()));
  }
  void clear() { extents_.clear(); }

  const T* starting_at(Address begin) const {
    const T* found = at_or_before(begin);
    return found != nullptr && found->begin == begin ? found : nullptr;
  }

  const T* containing(Address address, std::uint64_t bytes) const {
    const T* found = at_or_before(address);
    return found != nullptr && found->contains(address, bytes) ? found : nullptr;
  }

  // The extent that an out-of-bounds address was most likely meant for, or null if none is near.
  const T* nearest(Address address) const {
    constexpr std::uint64_t kNear = 128 << 20;
    const auto found = std::min_element(extents_.begin(), extents_.end(), [&](const T& a, const T& b) {
      return a.distance_to(address) < b.distance_to(address);
    });
    return found != extents_.end() && found->distance_to(address) < kNear ? &*found : nullptr;
  }

  const std::vector<T>& all() const { return extents_; }

 private:
  auto first_after(Address address) const {
    return std::upper_bound(extents_.begin(), extents_.end(), address,
                            [](Address wanted, const T& extent) { return wanted < extent.begin; });
  }

  const T* at_or_before(Address address) const {
    constexpr std::size_t kFew = 4;
    auto after = extents_.size() > kFew ? first_after(address) : extents_.end();
    while (after != extents_.begin() && (after - 1)->begin > address) --after;
    return after == extents_.begin() ? nullptr : &*(after - 1);
  }

  std::vector<T> extents_;
};

enum class MemoryKind : std::uint8_t {
  device,
  variable,  // a __device__ or __constant__ variable whose address the host has asked for
  // Host code accesses the remaining kinds directly, at the same address as kernels do.
  pinned,
  managed,
  managed_variable,
  registered,  // the program's own memory, after cudaHostRegister
};

}  // namespace warpdiff
