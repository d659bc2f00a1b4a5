// Follows undefined bits through a warp's registers. Where it is unsure it takes a result as defined, since a false
// alarm costs more than a miss.
#pragma once

#include "devices/sim/checks/definedness/marks.hpp"
#include "devices/sim/execute/warp.hpp"

namespace warpdiff::checks::definedness {

// How an op's result depends on its operands.
enum class Rule : std::uint8_t {
  mixes,  // any undefined bit spoils all
  copies,
  converts,  // one integer type to another, perhaps in registers that are wider than both
  packs,
  unpacks,
  selects,
  ands,
  ors,
  flips,
  shifts_left,
  shifts_right,
  adds,        // a bit depends on those below it
  multiplies,  // likewise, and zero wins
  tests_equality,
  rearranges,  // in ways that are not followed
};

Rule rule_for(const sim::Op& op);

class RegisterMarks {
 public:
  bool empty() const { return marked_.empty(); }
  void clear();

  sim::LaneMask undefined_lanes(sim::Row row) const { return row.id < rows_.size() ? rows_[row.id].lanes : 0; }

  // Whether any of its rows, or its guard, has an undefined lane.
  bool concern(const sim::Op& op) const {
    sim::LaneMask lanes = op.is_guarded ? undefined_lanes(op.guard) : 0;
    for_each_row(op, [&](sim::Row row) { lanes |= undefined_lanes(row); });
    return lanes != 0;
  }

  Mark get(sim::Row row, unsigned lane) const;
  void set(sim::Row row, unsigned lane, Mark mark);
  void define(sim::Row row, sim::LaneMask lanes);

  // Where any of the op's sources is undefined, and the first such mark in one of those lanes.
  sim::LaneMask undefined_sources(const sim::Op& op) const;
  Mark first_source(const sim::Op& op, unsigned lane) const;

  void define_results(const sim::Op& op, sim::LaneMask lanes);

  // Call it before the op runs.
  void propagate(Rule rule, const sim::Op& op, sim::Warp& warp, sim::LaneMask lanes);

 private:
  struct RowState {
    sim::LaneMask lanes = 0;  // the undefined ones
    std::uint32_t index = 0;  // in `marked_`, if there are any
  };

  struct MarkedRow {
    std::uint32_t id;
    std::array<Mark, kWarpSize> marks;
  };

  Mark result_of(Rule rule, const sim::Op& op, sim::Warp& warp, unsigned lane) const;

  std::vector<RowState> rows_;  // by id
  std::vector<MarkedRow> marked_;
};

// As many bits as the row has.
std::uint64_t all_bits_of(sim::Row row);

}  // namespace warpdiff::checks::definedness
