// What a guard controls.
#pragma once

#include <unordered_map>

#include "sim/program.hpp"

namespace warpdiff::checks::definedness {

class Decisions {
 public:
  explicit Decisions(const sim::Program& program) : program_(program) {}

  // Whether the op's guard decides that something happens which the host or other blocks could see. The slow path of
  // sinf, or a running maximum, does not: its result may yet be thrown away.
  bool has_effects(const sim::Op& op);

 private:
  std::uint32_t end() const { return static_cast<std::uint32_t>(program_.ops.size()); }
  std::vector<std::uint32_t> successors(std::uint32_t pc) const;
  void find_joins();

  const sim::Program& program_;
  std::vector<std::uint32_t> joins_;  // each op's immediate post-dominator; `end()` is the end of any function
  std::unordered_map<const sim::Op*, bool> known_;
};

}  // namespace warpdiff::checks::definedness
