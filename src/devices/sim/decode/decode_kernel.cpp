// Decodes a kernel, and the functions that it can call, from the PTX tree into the ops that a warp runs.
#include <algorithm>
#include <functional>
#include <set>

#include "devices/sim/decode/decoder.hpp"
#include "devices/sim/decode/product_registers.hpp"
#include "devices/sim/decode/prologue.hpp"
#include "devices/sim/decode/register_file.hpp"
#include "devices/sim/execute/simd.hpp"
#include "devices/sim/instructions/calls.hpp"
#include "devices/sim/instructions/fusion.hpp"
#include "devices/sim/textures/texture_instructions.hpp"
#include "ptx/call_graph.hpp"
#include "ptx/edges.hpp"
#include "results/coverage_hits.hpp"
#include "support/text.hpp"

namespace warpdiff::sim {
namespace {

struct OpcodeTables {
  OpcodeTables() {
    for (const auto add : {add_integer_opcodes, add_bit_opcodes, add_comparison_opcodes, add_move_opcodes,
                           add_conversion_opcodes, add_load_and_store_opcodes, add_atomic_opcodes, add_control_opcodes,
                           add_collective_opcodes, add_call_opcodes, add_waiting_opcodes, add_mbarrier_opcodes,
                           add_async_copy_opcodes, add_video_opcodes, add_matrix_opcodes, add_cache_hint_opcodes}) {
      add(general);
    }
    add_warpgroup_opcodes(general);
    add_register_count_opcodes(general);
    add_cluster_opcodes(general);
    add_texture_opcodes(general);
    add_surface_opcodes(general);
    add_tensor_map_opcodes(general);
    add_float_opcodes(floats);
    add_half_opcodes(halves);
  }

  OpcodeTable general;
  OpcodeTable floats;
  OpcodeTable halves;
};

// Opcodes such as add exist for integers, floats and halves, so the instruction's last type chooses the table.
Decode find_decode(const ptx::Instruction& instruction) {
  static const OpcodeTables& tables = *new OpcodeTables;  // never freed: static destructors may launch kernels
  const auto type = instruction.modifiers.empty() ? std::nullopt : ptx::type_named(instruction.modifiers.back());
  const OpcodeTable& special = type && type->kind == ptx::Type::kOtherFloat ? tables.halves : tables.floats;
  const bool is_special = type && type->is_float() && special.contains(instruction.opcode);
  const OpcodeTable& table = is_special ? special : tables.general;
  const auto found = table.find(instruction.opcode);
  if (found == table.end()) throw Error("this opcode");
  return found->second;
}

void decode_any(Decoder& decoder) {
  const std::string& syntax_error = decoder.instruction().syntax_error;
  if (!syntax_error.empty()) throw Error("this syntax ({})", syntax_error);
  emit_clock_readings(decoder);
  find_decode(decoder.instruction())(decoder);
}

class KernelDecoder {
 public:
  KernelDecoder(const ptx::Module& module, const ptx::Function& kernel_function, ModuleVariables& variables)
      : kernel_function_(kernel_function), symbols_(kernel_, variables) {
    kernel_.module = &module;
    kernel_.parameters = ptx::layout_of(kernel_function.parameters);
    kernel_.edge_slots.resize(DecodedKernel::kUncountedEdges);
  }

  DecodedKernel build() {
    const ptx::Reach reach = ptx::reach_of(*kernel_.module, kernel_function_);
    kernel_.uses_cluster = ptx::uses_cluster(reach);
    symbols_.lay_out_variables(kernel_function_, reach);
    symbols_.begin_scope();
    for (const ptx::Variable* variable : reach.variables) symbols_.declare(*variable);
    declare_functions(reach.functions);
    for (const ptx::Function* function : reach.functions) {
      if (function->is_defined && !function->is_kernel) decode_function(*function);
    }
    kernel_.entry = static_cast<std::uint32_t>(kernel_.ops.size());
    decode_function(kernel_function_);
    fuse();
    for (Op& op : kernel_.ops) {
      if (op.flow == Flow::branch || (op.flow == Flow::call && op.register_count == 1))
        op.target = label_positions_.at(op.target);
      op.is_straight = op.flow == Flow::next && !op.is_guarded && !op.polls;
    }
    kernel_.may_poll_host = std::any_of(kernel_.ops.begin(), kernel_.ops.end(), may_poll_host);
    kernel_.limits.ptx_architecture = kernel_.module->architecture();
    hoist_prologue(kernel_);
    lay_out_registers(kernel_);
    mark_uses_of_product_registers(kernel_);
    refuse_unknown_directives();
    return std::move(kernel_);
  }

 private:
  void declare_functions(const std::vector<const ptx::Function*>& functions) {
    const std::set<const ptx::Function*> recursive = ptx::recursive_among(functions);
    std::size_t max_transfer_size = 0;
    for (const ptx::Function* function : functions) {
      Signature& signature = symbols_.functions()[function->name];
      signature.function = function;
      signature.label = symbols_.new_label();
      signature.return_address = symbols_.new_register(sizeof(std::uint32_t));
      if (recursive.contains(function)) {
        signature.frame = kernel_.frames.size();
        kernel_.frames.emplace_back();
      }
      if (signature.frame || ptx::uses_opcode(*function, "alloca")) {
        signature.stack_at_entry = symbols_.new_register(sizeof(std::uint32_t));
      }
      if (!function->is_kernel) max_transfer_size = std::max(max_transfer_size, transfer_size_of(*function));
    }
    symbols_.reserve_transfer_area(max_transfer_size);
  }

  void declare_parameters(const ptx::Function& function) {
    for (std::size_t index = 0; index < function.parameters.size(); ++index) {
      const ptx::Variable& parameter = function.parameters[index];
      if (function.is_kernel) {
        symbols_.declare(
            Storage{.variable = &parameter, .is_kernel_parameter = true, .offset = kernel_.parameters.offsets[index]});
      } else {
        symbols_.declare(parameter);
      }
    }
    for (const ptx::Variable& result : function.results) symbols_.declare(result);
  }

  // Lists what a recursive function must save around its calls: its local storage, and every register that it writes.
  void lay_out_frame(FrameLayout& frame, std::size_t first_op) {
    std::set<std::uint32_t> seen{symbols_.stack_pointer().id};
    const auto note = [&](RegisterRef reg) {
      if (reg.is_result && seen.insert(reg.id).second) frame.registers.push_back(reg);
    };
    for (const Op& op : std::span(kernel_.ops).subspan(first_op)) for_each_register(op, note);
    frame.local_end = kernel_.local.storage_size();
  }

  void decode_function(const ptx::Function& function) {
    const Signature& signature = symbols_.functions().at(function.name);
    const ptx::DecisionPoints decisions(function);
    ptx::EdgeSlots slots(function.name);
    // The kernel is decoded last, so its entry edge is the one that stays. A callee's entry adds nothing to the edges
    // of its callers.
    kernel_.entry_edge = add_edge(slots);
    place_label(signature.label);
    begin_scope(function.body, 0);
    const std::size_t first_op = kernel_.ops.size();
    if (!function.is_kernel) kernel_.function_entries[function_address(*kernel_.module, function)] = first_op;
    if (signature.frame) kernel_.frames[*signature.frame].local_begin = kernel_.local.storage_size();
    declare_parameters(function);
    static const auto& kEntry = *new ptx::Instruction{.opcode = "entry"};
    decode_instruction(function, kEntry, slots, emit_entry);
    for (std::size_t index = 0; index < function.body.size(); ++index) {
      const ptx::Statement& statement = function.body[index];
      if (const auto* instruction = std::get_if<ptx::Instruction>(&statement)) {
        decode_instruction(function, *instruction, slots, decode_any);
        if (const ptx::Operand* result = decisions.comparison_in(*instruction)) add_probe(*result, slots);
      } else if (const auto* variable = std::get_if<ptx::Variable>(&statement)) {
        if (signature.frame && variable->space == ptx::Space::local) {
          decode_instruction(function, kEntry, slots, [&](Decoder& d) { declare_on_stack(d, *variable); });
        } else {
          symbols_.declare(*variable);
        }
      } else if (const auto* label = std::get_if<ptx::Label>(&statement)) {
        place_label(*symbols_.find_label(label->name));
      } else if (std::holds_alternative<ptx::ScopeBegin>(statement)) {
        begin_scope(function.body, index + 1);
      } else if (std::holds_alternative<ptx::ScopeEnd>(statement)) {
        symbols_.end_scope();
      }
    }
    static const auto& kImplicitReturn = *new ptx::Instruction{.opcode = "ret"};
    decode_instruction(function, kImplicitReturn, slots, decode_any);
    if (signature.frame) lay_out_frame(kernel_.frames[*signature.frame], first_op);
    symbols_.end_scope();
  }

  // Declares the scope's labels at once, since a branch may come before its label.
  void begin_scope(const ptx::Body& body, std::size_t first) {
    symbols_.begin_scope();
    int depth = 0;
    for (std::size_t index = first; index < body.size() && depth >= 0; ++index) {
      if (std::holds_alternative<ptx::ScopeBegin>(body[index])) ++depth;
      if (std::holds_alternative<ptx::ScopeEnd>(body[index])) --depth;
      const auto* label = std::get_if<ptx::Label>(&body[index]);
      if (label != nullptr && depth == 0) symbols_.declare_label(label->name);
    }
  }

  void decode_instruction(const ptx::Function& function, const ptx::Instruction& instruction, ptx::EdgeSlots& slots,
                          const std::function<void(Decoder&)>& decode_one) {
    Op unsupported{.instruction = &instruction, .function = &function};
    std::vector<Op> ops;
    try {
      Decoder decoder(symbols_, function, instruction);
      unsupported = decoder.op();  // the same, with the instruction's guard
      decode_one(decoder);
      ops = decoder.finish();
      if (const auto label = decoder.used_label()) place_label(*label);
    } catch (const Error& failure) {
      mark_unsupported(unsupported, failure.what());
      ops = {unsupported};
    }
    const std::uint32_t edge = instruction.guard ? add_decision(slots) : 0;
    if (!ops.empty()) ops.front().edge = edge;
    kernel_.ops.insert(kernel_.ops.end(), ops.begin(), ops.end());
  }

  // Adds an op after a comparison, which only counts the comparison's outcome as coverage.
  void add_probe(const ptx::Operand& predicate, ptx::EdgeSlots& slots) {
    const std::uint32_t edge = add_decision(slots);
    const Op& comparison = kernel_.ops.back();
    if (comparison.flow == Flow::unsupported) return;
    kernel_.ops.push_back({.run = [](const Op&, Warp&, LaneMask) {},
                           .role = Role::probe,
                           .is_guarded = true,
                           .guard = *symbols_.find_register(predicate.name),
                           .edge = edge,
                           .instruction = comparison.instruction,
                           .function = comparison.function});
  }

  void mark_unsupported(Op& op, std::string reason) {
    op.flow = Flow::unsupported;
    op.target = static_cast<std::uint32_t>(kernel_.unsupported.size());
    kernel_.unsupported.push_back(std::move(reason));
  }

  // Fuses mul and add into fma, except under -G, where ptxas does not optimise.
  void fuse() {
    if (kernel_.module->is_debug()) return;
    std::set<std::uint32_t> labelled;
    for (const auto& [label, position] : label_positions_) labelled.insert(position);
    fuse_multiplications(kernel_.ops, labelled, symbols_);
  }

  // KernelModel has the launch bounds, the rules for clusters and .maxnreg. The others of these are hints.
  void refuse_unknown_directives() const {
    constexpr std::array<std::string_view, 9> kKnown{"maxntid",           "reqntid",         "maxnreg",
                                                     "minnctapersm",      "maxnctapersm",    "maxclusterrank",
                                                     "reqnctapercluster", "explicitcluster", "blocksareclusters"};
    for (const auto& [name, numbers] : kernel_function_.attributes) {
      if (std::find(kKnown.begin(), kKnown.end(), name) != kKnown.end()) continue;
      throw Error("unsupported on the simulator: the directive .{} of the kernel {}", name,
                  short_function_name(kernel_function_.name));
    }
  }

  std::uint32_t add_edge(ptx::EdgeSlots& slots) {
    kernel_.edge_slots.push_back(slots.next());
    return static_cast<std::uint32_t>(kernel_.edge_slots.size() - 1);
  }

  // Adds the edge counters of one guard or comparison, and returns the first.
  std::uint32_t add_decision(ptx::EdgeSlots& slots) {
    const auto first = static_cast<std::uint32_t>(kernel_.edge_slots.size());
    for (unsigned edge = 0; edge < ptx::kEdgesOfDecision; ++edge) add_edge(slots);
    return first;
  }

  void place_label(std::uint32_t label) { label_positions_[label] = static_cast<std::uint32_t>(kernel_.ops.size()); }

  const ptx::Function& kernel_function_;
  DecodedKernel kernel_;
  Symbols symbols_;
  std::unordered_map<std::uint32_t, std::uint32_t> label_positions_;
};

}  // namespace

DecodedKernel decode(const ptx::Module& module, const ptx::Function& kernel_function, ModuleVariables& variables) {
  chosen_simd();  // a bad WARPDIFF_SIMD must throw here: later it would look like an unsupported instruction
  return KernelDecoder(module, kernel_function, variables).build();
}

}  // namespace warpdiff::sim
