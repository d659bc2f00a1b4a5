// What the commands share: their options, their results, and how both reach the user.
#pragma once

#include <set>

#include "input/format/seed.hpp"
#include "results/report/results.hpp"
#include "tool/campaign/campaign_edges.hpp"
#include "tool/workspace/output_folder.hpp"
#include "tool/workspace/program.hpp"

namespace warpdiff::tool {

using report::TargetResult;

struct Options {
  std::vector<std::string> targets;  // empty for all
  protocol::Settings settings;
  std::set<std::string> sanitizers;  // for a program that is given as source
  fs::path out = "warpdiff-out";
  bool json = false;
  bool raw = false;
  bool takes_raw_crashes = false;  // as `raw` does, but only files that libFuzzer named
  bool names_repeats = true;       // each further input that shows a finding
  bool gathers_coverage = false;   // of replays
  double shrink_seconds = Job().shrink_seconds;
};

class CommandContext {
 public:
  CommandContext(const Program& program, const Options& options, report::Results& results)
      : program_(program), options_(options), results_(results), out_(options.out) {}

  const Program& program() const { return program_; }
  const Options& options() const { return options_; }
  const OutputFolder& out() const { return out_; }
  TargetResult& result(const std::string& target) const { return results_.target(target); }

  const report::Results& results() const { return results_; }
  Footprints& footprints() { return footprints_; }

  // Puts into the results what the footprints come to.
  void resolve_coverage() const;

  // Throws an Error that names the file if it is damaged, or past the limit of size.
  input::Seed load_input(const fs::path& file) const { return input::Seed::load(file, options_.settings.limits); }

  Job make_job(Job::Command command) const;

  // Takes the events that mean the same to every command: device, note, warning, suppressed and reproducer.
  void receive(TargetResult& result, const Event& event);

  // Notes the warnings and the suppressed among the findings, and returns those that make the exit status 1.
  std::vector<Finding> sort_out(TargetResult& result, const std::vector<Finding>& findings) const;

  void add_warning(TargetResult& result, const Finding& warning) const;
  static void add_suppressed(TargetResult& result, const Finding& finding);
  void add_error(TargetResult& result, const std::string& text) const;

  // What did not run never counts as passed.
  void require_conclusive(TargetResult& result) const;

  void note(const std::string& text);  // once for each text

  // Saves it, and prints it unless it is about to be shrunk.
  void add_reproducer(TargetResult& result, Reproducer reproducer) const;

  // Throws an Error if it cannot. Its `input_path` is then empty, unless an earlier input is there.
  void save(report::SavedFinding& saved, OutputFolder::Replace replace) const;

  // For what stops the work on every target, such as a full disk.
  void abort(const std::string& why) const;
  bool has_aborted() const { return !results_.errors.empty(); }

  // Called before anything is printed, by a command that keeps something on the screen.
  void before_printing(std::function<void()> make_room) { make_room_ = std::move(make_room); }

  void print(std::string_view text) const;
  std::string describe(const report::SavedFinding& saved, std::string_view more_options = {}) const;

  // As report::replay_options, and those that a source file is built with.
  std::string replay_options(const std::string& target, const Finding& finding) const;

 private:
  const Program& program_;
  const Options& options_;
  report::Results& results_;
  OutputFolder out_;
  Footprints footprints_;
  std::set<std::string> notes_;
  std::function<void()> make_room_ = [] {};
};

}  // namespace warpdiff::tool
