// Infers from a kernel's code what each of its accesses is for. PTX does not say which loads read a flag, that is, a
// value that one thread writes to tell another that data is ready.
#pragma once

#include "devices/sim/checks/race/gaps.hpp"
#include "devices/sim/decode/decoded_kernel.hpp"

namespace warpdiff::checks::race {

struct AccessPurpose {
  sim::MemoryScope scope = sim::MemoryScope::none;  // the scope within which it is atomic; none for a plain access
  bool is_volatile = false;
  bool feeds_branch = false;    // the value that it reads decides a branch
  bool result_is_used = false;  // it is atomic, and its thread uses the value, so it may acquire a flag
  bool is_polled = false;  // as `result_is_used`, and the value is tested for equality, as a flag or the last ticket is
  bool prepares_cas = false;   // a plain load whose value an atomicCAS expects, and so checks
  bool guards_atomic = false;  // a plain load that decides whether an atomic on the same address runs
  bool is_cas = false;         // atomicCAS
  bool is_mbarrier = false;
  bool completes_copy = false;     // on an mbarrier, for a cp.async or a bulk copy
  bool is_widened = false;         // libcu++ builds an atomic on a byte from one on the surrounding word
  bool is_unoptimised = false;     // under -G every intrinsic is a call, which hides all of the above
  bool has_unused_middle = false;  // a load that nvcc widened
  bool needs_proxy_fence = false;  // a write that a bulk copy, a wgmma or a tensor map sees only after such a fence
  sim::Proxy proxy = sim::Proxy::generic;  // by which it may miss those writes
  Gap gap = Gap::none;                     // what is not checked if this op runs
  // And what is not checked if an access by the async proxy follows it without a proxy fence.
  Gap gap_without_fence = Gap::none;

  // flag_sources.hpp explains these.
  bool feeds_flag = false;        // a plain load that some flag depends on
  bool depends_on_loads = false;  // it writes such a flag
  bool passes_on_loads = false;   // it is strong, in a kernel that has such a flag

  // library_races.hpp explains these.
  bool is_ignored = false;
  bool may_rewrite_input = false;  // a store that does not race with loads if it changes nothing
  bool may_discard = false;        // a store that does not race with other lanes that run it

  // PTX calls atomic and volatile accesses strong.
  bool is_strong() const { return scope != sim::MemoryScope::none; }
};

// Indexed by pc.
std::vector<AccessPurpose> purposes_of(const sim::DecodedKernel& kernel);

}  // namespace warpdiff::checks::race
