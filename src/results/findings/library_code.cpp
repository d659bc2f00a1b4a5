#include "results/findings/library_code.hpp"

#include <array>
#include <unordered_map>

#include "support/files.hpp"
#include "support/prefixes.hpp"

namespace warpdiff {
namespace {

// `below` is what follows the folder `library` in a path, and `above` is what precedes it.
bool has_layout_of_cccl(std::string_view above, std::string_view library, std::string_view below) {
  // The toolkit's and the packages' layout, and that of the repository.
  if (above.ends_with("/include/cccl") || above.ends_with("/libcudacxx/include")) return true;
  if (library == "cuda") return starts_with_any(below, {"std/", "__"});
  if (library == "nv") return below == "target" || below.starts_with("detail/__");
  if (above.ends_with("/" + std::string(library)) && (below.ends_with(".cuh") || below.ends_with(".h"))) return true;
  if (library == "cub") {
    return below.ends_with(".cuh") &&
           starts_with_any(
               below, {"agent/agent_", "agent/single_pass_", "block/block_", "block/radix_", "block/specializations/",
                       "detail/", "device/device_", "device/dispatch/", "grid/grid_", "iterator/", "thread/thread_",
                       "util_", "warp/specializations/", "warp/warp_"});
  }
  return starts_with_any(below, {"detail/", "iterator/", "mr/", "random/", "system/", "type_traits/"}) ||
         below == "functional.h" || below == "complex.h" || below == "tuple.h" || below == "pair.h" ||
         below == "extrema.h" || below.starts_with("device_");
}

bool lies_in_cccl(const fs::path& file) {
  // Each library's folder, and a file that only the real one has.
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kLibraries{
      {{"cub", "util_namespace.cuh"}, {"thrust", "detail/config.h"}, {"cuda", "std/version"}, {"nv", "target"}}};
  std::error_code ignored;
  const bool is_here = fs::exists(file, ignored);
  for (fs::path folder = file.parent_path(); folder.has_relative_path(); folder = folder.parent_path()) {
    for (const auto& [library, own_file] : kLibraries) {
      if (folder.filename() != library) continue;
      if (is_here ? fs::is_regular_file(folder / own_file, ignored)
                  : has_layout_of_cccl("/" + folder.parent_path().string(), library,
                                       file.lexically_relative(folder).string()))
        return true;
    }
  }
  return false;
}

bool lies_in_toolkit_or_system(std::string_view path) {
  const auto contains = [&](std::string_view part) { return path.find(part) != std::string_view::npos; };
  return contains("/targets/x86_64-linux/include/") || contains("/include/c++/") || contains("-packages/nvidia/") ||
         starts_with_any(path, {"/usr/include/", "/usr/lib/", "/usr/local/cuda/", "/usr/local/cuda-1"});
}

// What follows the namespace, which may itself lie in another: PyTorch, for one, wraps CUB and Thrust so.
std::string_view name_within(std::string_view name, std::string_view space) {
  name = name.substr(0, name.find_first_of("<("));
  if (const std::size_t end = name.find("::"); !name.starts_with(space) && end != std::string_view::npos)
    name.remove_prefix(end + 2);
  return name.starts_with(space) ? name.substr(space.size()) : std::string_view();
}

// The device functions that come with Triton and Numba, such as tl.sum.
bool lies_in_python_compiler(std::string_view path) {
  const auto contains = [&](std::string_view part) { return path.find(part) != std::string_view::npos; };
  return path.ends_with(".py") && (contains("/triton/language/") || contains("/triton/experimental/gluon/language/") ||
                                   contains("-packages/numba/") || contains("/numba_cuda/numba/"));
}

}  // namespace

bool is_library_file(const std::string& path) {
  return lies_in_toolkit_or_system(path) || lies_in_python_compiler(path) || is_cccl_file(path);
}

bool is_cccl_file(const std::string& path) {
  // Never destroyed, since a program's static destructors may launch kernels.
  static auto& known = *new std::unordered_map<std::string, bool>;
  const auto [entry, is_new] = known.try_emplace(path);
  if (is_new) entry->second = lies_in_cccl(fs::path(path).lexically_normal());
  return entry->second;
}

// Both have an inner namespace with their version, unless they are wrapped.
bool is_of_cub_or_thrust(std::string_view name) {
  const std::string_view in_cub = name_within(name, "cub::");
  const bool is_cubs_kernel = in_cub.starts_with("Device") && in_cub.ends_with("Kernel");
  return starts_with_any(in_cub, {"CUB_", "detail::", "EmptyKernel"}) || is_cubs_kernel ||
         starts_with_any(name_within(name, "thrust::"), {"THRUST_", "cuda_cub::", "system::detail::"});
}

bool has_library_name(std::string_view name) {
  return is_of_cub_or_thrust(name) || starts_with_any(name, {"cuda::std::", "cuda::__", "cuda::device::__",
                                                             "cuda::experimental::", "cooperative_groups::"});
}

}  // namespace warpdiff
