#include "runtime/coverage.hpp"

#include "ptx/analysis.hpp"

namespace warpdiff::runtime {

DecisionPoints::DecisionPoints(const ptx::Function& function) {
  ptx::for_each_instruction(function, [&](const ptx::Instruction& instruction) {
    if (instruction.guard) guards_.insert(instruction.guard->name);
  });
}

const ptx::Operand* DecisionPoints::comparison_in(const ptx::Instruction& instruction) const {
  const bool joins_conditions = (instruction.opcode == "and" || instruction.opcode == "or") && instruction.has("pred");
  if ((instruction.opcode != "setp" && !joins_conditions) || instruction.guard || instruction.operands.empty())
    return nullptr;
  const ptx::Operand& result = instruction.operands.front();
  return result.kind == ptx::Operand::kName && result.name != "_" && !guards_.contains(result.name) ? &result : nullptr;
}

}  // namespace warpdiff::runtime
