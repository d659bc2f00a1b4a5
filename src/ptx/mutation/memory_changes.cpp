// Faults in memory accesses and synchronisation: a dropped store, barrier, fence or wait, and a weaker atomic or fence.
#include <fmt/format.h>

#include "ptx/analysis.hpp"
#include "ptx/mutation/site.hpp"

namespace warpdiff::ptx {
namespace {

bool has_any(const Instruction& instruction, std::initializer_list<std::string_view> modifiers) {
  return std::ranges::any_of(modifiers, [&](std::string_view modifier) { return instruction.has(modifier); });
}

// Triton adds barriers, fences, waits and copies through shared memory that its users neither write nor see.
bool is_written_by_user(const Site& site, std::initializer_list<std::string_view> names) {
  return !site.text.is_python() || site.text.mentions(names);
}

void add_dropped_store(const Site& site, Changes& changes) {
  const Instruction& instruction = site.instruction;
  if (site.author == Origin::Author::library) return;
  const bool is_copy = site.is({"cp"}) && instruction.operands.size() >= 2 && !instruction.has("prefetch");
  const bool is_store = site.is({"stmatrix", "sust"}) || (site.is({"wmma"}) && instruction.has("store")) ||
                        (site.is({"st"}) && !has_any(instruction, {"param", "param::func", "local"}));
  const bool is_update = site.is({"red"}) || (site.is({"atom"}) && !instruction.operands.empty() &&
                                              site.flow.readers_of(site.operand(0)).empty());
  if (!is_copy && !is_store && !is_update) return;
  const bool is_to_shared =
      !instruction.has("global") && !(site.is({"st"}) && !has_any(instruction, {"shared", "shared::cta"}));
  if (site.text.is_python() && !site.text.assigns_to_element() &&
      (is_to_shared || !site.text.mentions({"store", "atomic"})))
    return;
  std::string words = is_update ? "an atomic update is dropped" : "a store is dropped";
  if (is_copy) words = "an asynchronous copy is dropped";
  changes.push_back({.kind = "store", .words = std::move(words)});
}

bool is_block_barrier(const Instruction& instruction) {
  return is_one_of(instruction.opcode, {"bar", "barrier"}) && instruction.has("sync") && !instruction.has("warp");
}

// Whether only arithmetic lies between the barrier and another one like it. `step` is -1 to look
// before it, and 1 to look after it.
bool is_next_to_barrier(const Site& site, int step) {
  const Body& body = site.flow.body();
  for (std::size_t position = site.flow.position_of(site.instruction) + step; position < body.size();
       position += step) {
    if (step < 0 && std::holds_alternative<Label>(body[position])) return false;
    const auto* other = std::get_if<Instruction>(&body[position]);
    if (other == nullptr || only_computes(*other)) continue;
    return !other->guard && other->spelling() == site.instruction.spelling() &&
           other->operands == site.instruction.operands;
  }
  return false;
}

void add_dropped_barrier(const Site& site, Changes& changes) {
  const Instruction& instruction = site.instruction;
  if (!site.is({"bar", "barrier"}) || !is_written_by_user(site, {"barrier", "sync"})) return;
  if (is_block_barrier(instruction)) {
    const bool is_repeated = is_next_to_barrier(site, -1) || is_next_to_barrier(site, 1);
    changes.push_back({.kind = "barrier", .words = "the block's barrier is dropped", .is_equivalent = is_repeated});
  } else if (instruction.has("warp")) {
    changes.push_back({.kind = "barrier", .words = "the warp's barrier is dropped"});
  } else if (instruction.has("cluster")) {
    changes.push_back({.kind = "barrier", .words = "the cluster's barrier is dropped"});
  }
}

void add_weaker_fence(const Site& site, Changes& changes) {
  const Instruction& instruction = site.instruction;
  if (!is_written_by_user(site, {"fence"})) return;
  if (site.is({"wgmma"}) && instruction.has("fence"))
    changes.push_back({.kind = "fence", .words = "the wgmma fence is dropped"});
  if (!site.is({"fence", "membar"})) return;
  const bool is_for_proxy = instruction.has("proxy");
  changes.push_back({.kind = "fence", .words = is_for_proxy ? "the proxy fence is dropped" : "the fence is dropped"});
  if (is_for_proxy || !has_any(instruction, {"gl", "gpu", "sys"})) return;
  changes.push_back({.kind = "fence",
                     .words = "the fence covers only its own block",
                     .replacement = {in_place_of(instruction, "membar", {"cta"}, {})}});
}

void add_weaker_wait(const Site& site, Changes& changes) {
  const Instruction& instruction = site.instruction;
  if (!is_written_by_user(site, {"wait"})) return;
  if (site.is({"griddepcontrol"}) && instruction.has("wait"))
    changes.push_back({.kind = "wait", .words = "the wait for the grid before is dropped"});
  if (site.is({"mbarrier"}) && has_any(instruction, {"try_wait", "test_wait"}) && !instruction.operands.empty()) {
    changes.push_back(
        {.kind = "wait",
         .words = "the wait on the mbarrier is dropped",
         .replacement = {in_place_of(instruction, "mov", {"pred"}, {site.operand(0), integer_operand(-1)})}});
  }
  if (!site.is({"cp", "wgmma"}) || !has_any(instruction, {"wait_group", "wait_all"})) return;
  const std::string_view work = site.is({"cp"}) ? "asynchronous copies" : "wgmma";
  changes.push_back({.kind = "wait", .words = fmt::format("the wait for {} is dropped", work)});
  if (!site.has_operands(1) || site.operand(0).kind != Operand::kInteger) return;
  Instruction changed = instruction;
  ++changed.operands[0].value;
  changes.push_back({.kind = "wait",
                     .words = fmt::format("the wait for {} leaves one more group in flight", work),
                     .replacement = {std::move(changed)}});
}

void add_relaxed_order(const Site& site, Changes& changes) {
  const auto is_order = [](const std::string& one) { return is_one_of(one, {"acquire", "release", "acq_rel"}); };
  if (!site.is({"ld", "st", "atom", "red"}) || site.instruction.has("async") ||
      std::ranges::none_of(site.instruction.modifiers, is_order) || !is_written_by_user(site, {"sem"}))
    return;
  Instruction changed = site.instruction;
  std::ranges::replace_if(changed.modifiers, is_order, "relaxed");
  changes.push_back(
      {.kind = "fence", .words = "an acquire or a release becomes relaxed", .replacement = {std::move(changed)}});
}

// The instructions that compute `updated` from `old`, as the atomic would. Empty for an operation that has none.
std::vector<Statement> plain_update(const Site& site, const Access& access, const Operand& old,
                                    const Operand& updated) {
  const Instruction& atomic = site.instruction;
  const std::string bits = bits_like(access.type);
  const Operand& given = site.operand(access.address_operand + 1);
  for (const char* operation : {"add", "min", "max", "and", "or", "xor"}) {
    if (atomic.has(operation))
      return {in_place_of(atomic, operation, {std::string(access.type.name)}, {updated, old, given})};
  }
  if (atomic.has("exch")) return {in_place_of(atomic, "mov", {bits}, {updated, given})};
  const Operand test = Operand::named("%warpdiff_test");
  const Variable declaration{.type = type_named("pred").value_or(Type{}), .name = test.name};
  if (atomic.has("cas") && site.has_operands(4)) {
    return {declaration, in_place_of(atomic, "setp", {"eq", bits}, {test, old, given}),
            in_place_of(atomic, "selp", {bits}, {updated, site.operand(3), old, test})};
  }
  if (!atomic.has("inc")) return {};
  return {declaration, in_place_of(atomic, "setp", {"ge", "u32"}, {test, old, given}),
          in_place_of(atomic, "add", {"u32"}, {updated, old, integer_operand(1)}),
          in_place_of(atomic, "selp", {bits}, {updated, integer_operand(0), updated, test})};
}

void add_plain_atomic(const Site& site, Changes& changes) {
  const Instruction& atomic = site.instruction;
  const std::optional<Access> access = access_of(atomic);
  if (!access || access->kind != Access::kAtomic || access->vector_size != 1 || atomic.has("async") ||
      atomic.operands.size() < access->address_operand + 2)
    return;
  const Operand old = Operand::named("%warpdiff_old");
  const Operand updated = Operand::named("%warpdiff_updated");
  const std::vector<Statement> update = plain_update(site, *access, old, updated);
  if (update.empty()) return;
  const std::string bits = bits_like(access->type);
  std::vector<std::string> modifiers;
  std::ranges::copy_if(atomic.modifiers, std::back_inserter(modifiers),
                       [](const std::string& one) { return space_named(one).has_value(); });
  modifiers.push_back(bits);
  const Type type = type_named(bits).value_or(Type{});
  const Operand& address = site.operand(access->address_operand);
  std::vector<Statement> code{ScopeBegin{}, Variable{.type = type, .name = old.name},
                              Variable{.type = type, .name = updated.name},
                              in_place_of(atomic, "ld", modifiers, {old, address})};
  code.insert(code.end(), update.begin(), update.end());
  code.emplace_back(in_place_of(atomic, "st", modifiers, {address, updated}));
  if (site.is({"atom"}) && site.operand(0).name != "_")
    code.emplace_back(in_place_of(atomic, "mov", {bits}, {site.operand(0), old}));
  code.emplace_back(ScopeEnd{});
  changes.push_back(
      {.kind = "atomic", .words = "an atomic becomes a plain load and store", .replacement = std::move(code)});
}

}  // namespace

void add_memory_changes(const Site& site, Changes& changes) {
  add_dropped_store(site, changes);
  add_dropped_barrier(site, changes);
  add_weaker_fence(site, changes);
  add_weaker_wait(site, changes);
  add_relaxed_order(site, changes);
  add_plain_atomic(site, changes);
}

}  // namespace warpdiff::ptx
