// The names of functions and variables, as the user's source spells them.
#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "support/text.hpp"

namespace warpdiff {

std::string demangle(const std::string& name) {
  // With -rdc=true a static kernel or variable is "__nv_static_<N>_<N letters that change with the path>_<name>".
  if (constexpr std::string_view kStatic = "__nv_static_"; name.starts_with(kStatic)) {
    char* digits_end = nullptr;
    const std::size_t letters = std::strtoul(name.c_str() + kStatic.size(), &digits_end, 10);
    const std::size_t start = digits_end - name.c_str() + letters + 2;
    if (letters < name.size() && start < name.size()) return demangle(name.substr(start));
  }
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, decltype(&std::free)> plain(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr),
                                                          &std::free);
  return plain ? plain.get() : name;
}

std::string abridged_name(const std::string& name) {
  constexpr std::size_t kLongest = 60;
  const std::size_t arguments = name.find('<');
  return name.size() > kLongest && arguments != std::string::npos ? name.substr(0, arguments) + "<...>" : name;
}

std::string short_function_name(const std::string& mangled) {
  std::string name = demangle(mangled);
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  for (std::size_t at = 0; (at = name.find(kAnonymous)) != std::string::npos;) name.erase(at, kAnonymous.size());
  // nvcc puts static functions into a namespace whose name changes with the file's path.
  for (std::size_t at = 0; (at = name.find("_INTERNAL_")) != std::string::npos;) {
    const std::size_t end = name.find("::", at);
    if (end == std::string::npos) break;
    name.erase(at, end + 2 - at);
  }
  const std::size_t close = name.rfind(')');
  if (close == std::string::npos) return name;

  // Scans backwards: over the parameters to the end of the name, and then over the name to the return type.
  std::size_t end = close;
  int depth = 0;
  for (std::size_t at = close + 1; at-- > 0;) {
    const char letter = name[at];
    if (letter == ')' || letter == '>') ++depth;
    if (letter == '(' || letter == '<') --depth;
    if (depth == 0 && end == close) end = at;
    if (depth == 0 && letter == ' ') return name.substr(at + 1, end - at - 1);
  }
  return name.substr(0, end);
}

}  // namespace warpdiff
