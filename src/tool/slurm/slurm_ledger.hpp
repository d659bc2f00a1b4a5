#pragma once

#include <set>

#include "support/files.hpp"

namespace warpdiff::tool {

// What one task of a job array has done on one target. It outlives pre-emption; only that task writes it.
struct Ledger {
  fs::path file;
  unsigned starts = 0;
  double seconds = 0;
  std::uint64_t cases = 0;
  std::uint64_t discarded = 0;
  std::string device;
  std::set<std::string> findings;  // ids
  std::string error;
  bool is_finished = false;

  // A blank one if the task has not got that far.
  static Ledger load(const fs::path& submission_folder, unsigned task, const std::string& target);
  void save() const;

  // Takes what `fuzz --json` would print, or nothing from a search that was killed.
  void add_search(std::string_view results);
};

}  // namespace warpdiff::tool
