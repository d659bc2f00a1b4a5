#include "oracles/int2_compare.hpp"

namespace oracle {
namespace {

std::vector<int3> mark(const std::vector<int2>& pairs, int3 zero_mark) {
  std::vector<int3> results;
  results.reserve(pairs.size());
  for (const int2& pair : pairs) results.push_back((pair.x | pair.y) == 0 ? zero_mark : int3{1, 2, 3});
  return results;
}

}  // namespace

std::vector<int3> mark_zero_pairs(const std::vector<int2>& pairs) { return mark(pairs, {0, 0, 0}); }

std::vector<int3> mark_zero_pairs_in_x(const std::vector<int2>& pairs) { return mark(pairs, {0, 2, 3}); }

}  // namespace oracle
