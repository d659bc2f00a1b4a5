#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace warpdiff::diagnosis {

// With fewer elements than this, any set of wrong ones would seem to follow a pattern.
inline constexpr std::uint64_t kFewestForPattern = 8;

// Which of `count` elements are wrong, in words such as "from index 256 on". Empty if they follow no pattern.
// `wrong` ascends. `block_sizes` are those of the case's launches, in threads.
std::string describe_pattern(std::span<const std::uint64_t> wrong, std::uint64_t count,
                             std::span<const std::uint64_t> block_sizes);

}  // namespace warpdiff::diagnosis
