#pragma once

#include <string>

#include "results/recording/recording.hpp"

namespace warpdiff::diagnosis {

// What the wrong elements of a tensor hold in place of the expected ones, in words that follow "is", such as "shifted
// by one, to the left" or "transposed". Empty if it finds nothing. The tensor must have at least two dimensions.
std::string describe_wrong_values(const protocol::ComparisonRecord& record);

}  // namespace warpdiff::diagnosis
