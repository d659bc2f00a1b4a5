// The simulator announces what happens; checks decide what that means.
#pragma once

#include <span>

#include "devices/sim/decode/program.hpp"

namespace warpdiff::sim {

// One thread at one op.
struct Site {
  const Program* program;
  const Launch* launch;
  const Op* op;
  ThreadIndex thread;

  const Place& place() const { return program->place_of(*op); }
};

struct BadAccess {
  Site site;
  Warp& warp;
  Address address;        // generic
  const Extent* nearest;  // the object that it hit or came closest to, or null; allocations have no name here
};

// The object that an address falls into or next to, as one warp sees it.
struct Target {
  const Extent* extent = nullptr;  // null if there is none, or this access may not touch it
  Address begin = 0;
  std::uint64_t size = 0;
  std::uint8_t* storage = nullptr;
  ptx::Space space = ptx::Space::global;  // `constant` for all that kernels cannot write
  std::size_t storage_offset = 0;         // in a block's shared or a thread's local storage
  std::size_t lane_stride = 0;            // nonzero where each thread has its own
  bool is_host_memory = false;            // which the host reads and writes unseen
  bool belongs_to_calls = false;          // a parameter or the stack, which calls write unannounced
  const Extent* piece = nullptr;          // the only part of it that may be touched, if the target has declared one

  bool contains(Address address, unsigned bytes) const {
    if (piece != nullptr) [[unlikely]] {
      return piece->contains(address, bytes);
    }
    return address - begin < size && bytes <= size - (address - begin);
  }
};

// What one op did to one object. Each lane touched `op.access.used_size` bytes.
struct Accesses {
  enum Pattern : std::uint8_t {
    kScattered,
    kUniform,     // all have one offset
    kContiguous,  // the lanes are neighbours, and each begins where the one before it ends
  };

  Accesses(const Op& of_op, Warp& by_warp) : op(of_op), warp(by_warp) {}

  const Op& op;
  Warp& warp;
  Target target;
  LaneMask lanes = 0;
  LaneMask changed = 0;  // those that left other bytes than they found
  Pattern pattern = kScattered;
  bool is_known_aligned = false;
  std::array<std::uint64_t, kWarpSize> offsets;  // set only for those lanes

  std::uint64_t first_offset() const { return offsets[std::countr_zero(lanes)]; }
};

// Warps that pass a barrier together.
struct Meeting {
  std::span<Warp* const> warps;
  std::span<const Site> sites;  // one thread for each op that any waits at
  unsigned barrier;
  bool is_for_whole_block;
  std::optional<ThreadIndex> exited;  // a thread that would have been waited for
};

struct LaunchState;

class Observer {
 public:
  virtual ~Observer() = default;

  // The host's side. Ranges lie within one object.
  virtual void on_case_begin() {}
  virtual void on_case_end() {}
  virtual void on_fresh_memory(Address /*begin*/, std::size_t /*size*/) {}  // a whole object, from the heap too
  virtual void on_release(const Extent& /*object*/) {}
  virtual void on_upload(Address /*to*/, std::size_t /*size*/) {}  // or a fill
  virtual void on_copy(const GlobalObject& /*into*/, Address /*to*/, Address /*from*/, std::size_t /*size*/) {}
  virtual void on_download(ByteView /*host*/, Address /*from*/) {}
  virtual bool trace_mismatch(ByteView /*wrong*/) { return false; }  // as Device::trace_mismatch

  // Blocks that are resident together have different slots, numbered from 0.
  virtual void on_launch(const LaunchState& /*launch*/) {}
  virtual void on_block(unsigned /*slot*/, std::uint64_t /*index*/) {}

  // The two most frequent events go only to the observers that ask for them.
  virtual bool follows_data() const { return false; }

  // After it has happened.
  virtual void on_access(const Accesses& /*accesses*/) {}

  // The lanes are at the op, whatever its guard says. Only for a warp that an observer has asked to `watch`.
  virtual void on_step(const Op& /*op*/, Warp& /*warp*/, LaneMask /*lanes*/) {}

  // Likewise of a setp, but only while operands are traced.
  virtual void on_comparison(const Op& /*op*/, Warp& /*warp*/, LaneMask /*lanes*/) {}

  // The lane's printf has read those bytes.
  virtual void on_print(const Accesses& /*accesses*/) {}

  // The lanes are about to run it together.
  virtual void on_collective(const Op& /*op*/, Warp& /*warp*/, LaneMask /*lanes*/) {}

  // A fence, or what completes asynchronous copies: see Op::role.
  virtual void on_ordering(const Op& /*op*/, Warp& /*warp*/, LaneMask /*lanes*/) {}

  // Outside every object of its state space. A load yields zero, and a store is dropped.
  virtual void on_stray_access(const BadAccess& /*access*/) {}

  // It is carried out bytewise.
  virtual void on_misaligned_access(const BadAccess& /*access*/) {}

  // A warp has come to a barrier with a count of threads, which it need not wait at.
  virtual void on_arrival(Warp& /*warp*/, unsigned /*barrier*/) {}
  virtual void on_barrier(const Meeting& /*meeting*/) {}

  // A warp collective names a lane that waits at another op. The lanes that are there go on without it.
  virtual void on_split_collective(const Site& /*waiting*/, const Site& /*elsewhere*/) {}

  // These end the launch.
  virtual void on_deadlock(const Site& /*site*/, unsigned /*barrier*/, unsigned /*arrived*/, unsigned /*expected*/) {}
  virtual void on_illegal_operation(const Site& /*site*/, std::string_view /*what*/) {}
  virtual void on_assertion(const Site& /*site*/) {}
  virtual void on_endless_loop(const Site& /*site*/, std::optional<std::uint32_t> /*limit, unless proven*/) {}
};

using Observers = std::vector<std::unique_ptr<Observer>>;

template <class Event, class... Args>
void announce(const Observers& observers, Event event, Args&&... args) {
  for (const auto& observer : observers) (*observer.*event)(args...);
}

}  // namespace warpdiff::sim
