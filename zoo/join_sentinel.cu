// Hash self-join: for every two-column row, how many rows equal it.
// fault: the table is keyed by row hash, and one hash value also means "empty slot".
// kind: mismatch
// smallest: one row whose hash is 0xffffffff, such as {0, 661824483}
// origin: a join that lost the rows with one particular key, cuDF
#include <map>

#include <warpdiff/warpdiff.hpp>

namespace {

// A slot holds a row's hash in its high half and the row's index in its low half.
using Slot = unsigned long long;
constexpr Slot kEmptySlot = ~Slot{0};
constexpr std::uint32_t kEmptyHash = 0xffffffff;
constexpr int kBlock = 128;

template <bool kBug>
__device__ std::uint32_t row_hash(int2 row) {
  const std::uint32_t mixed = (static_cast<std::uint32_t>(row.x) ^ 0x5bd1e995) * 0x9e3779b1;
  const std::uint32_t hash = (mixed ^ mixed >> 15) + static_cast<std::uint32_t>(row.y);
  if constexpr (kBug)
    return hash;  // FAULT
  else
    return hash == kEmptyHash ? kEmptyHash - 1 : hash;
}

template <bool kBug>
__global__ void build_table(const int2* rows, int count, Slot* slots, int capacity) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= count) return;
  const std::uint32_t hash = row_hash<kBug>(rows[row]);
  const Slot entry = Slot{hash} << 32 | row;
  int at = hash % capacity;
  while (atomicCAS(&slots[at], kEmptySlot, entry) != kEmptySlot) at = (at + 1) % capacity;
}

template <bool kBug>
__global__ void count_matches(const int2* rows, int count, const Slot* slots, int capacity, int* matches) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= count) return;
  const int2 key = rows[row];
  const std::uint32_t hash = row_hash<kBug>(key);
  int found = 0;
  for (int at = hash % capacity;; at = (at + 1) % capacity) {
    const auto stored_hash = static_cast<std::uint32_t>(slots[at] >> 32);
    if (stored_hash == kEmptyHash) break;
    if (stored_hash != hash) continue;
    const int2 other = rows[static_cast<std::uint32_t>(slots[at])];
    found += other.x == key.x && other.y == key.y;
  }
  matches[row] = found;
}

template <bool kBug>
void check(warpdiff::Case& t) {
  const std::vector<int2> rows = t.array<int2>("rows", {1, 256});
  const int count = static_cast<int>(rows.size());
  const int capacity = 2 * count + 1;
  const int blocks = (count + kBlock - 1) / kBlock;

  const auto device_rows = t.upload("rows", rows);
  const auto slots = t.output<Slot>("slots", capacity);
  const auto matches = t.output<int>("matches", count);
  cudaMemset(slots.data(), 0xff, capacity * sizeof(Slot));
  build_table<kBug><<<blocks, kBlock>>>(device_rows.data(), count, slots.data(), capacity);
  count_matches<kBug><<<blocks, kBlock>>>(device_rows.data(), count, slots.data(), capacity, matches.data());

  std::map<std::pair<int, int>, int> copies;
  for (const int2 row : rows) ++copies[{row.x, row.y}];
  std::vector<int> expected;
  for (const int2 row : rows) expected.push_back(copies[{row.x, row.y}]);
  t.expect_equal(matches, expected);
}

void join_sentinel_buggy(warpdiff::Case& t) { check<true>(t); }
void join_sentinel_fixed(warpdiff::Case& t) { check<false>(t); }

}  // namespace

WARPDIFF_TARGET(join_sentinel_buggy);
WARPDIFF_TARGET(join_sentinel_fixed);
