// What a guard controls.
#pragma once

#include <set>
#include <tuple>
#include <unordered_map>

#include "sim/program.hpp"

namespace warpdiff::checks::definedness {

enum class Effect : std::uint8_t { none, within_block, visible };

class Decisions {
 public:
  explicit Decisions(const sim::Program& program) : program_(program) {}

  // What happens on one side of the op's guard and not on the other. For the slow path of sinf, or for two ways to
  // compute what is stored at one address, that is nothing: the result may yet be thrown away.
  Effect effect_of(const sim::Op& op);

 private:
  using Effects = std::set<std::tuple<Effect, std::uint32_t, std::int64_t>>;  // and the row and offset of the address

  Effects effects_between(std::uint32_t first, std::uint32_t join) const;
  std::uint32_t end() const { return static_cast<std::uint32_t>(program_.ops.size()); }
  std::vector<std::uint32_t> successors(std::uint32_t pc) const;
  std::vector<std::uint32_t> postorder_from_end() const;
  void find_joins();

  const sim::Program& program_;
  std::vector<std::uint32_t> joins_;  // each op's immediate post-dominator; `end()` is the end of any function
  std::unordered_map<const sim::Op*, Effect> known_;
};

}  // namespace warpdiff::checks::definedness
