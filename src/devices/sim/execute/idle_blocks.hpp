// A launcher with a fixed grid starts many blocks whose threads all leave at the first `if (i < n)`. Arithmetic on
// ranges proves that for the rest of the grid at once, so those blocks need not run.
#pragma once

#include "devices/sim/execute/block.hpp"

namespace warpdiff::sim {

class IdleBlocks {
 public:
  explicit IdleBlocks(LaunchState& state);

  // Every thread of the blocks from that one on exits, and only computes before. `started` is any block of the launch.
  std::uint64_t find_first(const Block& started);

  // Leaves the edge counts as running those blocks would have.
  void skip_from(std::uint64_t first);

 private:
  // Of values without a sign. A predicate is 0 or 1.
  struct Range {
    std::uint64_t low = 0;
    std::uint64_t high = ~std::uint64_t{0};
  };

  enum class Operation : std::uint8_t {
    other,
    copy,
    add,
    multiply,
    shift_left,
    shift_right,
    less,
    less_or_equal,
    greater,
    greater_or_equal,
    both,
    either
  };

  struct Step {
    Operation operation = Operation::other;
    unsigned value_bits = 0;  // what its operands must fit into, so that no sign or narrower type matters
  };

  static Step step_of(const Op& op);
  static Range whole_range(Row row);
  void note_fixed_rows(const Block& started);
  void note_block_rows(std::uint64_t first);
  bool are_idle_from(std::uint64_t first);
  std::optional<bool> passes_guard(const Op& op);
  Range range_of(Row row) const;
  Range result_of(const Op& op, Step step) const;

  LaunchState& state_;
  std::vector<Step> steps_;      // of the ops from the entry on
  std::vector<Row> fixed_rows_;  // those that the steps read, and that are set before any thread starts
  std::vector<std::pair<std::uint32_t, Range>> known_;  // by Row::id; the last for a row counts
  std::size_t fixed_count_ = 0;                         // of `known_`
  std::vector<std::uint32_t> edges_;                    // on the way that was proven last
};

}  // namespace warpdiff::sim
