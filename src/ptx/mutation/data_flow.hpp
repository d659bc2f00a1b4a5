// Which instructions of a function write and read each register. It ignores their order and their scopes, so it may
// list too many, but never too few.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "ptx/tree.hpp"

namespace warpdiff::ptx {

using Instructions = std::vector<const Instruction*>;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words);

// The instruction's last type. Its size is 0 if there is none.
Type type_of(const Instruction& instruction);

// Whether all that it does is to compute its first operand from the others.
bool only_computes(const Instruction& instruction);

// The value of a literal, which is of a float's bits or an integer.
double number_in(const Operand& literal);

// The function must not change while this object is used.
class DataFlow {
 public:
  explicit DataFlow(const Function& function);

  const Instructions& instructions() const { return instructions_; }
  std::size_t position_of(const Instruction& instruction) const { return positions_.at(&instruction); }
  const Body& body() const { return body_; }

  const Instructions& writers_of(const Operand& operand) const;
  const Instructions& readers_of(const Operand& operand) const;
  const Instruction* only_writer_of(const Operand& operand) const;  // may be null

  // The operand if it is a literal, or the literal that it always holds. Otherwise null.
  const Operand* literal_in(const Operand& operand) const;

  // Whether it only computes a value that has no effect.
  bool is_dead(const Instruction& instruction) const {
    return only_computes(instruction) && !needed_.contains(&instruction);
  }

  // For a setp that decides whether a loop repeats, the result with which the loop ends.
  std::optional<bool> result_that_ends_loop(const Instruction& comparison) const;

  // Whether such a setp has the same line and column as the instruction.
  bool is_in_loop_header(const Instruction& instruction) const { return loop_headers_.contains(instruction.location); }

 private:
  void note_registers(const Instruction& instruction);
  void find_needed();
  bool jumps_back(const Instruction& instruction) const;

  const Body& body_;
  Instructions instructions_;
  std::unordered_map<const Instruction*, std::size_t> positions_;
  std::unordered_map<std::string_view, std::size_t> labels_;
  std::unordered_map<std::string_view, Instructions> writers_;
  std::unordered_map<std::string_view, Instructions> readers_;
  std::unordered_set<const Instruction*> needed_;
  std::unordered_set<LocationId> loop_headers_;
  Instructions none_;
};

}  // namespace warpdiff::ptx
