// Works out from a kernel's control flow what depends on each guard, to tell whether a branch on an uninitialised value
// matters.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

#include "devices/sim/decode/decoded_kernel.hpp"

namespace warpdiff::checks::definedness {

// A store to shared memory is `within_block`. A global store or atomic, an assert and a printf are `visible`.
enum class Effect : std::uint8_t { none, within_block, visible };

// The effects that happen on one side of an op's guard and not on the other. There are none for the slow path of sinf,
// or for two ways to compute what is stored at one address, since that result may still be thrown away.
struct GuardEffects {
  Effect effect = Effect::none;
  std::set<std::uint32_t> visible_pcs;
  std::uint32_t join = 0;  // the pc at which the two sides reconverge
};

class GuardAnalysis {
 public:
  explicit GuardAnalysis(const sim::DecodedKernel& kernel) : kernel_(kernel) {}

  const GuardEffects& at(const sim::Op& op);

  // Whether undefined registers alone can cause a visible effect, with no defined guard, such as a bounds check, on the
  // way to it.
  bool depends_only_on_undefined(const sim::Op& op, const std::function<bool(sim::RegisterRef)>& is_undefined);

 private:
  // The pcs of effects, by the effect and by the register and offset of its address.
  using Effects = std::multimap<std::tuple<Effect, std::uint32_t, std::int64_t>, std::uint32_t>;

  Effects effects_between(std::uint32_t first, std::uint32_t join) const;
  std::uint32_t end() const { return static_cast<std::uint32_t>(kernel_.ops.size()); }
  std::vector<std::uint32_t> successors(std::uint32_t pc) const;
  std::vector<std::uint32_t> postorder_from_end() const;
  void find_joins();

  const sim::DecodedKernel& kernel_;
  std::vector<std::uint32_t> joins_;  // each op's immediate post-dominator; `end()` is the end of any function
  std::unordered_map<const sim::Op*, GuardEffects> known_;
};

}  // namespace warpdiff::checks::definedness
