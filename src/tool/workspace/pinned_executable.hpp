#pragma once

#include <string>
#include <vector>

#include "support/descriptor.hpp"
#include "support/files.hpp"

namespace warpdiff::tool {

// One build of a program. A command starts many processes over hours, and the user may rebuild the program meanwhile.
// A linker makes a new file, so holding the old one open keeps it. A copy would not find the libraries beside it.
//
// A Python file cannot be held like that, since it imports others. Each process reads them as they are when it starts.
class PinnedExecutable {
 public:
  // Throws an Error if the file cannot be opened.
  explicit PinnedExecutable(const fs::path& path);

  // A name for this build, whatever is at the program's own path now. It works while this object lives.
  const fs::path& contents() const { return contents_; }

  // Throws an Error if the file itself has been written to, as cp does.
  void require_unchanged() const;

  // Replaces this process with the program.
  [[noreturn]] void exec(const std::string& argument) const;

 private:
  fs::path path_;
  Descriptor file_;
  fs::path contents_;
  fs::file_time_type written_;
  std::uint64_t fingerprint_ = 0;
};

}  // namespace warpdiff::tool
