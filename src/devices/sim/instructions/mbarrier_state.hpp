// An mbarrier object, and what the checks are told of each operation on it.
#pragma once

#include "devices/sim/observer.hpp"

namespace warpdiff::sim {

// The object's 8 bytes of shared memory. Their layout is opaque to a kernel.
struct Mbarrier {
  std::uint64_t pending : 20;
  std::uint64_t expected : 20;
  std::uint64_t has_copies : 1;   // the current phase waits for some
  std::uint64_t may_be_late : 1;  // the phase before did, and no thread has tested it since it ended
  std::int64_t bytes : 21;        // that asynchronous copies have yet to deliver
  std::uint64_t parity : 1;       // of the current phase
};
static_assert(sizeof(Mbarrier) == 8);

struct MbarrierUse {
  enum Action : std::uint8_t {
    kInit,
    kUpdate,         // a thread arrives, or changes the count of bytes
    kCopiedBytes,    // the asynchronous accesses that the lane has just made are complete
    kCopyArrival,    // all the lane's cp.async so far are complete
    kWaitForParity,  // test_wait.parity and try_wait.parity
    kWaitForState,
    kUninitialised,  // any other operation than kInit, on bytes that hold no mbarrier; it ends the launch
  };

  Action action;
  const Op& op;
  Warp& warp;
  LaneMask lanes;  // only a wait has several
  const ResolvedObject& object;
  std::uint64_t offset;  // in the object
  Mbarrier after;
  std::uint64_t arrivals = 0;
  std::int64_t bytes = 0;  // expected if positive, and delivered if negative
  bool ends_phase = false;
  bool passes = false;  // a wait finds its phase complete

  bool is_wait() const { return action == kWaitForParity || action == kWaitForState; }
  // It differs for any two mbarriers of resident blocks, by whichever address they are reached.
  const void* identity() const { return object.storage + offset; }
};

}  // namespace warpdiff::sim
