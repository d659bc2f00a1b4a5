#include "ptx/edges.hpp"

#include "ptx/analysis.hpp"

namespace warpdiff::ptx {

DecisionPoints::DecisionPoints(const Function& function) {
  for_each_instruction(function, [&](const Instruction& instruction) {
    if (instruction.guard) guards_.insert(instruction.guard->name);
  });
}

const Operand* DecisionPoints::comparison_in(const Instruction& instruction) const {
  const bool joins_conditions = (instruction.opcode == "and" || instruction.opcode == "or") && instruction.has("pred");
  if ((instruction.opcode != "setp" && !joins_conditions) || instruction.guard || instruction.operands.empty())
    return nullptr;
  const Operand& result = instruction.operands.front();
  return result.kind == Operand::kName && result.name != "_" && !guards_.contains(result.name) ? &result : nullptr;
}

}  // namespace warpdiff::ptx
