#include "tool/build/installation.hpp"

#include <unistd.h>

#include <sstream>

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/process.hpp"
#include "toolchain.hpp"

namespace warpdiff::tool {
namespace {

Installation find_installation() {
  const fs::path prefix = own_executable().parent_path().parent_path();
  std::error_code ignored;
  const bool is_installed = fs::is_directory(prefix / "lib/warpdiff", ignored);
  const auto path_of = [&](const Part& part) -> std::string {
    return is_installed ? prefix / "lib/warpdiff" / part.installed : part.built;
  };
  Installation found{is_installed ? prefix / "include" : kIncludeFolder,
                     path_of(kSanitizerDefaults),
                     path_of(kSharedRuntime),
                     path_of(kLibFuzzer),
                     path_of(kFuzzerArchive),
                     path_of(kWholeProgramArchive),
                     path_of(kHarnessArchive),
                     path_of(kCudaArchive)};
  for (const Part& part : kArchives) found.other_archives.push_back(path_of(part));
  return found;
}

std::string find_program(const char* variable, const char* configured, const char* name, const char* usual_folder) {
  if (std::string chosen = environment(variable); !chosen.empty()) return chosen;
  std::vector<fs::path> candidates{configured};
  std::istringstream folders(environment("PATH") + ':' + usual_folder);
  for (std::string folder; std::getline(folders, folder, ':');) candidates.push_back(fs::path(folder) / name);
  for (const fs::path& candidate : candidates) {
    if (candidate.is_absolute() && access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  return {};
}

}  // namespace

std::vector<std::string> Installation::linked_files() const {
  std::vector<std::string> files{fuzzer_archive, whole_program_archive, harness_archive, cuda_archive,
                                 sanitizer_defaults};
  files.insert(files.end(), other_archives.begin(), other_archives.end());
  return files;
}

const Installation& installation() {
  static const Installation kFound = find_installation();
  return kFound;
}

std::string find_nvcc() { return find_program("CUDACXX", kNvcc, "nvcc", "/usr/local/cuda/bin"); }

std::string find_clang() { return find_program("WARPDIFF_CLANG", kClang, "clang++", "/usr/bin"); }

std::optional<std::pair<int, int>> version_of_nvcc(const std::string& nvcc) {
  const std::string text = run_captured({nvcc, "--version"}).output;
  std::pair<int, int> version;
  const std::size_t at = text.find("release ");
  if (at == std::string::npos || std::sscanf(&text[at], "release %d.%d", &version.first, &version.second) != 2)
    return std::nullopt;
  return version;
}

std::string nvcc_problem(const std::string& nvcc) {
  const std::string remedy = fmt::format(
      "install the CUDA Toolkit {}, which needs no GPU, and put its nvcc on the PATH or in CUDACXX", kCudaMajorVersion);
  if (nvcc.empty()) return "nvcc is missing: " + remedy;
  const auto version = version_of_nvcc(nvcc);
  if (!version) return fmt::format("{} does not run as nvcc does: {}", nvcc, remedy);
  if (version->first == kCudaMajorVersion) return {};
  return fmt::format(
      "{} is CUDA {}.{}, and this warpdiff was built for CUDA {}: set CUDACXX to an nvcc of that, or build warpdiff "
      "with this one",
      nvcc, version->first, version->second, kCudaMajorVersion);
}

}  // namespace warpdiff::tool
