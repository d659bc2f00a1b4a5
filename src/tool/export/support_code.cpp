#include "tool/export/support_code.hpp"

#include <sstream>

namespace warpdiff::exporting {
namespace {

constexpr const char* kSupportCode =
#include "tool/export/embedded/support_code.cu.inc"
    ;

// `marker` is `// @always`, or `// @if "TEXT"`.
bool needs_section(std::string_view main_function, std::string_view marker) {
  if (marker == "// @always") return true;
  const std::size_t begin = marker.find('"') + 1;
  return main_function.find(marker.substr(begin, marker.rfind('"') - begin)) != std::string_view::npos;
}

}  // namespace

std::string support_code_for(std::string_view main_function) {
  std::string code;
  bool is_needed = false;
  std::istringstream lines(kSupportCode);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("// @")) {
      is_needed = needs_section(main_function, line);
    } else if (is_needed) {
      code += line + '\n';
    }
  }
  if (code.ends_with("\n\n")) code.pop_back();
  return code;
}

}  // namespace warpdiff::exporting
