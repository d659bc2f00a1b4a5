// What a campaign tells all workers of a target. It is a file in memory that only grows: each worker reads it at its
// own pace, so that neither side ever waits for the other, and a new worker catches up by reading it from the start.
#pragma once

#include <string>

#include "support/scratch_file.hpp"

namespace warpdiff::protocol {

struct Broadcast {
  enum class Type : std::uint8_t {
    input,    // `text` is its path; a worker that has all its `features` need not run it, unless there are none
    finding,  // `text` is a known id, and `worker` the only one that should shrink it
  };

  Type type = Type::input;
  std::string text;
  std::uint64_t worker = 0;
  std::vector<std::uint32_t> features;
};

class BroadcastLog {
 public:
  std::string path() const { return file_.path(); }
  void post(const Broadcast& notice) const;

 private:
  ScratchFile file_;
};

class BroadcastReader {
 public:
  explicit BroadcastReader(const std::string& path);

  // Those that have been posted since the last call.
  std::vector<Broadcast> take_new();

 private:
  Descriptor file_;
  Bytes unparsed_;
};

}  // namespace warpdiff::protocol
