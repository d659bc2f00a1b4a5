// What the rules for each kind of fault share. A rule looks at one instruction, and proposes changes to it.
#pragma once

#include <algorithm>

#include "ptx/mutation/compiler_code.hpp"
#include "ptx/mutation/data_flow.hpp"
#include "ptx/mutation/edits.hpp"
#include "ptx/mutation/statement_text.hpp"

namespace warpdiff::ptx {

struct Change {
  std::string_view kind;  // docs/mutation.md lists these
  std::string words;      // the same for every copy of the statement, since they are part of the key
  std::vector<Statement> replacement;
  unsigned most_in_statement = 1;  // how many operations of the statement's text these words may be about
  bool is_equivalent = false;
  bool is_for_whole_line = false;
  const Instruction* replaces = nullptr;  // if it is not the site's own instruction
};
using Changes = std::vector<Change>;

struct Site {
  const Instruction& instruction;
  Origin::Author author;
  const StatementText& text;
  const DataFlow& flow;
  const CompilerCode& compiler_code;

  bool is(std::initializer_list<std::string_view> opcodes) const { return is_one_of(instruction.opcode, opcodes); }
  Type type() const { return type_of(instruction); }
  const Operand& operand(std::size_t index) const { return instruction.operands[index]; }
  bool has_operands(std::size_t count) const { return instruction.operands.size() == count; }

  // Whether the instruction may stand for arithmetic that the user wrote. A wrapper's integer arithmetic is its own, as
  // in the conversions between floats.
  bool is_users_arithmetic() const {
    const bool is_users = author == Origin::Author::user || (author == Origin::Author::wrapper && type().is_float());
    return is_users && !compiler_code.contains(instruction);
  }
};

// An instruction to put in place of `original`, with its guard and its line.
inline Instruction in_place_of(const Instruction& original, std::string opcode, std::vector<std::string> modifiers,
                               std::vector<Operand> operands) {
  return {.guard = original.guard,
          .opcode = std::move(opcode),
          .modifiers = std::move(modifiers),
          .operands = std::move(operands),
          .location = original.location,
          .ptx_line = original.ptx_line};
}

inline Operand integer_operand(std::int64_t value) { return {.kind = Operand::kInteger, .value = value}; }

// The untyped modifier of that size, such as "b32".
inline std::string bits_like(Type type) { return "b" + std::to_string(8 * type.size); }

void add_condition_changes(const Site& site, Changes& changes);
void add_arithmetic_changes(const Site& site, Changes& changes);
void add_constant_changes(const Site& site, Changes& changes);
void add_memory_changes(const Site& site, Changes& changes);

}  // namespace warpdiff::ptx
