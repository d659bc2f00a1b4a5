#pragma once

#include <string_view>

namespace warpdiff::cuda_api {

// The function that a program gets when it links to the driver's function of that name, which is usually a stub of
// unmodelled.cpp. Null if the driver has no such function.
void* driver_stub(std::string_view name);

}  // namespace warpdiff::cuda_api
