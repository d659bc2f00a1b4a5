// Prefix sum across blocks: each block scans a tile, and the last to finish scans the tile totals.
// fault: tile totals are handed to another block behind a fence that only orders this block.
// kind: data-race
// smallest: 129 values, which makes two blocks
// origin: rare wrong results from a parallel scan without a device-wide fence, Kokkos
#include <cub/block/block_scan.cuh>

#include <numeric>

#include <warpdiff/warpdiff.hpp>

namespace {

constexpr int kTile = 128;
constexpr int kMaxTiles = 16;
static_assert(kMaxTiles <= kTile, "one block scans all the tile totals");

template <bool kBug>
__device__ void fence_between_blocks() {
  if constexpr (kBug)
    __threadfence_block();  // FAULT
  else
    __threadfence();
}

template <bool kBug>
__global__ void scan_tiles(const unsigned* values, int count, unsigned* sums, unsigned* tile_totals,
                           unsigned* tile_starts, unsigned* finished) {
  using Scan = cub::BlockScan<unsigned, kTile>;
  __shared__ typename Scan::TempStorage scratch;
  __shared__ bool is_last;

  const int row = blockIdx.x * kTile + threadIdx.x;
  unsigned sum, total;
  Scan(scratch).InclusiveSum(row < count ? values[row] : 0, sum, total);
  if (row < count) sums[row] = sum;

  if (threadIdx.x == 0) {
    tile_totals[blockIdx.x] = total;
    fence_between_blocks<kBug>();  // publish this block's total
    is_last = atomicAdd(finished, 1u) == gridDim.x - 1;
    fence_between_blocks<kBug>();  // observe the totals of the blocks counted so far
  }
  __syncthreads();
  if (!is_last) return;

  const bool has_tile = threadIdx.x < gridDim.x;
  unsigned start;
  Scan(scratch).ExclusiveSum(has_tile ? tile_totals[threadIdx.x] : 0, start);
  if (has_tile) tile_starts[threadIdx.x] = start;
}

__global__ void add_tile_starts(unsigned* sums, int count, const unsigned* tile_starts) {
  const int row = blockIdx.x * kTile + threadIdx.x;
  if (row < count) sums[row] += tile_starts[blockIdx.x];
}

template <bool kBug>
void check(warpdiff::Case& t) {
  const std::vector<unsigned> values = t.array<unsigned>("values", {1, kMaxTiles * kTile});
  const int count = static_cast<int>(values.size());
  const int tiles = (count + kTile - 1) / kTile;

  const auto device_values = t.upload("values", values);
  const auto sums = t.output<unsigned>("sums", count);
  const auto tile_totals = t.output<unsigned>("tile_totals", tiles);
  const auto tile_starts = t.output<unsigned>("tile_starts", tiles);
  const auto finished = t.upload("finished", std::vector<unsigned>{0});
  scan_tiles<kBug><<<tiles, kTile>>>(device_values.data(), count, sums.data(), tile_totals.data(), tile_starts.data(),
                                     finished.data());
  add_tile_starts<<<tiles, kTile>>>(sums.data(), count, tile_starts.data());

  std::vector<unsigned> expected(count);
  std::partial_sum(values.begin(), values.end(), expected.begin());
  t.expect_equal(sums, expected);
}

void scan_fence_buggy(warpdiff::Case& t) { check<true>(t); }
void scan_fence_fixed(warpdiff::Case& t) { check<false>(t); }

}  // namespace

WARPDIFF_TARGET(scan_fence_buggy);
WARPDIFF_TARGET(scan_fence_fixed);
