#include "tool/commands/starter.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "support/error.hpp"
#include "support/text.hpp"
#include "tool/export/placeholders.hpp"

namespace warpdiff::tool {
namespace {

constexpr std::string_view kStarterTarget =
#include "tool/commands/embedded/fuzz/placeholder.cu.inc"
    ;
constexpr std::string_view kStarterKernel =
#include "tool/commands/embedded/kernels/placeholder.cu.inc"
    ;
constexpr std::string_view kStarterKernelHeader =
#include "tool/commands/embedded/kernels/placeholder.cuh.inc"
    ;
constexpr std::string_view kStarterOracle =
#include "tool/commands/embedded/oracles/placeholder.cpp.inc"
    ;
constexpr std::string_view kStarterOracleHeader =
#include "tool/commands/embedded/oracles/placeholder.hpp.inc"
    ;

struct StarterFile {
  std::string_view path;
  std::string_view text;
  bool is_source;  // and not a header
};

constexpr std::array kStarterFiles{
    StarterFile{.path = "fuzz/placeholder.cu", .text = kStarterTarget, .is_source = true},
    StarterFile{.path = "kernels/placeholder.cu", .text = kStarterKernel, .is_source = true},
    StarterFile{.path = "kernels/placeholder.cuh", .text = kStarterKernelHeader, .is_source = false},
    StarterFile{.path = "oracles/placeholder.cpp", .text = kStarterOracle, .is_source = true},
    StarterFile{.path = "oracles/placeholder.hpp", .text = kStarterOracleHeader, .is_source = false},
};

// The name may be a keyword or start with a digit, since the files use it in identifiers only after a prefix.
std::string with_name(std::string_view text, const std::string& name) {
  return exporting::fill_in(text, {{"placeholder", name}});
}

}  // namespace

std::vector<std::string> write_starter(const std::string& name, const fs::path& folder) {
  const auto is_allowed = [](char letter) { return letter == '_' || (letter > 0 && std::isalnum(letter) != 0); };
  if (name.empty() || !std::all_of(name.begin(), name.end(), is_allowed))
    throw Error("{} cannot name a target: use letters, digits and underscores", quote(name));
  for (const StarterFile& file : kStarterFiles) {
    const fs::path path = folder / with_name(file.path, name);
    if (fs::exists(fs::symlink_status(path))) throw Error("{} is there already: choose another name", path.string());
  }
  std::vector<std::string> sources;
  for (const StarterFile& file : kStarterFiles) {
    const fs::path path = folder / with_name(file.path, name);
    write_file(path, as_bytes(with_name(file.text, name)));
    if (file.is_source) sources.push_back(path);
  }
  return sources;
}

std::string next_steps(const std::string& name, const std::vector<std::string>& sources) {
  return fmt::format(R"(wrote {1} and their headers. To build and search:
  warpdiff build {1} -o {0}_fuzzer
  warpdiff fuzz ./{0}_fuzzer --time 10s
Or in CMake:
  find_package(warpdiff REQUIRED)
  warpdiff_add_fuzzer({0}_fuzzer SOURCES {1})
)",
                     name, fmt::join(sources, " "));
}

}  // namespace warpdiff::tool
