// Makes the mutants of the queued parents, one parent after another. Each parent's mutants may run about the same
// number of edges in all, so a cheap parent gets more mutants. Cost is counted in edges since time is not repeatable.
#pragma once

#include <memory>

#include "input/mutate/mutant_source.hpp"

namespace warpdiff::harness {

// An entry of the corpus.
struct Parent {
  input::Input input;
  std::vector<input::Operands> operands;  // of the comparisons in its own run

  // How many of its mutants ran recently, and what they cost in all. Both are halved each time that it is queued.
  double recent_cases = 0;
  double recent_cost = 0;
};

class MutantQueue {
 public:
  // Some mutants take parts of `second_parent`, which may be null. A parent of the usual cost gets `quota` mutants.
  void add(std::shared_ptr<Parent> parent, std::shared_ptr<const Parent> second_parent, std::uint64_t seed,
           std::size_t quota);
  std::size_t size() const { return entries_.size(); }

  // The next mutant, to run in that slot. Null once every queued parent has had its mutants.
  input::Source* next(std::size_t slot);

  // Call it once for each mutant, when its case has ended.
  void record_cost(std::size_t slot, std::uint64_t cost);

  // Removes the parents that have had any mutants. Call it only when no mutant is running.
  void remove_started();

 private:
  struct Entry {
    std::shared_ptr<Parent> parent;
    std::shared_ptr<const Parent> second_parent;
    Random random;
    std::size_t quota;
    std::size_t mutants = 0;  // made so far

    // Chooses the kinds of mutation. A few mutants in a row share it, which makes them quicker: see MutantSource.
    std::uint64_t mutator_seed = 0;
    std::size_t mutator_seed_uses_left = 0;
  };

  struct Slot {
    std::optional<input::MutantSource> source;
    Parent* parent = nullptr;
  };

  bool has_used_quota(const Entry& entry) const;

  std::vector<Entry> entries_;
  std::size_t current_ = 0;  // the position of the entry whose mutants are being made
  std::vector<std::unique_ptr<Slot>> slots_;
  double usual_cost_ = 0;  // of one mutant: a moving average over recent parents
};

}  // namespace warpdiff::harness
