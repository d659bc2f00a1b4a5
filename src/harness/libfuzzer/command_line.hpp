#pragma once

#include <map>

#include "harness/target/targets.hpp"
#include "results/settings.hpp"

namespace warpdiff::harness {

// libFuzzer's command line, and the environment, as far as warpdiff must understand them too.
class CommandLine {
 public:
  // Throws an Error for a flag that libFuzzer does not know. libFuzzer itself would only warn.
  explicit CommandLine(std::vector<std::string> arguments);

  const std::vector<std::string>& arguments() const { return arguments_; }
  const std::vector<std::string>& paths() const { return paths_; }

  std::string text(const std::string& flag) const;
  long number(const std::string& flag, long otherwise = 0) const;

  bool only_runs_files() const;
  bool merges() const {
    return number("merge") != 0 || number("set_cover_merge") != 0 || flags_.contains("merge_inner");
  }
  bool starts_children() const { return merges() || number("fork") != 0 || number("jobs") != 0; }

  Settings settings() const;
  const Limits& limits() const { return limits_; }
  Budget budget() const;

  // The target that WARPDIFF_TARGET names; else the program's only target; else the one that all the input files name.
  const Target& target() const;

  // Where libFuzzer would write an artifact of that name.
  std::string artifact_path(std::string_view name) const;

 private:
  std::vector<std::string> arguments_;
  Limits limits_;
  std::map<std::string, std::string> flags_;
  std::vector<std::string> paths_;
};

}  // namespace warpdiff::harness
