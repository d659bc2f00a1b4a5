#include "results/findings/finding.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/hash.hpp"

namespace warpdiff {

std::string Finding::id(std::string_view target) const {
  const std::uint64_t hash = stable_hash(target, place.key + (is_warning ? 1 : 0));
  return fmt::format("{}-{:06x}", name_of(kind), hash & 0xffffff);
}

bool may_run_unguarded(const std::vector<Finding>& findings) {
  return std::all_of(findings.begin(), findings.end(), [](const Finding& finding) {
    switch (finding.kind) {
      case Kind::mismatch:
      case Kind::uninitialized_read:
      case Kind::data_race:
      case Kind::host_crash: return true;
      case Kind::cuda_error: return finding.side == Side::host;
      // A copy that is out of bounds counts too, since a hang that follows it is not reported.
      case Kind::out_of_bounds:
      case Kind::misaligned_access:
      case Kind::barrier_divergence:
      case Kind::invalid_launch:
      case Kind::hang:
      case Kind::assertion: break;
    }
    return finding.is_warning;
  });
}

Finding host_finding(Kind kind, std::string_view what, std::string message) {
  return {.kind = kind, .place = named_place(what), .message = std::move(message), .side = Side::host};
}

Place named_place(std::string_view name) { return {.text = std::string(name), .key = stable_hash(name)}; }

Place joint_place(const Place& a, const Place& b) {
  Place joint = std::pair(a.line, a.key) < std::pair(b.line, b.key) ? a : b;
  joint.key = a.key + b.key;
  return joint;
}

}  // namespace warpdiff
