#pragma once

#include <string>
#include <string_view>

namespace warpdiff::exporting {

// The includes and helper functions that an exported `main` uses: those sections of embedded/support_code.cu.
std::string support_code_for(std::string_view main_function);

}  // namespace warpdiff::exporting
