#pragma once

#include <map>
#include <set>

#include "tool/workspace/command_context.hpp"

namespace warpdiff::mutation {

// The inputs that each kernel mutant of one target replays. One that has killed a mutant moves to the front, since it
// is the likeliest to kill the next. That also keeps the set of killing inputs small.
class TrialInputs {
 public:
  // Takes the seed inputs in `seeds`/<target>/, if `seeds` is set, and the output folder's corpus.
  TrialInputs(const tool::CommandContext& context, const std::string& target, const fs::path& seeds);
  TrialInputs(const TrialInputs&) = delete;
  TrialInputs& operator=(const TrialInputs&) = delete;
  ~TrialInputs();

  const std::vector<std::string>& paths() const { return paths_; }

  // The killing inputs that were not among the first `paths`, oldest first.
  const std::vector<std::string>& found() const { return found_; }

  // Writes the input to a file that lasts as long as this object.
  std::string write(const input::Input& input) const;

  // `path` is what ran. `input` has the values that the target drew from it, with the unchanged kernels.
  void note_killer(const std::string& path, const input::Input& input);

  // Adds the killing inputs that the folder lacks, and returns how many those were.
  std::size_t save_killers(const fs::path& folder) const;

 private:
  fs::path scratch_;
  std::vector<std::string> paths_;
  std::vector<std::string> found_;
  std::map<std::string, Bytes> killers_;  // by path
};

// Saves the input under the name that a campaign would give it, and returns its path.
fs::path save_in_corpus(const fs::path& folder, const input::Input& input);

}  // namespace warpdiff::mutation
