// A search meets most bugs on inputs that are too small to show a pattern of wrong elements. These functions propose
// larger inputs. The target's draws clamp whatever is too large.
#pragma once

#include <vector>

#include "input/values/input.hpp"

namespace warpdiff::triage {

// This is not a multiple of any usual block size.
inline constexpr std::size_t kEnoughElements = 1000;

// These extend each array with its own elements. All but the first also make one integer large, since it may be a
// count.
std::vector<input::Input> enlargements_of(input::Input input);

// These raise the integers that a tensor has as extents, and give every tensor elements that mostly differ, so that a
// wrong element shows where it came from. Layouts keep their gaps. The largest comes first.
std::vector<input::Input> enlarged_tensors(const input::Input& input);

}  // namespace warpdiff::triage
