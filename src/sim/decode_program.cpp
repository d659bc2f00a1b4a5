#include <algorithm>
#include <set>

#include "runtime/coverage.hpp"
#include "sim/decoder.hpp"
#include "sim/instructions/fusion.hpp"

namespace warpdiff::sim {
namespace {

struct OpcodeTables {
  OpcodeTables() {
    for (const auto add :
         {add_integer_opcodes, add_bit_opcodes, add_comparison_opcodes, add_move_opcodes, add_conversion_opcodes,
          add_load_and_store_opcodes, add_atomic_opcodes, add_control_opcodes, add_collective_opcodes}) {
      add(general);
    }
    add_float_opcodes(floats);
    add_half_opcodes(halves);
  }

  OpcodeTable general;
  OpcodeTable floats;
  OpcodeTable halves;
};

// add and its like exist for integers, floats and halves, so the last type chooses the table.
Decode find_decode(const ptx::Instruction& instruction) {
  static const OpcodeTables& tables = *new OpcodeTables;  // static destructors may launch kernels
  const auto type = instruction.modifiers.empty() ? std::nullopt : ptx::type_named(instruction.modifiers.back());
  const OpcodeTable& special = type && type->kind == ptx::Type::kOtherFloat ? tables.halves : tables.floats;
  const bool is_special = type && !type->is_integer() && special.contains(instruction.opcode);
  const OpcodeTable& table = is_special ? special : tables.general;
  const auto found = table.find(instruction.opcode);
  if (found == table.end()) throw Error("this opcode");
  return found->second;
}

class ProgramBuilder {
 public:
  ProgramBuilder(const ptx::Module& module, const ptx::Function& kernel, ModuleVariables& variables)
      : kernel_(kernel), symbols_(program_, variables) {
    program_.module = &module;
    program_.parameters = ptx::layout_of(kernel.parameters);
  }

  Program build() {
    const ptx::Reach reach = ptx::reach_of(*program_.module, kernel_);
    symbols_.begin_scope();
    for (const ptx::Variable* variable : reach.variables) symbols_.declare(*variable);
    for (const ptx::Function* function : reach.functions) declare(*function);
    for (const ptx::Function* function : reach.functions) {
      if (function->is_defined && !function->is_kernel) decode_function(*function);
    }
    program_.entry = static_cast<std::uint32_t>(program_.ops.size());
    decode_function(kernel_);
    refuse_recursion();
    fuse();
    for (Op& op : program_.ops) {
      if (op.flow == Flow::branch || op.flow == Flow::call) op.target = label_positions_.at(op.target);
    }
    read_launch_bounds();
    return std::move(program_);
  }

 private:
  void declare(const ptx::Function& function) {
    Signature& signature = symbols_.functions()[function.name];
    signature.function = &function;
    signature.label = symbols_.new_label();
    signature.return_address = symbols_.new_row(sizeof(std::uint32_t));
    for (const ptx::Variable& result : function.results) signature.results.push_back(symbols_.reserve(result));
    for (const ptx::Variable& parameter : function.parameters) {
      const std::size_t index = signature.parameters.size();
      signature.parameters.push_back(&function == &kernel_
                                         ? Storage{&parameter, true, program_.parameters.offsets[index]}
                                         : symbols_.reserve(parameter));
    }
  }

  void decode_function(const ptx::Function& function) {
    const Signature& signature = symbols_.functions().at(function.name);
    runtime::EdgeSlots slots(function.name);
    program_.entry_edge =
        add_edge(slots);  // the kernel comes last; a callee's entry tells nothing that its caller's edges do not
    place_label(signature.label);
    begin_scope(function.body, 0);
    for (const auto* list : {&signature.parameters, &signature.results}) {
      for (const Storage& storage : *list) symbols_.declare(storage);
    }
    for (std::size_t index = 0; index < function.body.size(); ++index) {
      const ptx::Statement& statement = function.body[index];
      if (const auto* instruction = std::get_if<ptx::Instruction>(&statement)) {
        decode_instruction(function, *instruction, slots);
      } else if (const auto* variable = std::get_if<ptx::Variable>(&statement)) {
        symbols_.declare(*variable);
      } else if (const auto* label = std::get_if<ptx::Label>(&statement)) {
        place_label(*symbols_.find_label(label->name));
      } else if (std::holds_alternative<ptx::ScopeBegin>(statement)) {
        begin_scope(function.body, index + 1);
      } else if (std::holds_alternative<ptx::ScopeEnd>(statement)) {
        symbols_.end_scope();
      }
    }
    static const ptx::Instruction kImplicitReturn{.opcode = "ret"};
    decode_instruction(function, kImplicitReturn, slots);
    symbols_.end_scope();
  }

  void begin_scope(const std::vector<ptx::Statement>& body, std::size_t first) {
    symbols_.begin_scope();
    int depth = 0;
    for (std::size_t index = first; index < body.size() && depth >= 0; ++index) {
      if (std::holds_alternative<ptx::ScopeBegin>(body[index])) ++depth;
      if (std::holds_alternative<ptx::ScopeEnd>(body[index])) --depth;
      const auto* label = std::get_if<ptx::Label>(&body[index]);
      if (label != nullptr && depth == 0) symbols_.declare_label(label->name);
    }
  }

  void decode_instruction(const ptx::Function& function, const ptx::Instruction& instruction,
                          runtime::EdgeSlots& slots) {
    Op unsupported{.instruction = &instruction, .function = &function};
    std::vector<Op> ops;
    try {
      Decoder decoder(symbols_, function, instruction);
      unsupported = decoder.op();  // now with its guard
      find_decode(instruction)(decoder);
      ops = decoder.finish();
    } catch (const Error& failure) {
      refuse(unsupported, failure.what());
      ops = {unsupported};
    }
    const std::uint32_t edge = instruction.guard ? add_edge(slots) : 0;
    if (instruction.guard) add_edge(slots);
    for (Op& op : ops) {
      op.edge = edge;
      program_.ops.push_back(op);
    }
  }

  void refuse(Op& op, std::string why) {
    op.flow = Flow::unsupported;
    op.target = static_cast<std::uint32_t>(program_.unsupported.size());
    program_.unsupported.push_back(std::move(why));
  }

  // A function has one set of rows and locals, so it can be active only once in a thread.
  void refuse_recursion() {
    std::multimap<std::string, std::string> callees;
    for (const Op& op : program_.ops) {
      if (op.flow == Flow::call) callees.emplace(op.function->name, ptx::callee_of(*op.instruction)->name);
    }
    for (Op& op : program_.ops) {
      if (op.flow != Flow::call) continue;
      std::set<std::string> reached;
      std::vector<std::string> pending{ptx::callee_of(*op.instruction)->name};
      while (!pending.empty()) {
        const std::string name = std::move(pending.back());
        pending.pop_back();
        if (!reached.insert(name).second) continue;
        for (auto [next, end] = callees.equal_range(name); next != end; ++next) pending.push_back(next->second);
      }
      if (reached.contains(op.function->name)) refuse(op, "a recursive call");
    }
  }

  // Under -G, ptxas does not optimise.
  void fuse() {
    const std::vector<std::string>& target = program_.module->target;
    if (std::find(target.begin(), target.end(), "debug") != target.end()) return;
    std::set<std::uint32_t> labelled;
    for (const auto& [label, position] : label_positions_) labelled.insert(position);
    fuse_multiplications(program_.ops, labelled, symbols_);
  }

  void read_launch_bounds() {
    for (const char* name : {"maxntid", "reqntid"}) {
      const auto bound = kernel_.attributes.find(name);
      if (bound == kernel_.attributes.end()) continue;
      std::uint64_t threads = 1;
      for (const unsigned extent : bound->second)
        threads = std::min<std::uint64_t>(threads * extent, runtime::kMaxBlockThreads);
      program_.limits.max_block_threads = static_cast<unsigned>(threads);
    }
  }

  std::uint32_t add_edge(runtime::EdgeSlots& slots) {
    program_.edge_slots.push_back(slots.next());
    return static_cast<std::uint32_t>(program_.edge_slots.size() - 1);
  }

  void place_label(std::uint32_t label) { label_positions_[label] = static_cast<std::uint32_t>(program_.ops.size()); }

  const ptx::Function& kernel_;
  Program program_;
  Symbols symbols_;
  std::unordered_map<std::uint32_t, std::uint32_t> label_positions_;
};

}  // namespace

Program decode(const ptx::Module& module, const ptx::Function& kernel, ModuleVariables& variables) {
  return ProgramBuilder(module, kernel, variables).build();
}

}  // namespace warpdiff::sim
