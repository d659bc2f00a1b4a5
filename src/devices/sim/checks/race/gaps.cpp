#include "devices/sim/checks/race/gaps.hpp"

#include <fmt/format.h>

#include "results/findings/source_place.hpp"

namespace warpdiff::checks::race {

void Gaps::note_at_op(std::string_view reason, std::string_view what) {
  result_.note_unchecked(reason,
                         fmt::format("the instruction at {} {}", describe_position(kernel_->place_of(*op_)), what));
}

void Gaps::note_first(Gap gap) {
  noted_ |= 1U << static_cast<unsigned>(gap);
  switch (gap) {
    case Gap::none: return;
    case Gap::forgotten_history:
      return result_.note_unchecked("forgotten-history",
                                    "a launch made more accesses than the race check can hold, so races with its "
                                    "earlier accesses were not checked");
    case Gap::abandoned_search:
      return result_.note_unchecked("abandoned-race-search",
                                    "a launch synchronised through more flags and locks than the race check can "
                                    "follow, so some accesses were assumed to be ordered");
    case Gap::many_accesses:
      return result_.note_unchecked("many-accesses",
                                    "where three or more threads accessed the same bytes and no barrier of the block "
                                    "followed, only two of them were checked for races with the next access");
    case Gap::lock_order:
      return result_.note_unchecked("lock-order",
                                    "threads took a lock in only one order, so a race that needs another order was "
                                    "not checked; --schedule chooses another");
    case Gap::debug_build:
      return result_.note_unchecked("races-in-debug-build",
                                    "a kernel was built with -G, where the race check cannot tell flags from data, "
                                    "and so misses some races on counters and volatile data");
    case Gap::small_atomic:
      return result_.note_unchecked("small-atomics",
                                    "libcu++'s atomics on one or two bytes were checked for races only where they "
                                    "changed a byte");
    case Gap::unfenced_load:
      return note_at_op("proxy-fence",
                        "overwrites bytes that an ordinary load has read, without the fence.proxy.async that the PTX "
                        "ISA asks for between them");
    case Gap::unfenced_copy:
      return note_at_op("proxy-fence",
                        "uses the bytes of a cp.async or an st.async, without the fence.proxy.async that the PTX ISA "
                        "asks for after the wait");
    case Gap::changed_tensor_map:
      return note_at_op("changed-tensor-map",
                        "uses a tensor map that was changed after an earlier copy had used it; whether that copy was "
                        "complete by then was not checked");
    case Gap::warpgroup_order:
      return note_at_op("warpgroup-order",
                        "is free of races only if a wgmma, or one warp's wait for it, orders all four warps of a "
                        "warpgroup, which the PTX ISA does not promise");
    case Gap::cluster_scope:
      return note_at_op(
          "cluster-scope",
          "is free of races only if an arrival of .cta scope or a fence.mbarrier_init orders accesses for "
          "another block, which the PTX ISA does not promise");
    case Gap::copy_order:
      return note_at_op("copy-order",
                        "is free of races only if a copy that completes on an mbarrier also hands over what its thread "
                        "did before, which the PTX ISA does not promise");
  }
}

}  // namespace warpdiff::checks::race
