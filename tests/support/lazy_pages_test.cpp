#include "support/lazy_pages.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <fstream>

#include "support/lazy_vector.hpp"
#include "support/random.hpp"

namespace warpdiff {
namespace {

class Mapping {
 public:
  explicit Mapping(std::size_t size) : bytes(map_zeros(size), size) {}
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { munmap(bytes.data(), bytes.size()); }

  std::span<std::uint8_t> bytes;
};

std::int64_t resident_megabytes() {
  std::int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages / 256;
}

TEST(LazyPages, HoldWhatPlainFillsWritesAndCopiesWouldGive) {
  constexpr std::size_t kSize = 4 * kLeastLazyBytes;
  Random random(1);
  const std::array<Mapping, 2> lazy{Mapping(kSize), Mapping(kSize)};
  std::array<Bytes, 2> plain{Bytes(kSize), Bytes(kSize)};
  for (int round = 0; round < 24; ++round) {
    const std::size_t to = random.below(2);
    const std::size_t size = kLeastLazyBytes + random.below(2 * kLeastLazyBytes);
    const std::size_t first = random.below(kSize - size);
    if (random.one_in(2)) {
      Bytes period(1 + random.skewed_up_to(300));
      for (std::uint8_t& byte : period) byte = static_cast<std::uint8_t>(random.next());
      const std::size_t phase = random.below(1000);
      fill_lazily(lazy[to].bytes.subspan(first, size), period, phase);
      for (std::size_t index = 0, at = phase % period.size(); index < size; ++index) {
        plain[to][first + index] = period[at];
        at = at + 1 == period.size() ? 0 : at + 1;
      }
    } else {
      const std::size_t from = random.below(kSize - size);
      copy_lazily(lazy[to].bytes.subspan(first, size), &lazy[1 - to].bytes[from]);
      std::memcpy(&plain[to][first], &plain[1 - to][from], size);
    }
    for (int write = 0; write < 20; ++write) {
      const std::size_t at = random.below(kSize);
      lazy[to].bytes[at] = ++plain[to][at];
    }
    ASSERT_EQ(std::memcmp(lazy[to].bytes.data(), plain[to].data(), kSize), 0) << "in round " << round;
  }
}

TEST(LazyPages, CostOnlyWhatIsTouched) {
  constexpr std::size_t kSize = std::size_t{5} << 30;
  const std::int64_t before = resident_megabytes();
  const Mapping from(kSize);
  const Mapping to(kSize);
  fill_lazily(from.bytes, Bytes{1, 2, 3});
  from.bytes[kSize / 2] = 9;
  copy_lazily(to.bytes.subspan(16), from.bytes.data());
  EXPECT_EQ(to.bytes[kSize / 2 + 16], 9);
  EXPECT_EQ(to.bytes[kSize - 5000], 1 + (kSize - 5016) % 3);
  EXPECT_LT(resident_megabytes() - before, 32);
}

TEST(LazyPages, ABlockThatTakesTheAddressOfAFreedOneIsCopiedAsItIs) {
  constexpr std::size_t kSize = 2 * kLeastLazyBytes;
  const Mapping from(kSize);
  const Mapping to(kSize);
  fill_lazily(from.bytes, Bytes{7});
  ASSERT_NE(mmap(from.bytes.data(), kSize, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0), MAP_FAILED);
  copy_lazily(to.bytes, from.bytes.data());
  EXPECT_EQ(std::ranges::count(to.bytes, 0), kSize);
}

TEST(LazyVector, KeepsItsEntriesAndAddsZerosAsItGrows) {
  LazyVector<std::uint64_t> entries;
  entries.assign(3, 7);
  for (const std::size_t size : {100, 1 << 20, 1 << 28}) {
    const std::size_t last = entries.size() - 1;
    entries[last] = size;
    entries.grow_to(size);
    EXPECT_EQ((std::array{entries[0], entries[last], entries[last + 1], entries[size - 1]}),
              (std::array<std::uint64_t, 4>{7, size, 0, 0}));
  }
  entries.assign(1 << 20, 5);
  entries.grow_to(1 << 22);
  EXPECT_EQ(entries[(1 << 20) - 1], 5);
  EXPECT_EQ(entries[1 << 21], 0);
  entries.clear();
  entries.grow_to(1);
  EXPECT_EQ(entries[0], 0);
}

}  // namespace
}  // namespace warpdiff
