// What the target API requires of a tensor. Each function throws an Error that names it.
#pragma once

#include <string_view>

#include <warpdiff/detail/layout.hpp>

#include "support/limits.hpp"

namespace warpdiff::harness {

void require_valid_shape(std::string_view name, const Extents& shape);
void require_valid_layout(std::string_view name, const TensorLayout& layout);

// Running out of memory would look like a crash of the target.
void require_host_memory(const Limits& limits, std::string_view name, std::size_t bytes);

}  // namespace warpdiff::harness
