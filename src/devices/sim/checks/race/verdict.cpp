#include "devices/sim/checks/race/verdict.hpp"

#include <fmt/format.h>

#include "results/findings/source_place.hpp"

namespace warpdiff::checks::race {
namespace {

bool is_atomic_write(const Party& party) {
  return party.writes && party.intent.is_strong() && !party.intent.is_volatile;
}

// PTX makes volatile accesses atomic, so these are no races. But the values depend on timing, unless they are flags.
Hazard hazard_of_strong(const Conflict& c) {
  const Intent& earlier = c.earlier.intent;
  const Intent& later = c.later.intent;
  if (!c.is_within_block && std::min(earlier.scope, later.scope) == sim::Scope::block) return Hazard::narrow_scope;
  if (c.earlier.writes && c.later.writes) {
    const bool loses_write = (earlier.is_volatile || later.is_volatile) && !c.keeps_value && !later.observes;
    return loses_write ? Hazard::volatile_data : Hazard::none;
  }
  const Intent& read = c.earlier.writes ? later : earlier;
  return read.is_volatile && !read.decides ? Hazard::volatile_data : Hazard::none;
}

std::string_view name_of(const sim::Op& op) {
  if (op.ordering.is_async) return "asynchronous copy";
  constexpr std::array<std::string_view, 3> kPlain{"load", "store", "atomic"};
  constexpr std::array<std::string_view, 3> kVolatile{"volatile load", "volatile store", "atomic"};
  return (op.ordering.is_volatile ? kVolatile : kPlain).at(op.access.kind);
}

std::string_view remedy(const ThreadIndex& a, const ThreadIndex& b) {
  if (a.block != b.block)
    return "blocks are ordered only by __threadfence() and then an atomic flag, or by a new launch";
  return a.thread / kWarpSize != b.thread / kWarpSize ? "no __syncthreads() lies between them"
                                                      : "no __syncwarp() lies between them";
}

std::string_view explain(Hazard hazard, const sim::Site& earlier, const sim::Site& later) {
  switch (hazard) {
    case Hazard::narrow_scope: return "one of them is atomic only within its block";
    case Hazard::unfinished_copy: return "the copy has not been waited for";
    case Hazard::unfenced_handover: return "a flag hands the data over, but no __threadfence() comes before it";
    case Hazard::same_value: return "both store the same value in this case, which is harmless on current GPUs";
    case Hazard::volatile_data:
      return "volatile makes that legal, but with no barrier between them timing decides the value";
    case Hazard::stale_check: return "the value may have changed by the time the atomic that it decides on runs";
    case Hazard::plain_flag: return "the store sets a flag, so it should be atomic or volatile";
    case Hazard::unfenced_lock: return "both hold a lock, but no fence of enough scope follows one's atomicCAS";
    case Hazard::plain_load_under_debug: return "that is harmless if the load only prepares an atomic, which -G hides";
    default: return remedy(earlier.thread, later.thread);
  }
}

}  // namespace

Hazard hazard_of(const Conflict& c) {
  if (c.earlier.intent.is_strong() && c.later.intent.is_strong()) return hazard_of_strong(c);
  if (c.earlier.writes && c.later.writes && c.keeps_value) return Hazard::same_value;
  const Party& plain = c.earlier.intent.is_strong() ? c.later : c.earlier;
  const Party& other = c.earlier.intent.is_strong() ? c.earlier : c.later;
  if (!plain.writes && is_atomic_write(other)) {
    if (plain.intent.peeks) return Hazard::none;
    if (plain.intent.checks_first) return Hazard::stale_check;
    if (plain.intent.is_unoptimised) return Hazard::plain_load_under_debug;
  }
  const bool reads_flag = other.intent.observes && other.intent.decides && (!other.writes || other.intent.is_swap);
  return plain.writes && plain.has_fenced && reads_flag ? Hazard::plain_flag : Hazard::race;
}

Finding describe_race(Hazard hazard, const sim::Site& earlier, const sim::Site& later, std::string_view where) {
  const sim::Op& op = *later.op;
  return {.kind = Kind::data_race,
          .place = joint_place(earlier.place(), later.place()),
          .message = fmt::format("{}-byte {} at {}, by {} at {}, races with the {} by {} at {}; {}", op.access.size(),
                                 name_of(op), where, describe(*later.launch, later.thread),
                                 describe_with_callers(later.place()), name_of(*earlier.op),
                                 describe_thread(*earlier.launch, earlier.thread),
                                 describe_with_callers(earlier.place()), explain(hazard, earlier, later)),
          .is_warning = hazard >= Hazard::same_value};
}

}  // namespace warpdiff::checks::race
