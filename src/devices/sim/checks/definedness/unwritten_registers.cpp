#include "devices/sim/checks/definedness/unwritten_registers.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "devices/sim/checks/control_flow.hpp"
#include "devices/sim/instructions/warpgroup_product.hpp"

namespace warpdiff::checks::definedness {
namespace {

bool is_matrix_product(const sim::Op& op) {
  return op.role == sim::Role::matrix_product || op.role == sim::Role::warpgroup_product;
}

// The registers whose values go into the op's results. A load's address does not, and nor does a descriptor.
std::vector<sim::RegisterRef> data_sources_of(const sim::Op& op) {
  std::vector<sim::RegisterRef> sources;
  if (op.role == sim::Role::warpgroup_product) {
    const sim::WarpgroupRegisters registers(op);
    sources.assign(registers.a.begin(), registers.a.end());
    sources.insert(sources.end(), registers.c.begin(), registers.c.end());
  } else if (op.role != sim::Role::access) {
    for_each_register(op, [&](sim::RegisterRef reg) {
      if (!reg.is_result) sources.push_back(reg);
    });
  }
  return sources;
}

// A set of registers, with a bit for each id.
class RegisterBits {
 public:
  explicit RegisterBits(std::uint32_t ids) : words_(ids / 64 + 1) {}

  bool contains(std::uint32_t id) const { return (words_[id / 64] >> id % 64 & 1) != 0; }
  void insert(std::uint32_t id) { words_[id / 64] |= std::uint64_t{1} << id % 64; }
  void erase(std::uint32_t id) { words_[id / 64] &= ~(std::uint64_t{1} << id % 64); }

  // Returns whether it grew.
  bool add(const RegisterBits& other) {
    std::uint64_t added = 0;
    for (std::size_t word = 0; word < words_.size(); ++word) {
      added |= other.words_[word] & ~words_[word];
      words_[word] |= other.words_[word];
    }
    return added != 0;
  }

 private:
  std::vector<std::uint64_t> words_;
};

// Follows the set of registers that may still be unwritten along the control flow of each function.
class EarlyReads {
 public:
  explicit EarlyReads(const sim::DecodedKernel& kernel)
      : kernel_(kernel), flow_(kernel), found_(kernel.register_count) {
    RegisterBits unwritten(kernel.register_count);
    for (std::uint32_t id = 1; id < kernel.register_count; ++id) unwritten.insert(id);
    for (const auto& [reg, bits] : kernel.constants) unwritten.erase(reg.id);
    for (const sim::SpecialRegisters& registers : kernel.special_registers) {
      for (const auto& [reg, value_at] : registers) unwritten.erase(reg.id);
    }
    if (kernel.stack_pointer) unwritten.erase(kernel.stack_pointer->id);
    for (std::uint32_t pc = 0; pc < kernel.ops.size(); ++pc) {
      const sim::Op& op = kernel.ops[pc];
      if (op.flow == sim::Flow::branch) at_targets_.try_emplace(op.target, kernel.register_count);
      if (pc != 0 && op.function == kernel.ops[pc - 1].function) continue;
      at_targets_.insert_or_assign(pc, unwritten);
      pending_.insert(pc);
    }
    while (!pending_.empty()) walk_from(pending_.extract(pending_.begin()).value());
  }

  // Whether some path reads the register before it writes it.
  bool contains(sim::RegisterRef reg) const { return found_.contains(reg.id); }

 private:
  void walk_from(std::uint32_t pc) {
    RegisterBits unwritten = at_targets_.at(pc);
    for (bool goes_on = true; goes_on; ++pc) {
      const sim::Op& op = kernel_.ops[pc];
      for_each_register(op, [&](sim::RegisterRef reg) {
        if (!reg.is_result && unwritten.contains(reg.id)) found_.insert(reg.id);
      });
      for_each_register(op, [&](sim::RegisterRef reg) {
        if (reg.is_result && !op.is_guarded) unwritten.erase(reg.id);
      });
      goes_on = false;
      for (const std::uint32_t next : flow_.successors(pc)) {
        const auto target = at_targets_.find(next);
        if (target == at_targets_.end()) {
          goes_on |= next != flow_.end();
        } else if (target->second.add(unwritten)) {
          pending_.insert(next);
        }
      }
    }
  }

  const sim::DecodedKernel& kernel_;
  ControlFlow flow_;
  std::map<std::uint32_t, RegisterBits> at_targets_;  // of branches and calls
  std::set<std::uint32_t> pending_;
  RegisterBits found_;
};

}  // namespace

std::vector<UnwrittenRegisters> find_unwritten_registers(const sim::DecodedKernel& kernel) {
  if (std::ranges::none_of(kernel.ops, is_matrix_product)) return {};
  std::vector<std::vector<const sim::Op*>> writers(kernel.register_count);
  for (const sim::Op& op : kernel.ops) {
    for_each_register(op, [&](sim::RegisterRef reg) {
      if (reg.is_result && !is_matrix_product(op)) writers[reg.id].push_back(&op);
    });
  }
  const EarlyReads early_reads(kernel);
  std::vector<UnwrittenRegisters> all;
  std::vector<bool> is_seen(kernel.register_count);
  for (const sim::Op& op : kernel.ops) {
    if (!is_matrix_product(op)) continue;
    UnwrittenRegisters unwritten{.product = &op};
    for (std::vector<sim::RegisterRef> pending = data_sources_of(op); !pending.empty();) {
      const sim::RegisterRef reg = pending.back();
      pending.pop_back();
      if (is_seen[reg.id]) continue;
      is_seen[reg.id] = true;
      if (early_reads.contains(reg)) unwritten.registers.push_back(reg);
      for (const sim::Op* writer : writers[reg.id])
        std::ranges::copy(data_sources_of(*writer), std::back_inserter(pending));
    }
    if (!unwritten.registers.empty()) all.push_back(std::move(unwritten));
  }
  return all;
}

}  // namespace warpdiff::checks::definedness
