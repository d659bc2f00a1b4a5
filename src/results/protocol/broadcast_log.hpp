// What a campaign tells all workers of a target. It is a file in memory that only grows: each worker reads it at its
// own pace, so that neither side ever waits for the other, and a new worker catches up by reading it from the start.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "support/scratch_file.hpp"

namespace warpdiff::protocol {

// A file of the corpus. A worker that already has all of its features need not run it.
struct CorpusEntry {
  std::string path;
  std::vector<std::uint32_t> features;  // empty if they are unknown, and then every worker runs the file
};

// A finding that needs no further report.
struct KnownFinding {
  std::string id;
  std::uint64_t shrinker = 0;  // the only worker that may shrink it; 0 for none
};

using Broadcast = std::variant<CorpusEntry, KnownFinding>;

class BroadcastLog {
 public:
  std::string path() const { return file_.path(); }
  void post(const Broadcast& broadcast) const;

 private:
  ScratchFile file_;
};

class BroadcastReader {
 public:
  explicit BroadcastReader(const std::string& path);

  // The broadcasts that have been posted since the last call.
  std::vector<Broadcast> take_new();

 private:
  Descriptor file_;
  Bytes unparsed_;
};

}  // namespace warpdiff::protocol
