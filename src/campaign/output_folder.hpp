#pragma once

#include "findings/reproducer.hpp"
#include "support/files.hpp"

namespace warpdiff::campaign {

// Owns the layout of --out, which docs/formats.md specifies. Folders are made when first needed.
class OutputFolder {
 public:
  explicit OutputFolder(fs::path root) : root_(std::move(root)) {}

  fs::path corpus(const std::string& target) const;
  fs::path log(const std::string& target) const;
  fs::path input_path(const Reproducer& reproducer) const;

  // An input that is not shrunk yet never replaces one that is there.
  void save(const Reproducer& reproducer, std::string_view report) const;

 private:
  fs::path subfolder(const fs::path& relative) const;

  fs::path root_;
};

}  // namespace warpdiff::campaign
