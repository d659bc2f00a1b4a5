#include "devices/sim/checks/race/fast_paths.hpp"

#include <emmintrin.h>

#include "devices/sim/execute/simd.hpp"

namespace warpdiff::checks::race {
namespace {

// The bits of a stamp. Each flag that a head can have makes it larger than any record, and so fails every test here.
constexpr unsigned kLaneShift = 24;
constexpr std::uint32_t kLastRecord = AccessStamp::kMaxRecords - 1;
constexpr std::uint32_t kWithoutLane = ~(31U << kLaneShift);
static_assert(AccessStamp::kMaxRecords == 1U << kLaneShift && sizeof(CellHead) == sizeof(std::uint64_t));

// The stamps of two and of four heads. Vectors are passed by reference, since their calling convention depends on the
// instruction set.
struct TwoHeads {
  using Words [[gnu::vector_size(16)]] = std::uint32_t;
  using Ints [[gnu::vector_size(16)]] = std::int32_t;
  using Pairs [[gnu::vector_size(16)]] = std::uint64_t;
};

struct FourHeads {
  using Words [[gnu::vector_size(32)]] = std::uint32_t;
  using Ints [[gnu::vector_size(32)]] = std::int32_t;
  using Pairs [[gnu::vector_size(32)]] = std::uint64_t;
};

// Each test of a range moves that range to the top of the signed numbers, where one comparison is enough.
template <class Heads>
class StampTest {
 public:
  using Words = typename Heads::Words;
  using Ints = typename Heads::Ints;
  using Pairs = typename Heads::Pairs;

  [[gnu::always_inline]] explicit StampTest(const StampFastPath& path) {
    const auto pair = [](std::uint64_t write, std::uint64_t read) { return write | read << 32; };
    const std::uint32_t writes_end = std::max(path.first_unsynced[0], path.first_own);
    const std::uint32_t reads_end = std::max(path.first_unsynced[1], path.first_own);
    first_unordered_ = Words{} + path.first_unordered;
    below_own_ = Words{} + (INT32_MAX - (AccessStamp::kMaxRecords - path.first_own));
    synced_to_top_ = reinterpret_cast<Words>(Pairs{} + pair(kTop - writes_end, kTop - reads_end));
    below_synced_ = synced_to_top_ + (path.first_own - 1);
    kept_ = reinterpret_cast<Words>(Pairs{} + pair(path.is_load ? UINT32_MAX : 0, 0));
    entered_ = reinterpret_cast<Words>(Pairs{} + (path.is_load ? pair(0, UINT32_MAX) : pair(UINT32_MAX, 0)));
    record_ = Words{} + path.record;
  }

  // Clears the elements of `ordered` whose stamps may not be ordered before the access of their lane. `lanes` has each
  // stamp's lane in the bits where a stamp has it.
  [[gnu::always_inline]] void test(const Words& stamps, const Words& lanes, Ints& ordered) const {
    const Words records = stamps & kWithoutLane;
    const Words of_own_lane = stamps - lanes + (INT32_MAX - kLastRecord);
    ordered &= (reinterpret_cast<Ints>(records) < reinterpret_cast<Ints>(first_unordered_)) |
               (reinterpret_cast<Ints>(of_own_lane) > reinterpret_cast<Ints>(below_own_)) |
               (reinterpret_cast<Ints>(records + synced_to_top_) > reinterpret_cast<Ints>(below_synced_));
  }

  // A load replaces the read, and keeps the write. A store replaces the write, and leaves no read.
  [[gnu::always_inline]] void enter(Words& stamps, const Words& lanes) const {
    stamps = (stamps & kept_) | ((record_ | lanes) & entered_);
  }

 private:
  static constexpr std::uint32_t kTop = 1U << 31;

  Words first_unordered_;
  Words below_own_;
  Words synced_to_top_;
  Words below_synced_;
  Words kept_;
  Words entered_;
  Words record_;
};

[[gnu::always_inline]] inline bool are_all_true(const TwoHeads::Ints& truths) {
  return _mm_movemask_epi8(reinterpret_cast<__m128i>(truths)) == 0xffff;
}

// Enters one lane's access into `kCount` adjacent heads, or into none.
template <unsigned kCount>
[[gnu::always_inline]] inline bool enter_lane(const StampTest<TwoHeads>& test, CellHead* heads,
                                              const TwoHeads::Words& lane) {
  std::array<TwoHeads::Words, (kCount + 1) / 2> stamps;
  TwoHeads::Ints ordered = ~TwoHeads::Ints{};
  for (unsigned index = 0; index < stamps.size(); ++index) {
    const auto* from = reinterpret_cast<const __m128i*>(heads) + index;
    stamps[index] = reinterpret_cast<TwoHeads::Words>(kCount == 1 ? _mm_loadl_epi64(from) : _mm_loadu_si128(from));
    test.test(stamps[index], lane, ordered);
  }
  if (!are_all_true(ordered)) return false;
  for (TwoHeads::Words& pair : stamps) test.enter(pair, lane);
  std::memcpy(static_cast<void*>(heads), stamps.data(), kCount * sizeof(CellHead));
  return true;
}

// Each lane has `kCount` cells, and the index of its first is a multiple of that. So they lie in one page.
template <unsigned kCount>
sim::LaneMask enter_aligned_lanes(const StampFastPath& path, const sim::Accesses& accesses, sim::LaneMask lanes,
                                  AccessHistory& history) {
  const StampTest<TwoHeads> test(path);
  const unsigned shift = history.shift();
  if (lanes != sim::kAllLanes || accesses.shape == nullptr) {
    for (; lanes != 0; lanes &= lanes - 1) {
      const unsigned lane = std::countr_zero(lanes);
      CellHead* heads = history.head_of((accesses.object.storage_offset + accesses.offsets[lane]) >> shift);
      if (!enter_lane<kCount>(test, heads, TwoHeads::Words{} + (lane << kLaneShift))) break;
    }
    return lanes;
  }
  const std::uint64_t origin = accesses.object.storage_offset + accesses.offsets.origin();
  CellPage* const* pages = history.pages_up_to((origin + accesses.shape->highest) >> shift);
  const std::uint32_t* distances = accesses.shape->distances.data();
  TwoHeads::Words of_lane{};
#pragma GCC unroll 4
  for (unsigned lane = 0; lane < kWarpSize; ++lane, of_lane += 1U << kLaneShift) {
    const std::uint64_t index = (origin + distances[lane]) >> shift;
    CellPage* page = pages[index / CellPage::kCells];
    CellHead* heads = page != nullptr ? &page->heads[index % CellPage::kCells] : history.head_of(index);
    if (!enter_lane<kCount>(test, heads, of_lane)) return sim::kAllLanes << lane;
  }
  return 0;
}

// The lanes follow each other, and their cells are a multiple of four. Each lane has 2 to the `lane_shift` cells.
// Enters all or none, and returns whether it did.
[[gnu::always_inline]] inline bool enter_run(const StampTest<FourHeads>& test, CellHead* heads, unsigned count,
                                             unsigned first_lane, unsigned lane_shift) {
  using Words = FourHeads::Words;
  const Words first_cells = Words{0, 0, 1, 1, 2, 2, 3, 3} + (first_lane << lane_shift);
  FourHeads::Ints ordered = ~FourHeads::Ints{};
  Words cells = first_cells;
  for (unsigned index = 0; index < count; index += 4, cells += 4) {
    Words stamps;
    std::memcpy(&stamps, heads + index, sizeof stamps);
    test.test(stamps, cells >> lane_shift << kLaneShift, ordered);
  }
  std::array<TwoHeads::Ints, 2> halves;
  std::memcpy(halves.data(), &ordered, sizeof ordered);
  if (!are_all_true(halves[0] & halves[1])) return false;
  cells = first_cells;
  for (unsigned index = 0; index < count; index += 4, cells += 4) {
    Words stamps;
    std::memcpy(&stamps, heads + index, sizeof stamps);
    test.enter(stamps, cells >> lane_shift << kLaneShift);
    std::memcpy(static_cast<void*>(heads + index), &stamps, sizeof stamps);
  }
  return true;
}

// Enters the first runs of lanes, and returns the lanes that are left.
sim::LaneMask enter_runs(const StampFastPath& path, const sim::Accesses& accesses, unsigned lane_shift,
                         AccessHistory& history) {
  const StampTest<FourHeads> test(path);
  const sim::AccessShape& shape = *accesses.shape;
  const std::uint64_t origin = accesses.object.storage_offset + accesses.offsets.origin();
  const std::uint64_t ends = shape.run_starts | ~std::uint64_t{shape.lanes};
  sim::LaneMask lanes = shape.lanes;
  while (lanes != 0) {
    const unsigned first_lane = std::countr_zero(lanes);
    const std::uint64_t index = (origin + shape.distances[first_lane]) >> history.shift();
    const unsigned in_run = (1U + std::countr_zero(ends >> first_lane >> 1)) << lane_shift;
    const unsigned count = std::min<unsigned>(in_run, CellPage::kCells - index % CellPage::kCells) / 4 * 4;
    if (count == 0 || !enter_run(test, history.head_of(index), count, first_lane, lane_shift)) break;
    lanes &= ~low_bits(first_lane + (count >> lane_shift));
  }
  return lanes;
}

}  // namespace

sim::LaneMask StampFastPath::enter(const sim::Accesses& accesses, unsigned size, AccessHistory& history) const {
  struct Versions {
    decltype(&enter_runs) of_runs = sim::vectorised<enter_runs>();
    std::array<decltype(&enter_aligned_lanes<1>), 5> by_lane_shift{
        sim::vectorised<enter_aligned_lanes<1>>(), sim::vectorised<enter_aligned_lanes<2>>(),
        sim::vectorised<enter_aligned_lanes<4>>(), sim::vectorised<enter_aligned_lanes<8>>(),
        sim::vectorised<enter_aligned_lanes<16>>()};
  };
  static const Versions kVersions;
  const unsigned lane_shift = std::countr_zero(size) - history.shift();
  sim::LaneMask lanes = accesses.lanes;
  if (((size | boundaries_of(accesses)) & (size - 1)) != 0 || lane_shift >= kVersions.by_lane_shift.size())
    return lanes;
  // Runs pay if they are long, which the first shows.
  if (accesses.shape != nullptr && ((lanes & ~accesses.shape->run_starts) >> std::countr_zero(lanes) & 0xe) == 0xe)
    lanes = kVersions.of_runs(*this, accesses, lane_shift, history);
  return lanes != 0 ? kVersions.by_lane_shift[lane_shift](*this, accesses, lanes, history) : 0;
}

}  // namespace warpdiff::checks::race
