#include "results/findings/finding.hpp"

#include <fmt/format.h>

#include "support/hash.hpp"

namespace warpdiff {

std::string Finding::id(std::string_view target) const {
  const std::uint64_t hash = stable_hash(target, place.key + (is_warning ? 1 : 0));
  return fmt::format("{}-{:06x}", name_of(kind), hash & 0xffffff);
}

Place named_place(std::string_view name) { return {.text = std::string(name), .key = stable_hash(name)}; }

Place joint_place(const Place& a, const Place& b) {
  Place joint = std::pair(a.line, a.key) < std::pair(b.line, b.key) ? a : b;
  joint.key = a.key + b.key;
  return joint;
}

}  // namespace warpdiff
