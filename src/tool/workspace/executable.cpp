#include "tool/workspace/executable.hpp"

#include <cuda_runtime_api.h>
#include <unistd.h>

#include "results/protocol/messages.hpp"
#include "support/error.hpp"

namespace warpdiff::tool {

ExecutableKind inspect_executable(const fs::path& executable, const std::string& name) {
  const Bytes contents = read_file(executable);
  const auto contains = [&](std::string_view text) {
    return memmem(contents.data(), contents.size(), text.data(), text.size()) != nullptr;
  };
  if (!as_text(contents).starts_with("\177ELF")) return ExecutableKind::other;

  ExecutableKind kind = ExecutableKind::other;
  if (contains(protocol::kMarker) && contains("LLVMFuzzer")) {
    kind = ExecutableKind::fuzzer;
  } else if (contains(protocol::kWholeProgramMarker)) {
    kind = ExecutableKind::whole_program;
  } else if (contains("libcudart.so.")) {
    kind = contains(fmt::format("libcudart.so.{}", CUDART_VERSION / 1000)) ? ExecutableKind::shared_runtime
                                                                           : ExecutableKind::other_runtime;
  } else if (contains(".nv_fatbin")) {
    kind = ExecutableKind::static_runtime;
  }
  if ((kind == ExecutableKind::fuzzer && !contains(protocol::kWorkerFlag)) ||
      (kind == ExecutableKind::whole_program && !contains(protocol::kWholeProgramVariable)))
    throw Error("{} was built with another version of warpdiff: build it again", name);
  if (kind != ExecutableKind::other && access(executable.c_str(), X_OK) != 0)
    throw Error("cannot run {}: {}", name, std::strerror(errno));
  return kind;
}

}  // namespace warpdiff::tool
