#include "devices/sim/checks/definedness/guard_analysis.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace warpdiff::checks::definedness {
namespace {

using sim::Flow;

constexpr std::uint32_t kNone = UINT32_MAX;

Effect own_effect(const sim::DecodedKernel& kernel, const sim::Op& op) {
  const ptx::Operand* callee = ptx::callee_of(*op.instruction);
  if (op.flow == Flow::assertion || (callee != nullptr && callee->name == "vprintf")) return Effect::visible;
  if (op.role != sim::Role::access || op.access.kind == ptx::Access::kLoad) return Effect::none;
  if (op.access.space == ptx::Space::shared) return Effect::within_block;
  // Under -G even local variables have generic addresses.
  const bool is_global =
      op.access.space == ptx::Space::global || (op.access.space == ptx::Space::generic && !kernel.module->is_debug());
  return is_global ? Effect::visible : Effect::none;
}

// Whether the op's results are undefined. An op with a defined predicate operand counts as defined, since that
// predicate may select a defined value.
template <class IsUndefined>
bool has_undefined_results(const sim::Op& op, IsUndefined is_undefined) {
  bool any = false;
  bool is_overruled = false;
  for_each_register(op, [&](sim::RegisterRef reg) {
    if (reg.is_result) return;
    any |= is_undefined(reg);
    is_overruled |= reg.size == sim::RegisterRef::kPredicateSize && !is_undefined(reg);
  });
  return any && !is_overruled;
}

}  // namespace

const GuardEffects& GuardAnalysis::at(const sim::Op& op) {
  const auto [known, is_new] = known_.try_emplace(&op);
  GuardEffects& guarded = known->second;
  if (!is_new) return guarded;
  if (joins_.empty()) find_joins();
  const auto pc = static_cast<std::uint32_t>(kernel_.index_of(op));
  guarded.join = joins_[pc];
  const auto add = [&](Effect effect, std::uint32_t where) {
    guarded.effect = std::max(guarded.effect, effect);
    if (effect == Effect::visible) guarded.visible_pcs.insert(where);
  };
  if (op.flow != Flow::branch && op.flow != Flow::exit) {
    add(own_effect(kernel_, op), pc);
    return guarded;
  }
  const std::array sides{effects_between(successors(pc).front(), guarded.join), effects_between(pc + 1, guarded.join)};
  for (std::size_t side = 0; side < sides.size(); ++side) {
    for (const auto& [what, where] : sides[side]) {
      if (!sides[1 - side].contains(what)) add(std::get<Effect>(what), where);
    }
  }
  return guarded;
}

bool GuardAnalysis::depends_only_on_undefined(const sim::Op& op,
                                              const std::function<bool(sim::RegisterRef)>& is_undefined) {
  const GuardEffects& guarded = at(op);
  std::unordered_map<std::uint32_t, bool> rewritten;
  const auto would_be_undefined = [&](sim::RegisterRef reg) {
    const auto found = rewritten.find(reg.id);
    return found != rewritten.end() ? found->second : is_undefined(reg);
  };
  std::unordered_set<std::uint32_t> seen{guarded.join, end(), kNone};
  for (std::set pending{static_cast<std::uint32_t>(kernel_.index_of(op))}; !pending.empty();) {
    const std::uint32_t pc = pending.extract(pending.begin()).value();
    if (!seen.insert(pc).second) continue;
    const sim::Op& next = kernel_.ops[pc];
    if (next.is_guarded && !would_be_undefined(next.guard)) {
      pending.insert(joins_[pc]);
      continue;
    }
    if (guarded.visible_pcs.contains(pc)) return true;
    const bool spreads = has_undefined_results(next, would_be_undefined);
    for_each_register(next, [&](sim::RegisterRef reg) {
      if (reg.is_result) rewritten[reg.id] = spreads;
    });
    for (const std::uint32_t after : successors(pc)) pending.insert(after);
  }
  return false;
}

GuardAnalysis::Effects GuardAnalysis::effects_between(std::uint32_t first, std::uint32_t join) const {
  Effects effects;
  std::unordered_set<std::uint32_t> seen{join, end()};
  for (std::vector<std::uint32_t> pending{first}; !pending.empty();) {
    const std::uint32_t pc = pending.back();
    pending.pop_back();
    if (!seen.insert(pc).second) continue;
    const sim::Op& op = kernel_.ops[pc];
    if (const Effect effect = own_effect(kernel_, op); effect != Effect::none)
      effects.emplace(std::tuple(effect, op.registers[0].id, op.offset), pc);
    for (const std::uint32_t after : successors(pc)) pending.push_back(after);
  }
  return effects;
}

std::vector<std::uint32_t> GuardAnalysis::successors(std::uint32_t pc) const {
  const sim::Op& op = kernel_.ops[pc];
  const bool leaves = op.flow == Flow::ret || op.flow == Flow::exit || op.flow == Flow::assertion;
  if (!leaves && op.flow != Flow::branch) return {pc + 1};
  const std::uint32_t target = leaves ? end() : op.target;
  return op.is_guarded ? std::vector{target, pc + 1} : std::vector{target};
}

std::vector<std::uint32_t> GuardAnalysis::postorder_from_end() const {
  std::vector<std::vector<std::uint32_t>> predecessors(end() + 1);
  for (std::uint32_t pc = 0; pc < end(); ++pc) {
    for (const std::uint32_t after : successors(pc)) predecessors[after].push_back(pc);
  }
  std::vector<std::uint32_t> postorder;
  std::vector<bool> is_seen(end() + 1);
  for (std::vector<std::uint32_t> path{end()}; !path.empty();) {
    std::vector<std::uint32_t>& unvisited = predecessors[path.back()];
    if (unvisited.empty()) {
      postorder.push_back(path.back());
      path.pop_back();
      continue;
    }
    if (!is_seen[unvisited.back()]) path.push_back(unvisited.back());
    is_seen[unvisited.back()] = true;
    unvisited.pop_back();
  }
  return postorder;
}

// Finds the immediate post-dominators: Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm", on the
// reversed graph.
void GuardAnalysis::find_joins() {
  const std::vector<std::uint32_t> postorder = postorder_from_end();
  std::vector<std::uint32_t> rank(end() + 1, kNone);
  for (std::uint32_t index = 0; index < postorder.size(); ++index) rank[postorder[index]] = index;

  joins_.assign(end() + 1, kNone);
  joins_[end()] = end();
  const auto common = [&](std::uint32_t a, std::uint32_t b) {
    while (a != b) {
      if (rank[a] < rank[b]) {
        a = joins_[a];
      } else {
        b = joins_[b];
      }
    }
    return a;
  };
  for (bool changed = true; changed;) {
    changed = false;
    for (auto pc = postorder.rbegin() + 1; pc != postorder.rend(); ++pc) {
      std::uint32_t join = kNone;
      for (const std::uint32_t after : successors(*pc)) {
        if (joins_[after] != kNone) join = join == kNone ? after : common(after, join);
      }
      changed |= joins_[*pc] != join;
      joins_[*pc] = join;
    }
  }
}

}  // namespace warpdiff::checks::definedness
