#pragma once

#include <string_view>

namespace warpdiff::cuda_api {

// What a program that links to the driver's function of that name gets, or null if the driver has none.
void* driver_stub(std::string_view name);

}  // namespace warpdiff::cuda_api
