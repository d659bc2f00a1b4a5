// Numbered sets of bytes of global memory. A hash table leads to regions, and those to small bitmaps. So adding an
// access takes constant time, and the memory taken depends on the bytes touched, not on the size of the objects.
#pragma once

#include <functional>

#include "devices/sim/observer.hpp"

namespace warpdiff::checks {

class ByteSets {
 public:
  using VisitRun = std::function<void(std::uint32_t set, Address begin, Address end)>;

  void clear();
  void add(std::uint32_t set, Address begin, std::size_t size);

  // Adds the bytes that some of the lanes of an access used.
  void add(std::uint32_t set, const sim::Accesses& accesses, sim::LaneMask lanes);

  bool contains(std::uint32_t set, Address byte) const;

  // Visits the longest runs of adjacent bytes, ordered by set and then by address.
  void for_each_run(const VisitRun& visit) const;
  std::size_t most_runs() const;  // that there can be

 private:
  static constexpr unsigned kWordBits = 64;
  static constexpr unsigned kChunkBytes = 512;
  static constexpr unsigned kRegionBytes = 64 * kChunkBytes;
  static constexpr std::size_t kFewestSlots = 64;

  using Chunk = std::array<std::uint64_t, kChunkBytes / kWordBits>;  // a bit for each byte

  struct Region {
    std::uint32_t set;
    Address begin;
    std::uint64_t present = 0;                                     // a bit for each chunk
    std::array<std::uint32_t, kRegionBytes / kChunkBytes> chunks;  // indices in `chunks_`, of those that are present

    Region(std::uint32_t of_set, Address at) : set(of_set), begin(at) {}
  };

  Region& region_of(std::uint32_t set, Address byte);
  std::uint64_t& word_of(Region& region, Address byte);
  Region& add_region(std::uint32_t set, Address begin, std::uint32_t& slot);
  std::size_t slot_of(std::uint32_t set, Address begin) const;
  void add_range(std::uint32_t set, Address begin, std::size_t size);
  void add_widened_atomic(std::uint32_t set, const sim::Accesses& accesses, unsigned lane);

  std::vector<Chunk> chunks_;
  std::vector<Region> regions_;
  std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(kFewestSlots);  // 1 + an index in `regions_`, or 0
};

}  // namespace warpdiff::checks
