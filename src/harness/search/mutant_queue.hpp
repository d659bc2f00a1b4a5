// The mutants of some parents, in turn. Parents get about equal shares of work, so a cheap one gets more mutants. Time
// would not be repeatable, so work is counted in edges.
#pragma once

#include <memory>

#include "input/mutate/mutant_source.hpp"

namespace warpdiff::harness {

// An entry of the corpus.
struct Parent {
  input::Input input;
  std::vector<input::Operands> operands;
  double recent_work = 0;  // of its recent mutants, which are so many:
  double recent_cases = 0;
};

class MutantQueue {
 public:
  // `share` is how many mutants a parent of the usual cost gets.
  void add(std::shared_ptr<Parent> parent, std::shared_ptr<const Parent> mate, std::uint64_t seed, std::size_t share);
  std::size_t turns() const { return turns_.size(); }

  // Null once all parents have had their turn.
  input::Source* next(std::size_t slot);

  // For each that `next` gave.
  void charge(std::size_t slot, std::uint64_t work);

  // Once all have been charged. Drops the turns that have begun.
  void forget_begun();

 private:
  struct Turn {
    std::shared_ptr<Parent> parent;
    std::shared_ptr<const Parent> mate;
    Random random;
    std::size_t share;
    std::size_t cases = 0;
    std::uint64_t style = 0;
    std::size_t left_in_style = 0;
  };

  struct Slot {
    std::optional<input::MutantSource> source;
    Parent* parent = nullptr;
  };

  bool is_over(const Turn& turn) const;

  std::vector<Turn> turns_;
  std::size_t current_ = 0;
  std::vector<std::unique_ptr<Slot>> slots_;
  double usual_work_ = 0;  // of one mutant, for recent parents
};

}  // namespace warpdiff::harness
