// What the commands share: their options, their results, and how both reach the user.
#pragma once

#include <set>

#include "campaign/output_folder.hpp"
#include "campaign/program.hpp"
#include "report/results.hpp"

namespace warpdiff::campaign {

using report::TargetResult;

struct Options {
  std::vector<std::string> targets;  // empty for all
  protocol::Settings settings;
  fs::path out = "warpdiff-out";
  bool json = false;
  bool raw = false;
  double shrink_seconds = Job().shrink_seconds;
};

class Command {
 public:
  Command(const Program& program, const Options& options, report::Results& results)
      : program_(program), options_(options), results_(results), out_(options.out) {}

  const Program& program() const { return program_; }
  const Options& options() const { return options_; }
  const OutputFolder& out() const { return out_; }
  TargetResult& result(const std::string& target) const { return results_.target(target); }

  void set_coverage(std::optional<report::Coverage> coverage) const { results_.coverage = std::move(coverage); }

  Job make_job(Job::Command command) const;

  // Takes the events that mean the same to every command: device, note, warning, suppressed and reproducer.
  void receive(TargetResult& result, const Event& event);

  void add_warning(TargetResult& result, const Finding& warning) const;
  static void add_suppressed(TargetResult& result, const Finding& finding);
  void add_error(TargetResult& result, const std::string& text) const;

  // What did not run never counts as passed.
  void require_conclusive(TargetResult& result) const;

  void note(const std::string& text);  // once for each text

  // Saves it, and prints it unless it is about to be shrunk.
  void add_reproducer(TargetResult& result, Reproducer reproducer);

  void print(std::string_view text) const;
  std::string describe(const report::SavedFinding& saved, std::string_view more_options = {}) const;

 private:
  const Program& program_;
  const Options& options_;
  report::Results& results_;
  OutputFolder out_;
  std::set<std::string> notes_;
};

// The ids of its findings that need no more work, of its warnings, and of what was suppressed.
std::vector<std::string> settled_ids(const TargetResult& result, bool strict);

}  // namespace warpdiff::campaign
