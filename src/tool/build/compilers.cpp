#include "tool/build/compilers.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <sstream>

#include "support/files.hpp"
#include "support/process.hpp"
#include "toolchain.hpp"

namespace warpdiff::tool {
namespace {

std::string find_compiler(const char* variable, const char* configured, const char* name, const char* usual_folder) {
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

std::string find_nvcc() { return find_compiler("CUDACXX", kNvcc, "nvcc", "/usr/local/cuda/bin"); }

std::string find_clang() { return find_compiler("WARPDIFF_CLANG", kClang, "clang++", "/usr/bin"); }

std::optional<CudaVersion> version_of_nvcc(const std::string& nvcc) {
  const std::string text = run_captured({nvcc, "--version"}).output;
  CudaVersion version;
  const std::size_t at = text.find("release ");
  if (at == std::string::npos || std::sscanf(&text[at], "release %d.%d", &version.major, &version.minor) != 2)
    return std::nullopt;
  return version;
}

std::string nvcc_problem(const std::string& nvcc) {
  const std::string remedy = fmt::format(
      "install the CUDA Toolkit {}, which needs no GPU, and put its nvcc on the PATH or in CUDACXX", kCudaMajorVersion);
  if (nvcc.empty()) return "nvcc is missing: " + remedy;
  const auto version = version_of_nvcc(nvcc);
  if (!version) return fmt::format("{} is not a working nvcc: {}", nvcc, remedy);
  if (version->major == kCudaMajorVersion) return {};
  return fmt::format(
      "{0} is CUDA {1}.{2}, but this warpdiff was built for CUDA {3}: set CUDACXX to an nvcc of CUDA {3}, or build "
      "warpdiff with this nvcc",
      nvcc, version->major, version->minor, kCudaMajorVersion);
}

}  // namespace warpdiff::tool
