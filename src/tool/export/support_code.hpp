#pragma once

#include <string>
#include <string_view>

namespace warpdiff::exporting {

// The includes and the functions that an exported `main` needs, going by its text.
std::string support_code_for(std::string_view main_function);

}  // namespace warpdiff::exporting
