#include "devices/sim/memory/module_variables.hpp"

#include <bit>

#include "devices/sim/decode/variable_layout.hpp"
#include "support/bytes.hpp"
#include "support/error.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace warpdiff::sim {

Address ModuleVariables::address_of(const ptx::Module& module, const ptx::Variable& variable) {
  if (const auto known = addresses_.find(&variable); known != addresses_.end()) return known->second;
  if (variable.linkage == "extern") throw Error("variables of other modules, such as {}", demangle(variable.name));
  // The driver gives each global variable an allocation of its own, but constants lie side by side.
  const bool is_constant = variable.space == ptx::Space::constant;
  const GlobalObject& object =
      memory_.add_variable(demangle(variable.name), variable.size(), is_constant, variable.managed,
                           is_constant ? constant_offset(module, variable) : 0);
  const Address address = object.begin;
  addresses_[&variable] = address;
  std::uint8_t* next = object.storage.get();
  const ByteView storage(next, variable.size());
  std::copy(variable.initial_bytes.begin(), variable.initial_bytes.end(), next);
  for (const ptx::Initializer& initializer : variable.initializers) {
    const std::uint64_t value = value_of(module, initializer, variable.type);
    std::memcpy(next, &value, std::min<std::size_t>(variable.type.size, sizeof value));
    next += variable.type.size;
  }
  initial_.emplace_back(storage, stable_hash(storage));
  bytes_ += storage.size();
  return address;
}

bool ModuleVariables::has_changed() const {
  return std::any_of(initial_.begin(), initial_.end(),
                     [](const auto& variable) { return stable_hash(variable.first) != variable.second; });
}

std::uint64_t ModuleVariables::value_of(const ptx::Module& module, const ptx::Initializer& initializer,
                                        ptx::Type type) {
  const ptx::Operand& given = initializer.value;
  std::uint64_t value = 0;
  if (given.kind != ptx::Operand::kName) {
    value = literal_bits(given, type.kind == ptx::Type::kFloat, type.size);
  } else if (const ptx::Variable* pointee = module.find_variable(given.name)) {
    value = address_of(module, *pointee) + given.value;
  } else if (const ptx::Function* function = module.find_function(given.name)) {
    value = function_address(module, *function);
  }
  if (initializer.byte_mask == 0) return value;
  return (value & initializer.byte_mask) >> std::countr_zero(initializer.byte_mask);
}

std::uint64_t literal_bits(const ptx::Operand& literal, bool as_float, unsigned size) {
  const auto bits = static_cast<std::uint64_t>(literal.value);
  const bool is_integer = literal.kind == ptx::Operand::kInteger;
  const unsigned float_size = literal.kind == ptx::Operand::kFloat32 ? 4 : 8;
  if (is_integer ? !as_float : size == float_size) return bits;
  auto number = static_cast<double>(literal.value);
  if (literal.kind == ptx::Operand::kFloat32) number = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (literal.kind == ptx::Operand::kFloat64) number = std::bit_cast<double>(bits);
  return size == 8 ? std::bit_cast<std::uint64_t>(number) : std::bit_cast<std::uint32_t>(static_cast<float>(number));
}

}  // namespace warpdiff::sim
