#include "cuda/api/foreign_libraries.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <algorithm>

#include "cuda/modules/registry.hpp"
#include "support/elf_file.hpp"
#include "support/files.hpp"

namespace warpdiff::cuda_api {
namespace {

// Each library, with the functions that a program must call before it can use that library.
constexpr std::array kOpeners{
#define WARPDIFF_FOREIGN_LIBRARY_FUNCTION(library, function) std::pair<const char*, const char*>{#library, #function},
#include "cuda/api/foreign_library_functions.inc"
#undef WARPDIFF_FOREIGN_LIBRARY_FUNCTION
};

// A global, since the C API offers no other place for it: a static initialiser may open a library.
constinit const char* opened_library = nullptr;

bool is_from_nvidia(const std::string& file_name) {
  constexpr std::array<std::string_view, 12> kPrefixes{"libcublas",   "libcudnn",  "libcufft",    "libcusparse",
                                                       "libcusolver", "libcurand", "libcutensor", "libcuda.",
                                                       "libcudart.",  "libnv",     "libnpp",      "libnccl"};
  return std::any_of(kPrefixes.begin(), kPrefixes.end(),
                     [&](std::string_view prefix) { return file_name.starts_with(prefix); });
}

bool has_device_code(const std::string& path) { return ElfFile(path).has_section(".nvFatBinSegment"); }

bool has_registered_code(const std::string& path) {
  const std::deque<FatBinary>& binaries = Registry::instance().binaries();
  return std::any_of(binaries.begin(), binaries.end(), [&](const FatBinary& binary) {
    Dl_info owner{};
    return dladdr(binary.wrapper(), &owner) != 0 && path == owner.dli_fname;
  });
}

std::string find_private_runtime() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* loaded, std::size_t /*size*/, void* all) {
        static_cast<std::vector<std::string>*>(all)->emplace_back(loaded->dlpi_name);
        return 0;
      },
      &paths);
  for (const std::string& path : paths) {
    const std::string name = fs::path(path).filename();
    if (path.empty() || is_from_nvidia(name) || !has_device_code(path) || has_registered_code(path)) continue;
    return fmt::format(
        "{} has a private copy of the CUDA runtime, which hides its kernels: link it with -cudart shared (in CMake, "
        "CUDA_RUNTIME_LIBRARY Shared, and no CUDA::cudart_static), or as a static library",
        name);
  }
  return {};
}

}  // namespace

const char* library_opened_by(std::string_view function) {
  const auto* found =
      std::find_if(kOpeners.begin(), kOpeners.end(), [&](const auto& one) { return function == one.second; });
  return found != kOpeners.end() ? found->first : nullptr;
}

const char* linked_library() {
  const auto* found = std::find_if(kOpeners.begin(), kOpeners.end(),
                                   [](const auto& one) { return dlsym(RTLD_NEXT, one.second) != nullptr; });
  return found != kOpeners.end() ? found->first : nullptr;
}

const std::string& private_runtime_problem() {
  static const std::string& problem = *new std::string(find_private_runtime());
  return problem;
}

void note_opened_library(const char* library) { opened_library = library; }

bool has_opened_library() { return opened_library != nullptr; }

std::string why_simulator_misses_kernels() {
  if (opened_library == nullptr) return private_runtime_problem();
  return fmt::format("unsupported on the simulator: {}, whose kernels run only on a GPU", opened_library);
}

}  // namespace warpdiff::cuda_api
