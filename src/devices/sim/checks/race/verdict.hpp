// What it means that two accesses to the same bytes, one of them a write, are not ordered.
#pragma once

#include "devices/sim/checks/race/intent.hpp"
#include "devices/sim/observer.hpp"
#include "results/findings/finding.hpp"

namespace warpdiff::checks::race {

enum class Hazard : std::uint8_t {
  none,
  // Findings.
  race,
  narrow_scope,
  unfinished_copy,
  unfenced_handover,
  // Warnings.
  same_value,
  volatile_data,
  plain_flag,
  unfenced_lock,
  stale_check,
  plain_load_under_debug,
};

struct Party {
  const Intent& intent;
  bool writes;
  bool has_fenced;  // some thread of its block has
};

struct Conflict {
  Party earlier;
  Party later;
  bool is_within_block;
  bool keeps_value;  // the later one writes what is there
};

Hazard hazard_of(const Conflict& conflict);

// `where` describes the address.
Finding describe_race(Hazard hazard, const sim::Site& earlier, const sim::Site& later, std::string_view where);

}  // namespace warpdiff::checks::race
