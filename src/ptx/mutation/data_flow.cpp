#include "ptx/mutation/data_flow.hpp"

#include <algorithm>
#include <bit>

#include "ptx/analysis.hpp"

namespace warpdiff::ptx {
namespace {

bool only_writes_first_operand(const Instruction& instruction) {
  return only_computes(instruction) || is_one_of(instruction.opcode, {"ld", "ldu", "atom", "shfl", "vote", "ldmatrix"});
}

template <class Visit>
void for_each_source(const Instruction& instruction, Visit visit) {
  if (instruction.guard) visit(*instruction.guard);
  const std::size_t first = only_writes_first_operand(instruction) ? 1 : 0;
  for (std::size_t index = first; index < instruction.operands.size(); ++index)
    for_each_operand(instruction.operands[index], visit);
}

}  // namespace

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

Type type_of(const Instruction& instruction) {
  return instruction.modifiers.empty() ? Type{} : type_named(instruction.modifiers.back()).value_or(Type{});
}

bool only_computes(const Instruction& instruction) {
  static const auto& kOpcodes = *new std::unordered_set<std::string_view>{
      "mov", "cvt", "cvta", "add", "sub",  "mul", "mad",  "fma", "div", "rem",   "min",
      "max", "abs", "neg",  "and", "or",   "xor", "not",  "shl", "shr", "setp",  "selp",
      "bfe", "bfi", "ex2",  "lg2", "sqrt", "rcp", "tanh", "sin", "cos", "rsqrt", "prmt"};
  return kOpcodes.contains(instruction.opcode) && !instruction.has("cc") && !instruction.operands.empty();
}

double number_in(const Operand& literal) {
  if (literal.kind == Operand::kFloat32) return std::bit_cast<float>(static_cast<std::uint32_t>(literal.value));
  if (literal.kind == Operand::kFloat64) return std::bit_cast<double>(literal.value);
  return static_cast<double>(literal.value);
}

DataFlow::DataFlow(const Function& function) : body_(function.body) {
  for (std::size_t position = 0; position < body_.size(); ++position) {
    if (const auto* label = std::get_if<Label>(&body_[position])) labels_[label->name] = position;
    if (const auto* instruction = std::get_if<Instruction>(&body_[position])) {
      instructions_.push_back(instruction);
      positions_[instruction] = position;
      note_registers(*instruction);
    }
  }
  // A device function may return its result in a register, which no instruction reads.
  for (const Variable& result : function.results) {
    for (const Instruction* writer : writers_of(Operand::named(result.name))) needed_.insert(writer);
  }
  find_needed();
  for (const Instruction* instruction : instructions_) {
    if (instruction->location != 0 && instruction->opcode == "setp" && result_that_ends_loop(*instruction))
      loop_headers_.insert(instruction->location);
  }
}

void DataFlow::note_registers(const Instruction& instruction) {
  if (!instruction.operands.empty() && instruction.operands.front().kind != Operand::kAddress) {
    for_each_operand(instruction.operands.front(), [&](const Operand& part) {
      if (part.kind == Operand::kName) writers_[part.name].push_back(&instruction);
    });
  }
  for_each_source(instruction, [&](const Operand& part) {
    if (part.kind == Operand::kName) readers_[part.name].push_back(&instruction);
  });
}

void DataFlow::find_needed() {
  for (const Instruction* instruction : instructions_) {
    if (!only_computes(*instruction)) needed_.insert(instruction);
  }
  for (Instructions pending(needed_.begin(), needed_.end()); !pending.empty();) {
    const Instruction* reader = pending.back();
    pending.pop_back();
    for_each_source(*reader, [&](const Operand& source) {
      for (const Instruction* writer : writers_of(source)) {
        if (needed_.insert(writer).second) pending.push_back(writer);
      }
    });
  }
}

const Instructions& DataFlow::writers_of(const Operand& operand) const {
  const auto found = writers_.find(operand.name);
  return found != writers_.end() ? found->second : none_;
}

const Instructions& DataFlow::readers_of(const Operand& operand) const {
  const auto found = readers_.find(operand.name);
  return found != readers_.end() ? found->second : none_;
}

const Instruction* DataFlow::only_writer_of(const Operand& operand) const {
  const Instructions& writers = writers_of(operand);
  return writers.size() == 1 ? writers.front() : nullptr;
}

const Operand* DataFlow::literal_in(const Operand& operand) const {
  constexpr int kMostCopies = 4;
  const Operand* source = &operand;
  for (int copies = 0; copies < kMostCopies && source->kind == Operand::kName; ++copies) {
    const Instruction* copy = only_writer_of(*source);
    if (copy == nullptr || copy->opcode != "mov" || copy->guard || copy->operands.size() != 2 ||
        copy->operands[0].kind != Operand::kName)
      return nullptr;
    source = &copy->operands[1];
  }
  const bool is_literal =
      source->kind == Operand::kInteger || source->kind == Operand::kFloat32 || source->kind == Operand::kFloat64;
  return is_literal ? source : nullptr;
}

bool DataFlow::jumps_back(const Instruction& instruction) const {
  if (instruction.opcode != "bra" || instruction.operands.empty()) return false;
  const auto label = labels_.find(instruction.operands.back().name);
  return label != labels_.end() && label->second < position_of(instruction);
}

std::optional<bool> DataFlow::result_that_ends_loop(const Instruction& comparison) const {
  if (comparison.operands.empty()) return std::nullopt;
  for (const Instruction* reader : readers_of(comparison.operands.front())) {
    if (reader->opcode != "bra" || !reader->guard) continue;
    if (jumps_back(*reader)) return reader->guard->negated;
    const std::size_t next = position_of(*reader) + 1;
    const auto* otherwise = next < body_.size() ? std::get_if<Instruction>(&body_[next]) : nullptr;
    if (otherwise != nullptr && !otherwise->guard && jumps_back(*otherwise)) return !reader->guard->negated;
  }
  return std::nullopt;
}

}  // namespace warpdiff::ptx
