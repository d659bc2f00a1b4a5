// What a guard controls.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

#include "devices/sim/decode/program.hpp"

namespace warpdiff::checks::definedness {

enum class Effect : std::uint8_t { none, within_block, visible };

// What happens on one side of an op's guard and not on the other. For the slow path of sinf, or for two ways to compute
// what is stored at one address, that is nothing: the result may yet be thrown away.
struct Decision {
  Effect effect = Effect::none;
  std::set<std::uint32_t> visible_pcs;
  std::uint32_t join = 0;  // where the sides meet
};

class Decisions {
 public:
  explicit Decisions(const sim::Program& program) : program_(program) {}

  const Decision& at(const sim::Op& op);

  // Whether undefined rows can bring about a visible effect with no defined guard, such as a bounds check, on the way.
  bool is_made_by(const sim::Op& op, const std::function<bool(sim::Row)>& is_undefined);

 private:
  // Their pcs, by effect and by the row and offset of the address.
  using Effects = std::multimap<std::tuple<Effect, std::uint32_t, std::int64_t>, std::uint32_t>;

  Effects effects_between(std::uint32_t first, std::uint32_t join) const;
  std::uint32_t end() const { return static_cast<std::uint32_t>(program_.ops.size()); }
  std::vector<std::uint32_t> successors(std::uint32_t pc) const;
  std::vector<std::uint32_t> postorder_from_end() const;
  void find_joins();

  const sim::Program& program_;
  std::vector<std::uint32_t> joins_;  // each op's immediate post-dominator; `end()` is the end of any function
  std::unordered_map<const sim::Op*, Decision> known_;
};

}  // namespace warpdiff::checks::definedness
