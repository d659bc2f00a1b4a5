// What the target API requires of a tensor. Each function throws an Error that names it.
#pragma once

#include <string_view>

#include <warpdiff/detail/layout.hpp>

namespace warpdiff::harness {

class CaseRun;

void require_valid_shape(std::string_view name, const Extents& shape);
void require_valid_layout(std::string_view name, const TensorLayout& layout);

// Running out of memory would look like a crash of the target. A search on the simulator only cuts the case short.
void require_host_tensor(CaseRun& run, std::string_view name, std::size_t bytes);

}  // namespace warpdiff::harness
