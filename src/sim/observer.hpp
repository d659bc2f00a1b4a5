// The simulator announces what happens; checks decide what that means.
#pragma once

#include <span>

#include "sim/program.hpp"

namespace warpdiff::sim {

// One thread at one op.
struct Site {
  const Program* program;
  const runtime::Launch* launch;
  const Op* op;
  runtime::ThreadIndex thread;

  const Place& place() const { return program->place_of(*op); }
};

struct BadAccess {
  Site site;
  Address address;                 // generic
  const runtime::Extent* nearest;  // the object that it hit or came closest to, or null; allocations have no name here
};

class Observer {
 public:
  virtual ~Observer() = default;

  // Outside every object of its state space. A load yields zero, and a store is dropped.
  virtual void on_stray_access(const BadAccess& /*access*/) {}

  // It is carried out bytewise.
  virtual void on_misaligned_access(const BadAccess& /*access*/) {}

  // Every live thread of a block waits at a barrier. `waiting` has one thread for each op that any waits at.
  virtual void on_barrier(std::span<const Site> /*waiting*/, std::optional<runtime::ThreadIndex> /*exited*/) {}

  // A warp collective names a lane that waits at another op. The lanes that are there go on without it.
  virtual void on_split_collective(const Site& /*waiting*/, const Site& /*elsewhere*/) {}

  // These two end the launch.
  virtual void on_assertion(const Site& /*site*/) {}
  virtual void on_endless_loop(const Site& /*site*/, std::uint32_t /*iterations*/) {}
};

using Observers = std::vector<std::unique_ptr<Observer>>;

}  // namespace warpdiff::sim
