#include "ptx/call_graph.hpp"

#include <unordered_map>
#include <unordered_set>

#include "ptx/analysis.hpp"

namespace warpdiff::ptx {
namespace {

using Functions = std::vector<const Function*>;

std::unordered_map<const Function*, Functions> callees_among(const Functions& functions) {
  std::unordered_map<std::string_view, const Function*> by_name;
  for (const Function* function : functions) by_name.emplace(function->name, function);
  std::unordered_map<const Function*, Functions> callees;
  for (const Function* caller : functions) {
    Functions& called = callees[caller];
    for_each_instruction(*caller, [&](const Instruction& instruction) {
      const Operand* callee = callee_of(instruction);
      if (callee == nullptr) return;
      if (const auto named = by_name.find(callee->name); named != by_name.end()) return called.push_back(named->second);
      const std::size_t arguments = callee != &instruction.operands.back() ? callee[1].items.size() : 0;
      for (const Function* function : functions) {
        if (!function->is_kernel && function->parameters.size() == arguments) called.push_back(function);
      }
    });
  }
  return callees;
}

}  // namespace

Functions address_taken(const Module& module) {
  std::unordered_set<std::string_view> names;
  for (const Variable& variable : module.variables) {
    for (const Initializer& initializer : variable.initializers) names.insert(initializer.value.name);
  }
  for (const Function& function : module.functions) {
    for_each_instruction(function, [&](const Instruction& instruction) {
      if (instruction.opcode == "mov" && !instruction.operands.empty()) names.insert(instruction.operands.back().name);
    });
  }
  Functions taken;
  for (const Function& function : module.functions) {
    if (!function.is_kernel && names.contains(function.name)) taken.push_back(&function);
  }
  return taken;
}

std::set<const Function*> recursive_among(const Functions& functions) {
  const auto callees = callees_among(functions);
  std::set<const Function*> recursive;
  for (const Function* function : functions) {
    std::unordered_set<const Function*> reached;
    for (Functions pending = callees.at(function); !pending.empty();) {
      const Function* next = pending.back();
      pending.pop_back();
      if (reached.insert(next).second) pending.insert(pending.end(), callees.at(next).begin(), callees.at(next).end());
    }
    if (reached.contains(function)) recursive.insert(function);
  }
  return recursive;
}

bool uses_opcode(const Function& function, std::string_view opcode) {
  bool uses = false;
  for_each_instruction(function, [&](const Instruction& instruction) { uses |= instruction.opcode == opcode; });
  return uses;
}

}  // namespace warpdiff::ptx
