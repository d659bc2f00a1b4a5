#pragma once

#include "input/operands.hpp"
#include "input/source.hpp"
#include "support/random.hpp"

namespace warpdiff::input {

// A parent input with a few draws changed. Mutating at the draw keeps every value valid, also where an earlier change
// has moved a later domain.
class MutantSource : public Source {
 public:
  // Some mutants take parts of `second_parent`, and some are steered by `operands`, which work best if they come from
  // the parent's own run. All three must outlive the case.
  MutantSource(const Input& parent, std::uint64_t seed, const Input* second_parent = nullptr,
               std::span<const Operands> operands = {});
  void begin(Input& record) override;
  void fill(const Domain& domain, const Progress& progress, Value& value) override;

 private:
  void inherit(const Domain& domain, const Value& inherited, Value& value);

  const Input* parent_;
  [[maybe_unused]] const Input* second_parent_;
  std::span<const Operands> operands_;
  Random random_;
  bool from_scratch_;
  std::size_t surely_mutated_;  // a position among the draws
};

}  // namespace warpdiff::input
