#include "devices/gpu/instrument/instrument.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <set>

#include "devices/gpu/instrument/touched_ranges.hpp"
#include "ptx/call_graph.hpp"
#include "ptx/edges.hpp"
#include "ptx/parser.hpp"
#include "ptx/printer.hpp"
#include "results/coverage_hits.hpp"
#include "results/findings/source_place.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace warpdiff::batch {
namespace {

using ptx::Space;

void require_batchable(const ptx::Reach& reach) {
  for (const ptx::Function* function : reach.functions) {
    // Other external functions are refused: memory from malloc, for one, would be missing from the case's bounds.
    if (!function->is_defined && function->name != "vprintf" && function->name != "__assertfail") {
      throw Error("calls {}", short_function_name(function->name));
    }
    ptx::for_each_instruction(*function, [](const ptx::Instruction& instruction) {
      if (!instruction.syntax_error.empty())
        throw Error("has PTX that cannot be parsed, at line {}", instruction.ptx_line);
    });
  }
  for (const ptx::Variable* variable : reach.variables) {
    // Its initialiser would point into the instrumented module, while the host and other kernels use the shipped one.
    const bool holds_address = std::any_of(variable->initializers.begin(), variable->initializers.end(),
                                           [](const ptx::Initializer& one) { return !one.value.name.empty(); });
    if (holds_address) throw Error("uses {}, which holds an address", demangle(variable->name));
  }
}

// Instrumented functions have larger frames, so a recursion that fits the stack as shipped could overflow it.
void refuse_recursion(const ptx::Reach& reach) {
  const std::set<const ptx::Function*> recursive = ptx::recursive_among(reach.functions);
  for (const ptx::Function* function : reach.functions) {
    if (recursive.contains(function)) throw Error("calls {}, which is recursive", short_function_name(function->name));
  }
}

std::set<std::string> reserved_offsets_in(const ptx::Reach& reach) {
  std::set<std::string> names;
  for (const ptx::Function* function : reach.functions) {
    ptx::for_each_instruction(*function, [&](const ptx::Instruction& instruction) {
      for (const ptx::Operand& operand : instruction.operands) {
        if (operand.name.starts_with("%reserved_smem_offset_")) names.insert(operand.name);
      }
    });
  }
  return names;
}

// Whether a loop around the instruction can see what another block writes meanwhile.
bool may_poll_blocks(const ptx::Instruction& instruction) {
  const std::string& opcode = instruction.opcode;
  if (opcode == "membar" || opcode == "fence") return !instruction.has("proxy") && !instruction.has("cluster");
  const std::optional<ptx::Access> access = ptx::access_of(instruction);
  if (!access || (access->space != Space::global && access->space != Space::generic)) return false;
  constexpr std::array kUncached{"volatile", "relaxed", "acquire", "cv", "cg"};
  return opcode == "atom" ||
         (opcode == "ld" && std::any_of(kUncached.begin(), kUncached.end(),
                                        [&](const char* modifier) { return instruction.has(modifier); }));
}

// The instrumented kernel has its own use for registers, and its tensor maps are not in parameter memory. A wgmma does
// not need the registers of a setmaxnreg: ptxas requires it to fit those that the kernel starts with.
bool is_dropped_hint(const ptx::Instruction& instruction) {
  return instruction.opcode == "setmaxnreg" || (instruction.opcode == "prefetch" && instruction.has("tensormap"));
}

// For a kernel with views. Refuses an instruction that may reach kept memory without a bounds check, and makes one on
// constant memory use global memory.
void adapt_to_views(ptx::Instruction& instruction) {
  constexpr std::array<std::string_view, 7> kUnchecked{"tex", "tld4", "suld", "sust", "sured", "discard", "multimem"};
  const bool asks_for_constant = instruction.opcode == "isspacep" && instruction.has("const");
  if (asks_for_constant || std::find(kUnchecked.begin(), kUnchecked.end(), instruction.opcode) != kUnchecked.end())
    throw Error("has the instruction {}", instruction.opcode);
  std::replace(instruction.modifiers.begin(), instruction.modifiers.end(), std::string("const"), std::string("global"));
}

// An mbarrier.try_wait may suspend its thread for milliseconds, so a wait that never ends would need hours to reach the
// limit on iterations. A test_wait is the same with no time to wait.
void wait_without_suspending(ptx::Instruction& instruction) {
  constexpr std::size_t kOperandsWithoutTime = 3;
  if (instruction.opcode != "mbarrier" || !instruction.has("try_wait")) return;
  *std::find(instruction.modifiers.begin(), instruction.modifiers.end(), "try_wait") = "test_wait";
  if (instruction.operands.size() > kOperandsWithoutTime) instruction.operands.pop_back();
}

// Raises the module's version of PTX, and its target, to the first that have what the inserted code uses.
void allow_inserted_code(ptx::Module& module, const KernelFeatures& features) {
  const auto raise_version = [&](const char* least) {
    if (std::stod(module.version) < std::stod(least)) module.version = least;
  };
  if (features.has_tensor_copies) raise_version("8.3");  // for fence.proxy.tensormap
  if (features.observes_cluster && module.architecture() < 90) {
    raise_version("7.8");
    module.target = {"sm_90"};
  }
}

class Instrumenter {
 public:
  Instrumenter(const ptx::Module& module, const ptx::Function& kernel, const VariableAddresses& shipped, bool has_views)
      : module_(module),
        kernel_(kernel),
        shipped_(shipped),
        has_views_(has_views),
        parameters_(ptx::layout_of(kernel.parameters)) {}

  InstrumentedCode run(bool keeps_cluster_shape) {
    const ptx::Reach reach = ptx::reach_of(module_, kernel_);
    require_batchable(reach);
    result_.features = features_of(reach);
    result_.features.has_views = has_views_;
    result_.features.observes_cluster |= keeps_cluster_shape;
    result_.module = support_module(result_.features);
    result_.module.version = module_.version;
    result_.module.target = module_.target;
    allow_inserted_code(result_.module, result_.features);
    collect_variables(reach);
    reserved_offsets_ = reserved_offsets_in(reach);
    const auto definitions = std::count_if(reach.functions.begin(), reach.functions.end(),
                                           [](const ptx::Function* function) { return function->is_defined; });
    for (const ptx::Function* function : reach.functions) {
      result_.module.functions.push_back(function->is_defined ? rewrite(*function, definitions > 1) : *function);
    }
    refuse_recursion(reach);  // only now, since an indirect call looks like one too
    result_.may_wait_for_blocks = has_loop_ && polls_;
    return std::move(result_);
  }

 private:
  // Shared variables move to the module's scope, so that the checks in every function can name them.
  void collect_variables(const ptx::Reach& reach) {
    for (const ptx::Variable* variable : reach.variables) {
      if (!shipped_.contains(variable->name)) module_variables_.push_back(variable);
    }
    for (const ptx::Function* function : reach.functions) {
      for (const ptx::Statement& statement : function->body) {
        const auto* variable = std::get_if<ptx::Variable>(&statement);
        if (variable != nullptr && is_hoisted(*variable)) module_variables_.push_back(variable);
      }
    }
    for (const ptx::Variable*& variable : module_variables_) {
      if (has_views_ && variable->space == Space::constant) {
        moved_constants_.push_back(*variable);
        moved_constants_.back().space = Space::global;
        variable = &moved_constants_.back();
      }
      result_.module.variables.push_back(*variable);
    }
  }

  static bool is_hoisted(const ptx::Variable& variable) {
    return variable.space == Space::shared || variable.space == Space::global || variable.space == Space::constant;
  }

  ptx::Function rewrite(const ptx::Function& function, bool has_callees) {
    function_ = &function;
    labels_seen_.clear();
    are_predicates_.clear();
    collect_locals();
    const ptx::DecisionPoints decisions(function);
    ptx::EdgeSlots slots(function.name);
    const std::uint32_t entry_slot = slots.next();

    ptx::Function rewritten{.linkage = function.linkage,
                            .is_kernel = function.is_kernel,
                            .name = function.name,
                            .results = function.results,
                            .parameters = function.parameters,
                            .attributes = function.attributes,
                            .is_defined = true};
    if (function.is_kernel) {
      result_.entry_slot = entry_slot;
      rewritten.linkage = "visible";
      rewritten.parameters = table_parameters();
      // Launches are validated against the shipped kernel, and its limit on registers need not suit this one. A
      // fused launch names its cluster itself.
      rewritten.attributes.clear();
    }
    body_ = &rewritten.body.statements();
    append(prologue(function.is_kernel, has_callees, result_.features));
    for (const auto& [name, address] : shipped_) {
      append(fmt::format(".reg .b64 {0}; mov.u64 {0}, {1};", register_for(name), address));
    }
    for (const ptx::Statement& statement : function.body) {
      const auto* variable = std::get_if<ptx::Variable>(&statement);
      if (variable != nullptr && variable->space == Space::reg) note_register(*variable);
      if (const auto* label = std::get_if<ptx::Label>(&statement)) labels_seen_.insert(label->name);
      if (const auto* instruction = std::get_if<ptx::Instruction>(&statement)) {
        rewrite(*instruction, slots);
        if (const ptx::Operand* result = decisions.comparison_in(*instruction)) count_decision(*result, slots);
      } else if (variable == nullptr || !is_hoisted(*variable)) {
        body_->push_back(statement);
      }
    }
    return rewritten;
  }

  // Local accesses are checked only where every local that an address may point to is known: in a kernel that has no
  // alloca and declares all its locals at its start.
  void collect_locals() {
    variables_ = module_variables_;
    checks_locals_ = function_->is_kernel;
    bool is_past_declarations = false;
    for (const ptx::Statement& statement : function_->body) {
      const auto* variable = std::get_if<ptx::Variable>(&statement);
      const auto* instruction = std::get_if<ptx::Instruction>(&statement);
      is_past_declarations |= variable == nullptr;
      if (instruction != nullptr && instruction->opcode == "alloca") checks_locals_ = false;
      if (variable == nullptr || variable->space != Space::local) continue;
      if (is_past_declarations) checks_locals_ = false;
      variables_.push_back(variable);
    }
  }

  void rewrite(const ptx::Instruction& original, ptx::EdgeSlots& slots) {
    ptx::Instruction instruction = original;
    instruction.location = 0;
    if (instruction.guard) count_decision(*instruction.guard, slots);
    const ptx::Operand* callee = ptx::callee_of(original);
    if (instruction.opcode == "trap" || (callee != nullptr && callee->name == "__assertfail")) {
      const std::string guard = instruction.guard ? "@" + ptx::print(*instruction.guard) + " " : "";
      append(stop_launch(guard, site_of(original, FaultSite::kAssertion)));
      return;
    }
    if (callee != nullptr && module_.find_function(callee->name) == nullptr) throw Error("makes an indirect call");
    if (is_dropped_hint(instruction)) return;
    if (has_views_) adapt_to_views(instruction);
    wait_without_suspending(instruction);
    polls_ |= may_poll_blocks(original);
    if (may_branch_backward(instruction)) {
      has_loop_ = true;
      append(limit_loop(site_of(original, FaultSite::kLoop)));
    }
    for (ptx::Operand& operand : instruction.operands) {
      ptx::for_each_operand(operand, [&](ptx::Operand& part) { redirect(part); });
    }
    if (rewrite_if_it_touches_ranges(original, instruction)) return;
    if (std::optional<ptx::Access> access = ptx::access_of(instruction)) {
      if (ptx::is_widened_atomic(module_, *function_, original)) access->used_size = 1;
      rewrite_access(original, instruction, *access);
      return;
    }
    if (instruction.opcode == "cvta" || instruction.opcode == "isspacep") make_global(instruction);
    materialize_offsets(instruction);
    body_->emplace_back(std::move(instruction));
  }

  bool may_branch_backward(const ptx::Instruction& instruction) const {
    if (instruction.opcode == "brx") return true;
    return instruction.opcode == "bra" && !instruction.operands.empty() &&
           labels_seen_.contains(instruction.operands[0].name);
  }

  void count_decision(const ptx::Operand& predicate, ptx::EdgeSlots& slots) {
    append(count_edges(predicate, result_.edge_slots.size() / ptx::kEdgesOfDecision));
    for (unsigned edge = 0; edge < ptx::kEdgesOfDecision; ++edge) result_.edge_slots.push_back(slots.next());
  }

  void rewrite_access(const ptx::Instruction& original, ptx::Instruction& instruction, const ptx::Access& access) {
    const ptx::Operand& base = instruction.operands[access.address_operand].items.front();
    const ptx::Variable* named = variable_named(base.name);
    const auto fits = [&](std::uint64_t size) {
      return base.value >= 0 && base.value % access.size() == 0 && base.value + std::uint64_t{access.size()} <= size;
    };
    bool needs_check = named == nullptr || !fits(named->size()) || named->effective_alignment() < access.size();
    if (access.space == Space::local) needs_check &= checks_locals_;
    if (access.space == Space::param) {
      const bool is_fixed = base.name == kParameters;
      // Any other .param access is to the arguments or the result of a call, and stays as it is.
      const bool is_computed = function_->is_kernel && base.name.starts_with('%');
      needs_check = is_fixed ? !fits(parameters_.size) : is_computed;
      if (is_fixed || is_computed) make_global(instruction);
    }
    if (!needs_check) {
      body_->emplace_back(std::move(instruction));
      return;
    }
    append(check_access(checked_access(original, instruction, access, named), label_count_++));
  }

  bool rewrite_if_it_touches_ranges(const ptx::Instruction& original, const ptx::Instruction& instruction) {
    const std::optional<TouchingInstruction> touching =
        ranges_of(instruction, {.is_predicate = [this](const std::string& name) { return is_predicate(name); },
                                .parameter_bytes = parameters_.size,
                                .label_number = label_count_});
    if (!touching) return false;
    std::vector<CheckedAccess> checked;
    for (const TouchedRange& range : touching->ranges) {
      const ptx::Variable* named = nullptr;
      if (!range.is_computed) {
        const std::size_t operand = range.access.address_operand;
        if (operand >= instruction.operands.size() || instruction.operands[operand].kind != ptx::Operand::kAddress)
          throw Error("has an unknown form of {}", instruction.spelling());
        named = variable_named(instruction.operands[operand].items.front().name);
      }
      checked.push_back(checked_access(original, instruction, range.access, named));
      checked.back().may_leave_block &= !touching->is_for_whole_warp;
    }
    append(check_ranges(*touching, checked, label_count_++));
    return true;
  }

  CheckedAccess checked_access(const ptx::Instruction& original, const ptx::Instruction& instruction,
                               const ptx::Access& access, const ptx::Variable* named) {
    const bool is_generic = access.space == Space::generic;
    return {.instruction = instruction,
            .access = access,
            .site = site_of(original, FaultSite::kAccess, access),
            .variables = variables_,
            .named_variable = named,
            .parameter_bytes = parameters_.size,
            .reserved_offsets = reserved_offsets_,
            .may_leave_block = access.reaches_cluster || (is_generic && result_.features.reaches_cluster),
            .has_views = has_views_};
  }

  // Or null.
  const ptx::Variable* variable_named(const std::string& name) const {
    const auto found = std::find_if(variables_.begin(), variables_.end(),
                                    [&](const ptx::Variable* variable) { return variable->name == name; });
    return found != variables_.end() ? *found : nullptr;
  }

  void note_register(const ptx::Variable& declared) {
    const std::string key = declared.name + (declared.register_count != 0 ? "<" : "");
    are_predicates_[key] = declared.type.kind == ptx::Type::kPredicate;
  }

  // By the latest declaration of that register, or of its bank.
  bool is_predicate(const std::string& name) const {
    auto found = are_predicates_.find(name);
    if (found == are_predicates_.end())
      found = are_predicates_.find(name.substr(0, name.find_last_not_of("0123456789") + 1) + '<');
    return found != are_predicates_.end() && found->second;
  }

  // Makes an operand refer to the case's own block, cluster, grid and parameters, and to the shipped module's
  // variables.
  void redirect(ptx::Operand& operand) const {
    const std::string& name = operand.name;
    if (name.starts_with("%envreg")) throw Error("synchronises its grid");
    constexpr std::array<std::string_view, 4> kOfTheGrid{"%ctaid", "%nctaid", "%clusterid", "%nclusterid"};
    const std::string_view vector = std::string_view(name).substr(0, name.find('.'));
    if (std::find(kOfTheGrid.begin(), kOfTheGrid.end(), vector) != kOfTheGrid.end()) {
      if (vector == name) throw Error("reads {} as a whole vector", name);
      operand.name = fmt::format("%wd_{}_{}", name.substr(1, name.size() - 3), name.back());
    } else if (shipped_.contains(name)) {
      operand.name = register_for(name);
    } else if (function_->is_kernel) {
      for (std::size_t index = 0; index < kernel_.parameters.size(); ++index) {
        if (kernel_.parameters[index].name != name) continue;
        operand =
            ptx::Operand::named(kParameters, operand.value + static_cast<std::int64_t>(parameters_.offsets[index]));
      }
    }
  }

  // `redirect` may have turned "variable+4" into "register+4", which PTX allows only within brackets.
  void materialize_offsets(ptx::Instruction& instruction) {
    for (ptx::Operand& operand : instruction.operands) {
      if (!operand.name.starts_with("%wd_") || operand.value == 0) continue;
      append(fmt::format("add.s64 %wd_d2, {}, {};", operand.name, operand.value));
      operand = ptx::Operand::named("%wd_d2");
    }
  }

  // An instrumented kernel finds the case's parameters in global memory.
  static void make_global(ptx::Instruction& instruction) {
    for (std::string& modifier : instruction.modifiers) {
      if (ptx::space_named(modifier) == Space::param) modifier = "global";
    }
  }

  std::string register_for(const std::string& shipped_name) const {
    return fmt::format("%wd_variable_{}", std::distance(shipped_.begin(), shipped_.find(shipped_name)));
  }

  // The copies of an unrolled source line share a site, so that together they use up only one Fault.
  std::uint32_t site_of(const ptx::Instruction& instruction, FaultSite::Cause cause, const ptx::Access& access = {}) {
    const auto [known, is_new] = site_index_.try_emplace(
        {function_, instruction.location, cause, access.kind, access.space, access.size()}, result_.fault_sites.size());
    if (is_new) {
      result_.fault_sites.push_back(
          {.cause = cause, .access = access, .place = source_place(module_, *function_, instruction, kernel_)});
    }
    return known->second;
  }

  void append(std::string_view code) {
    for (ptx::Statement& statement : ptx::parse_statements(code)) body_->push_back(std::move(statement));
  }

  static constexpr const char* kParameters = "%wd_parameters";

  const ptx::Module& module_;
  const ptx::Function& kernel_;
  const VariableAddresses& shipped_;
  bool has_views_;
  ptx::ParameterLayout parameters_;
  InstrumentedCode result_;
  std::vector<const ptx::Variable*> module_variables_;
  std::deque<ptx::Variable> moved_constants_;  // to global memory
  std::map<std::tuple<const ptx::Function*, ptx::LocationId, FaultSite::Cause, ptx::Access::Kind, Space, unsigned>,
           std::uint32_t>
      site_index_;
  std::size_t label_count_ = 0;
  std::set<std::string> reserved_offsets_;
  bool has_loop_ = false;
  bool polls_ = false;

  // Of the function that is being rewritten.
  const ptx::Function* function_ = nullptr;
  std::vector<ptx::Statement>* body_ = nullptr;
  std::vector<const ptx::Variable*> variables_;
  bool checks_locals_ = false;
  std::set<std::string> labels_seen_;
  std::map<std::string, bool> are_predicates_;  // a bank such as %r<8> has the key "%r<"
};

}  // namespace

InstrumentedCode instrument(const ptx::Module& module, const ptx::Function& kernel, const VariableAddresses& shipped,
                            Variant variant) {
  return Instrumenter(module, kernel, shipped, variant.has_views).run(variant.keeps_cluster_shape);
}

}  // namespace warpdiff::batch
