#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace warpdiff::diagnosis {

// With fewer elements than this, any set of wrong ones would seem to follow a pattern.
inline constexpr std::uint64_t kFewestForPattern = 8;

// A buggy kernel gets some elements right by chance.
constexpr bool is_nearly_all(std::uint64_t wrong, std::uint64_t count) { return 10 * wrong >= 9 * count; }

// "three", "12".
std::string spelled(std::uint64_t number);

// What one position along a dimension of a tensor is called. The last two dimensions are those of a matrix.
struct DimensionName {
  std::string noun;
  std::string suffix = {};
};
DimensionName name_dimension(std::size_t dimension, std::size_t rank);

// Which of `count` elements are wrong, in words such as "from index 256 on". Empty if they follow no pattern.
// `wrong` ascends. `block_sizes` are those of the case's launches, in threads.
std::string describe_pattern(std::span<const std::uint64_t> wrong, std::uint64_t count,
                             std::span<const std::uint64_t> block_sizes);

}  // namespace warpdiff::diagnosis
