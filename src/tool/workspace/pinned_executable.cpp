#include "tool/workspace/pinned_executable.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>

#include "results/findings/host_stack.hpp"
#include "results/protocol/messages.hpp"
#include "support/error.hpp"
#include "support/hash.hpp"
#include "support/process.hpp"
#include "tool/workspace/python_program.hpp"

namespace warpdiff::tool {
namespace {

// A worker's channel has a fixed number, which must not replace this one before the worker starts.
Descriptor open_above_channel(const fs::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open()) throw Error("cannot read {}: {}", path.string(), std::strerror(errno));
  return Descriptor(fcntl(file.number(), F_DUPFD_CLOEXEC, protocol::kChannelDescriptor + 1));
}

// The start of the file has its layout, and the build id that the linker computes from all of it.
std::uint64_t fingerprint_of(const fs::path& path) {
  std::string start(std::size_t{1} << 16, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), static_cast<std::streamsize>(start.size()));
  return stable_hash(start, fs::file_size(path));
}

}  // namespace

PinnedExecutable::PinnedExecutable(const fs::path& path)
    : path_(fs::absolute(path)),
      file_(open_above_channel(path)),
      contents_(fmt::format("/proc/{}/fd/{}", getpid(), file_.number())),
      written_(fs::last_write_time(contents_)) {
  pin_module(fs::canonical(path_), contents_);
  fingerprint_ = fingerprint_of(contents_);
}

void PinnedExecutable::require_unchanged() const {
  if (is_python_program(path_)) return;
  // The time alone also changes when a build tool touches the file.
  if (fs::last_write_time(contents_) == written_ || fingerprint_of(contents_) == fingerprint_) return;
  throw Error("{} was overwritten while warpdiff was using it: run the command again", path_.string());
}

void PinnedExecutable::exec(const std::string& argument) const {
  if (is_python_program(path_)) exec_python_program(path_, argument);
  // Its own path is preferred, since ps shows the name that a process was started by.
  std::error_code ignored;
  exec_file(fs::equivalent(path_, contents_, ignored) ? path_ : contents_, {path_, argument});
}

}  // namespace warpdiff::tool
