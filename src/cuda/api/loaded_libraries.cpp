#include "cuda/api/loaded_libraries.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <algorithm>
#include <utility>

#include "cuda/api/npp_imports.hpp"
#include "cuda/modules/registry.hpp"
#include "support/cuda_driver.hpp"
#include "support/elf_file.hpp"
#include "support/files.hpp"

namespace warpdiff::cuda_api {
namespace {

struct LoadedObject {
  std::string path;  // empty for the program itself
  std::uintptr_t base;
  std::span<const Elf64_Phdr> segments;
};

bool has_device_code(const std::string& path) { return ElfFile(path).has_section(".nvFatBinSegment"); }

// A library that has been closed again cannot be asked.
bool has_hidden_code(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return false;
  dlclose(library);
  const std::deque<FatBinary>& binaries = Registry::instance().binaries();
  return std::none_of(binaries.begin(), binaries.end(), [&](const FatBinary& binary) {
    Dl_info owner{};
    return dladdr(binary.wrapper(), &owner) != 0 && path == owner.dli_fname;
  });
}

std::uint64_t count_loader_changes() {
  std::uint64_t changes = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* first, std::size_t /*size*/, void* count) {
        *static_cast<std::uint64_t*>(count) = first->dlpi_adds + first->dlpi_subs;
        return 1;
      },
      &changes);
  return changes;
}

std::vector<LoadedObject> list_loaded_objects() {
  std::vector<LoadedObject> objects;
  dl_iterate_phdr(
      [](dl_phdr_info* loaded, std::size_t /*size*/, void* all) {
        static_cast<std::vector<LoadedObject>*>(all)->push_back({.path = loaded->dlpi_name,
                                                                 .base = loaded->dlpi_addr,
                                                                 .segments = {loaded->dlpi_phdr, loaded->dlpi_phnum}});
        return 0;
      },
      &objects);
  return objects;
}

std::vector<std::string>& folders_of_host_packages() {
  static auto& folders = *new std::vector<std::string>;
  return folders;
}

bool is_of_host_package(const std::string& path) {
  return std::ranges::any_of(folders_of_host_packages(),
                             [&](const std::string& folder) { return path.starts_with(folder); });
}

}  // namespace

void add_folder_of_host_packages(std::string folder) { folders_of_host_packages().push_back(std::move(folder)); }

LoadedLibraries& LoadedLibraries::instance() {
  static auto& libraries = *new LoadedLibraries;
  const std::uint64_t changes = count_loader_changes();
  if (std::exchange(libraries.changes_, changes) != changes) libraries.look_again();
  return libraries;
}

bool LoadedLibraries::is_in_nvidia_library(const void* code) const {
  return nvidia_code_.containing(reinterpret_cast<Address>(code), 1) != nullptr;
}

void LoadedLibraries::look_again() {
  nvidia_code_.clear();
  for (const LoadedObject& object : list_loaded_objects()) {
    if (is_library_of_nvidia(object.path)) {
      for (const Elf64_Phdr& segment : object.segments) {
        if (segment.p_type == PT_LOAD)
          nvidia_code_.insert({.begin = object.base + segment.p_vaddr, .size = segment.p_memsz});
      }
    } else if (examined_.insert(object.path).second && !is_of_host_package(object.path)) {
      redirect_npp_imports(object.path, object.base, object.segments);
      if (!object.path.empty() && has_device_code(object.path)) with_kernels_.push_back(object.path);
    }
  }
}

const std::string& LoadedLibraries::private_runtime_problem() {
  for (const std::string& path : std::exchange(with_kernels_, {})) {
    if (!private_runtime_problem_.empty() || !has_hidden_code(path)) continue;
    if (!folders_of_host_packages().empty()) {
      private_runtime_problem_ = fmt::format(
          "unsupported: {} is a compiled CUDA extension, whose kernels a Python target cannot run: give their source "
          "to warpdiff.Module, or write the target in C++",
          fs::path(path).filename().string());
      break;
    }
    private_runtime_problem_ = fmt::format(
        "{} has a private copy of the CUDA runtime, which hides its kernels: link it with -cudart shared (in CMake, "
        "CUDA_RUNTIME_LIBRARY Shared, and no CUDA::cudart_static), or as a static library",
        fs::path(path).filename().string());
  }
  return private_runtime_problem_;
}

}  // namespace warpdiff::cuda_api
