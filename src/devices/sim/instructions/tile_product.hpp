// The arithmetic of wgmma and of most forms of mma, on plain arrays. It gives the bits that `tensor_sum` gives, for
// eight columns at a time.
#pragma once

#include "devices/sim/instructions/warpgroup_product.hpp"

namespace warpdiff::sim {

// Each element is the low bits of a word. For b1, a word holds 32 elements, and counts as one.
struct ProductTile {
  WarpgroupForm form;
  unsigned rows = kWarpgroupRows;
  unsigned depth = 0;
  std::vector<std::uint32_t> a;         // [row][depth]
  std::vector<std::uint8_t> positions;  // [row][depth]: the row of B that each element of A is multiplied with
  std::vector<std::uint32_t> b;         // [depth, or twice that if A is sparse][column]
  std::vector<std::uint32_t> sums;      // [row][column]
};

// Adds a * b to the sums.
void multiply_tile(ProductTile& tile);

// One of the sums that `multiply_tile` would leave, for floats. It is computed by `tensor_sum` itself.
std::uint32_t float_sum_of_tile(const ProductTile& tile, unsigned row, unsigned column);

}  // namespace warpdiff::sim
