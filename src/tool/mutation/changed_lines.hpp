#pragma once

#include <map>
#include <set>

#include "support/files.hpp"

namespace warpdiff::mutation {

// The lines that a diff adds or changes, by their numbers in the new files.
class ChangedLines {
 public:
  // `what` is a file that holds a diff, or else a revision or range as `git diff` takes it. Against one revision, files
  // that Git does not track yet count as new. Throws an Error if Git fails, or if the file is no diff.
  static ChangedLines from(const std::string& what);

  // The diff's paths start at `root`.
  ChangedLines(std::string_view unified_diff, const fs::path& root);

  bool has_any_of(const fs::path& file, unsigned first_line, unsigned last_line) const;

 private:
  std::map<fs::path, std::set<unsigned>> lines_;
  std::set<fs::path> new_files_;
};

}  // namespace warpdiff::mutation
