#include "ptx/analysis.hpp"

#include <algorithm>
#include <bit>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "ptx/call_graph.hpp"
#include "support/bytes.hpp"

namespace warpdiff::ptx {
namespace {

class ReachFinder {
 public:
  ReachFinder(const Module& module, const Function& kernel) : module_(module), kernel_(kernel) {
    // A module may have thousands of kernels, and code rarely names one. So they are left out of the index.
    for (const Function& function : module.functions) {
      if (!function.is_kernel) functions_.emplace(function.name, &function);
    }
    for (const Variable& variable : module.variables) variables_.emplace(variable.name, &variable);
  }

  Reach find() {
    note_function(&kernel_);
    while (!pending_functions_.empty() || !pending_variables_.empty()) {
      for (const Function* function : std::exchange(pending_functions_, {}))
        for_each_instruction(*function, [&](const Instruction& instruction) { follow(instruction); });
      for (const Variable* variable : std::exchange(pending_variables_, {})) {
        for (const Initializer& initializer : variable->initializers) note_address(initializer.value.name);
      }
    }
    Reach reach{.variables = {reached_variables_.begin(), reached_variables_.end()}};
    for (const Function* function : reached_functions_)
      reach.functions.push_back(function->name == kernel_.name ? &kernel_ : function);
    return reach;
  }

 private:
  void follow(const Instruction& instruction) {
    for (const Operand& operand : instruction.operands)
      for_each_operand(operand, [&](const Operand& part) { note(part.name); });
    if (instruction.opcode == "mov" && !instruction.operands.empty()) note_address(instruction.operands.back().name);
    const Operand* callee = callee_of(instruction);
    if (callee == nullptr || functions_.contains(callee->name) || calls_indirectly_) return;
    // An indirect call may reach any function whose address is taken: the pointer may come from another kernel, as an
    // object's table of virtual functions does.
    calls_indirectly_ = true;
    for (const Function* function : address_taken(module_)) note_function(function);
  }

  // Returns whether the name is that of a variable or a device function.
  bool note(std::string_view name) {
    if (const auto function = functions_.find(name); function != functions_.end()) {
      note_function(function->second);
      return true;
    }
    const auto variable = variables_.find(name);
    if (variable == variables_.end()) return false;
    if (reached_variables_.insert(variable->second).second) pending_variables_.push_back(variable->second);
    return true;
  }

  // An address may be that of a kernel too.
  void note_address(std::string_view name) {
    if (name.empty() || note(name) || name.starts_with('%') || !looked_up_.insert(name).second) return;
    if (const Function* function = module_.find_function(name)) note_function(function);
  }

  void note_function(const Function* function) {
    const bool is_kernel = function->name == kernel_.name;
    if (reached_functions_.insert(is_kernel ? own_place_ : function).second)
      pending_functions_.push_back(is_kernel ? &kernel_ : function);
  }

  const Module& module_;
  const Function& kernel_;
  const Function* own_place_ = module_.find_function(kernel_.name);  // the kernel may be a copy of this
  std::unordered_map<std::string_view, const Function*> functions_;
  std::unordered_map<std::string_view, const Variable*> variables_;
  std::unordered_set<std::string_view> looked_up_;
  std::set<const Function*> reached_functions_;  // the order of addresses is the module's
  std::set<const Variable*> reached_variables_;
  std::vector<const Function*> pending_functions_;
  std::vector<const Variable*> pending_variables_;
  bool calls_indirectly_ = false;
};

}  // namespace

Reach reach_of(const Module& module, const Function& kernel) { return ReachFinder(module, kernel).find(); }

ParameterLayout layout_of(const std::vector<Variable>& parameters) {
  ParameterLayout layout;
  layout.offsets.reserve(parameters.size());
  layout.sizes.reserve(parameters.size());
  for (const Variable& parameter : parameters) {
    layout.offsets.push_back(align_up(layout.size, parameter.effective_alignment()));
    layout.sizes.push_back(parameter.size());
    layout.size = layout.offsets.back() + parameter.size();
  }
  return layout;
}

std::optional<Access> access_of(const Instruction& instruction) {
  const std::string& opcode = instruction.opcode;
  Access access;
  if (opcode == "st") {
    access.kind = Access::kStore;
  } else if (opcode == "atom" || opcode == "red") {
    access.kind = Access::kAtomic;
  } else if (opcode != "ld" && opcode != "ldu") {
    return std::nullopt;
  }
  if (instruction.has("bulk")) return std::nullopt;
  access.reaches_cluster = instruction.has("shared::cluster");
  for (const std::string& modifier : instruction.modifiers) {
    if (const auto space = space_named(modifier)) access.space = *space;
    if (const auto type = type_named(modifier)) access.type = *type;
    if (modifier == "v2" || modifier == "v4" || modifier == "v8") access.vector_size = modifier[1] - '0';
  }
  if (access.type.name == "b128") {
    access.type = type_named("b64").value_or(Type{});
    access.vector_size *= 2;
  }
  access.address_operand = opcode == "st" || opcode == "red" ? 0 : 1;
  if (access.type.size == 0 || instruction.operands.size() < 2 ||
      instruction.operands[access.address_operand].kind != Operand::kAddress) {
    return std::nullopt;
  }
  const std::uint64_t masked = instruction.used_bytes & low_bits(access.size());
  access.used_offset = masked != 0 ? std::countr_zero(masked) : 0;
  access.used_size = masked != 0 ? std::bit_width(masked) - access.used_offset : access.size();
  return access;
}

bool uses_cluster(const Reach& reach) {
  bool uses = false;
  for (const Function* function : reach.functions) {
    for_each_instruction(*function, [&](const Instruction& instruction) {
      uses |= instruction.opcode == "mapa" || instruction.opcode == "getctarank" || instruction.has("cluster") ||
              instruction.has("shared::cluster") || instruction.has("multicast::cluster") ||
              (instruction.has("async") && instruction.opcode != "cp" && instruction.opcode != "fence");
    });
  }
  return uses;
}

const Operand* callee_of(const Instruction& instruction) {
  if (instruction.opcode != "call") return nullptr;
  for (const Operand& operand : instruction.operands) {
    if (operand.kind == Operand::kName) return &operand;
  }
  return nullptr;
}

std::vector<Frame> frames_of(const Module& module, const Function& function, LocationId location) {
  std::vector<Frame> frames;
  do {
    const Location& here = function.body.locations()[location];
    const auto file = module.files.find(here.file);
    frames.push_back({.function = here.inlined_at != 0 ? here.inlined_function : function.name,
                      .file = file != module.files.end() ? file->second : "",
                      .line = here.line});
    location = here.inlined_at;
  } while (location != 0);
  return frames;
}

namespace {

bool names_small_width(std::string_view mangled) {
  return mangled.find("ELm8EE") != std::string_view::npos || mangled.find("ELm16EE") != std::string_view::npos;
}

bool is_in_small_atomic(const Module& module, const Function& function, const Instruction& instruction) {
  const std::vector<Frame> frames = frames_of(module, function, instruction.location);
  return std::any_of(frames.begin(), frames.end(), [](const Frame& frame) {
    return frame.file.ends_with("/cuda_ptx_derived.h") && names_small_width(frame.function);
  });
}

bool is_called_by_small_atomic(const Module& module, const Function& function) {
  bool is_called = false;
  for (const Function& caller : module.functions) {
    if (is_called || !names_small_width(caller.name)) continue;
    for_each_instruction(caller, [&](const Instruction& instruction) {
      const Operand* callee = callee_of(instruction);
      is_called |=
          callee != nullptr && callee->name == function.name && is_in_small_atomic(module, caller, instruction);
    });
  }
  return is_called;
}

}  // namespace

bool is_widened_atomic(const Module& module, const Function& function, const Instruction& instruction) {
  if (is_in_small_atomic(module, function, instruction)) return true;
  // With -G nothing is inlined, so the access to the word has a function of its own. Atomics on whole words may call
  // that too, and then count as widened.
  const bool has_scope =
      instruction.has("cta") || instruction.has("cluster") || instruction.has("gpu") || instruction.has("sys");
  return module.is_debug() && has_scope && is_called_by_small_atomic(module, function);
}

}  // namespace warpdiff::ptx
