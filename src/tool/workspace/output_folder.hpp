#pragma once

#include <optional>

#include "results/findings/reproducer.hpp"
#include "support/files.hpp"

namespace warpdiff::tool {

// Owns the layout of --out, which docs/formats.md specifies. Folders are made when first needed. Other campaigns, on
// other machines, may be using it too.
class OutputFolder {
 public:
  // What to overwrite if the finding has been saved before.
  enum class Replace : std::uint8_t {
    nothing,
    unshrunk,    // an input that is still waiting to be shrunk
    input,       // any input, but not `original`
    everything,  // for a finding whose saved input no longer fails
  };

  explicit OutputFolder(fs::path root) : root_(std::move(root)) {}

  // Whether the root is an output folder. Throws an Error if it has a newer format. These five functions write nothing.
  bool exists() const;
  std::vector<fs::path> findings() const;  // their folders
  std::vector<fs::path> statistics_files() const;
  std::vector<fs::path> mutation_scores() const;
  std::vector<fs::path> corpus_files(const std::string& target) const;

  fs::path corpus(const std::string& target) const;
  fs::path log(const std::string& target) const;
  fs::path new_statistics_file() const;
  fs::path mutation_score(const std::string& target) const;
  fs::path input_path(const std::string& target, const std::string& id) const;

  std::vector<std::string> finding_ids(const std::string& target) const;

  // Returns `found` for a finding that is not there.
  Reproducer::Stage stage(const std::string& target, const std::string& id) const;

  // Each is empty if the file cannot be read.
  std::optional<input::Input> saved_input(const std::string& target, const std::string& id) const;
  std::optional<input::Input> original(const std::string& target, const std::string& id) const;

  // A new finding's folder appears with all its files at once.
  void save(const Reproducer& reproducer, std::string_view report, Replace replace) const;

 private:
  fs::path finding(const std::string& target, const std::string& id) const { return root_ / "findings" / target / id; }
  fs::path marker() const { return root_ / ".warpdiff"; }
  std::vector<fs::path> files_below(const fs::path& relative) const;
  fs::path subfolder(const fs::path& relative) const;

  fs::path root_;
};

}  // namespace warpdiff::tool
