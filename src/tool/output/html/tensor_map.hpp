#pragma once

#include <string>

#include "results/recording/recording.hpp"

namespace warpdiff::html {

// As `difference_map`, for a tensor of at least two dimensions: a grid of rows and columns for each of its first few
// matrices that have a wrong element.
std::string tensor_map(const protocol::ComparisonRecord& comparison);

}  // namespace warpdiff::html
