// What `warpdiff mutate` has learnt of one target, and the forms in which that is shown and saved.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "results/protocol/kernel_mutant.hpp"
#include "results/report/results.hpp"
#include "support/files.hpp"

namespace warpdiff::mutation {

using protocol::KernelMutant;

struct Survivor {
  KernelMutant mutant;
  std::uint64_t cases = 0;
  bool has_changed_results = false;  // but only within a tolerance
};

struct UnjudgedMutant {
  KernelMutant mutant;
  std::string reason;
};

struct Score {
  std::string target;
  std::map<std::string, std::uint64_t> killed_by;  // the kind of finding
  std::vector<Survivor> survivors;                 // by file and line
  double seconds = 0;
  std::optional<double> least;  // from --min-score

  // These do not count towards the score.
  std::vector<KernelMutant> never_run;
  std::vector<UnjudgedMutant> unjudged;
  std::uint64_t equivalent = 0;
  std::uint64_t outside_diff = 0;

  std::uint64_t killed() const;
  std::uint64_t mutants() const { return killed() + survivors.size(); }
  std::optional<double> share() const;  // that were killed; empty without mutants
  bool is_too_low() const;
};
using Scores = std::vector<Score>;

// A line for the target, and then its survivors under their source lines.
std::string describe(const Score& score);

// The survivor's change, and what it did to the results.
std::string describe(const Survivor& survivor);

// The document of `report::to_json`, with each target's score.
std::string to_json(const report::Results& results, const Scores& scores);

// The file keeps what the HTML report shows. Reading throws an Error if it is damaged.
void save_score(const fs::path& file, const Score& score);
Score load_score(const fs::path& file);

}  // namespace warpdiff::mutation
