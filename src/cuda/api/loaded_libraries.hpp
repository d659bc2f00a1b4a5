// The shared libraries of the process, as far as they reach the GPU without warpdiff. It also notices those that the
// program opens later. It is global, as they are. Its users hold a SessionLock.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "results/commands/extent.hpp"

namespace warpdiff::cuda_api {

class LoadedLibraries {
 public:
  // It is up to date. That takes some nanoseconds, unless a library has been opened or closed since the last call.
  static LoadedLibraries& instance();

  std::uint64_t changes() const { return changes_; }
  bool is_in_nvidia_library(const void* code) const;
  // See cuda_api::private_runtime_problem. It stays once the library has been closed.
  const std::string& private_runtime_problem();

 private:
  void look_again();

  std::uint64_t changes_ = 0;  // how many libraries the loader had opened and closed at the last look
  ExtentMap<Extent> nvidia_code_;
  std::set<std::string> examined_;  // paths
  // Not yet asked about. A static initialiser may cause a look before other libraries have registered their kernels.
  std::vector<std::string> with_kernels_;
  std::string private_runtime_problem_;
};

// For a Python process. The libraries below the folder, such as PyTorch's, may hold kernels, but never run one, since
// warpdiff keeps their arrays on the host.
void add_folder_of_host_packages(std::string folder);

}  // namespace warpdiff::cuda_api
