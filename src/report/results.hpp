// What a command found, as the one record behind its text, its JSON and its exit status.
#pragma once

#include <deque>

#include "protocol/messages.hpp"
#include "report/coverage.hpp"
#include "support/error.hpp"
#include "support/process.hpp"

namespace warpdiff::report {

struct SavedFinding {
  Reproducer reproducer;
  std::string input_path;
  std::uint64_t input_count = 1;  // in a replay, how many inputs showed it
};

struct TargetResult {
  std::string name;
  std::string device;  // empty if none was reached
  protocol::Statistics statistics;
  std::uint64_t adapted = 0;
  std::vector<std::string> errors;
  std::vector<Finding> warnings;
  std::vector<Finding> suppressed;
  std::vector<SavedFinding> findings;
  std::optional<Termination> program_end;  // of an ordinary program

  SavedFinding* find(const Finding& finding);
  ExitStatus status() const;
};

struct Results {
  std::deque<TargetResult> targets;
  std::vector<std::string> errors;  // that belong to no target
  Suppressions suppressions;
  std::optional<Coverage> coverage;  // of a search

  // Adds it if it is new.
  TargetResult& target(const std::string& name);

  // For a command that could not finish. No target is left looking clean.
  void abort(const std::string& why);

  // The suppressed ids that no target showed.
  std::vector<std::string> unmatched_suppressions() const;

  ExitStatus status() const;
};

// A line for each target that ran, such as "murmur2 (sim): clean, 10,000 cases in 0.4 s", and then those on
// suppressions and coverage.
std::string summarize(const Results& results);

// A line for each suppressed finding, and for each suppression that matched nothing.
std::string summarize_suppressions(const Results& results);

std::string to_json(const Results& results);

std::string names_to_json(const std::vector<std::string>& targets);

// A document shaped like a finding's `values`.
std::string to_json(const input::Input& input);

}  // namespace warpdiff::report
