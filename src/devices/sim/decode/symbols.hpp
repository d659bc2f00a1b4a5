// Names to rows, addresses and labels, while a Program is being decoded.
#pragma once

#include <deque>
#include <map>

#include "devices/sim/decode/program.hpp"
#include "devices/sim/memory/module_variables.hpp"

namespace warpdiff::sim {

// A variable in memory.
struct Storage {
  const ptx::Variable* variable = nullptr;
  bool is_kernel_parameter = false;
  std::size_t offset = 0;       // in the launch's parameters, the block's shared storage or the thread's local storage
  std::optional<Row> on_stack;  // holds its address, in a recursive function
};

// What a call needs to know of a function.
struct Signature {
  const ptx::Function* function = nullptr;
  std::uint32_t label = 0;
  Row return_address;
  std::optional<Row> stack_at_entry;   // if it uses the stack
  std::optional<std::uint32_t> frame;  // in Program::frames, if it is recursive
};

class Symbols {
 public:
  Symbols(Program& program, ModuleVariables& variables) : program_(program), variables_(variables) {}

  // Scopes are entered in the order of the text. Labels are visible in the whole of theirs, so they come first.
  void begin_scope() { scopes_.emplace_front(); }
  void end_scope() { scopes_.pop_front(); }
  void declare(const ptx::Variable& variable);
  void declare(const Storage& storage) { scopes_.front().storage[storage.variable->name] = storage; }
  void declare_label(const std::string& name) { scopes_.front().labels[name] = new_label(); }

  Storage reserve(const ptx::Variable& variable);
  std::uint32_t new_label() { return label_count_++; }
  Row new_row(std::uint8_t size);

  std::optional<Row> find_register(const std::string& name);                   // special ones too
  std::vector<ptx::Operand> components_of(const ptx::Operand& operand) const;  // none unless it is a vector register
  const Storage* find_storage(const std::string& name) const;
  std::optional<std::uint32_t> find_label(const std::string& name) const;

  // As `mov` yields it: within its own state space.
  Address address_of(const Storage& storage);
  Row constant(std::uint64_t bits, std::uint8_t size);
  Row carry_flag();
  Row way_back();       // where a call leaves its return address
  Row stack_pointer();  // counts up from 0
  Address stack_address();

  // The local storage through which calls pass their arguments and results.
  void reserve_transfer_area(std::size_t size);
  std::size_t transfer_offset() const { return transfer_offset_; }
  std::size_t transfer_size() const { return transfer_size_; }

  const ptx::Module& module() const { return *program_.module; }

  std::map<std::string, Signature>& functions() { return functions_; }

 private:
  struct Scope {
    std::unordered_map<std::string, const ptx::Variable*> registers;  // a bank such as %r<8> is under its stem
    std::unordered_map<std::string, Row> rows;                        // made on first use: most of a bank never is
    std::unordered_map<std::string, Storage> storage;
    std::unordered_map<std::string, std::uint32_t> labels;
  };

  static const ptx::Variable* declaration_of(const Scope& scope, const std::string& name);

  Row reserved_shared_memory();

  Program& program_;
  ModuleVariables& variables_;
  std::deque<Scope> scopes_;  // the innermost first
  std::map<std::string, Signature> functions_;
  std::map<std::string, Row> special_rows_;
  std::map<std::pair<std::uint64_t, std::uint8_t>, Row> constant_rows_;
  std::map<const ptx::Variable*, Address> exposed_;  // dynamic shared arrays are all one, under null
  std::optional<Row> carry_flag_;
  std::optional<Row> way_back_;
  std::optional<Address> stack_address_;
  std::size_t transfer_offset_ = 0;
  std::size_t transfer_size_ = 0;
  std::uint32_t label_count_ = 0;
  bool has_vector_registers_ = false;
};

}  // namespace warpdiff::sim
