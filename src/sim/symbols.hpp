// Names to rows, addresses and labels, while a Program is being decoded.
#pragma once

#include <deque>
#include <map>

#include "sim/module_variables.hpp"
#include "sim/program.hpp"

namespace warpdiff::sim {

// A variable in memory.
struct Storage {
  const ptx::Variable* variable = nullptr;
  bool is_kernel_parameter = false;
  std::size_t offset = 0;  // in the launch's parameters, the block's shared storage or the thread's local storage
};

// What a call needs to know of a function.
struct Signature {
  const ptx::Function* function = nullptr;
  std::uint32_t label = 0;
  Row return_address;
  std::vector<Storage> parameters;
  std::vector<Storage> results;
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

  std::optional<Row> find_register(const std::string& name);  // special ones too
  const Storage* find_storage(const std::string& name) const;
  std::optional<std::uint32_t> find_label(const std::string& name) const;

  // As `mov` yields it: within its own state space.
  Address address_of(const Storage& storage);
  Row constant(std::uint64_t bits, std::uint8_t size);
  Row carry_flag();

  std::map<std::string, Signature>& functions() { return functions_; }

 private:
  struct Scope {
    std::unordered_map<std::string, const ptx::Variable*> registers;  // a bank such as %r<8> is under its stem
    std::unordered_map<std::string, Row> rows;                        // made on first use: most of a bank never is
    std::unordered_map<std::string, Storage> storage;
    std::unordered_map<std::string, std::uint32_t> labels;
  };

  static const ptx::Variable* declaration_of(const Scope& scope, const std::string& name);

  Program& program_;
  ModuleVariables& variables_;
  std::deque<Scope> scopes_;  // the innermost first
  std::map<std::string, Signature> functions_;
  std::map<std::string, Row> special_rows_;
  std::map<std::pair<std::uint64_t, std::uint8_t>, Row> constant_rows_;
  std::map<const ptx::Variable*, Address> exposed_;  // dynamic shared arrays are all one, under null
  std::optional<Row> carry_flag_;
  std::uint32_t label_count_ = 0;
};

}  // namespace warpdiff::sim
