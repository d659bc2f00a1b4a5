#pragma once

#include <functional>

#include "ptx/mutation/data_flow.hpp"
#include "ptx/mutation/statement_text.hpp"

namespace warpdiff::ptx {

// The instructions that have a line of the user's, but stand for nothing that is written there: the scaling of an index
// to an address, the steps of a division, and the insides of the maths library. A fault in them is none that the user
// could make, or could recognise.
class CompilerCode {
 public:
  using TextAt = std::function<const StatementText&(LocationId)>;

  CompilerCode(const DataFlow& flow, const TextAt& text_at);

  bool contains(const Instruction& instruction) const { return instructions_.contains(&instruction); }

 private:
  void add_address(const Operand& address);
  void add_division_steps(const Instruction& instruction);
  void add_if_inside_maths(const Instruction& instruction, const StatementText& text);

  const DataFlow& flow_;
  std::unordered_set<const Instruction*> instructions_;
  std::unordered_set<std::string_view> maths_results_;
  std::unordered_set<std::string_view> maths_arguments_;
  LocationId maths_location_ = 0;  // that those two are about
};

}  // namespace warpdiff::ptx
