#pragma once

#include <string>

#include "results/recording/recording.hpp"

namespace warpdiff::diagnosis {

// Which elements of a tensor are wrong and how, in words such as "every row after the first is shifted by one, to the
// left". Empty if they follow no pattern. The record must have a shape, and know all its wrong elements.
std::string describe_tensor_pattern(const protocol::ComparisonRecord& record);

}  // namespace warpdiff::diagnosis
