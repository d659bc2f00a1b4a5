#include "devices/sim/checks/footprint/byte_sets.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "devices/sim/checks/used_parts.hpp"

namespace warpdiff::checks {

void ByteSets::clear() {
  if (regions_.empty()) return;
  chunks_.clear();
  regions_.clear();
  slots_.assign(kFewestSlots, 0);
}

// The slot that holds the region, or the empty slot where it belongs.
[[gnu::always_inline]] inline std::size_t ByteSets::slot_of(std::uint32_t set, Address begin) const {
  constexpr std::uint64_t kGoldenRatio = 0x9e37'79b9'7f4a'7c15;
  const std::uint64_t hash = (begin / kRegionBytes + (std::uint64_t{set} << 40)) * kGoldenRatio;
  const std::size_t last = slots_.size() - 1;
  for (std::size_t slot = hash >> std::countl_zero(last);; slot = (slot + 1) & last) {
    if (slots_[slot] == 0) return slot;
    const Region& region = regions_[slots_[slot] - 1];
    if (region.begin == begin && region.set == set) return slot;
  }
}

[[gnu::always_inline]] inline ByteSets::Region& ByteSets::region_of(std::uint32_t set, Address byte) {
  const Address begin = byte - byte % kRegionBytes;
  std::uint32_t& slot = slots_[slot_of(set, begin)];
  return slot != 0 ? regions_[slot - 1] : add_region(set, begin, slot);
}

[[gnu::always_inline]] inline std::uint64_t& ByteSets::word_of(Region& region, Address byte) {
  const std::size_t chunk = byte % kRegionBytes / kChunkBytes;
  if ((region.present >> chunk & 1) == 0) [[unlikely]] {
    region.present |= std::uint64_t{1} << chunk;
    region.chunks[chunk] = chunks_.size();
    chunks_.emplace_back();
  }
  return chunks_[region.chunks[chunk]][byte % kChunkBytes / kWordBits];
}

[[gnu::noinline]] ByteSets::Region& ByteSets::add_region(std::uint32_t set, Address begin, std::uint32_t& slot) {
  regions_.emplace_back(set, begin);
  slot = regions_.size();
  if (4 * regions_.size() > slots_.size()) {
    slots_.assign(4 * slots_.size(), 0);
    for (std::size_t index = 0; index < regions_.size(); ++index)
      slots_[slot_of(regions_[index].set, regions_[index].begin)] = index + 1;
  }
  return regions_.back();
}

[[gnu::always_inline]] inline void ByteSets::add_range(std::uint32_t set, Address begin, std::size_t size) {
  if (size - 1 < kWordBits - begin % kWordBits) {
    word_of(region_of(set, begin), begin) |= ~std::uint64_t{0} >> (kWordBits - size) << begin % kWordBits;
    return;
  }
  const Address end = begin + size;
  while (begin < end) {
    std::uint64_t* word = &word_of(region_of(set, begin), begin);
    do {
      const unsigned bit = begin % kWordBits;
      const auto count = static_cast<unsigned>(std::min<Address>(end - begin, kWordBits - bit));
      *word++ |= ~std::uint64_t{0} >> (kWordBits - count) << bit;
      begin += count;
    } while (begin < end && begin % kChunkBytes != 0);
  }
}

void ByteSets::add(std::uint32_t set, Address begin, std::size_t size) { add_range(set, begin, size); }

void ByteSets::add(std::uint32_t set, const sim::Accesses& accesses, sim::LaneMask lanes) {
  if (lanes == 0) return;
  if (accesses.op.is_widened_atomic) [[unlikely]] {
    return sim::for_each_lane(lanes, [&](unsigned lane) { add_widened_atomic(set, accesses, lane); });
  }
  if (has_unused_middle(accesses.op)) [[unlikely]] {
    return for_each_used_part(accesses, [&](const sim::Accesses& part, unsigned size) {
      sim::for_each_lane(lanes, [&](unsigned lane) { add(set, part.object.begin + part.offsets[lane], size); });
    });
  }
  const std::size_t size = accesses.op.access.used_size;
  const sim::AccessShape* shape = accesses.shape;
  if (shape == nullptr || lanes != accesses.lanes) {
    return sim::for_each_lane(lanes,
                              [&](unsigned lane) { add(set, accesses.object.begin + accesses.offsets[lane], size); });
  }
  const Address lowest = accesses.object.begin + accesses.offsets.origin();
  if (shape->pattern != sim::Accesses::kScattered) return add_range(set, lowest, shape->highest + size);
  // If the runs are short, it is faster to go lane by lane. Each lane's bytes then lie in one word, as they are
  // aligned.
  if (std::popcount(shape->run_starts) > 4 && size == accesses.op.access.size() && size <= kWordBits) {
    const std::uint64_t bits = low_bits(size);
    const auto add_lanes = [&](auto region_for) {
      for (const std::uint32_t distance : shape->distances) {
        const Address byte = lowest + distance;
        word_of(region_for(byte), byte) |= bits << byte % kWordBits;
      }
    };
    if (lowest % kRegionBytes + shape->highest >= kRegionBytes)
      return add_lanes([&](Address byte) -> Region& { return region_of(set, byte); });
    return add_lanes([&region = region_of(set, lowest)](Address /*byte*/) -> Region& { return region; });
  }
  shape->for_each_run(
      [&](unsigned lane, unsigned count) { add_range(set, lowest + shape->distances[lane], count * size); });
}

void ByteSets::add_widened_atomic(std::uint32_t set, const sim::Accesses& accesses, unsigned lane) {
  for_each_changed_byte(accesses, lane,
                        [&](unsigned byte) { add(set, accesses.object.begin + accesses.offsets[lane] + byte, 1); });
}

bool ByteSets::contains(std::uint32_t set, Address byte) const {
  const std::uint32_t slot = slots_[slot_of(set, byte - byte % kRegionBytes)];
  const std::size_t chunk = byte % kRegionBytes / kChunkBytes;
  if (slot == 0 || (regions_[slot - 1].present >> chunk & 1) == 0) return false;
  return (chunks_[regions_[slot - 1].chunks[chunk]][byte % kChunkBytes / kWordBits] >> byte % kWordBits & 1) != 0;
}

std::size_t ByteSets::most_runs() const {
  std::size_t count = 0;
  for (const Chunk& chunk : chunks_) {
    std::uint64_t carry = 0;
    for (const std::uint64_t word : chunk) {
      count += std::popcount(word & ~(word << 1 | carry));
      carry = word >> (kWordBits - 1);
    }
  }
  return count;
}

void ByteSets::for_each_run(const VisitRun& visit) const {
  std::vector<const Region*> sorted;
  sorted.reserve(regions_.size());
  for (const Region& region : regions_) sorted.push_back(&region);
  std::sort(sorted.begin(), sorted.end(),
            [](const Region* a, const Region* b) { return std::tie(a->set, a->begin) < std::tie(b->set, b->begin); });
  std::uint32_t set = 0;
  Address begin = 0;
  Address end = 0;
  const auto add_word = [&](std::uint32_t of_set, Address at, std::uint64_t word) {
    while (word != 0) {
      const unsigned first = std::countr_zero(word);
      const unsigned count = std::countr_one(word >> first);
      word &= ~low_bits(first + count);
      if (of_set != set || at + first != end) {
        if (begin != end) visit(set, begin, end);
        set = of_set;
        begin = at + first;
      }
      end = at + first + count;
    }
  };
  for (const Region* region : sorted) {
    for (std::uint64_t present = region->present; present != 0; present &= present - 1) {
      const std::size_t chunk = std::countr_zero(present);
      Address at = region->begin + chunk * kChunkBytes;
      for (const std::uint64_t word : chunks_[region->chunks[chunk]])
        add_word(region->set, std::exchange(at, at + kWordBits), word);
    }
  }
  if (begin != end) visit(set, begin, end);
}

}  // namespace warpdiff::checks
