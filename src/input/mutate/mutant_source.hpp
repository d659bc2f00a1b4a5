#pragma once

#include "input/mutate/steering.hpp"
#include "input/values/source.hpp"

namespace warpdiff::input {

// A parent input with a few draws changed. Mutating at the draw keeps every value valid, also where an earlier change
// has moved a later domain.
class MutantSource : public Source {
 public:
  // Some mutants take parts of `second_parent`, and some are steered by `operands`, which work best if they come from
  // the parent's own run. Both parents must outlive the case; the operands are read only here.
  // Mutants of one `style` undergo the same kinds of change, at other places and with other values. A few in a row are
  // much quicker to make, since the processor predicts their way through the mutators.
  MutantSource(const Input& parent, std::uint64_t seed, const Input* second_parent = nullptr,
               std::span<const Operands> operands = {}, std::optional<std::uint64_t> style = {});
  void begin(Input& record) override;
  void fill(const Domain& domain, const Progress& progress, Value& value) override;

 private:
  enum class Plan : std::uint8_t {
    from_scratch,
    mutate,
    steer,
    resettle,   // the same values, under another poison and schedule
    mix_draws,  // each draw from either parent
    cut,        // every sequence from the first parent up to one share of its size, so that parallel ones stay so
    graft,      // a part of the second parent's draw in one of the first's
  };

  Plan choose_plan(bool has_operands);
  void inherit(const Domain& domain, const Value& inherited, Value& value);
  void cross(const Value& ours, const Value& theirs, bool is_due, Mutation& mutation);

  const Input* parent_;
  const Input* second_parent_;
  Random random_;
  Random style_;
  Plan plan_;
  std::size_t surely_changed_;  // a position among the draws
  double cut_share_ = 0;
  std::optional<Steering> steering_;
};

}  // namespace warpdiff::input
