// The limits of the race check. A case that meets one says so in its result.
#pragma once

#include <cstdint>

#include "devices/sim/checks/race/sync_graph.hpp"
#include "devices/sim/decode/decoded_kernel.hpp"
#include "results/case_result.hpp"

namespace warpdiff::checks::race {

enum class Gap : std::uint8_t {
  none,
  forgotten_history,
  abandoned_search,
  many_accesses,
  lock_order,
  debug_build,
  small_atomic,
  // The PTX ISA does not promise these orders, but widely used kernels rely on them.
  unfenced_load,
  unfenced_copy,
  changed_tensor_map,
  warpgroup_order,
  cluster_scope,
  copy_order,
};

class Gaps {
 public:
  explicit Gaps(CaseResult& result) : result_(result) {}

  void begin_launch(const sim::DecodedKernel& kernel) {
    kernel_ = &kernel;
    noted_ = 0;
  }
  // The op whose order is being checked. The note on an order that is not promised names its line.
  void now_at(const sim::Op& op) { op_ = &op; }

  bool is_noted(Gap gap) const { return (noted_ >> static_cast<unsigned>(gap) & 1) != 0; }
  void note(Gap gap) {
    if (!is_noted(gap)) note_first(gap);
  }

  // If a search has given up, the answer is yes, since a false alarm costs more than a missed race.
  bool counts_as_ordered(Answer answer) {
    if (answer == Answer::unknown) note(Gap::abandoned_search);
    return answer != Answer::no;
  }

 private:
  void note_first(Gap gap);
  void note_at_op(std::string_view reason, std::string_view what);

  CaseResult& result_;
  const sim::DecodedKernel* kernel_ = nullptr;
  const sim::Op* op_ = nullptr;
  unsigned noted_ = 0;  // a bit for each Gap
};

}  // namespace warpdiff::checks::race
