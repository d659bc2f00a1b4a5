#pragma once

#include "input/source.hpp"
#include "support/random.hpp"

namespace warpdiff::input {

// A parent input with a few draws changed. Mutating at the draw keeps every value valid, also where an earlier change
// has moved a later domain.
class MutantSource : public Source {
 public:
  MutantSource(const Input& parent, std::uint64_t seed);
  void begin(Input& record) override;
  void fill(const Domain& domain, const Progress& progress, Value& value) override;

 private:
  void inherit(const Domain& domain, const Value& inherited, Value& value);

  const Input* parent_;
  Random random_;
  bool from_scratch_;
  std::size_t surely_mutated_;  // a position among the draws
};

}  // namespace warpdiff::input
