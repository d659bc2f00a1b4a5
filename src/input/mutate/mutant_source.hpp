#pragma once

#include "input/mutate/steering.hpp"
#include "input/values/source.hpp"

namespace warpdiff::input {

// Supplies a mutant: a parent input with a few draws changed. Each value is mutated when it is drawn, which keeps it
// valid even if an earlier change has altered its domain.
class MutantSource : public Source {
 public:
  // Some mutants take parts of `second_parent`. Some are steered by `operands`, which work best if they come from the
  // parent's own run. Both parents must outlive the case; the operands are read only by this constructor.
  //
  // `style` seeds the choice among kinds of change, so mutants of one style get the same kinds, at other places and
  // with other values. Several in a row are much faster to make, since the CPU predicts the mutators' branches.
  MutantSource(const Input& parent, std::uint64_t seed, const Input* second_parent = nullptr,
               std::span<const Operands> operands = {}, const std::optional<std::uint64_t>& style = {});
  void begin(Input& record) override;
  void fill(const Domain& domain, const CaseProgress& progress, Value& value) override;

 private:
  enum class Plan : std::uint8_t {
    from_scratch,
    mutate,
    steer,
    change_settings,  // the same values, under another poison and schedule
    mix_draws,        // each draw from either parent
    cut,              // all sequences switch parents at the same share of their size, so parallel ones still match
    splice,           // a part of one of the second parent's draws is written into the first parent's
  };

  Plan choose_plan(bool has_operands);
  void inherit(const Domain& domain, const Value& inherited, Value& value);
  void inherit_with_other_shape(const Domain& domain, Value tensor, Value& value);
  void cross(const Value& ours, const Value& theirs, bool must_change, Mutation& mutation);

  const Input* parent_;
  const Input* second_parent_;
  Random random_;
  Random style_;
  std::uint64_t schedule_seed_;
  Plan plan_;
  std::size_t changed_position_;  // the position of a draw that is always changed
  double cut_share_ = 0;
  std::optional<Steering> steering_;
};

}  // namespace warpdiff::input
