#include "ptx/mutation/compiler_code.hpp"

#include <span>

namespace warpdiff::ptx {
namespace {

bool ends_with_literal(const Instruction& instruction, std::int64_t value) {
  return instruction.operands.size() == 3 && instruction.operands[2].kind == Operand::kInteger &&
         instruction.operands[2].value == value;
}

}  // namespace

CompilerCode::CompilerCode(const DataFlow& flow, const TextAt& text_at) : flow_(flow) {
  for (const Instruction* instruction : flow.instructions()) {
    for (const Operand& operand : instruction->operands) {
      if (operand.kind == Operand::kAddress && !operand.items.empty()) add_address(operand.items.front());
    }
    if (!only_computes(*instruction)) continue;
    add_division_steps(*instruction);
    if (const StatementText& text = text_at(instruction->location); text.calls_maths())
      add_if_inside_maths(*instruction, text);
  }
}

// Follows the additions that make the address, and stops at the multiplications by the size of an element.
void CompilerCode::add_address(const Operand& address) {
  for (std::vector<const Operand*> pending{&address}; !pending.empty();) {
    const Operand& part = *pending.back();
    pending.pop_back();
    for (const Instruction* writer : flow_.writers_of(part)) {
      if (!only_computes(*writer)) continue;
      const bool scales = is_one_of(writer->opcode, {"shl", "mul", "mad"}) && writer->operands.size() >= 3 &&
                          flow_.literal_in(writer->operands[2]) != nullptr;
      const bool adds = is_one_of(writer->opcode, {"add", "mov", "cvta"});
      if (!(scales || adds) || !instructions_.insert(writer).second) continue;
      if (writer->opcode == "mad") pending.push_back(&writer->operands.back());
      if (!adds) continue;
      for (const Operand& source : std::span(writer->operands).subspan(1)) pending.push_back(&source);
    }
  }
}

void CompilerCode::add_division_steps(const Instruction& instruction) {
  // A 64-bit division first tests whether 32 bits will do.
  if (instruction.opcode == "and" && ends_with_literal(instruction, -(std::int64_t{1} << 32))) {
    const Instructions& readers = flow_.readers_of(instruction.operands[0]);
    if (readers.size() != 1 || readers.front()->opcode != "setp") return;
    instructions_.insert({&instruction, readers.front(), flow_.only_writer_of(instruction.operands[1])});
  }
  // A signed division by a constant adds a term that comes from the sign, in order to round towards zero.
  if (instruction.opcode != "shr" || !ends_with_literal(instruction, 8 * type_of(instruction).size - 1)) return;
  for (const Instruction* reader : flow_.readers_of(instruction.operands[0])) {
    if (!is_one_of(reader->opcode, {"shr", "add"})) continue;
    instructions_.insert({&instruction, reader});
    if (reader->opcode != "shr") continue;
    for (const Instruction* sum : flow_.readers_of(reader->operands[0])) instructions_.insert(sum);
  }
}

// The library's code shows by constants that the statement lacks. It goes on as long as it uses only its own results
// and arguments.
void CompilerCode::add_if_inside_maths(const Instruction& instruction, const StatementText& text) {
  if (instruction.location != maths_location_) maths_arguments_.clear();
  maths_location_ = instruction.location;
  bool has_own_constant = instruction.opcode == "mov" && instruction.has("b32");  // a float, taken apart
  bool uses_result = false;
  bool uses_other_value = false;
  const std::span sources = std::span(instruction.operands).subspan(1);
  for (const Operand& source : sources) {
    if (const Operand* literal = flow_.literal_in(source)) {
      has_own_constant |= literal->kind != Operand::kInteger && !text.has_number(number_in(*literal));
    } else if (maths_results_.contains(source.name)) {
      uses_result = true;
    } else {
      uses_other_value |= !maths_arguments_.contains(source.name);
    }
  }
  if (!has_own_constant && (!uses_result || uses_other_value)) return;
  instructions_.insert(&instruction);
  maths_results_.insert(instruction.operands[0].name);
  for (const Operand& source : sources) maths_arguments_.insert(source.name);
}

}  // namespace warpdiff::ptx
