// Infers from a kernel's code what each of its accesses is for. PTX does not say which loads read a flag, that is, a
// value that one thread writes to tell another that data is ready.
#pragma once

#include "devices/sim/decode/decoded_kernel.hpp"

namespace warpdiff::checks::race {

struct AccessPurpose {
  sim::MemoryScope scope = sim::MemoryScope::none;  // the scope within which it is atomic; none for a plain access
  bool is_volatile = false;
  bool feeds_branch = false;    // the value that it reads decides a branch
  bool result_is_used = false;  // it is atomic, and its thread uses the value, so it may acquire a flag
  bool is_polled = false;  // as `result_is_used`, and the value is tested for equality, as a flag or the last ticket is
  // A plain load whose value feeds an atomicCAS, or lets the thread skip an atomic that would be harmless.
  bool feeds_retry_atomic = false;
  bool guards_atomic = false;  // a plain load that decides whether an atomic on the same address runs
  bool is_cas = false;         // atomicCAS
  bool is_mbarrier = false;
  bool is_widened = false;      // libcu++ builds an atomic on a byte from one on the surrounding word
  bool is_unoptimised = false;  // under -G every intrinsic is a call, which hides all of the above

  // PTX calls atomic and volatile accesses strong.
  bool is_strong() const { return scope != sim::MemoryScope::none; }
};

// Indexed by pc.
std::vector<AccessPurpose> purposes_of(const sim::DecodedKernel& kernel);

}  // namespace warpdiff::checks::race
