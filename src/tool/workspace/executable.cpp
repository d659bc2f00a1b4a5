#include "tool/workspace/executable.hpp"

#include <cuda_runtime_api.h>
#include <unistd.h>

#include "results/protocol/messages.hpp"
#include "support/error.hpp"

namespace warpdiff::tool {

Build inspect_executable(const fs::path& executable, const std::string& name) {
  const Bytes contents = read_file(executable);
  const auto holds = [&](std::string_view text) {
    return memmem(contents.data(), contents.size(), text.data(), text.size()) != nullptr;
  };
  if (!as_text(contents).starts_with("\177ELF")) return Build::other;

  Build build = Build::other;
  if (holds(protocol::kMarker) && holds("LLVMFuzzer")) {
    build = Build::fuzzer;
  } else if (holds(protocol::kWholeProgramMarker)) {
    build = Build::ordinary;
  } else if (holds("libcudart.so.")) {
    build = holds(fmt::format("libcudart.so.{}", CUDART_VERSION / 1000)) ? Build::shared_runtime : Build::other_runtime;
  } else if (holds(".nv_fatbin")) {
    build = Build::static_runtime;
  }
  if ((build == Build::fuzzer && !holds(protocol::kWorkerFlag)) ||
      (build == Build::ordinary && !holds(protocol::kWholeProgramVariable)))
    throw Error("{} was built with another version of warpdiff: build it again", name);
  if (build != Build::other && access(executable.c_str(), X_OK) != 0)
    throw Error("cannot run {}: {}", name, std::strerror(errno));
  return build;
}

}  // namespace warpdiff::tool
