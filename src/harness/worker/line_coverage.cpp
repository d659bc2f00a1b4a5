#include "harness/worker/line_coverage.hpp"

#include "ptx/call_graph.hpp"
#include "ptx/edges.hpp"
#include "results/coverage_hits.hpp"
#include "results/findings/source_place.hpp"

namespace warpdiff::harness {
namespace {

using Slots = std::set<std::uint32_t>;

// What threads did at an instruction: a predicate may have made some or all of them skip it.
struct GuardOutcomes {
  bool skipped = false;
  bool executed = true;
};

bool ends_thread_or_function(const ptx::Instruction& instruction) {
  const ptx::Operand* callee = ptx::callee_of(instruction);
  return instruction.opcode == "ret" || instruction.opcode == "exit" || instruction.opcode == "trap" ||
         (callee != nullptr && callee->name == "__assertfail");
}

// Follows the hit edges through one function, from its entry.
class FunctionWalk {
 public:
  FunctionWalk(const ptx::Function& function, const Slots& hit_slots)
      : body_(function.body.statements()), outcomes_(body_.size()), scope_of_(body_.size()), is_reached_(body_.size()) {
    read_decisions(function, hit_slots);
    read_scopes();
    for (pending_ = {0}; !pending_.empty();) {
      std::size_t position = pending_.back();
      pending_.pop_back();
      while (position < body_.size() && !is_reached_[position] && step(position)) ++position;
    }
  }

  const std::vector<const ptx::Instruction*>& reached() const { return reached_; }
  const std::vector<std::string_view>& callees() const {
    return callees_;
  }  // the names of functions, or of registers for indirect calls

 private:
  // Inline assembly repeats its labels, each time in a scope of their own.
  struct Scope {
    std::size_t parent = 0;
    std::map<std::string_view, std::size_t> labels;
  };

  // Edges are read in the order in which the devices number them.
  void read_decisions(const ptx::Function& function, const Slots& hit_slots) {
    const ptx::DecisionPoints decisions(function);
    ptx::EdgeSlots slots(function.name);
    slots.next();  // the entry
    const auto next_decision = [&] {
      std::array<bool, ptx::kEdgesOfDecision> is_hit{};
      for (bool& edge : is_hit) edge = hit_slots.contains(slots.next());
      return GuardOutcomes{.skipped = is_hit[ptx::kFalseEdge] || is_hit[ptx::kSplitEdge],
                           .executed = is_hit[ptx::kTrueEdge] || is_hit[ptx::kSplitEdge]};
    };
    for (std::size_t position = 0; position < body_.size(); ++position) {
      const auto* instruction = std::get_if<ptx::Instruction>(&body_[position]);
      if (instruction == nullptr) continue;
      if (instruction->guard) outcomes_[position] = next_decision();
      if (decisions.comparison_in(*instruction) != nullptr) next_decision();
    }
  }

  void read_scopes() {
    std::size_t scope = 0;
    for (std::size_t position = 0; position < body_.size(); ++position) {
      const ptx::Statement& statement = body_[position];
      if (std::holds_alternative<ptx::ScopeBegin>(statement)) {
        scopes_.push_back({.parent = scope});
        scope = scopes_.size() - 1;
      }
      if (std::holds_alternative<ptx::ScopeEnd>(statement)) scope = scopes_[scope].parent;
      if (const auto* label = std::get_if<ptx::Label>(&statement)) scopes_[scope].labels[label->name] = position;
      scope_of_[position] = scope;
    }
  }

  std::optional<std::size_t> find_label(std::string_view name, std::size_t from) const {
    for (std::size_t scope = scope_of_[from];; scope = scopes_[scope].parent) {
      const auto& labels = scopes_[scope].labels;
      if (const auto found = labels.find(name); found != labels.end()) return found->second;
      if (scope == 0) return std::nullopt;
    }
  }

  // Returns whether threads went on to the next statement.
  bool step(std::size_t position) {
    is_reached_[position] = true;
    const auto* instruction = std::get_if<ptx::Instruction>(&body_[position]);
    if (instruction == nullptr) return true;
    reached_.push_back(instruction);
    const GuardOutcomes outcomes = outcomes_[position];
    const bool jumps = instruction->opcode == "bra" || instruction->opcode == "brx";
    if (outcomes.executed && jumps && !instruction->operands.empty()) jump(*instruction, position);
    if (const ptx::Operand* callee = ptx::callee_of(*instruction); callee != nullptr && outcomes.executed) {
      callees_.emplace_back(callee->name);
    }
    return outcomes.skipped || !(jumps || ends_thread_or_function(*instruction));
  }

  void jump(const ptx::Instruction& instruction, std::size_t position) {
    const std::optional<std::size_t> label = find_label(instruction.operands.back().name, position);
    if (!label) return;
    if (instruction.opcode == "bra") return pending_.push_back(*label);
    // No edge tells which entry of a jump table was taken, so each may have been.
    const auto* table = *label + 1 < body_.size() ? std::get_if<ptx::Directive>(&body_[*label + 1]) : nullptr;
    for (std::string_view rest = table != nullptr ? std::string_view(table->text) : ""; !rest.empty();) {
      const std::string_view word = rest.substr(0, rest.find_first_of(" ,;"));
      if (const std::optional<std::size_t> target = find_label(word, position)) pending_.push_back(*target);
      rest.remove_prefix(std::min(word.size() + 1, rest.size()));
    }
  }

  const std::vector<ptx::Statement>& body_;
  std::vector<GuardOutcomes> outcomes_;
  std::vector<Scope> scopes_{Scope{}};
  std::vector<std::size_t> scope_of_;
  std::vector<bool> is_reached_;
  std::vector<std::size_t> pending_;
  std::vector<const ptx::Instruction*> reached_;
  std::vector<std::string_view> callees_;
};

using FunctionLocations = std::set<std::pair<const ptx::Function*, ptx::LocationId>>;

// Calls `visit` with each function that ran, and each of its instructions that did.
template <class Visit>
void for_each_reached(const ptx::Module& module, const ptx::Function& kernel, const Slots& hit_slots, Visit visit) {
  if (!hit_slots.contains(ptx::EdgeSlots(kernel.name).next())) return;
  std::set<const ptx::Function*> entered;
  for (std::vector<const ptx::Function*> pending{&kernel}; !pending.empty();) {
    const ptx::Function* function = pending.back();
    pending.pop_back();
    if (!entered.insert(function).second) continue;
    const FunctionWalk walk(*function, hit_slots);
    for (const ptx::Instruction* instruction : walk.reached()) visit(*function, *instruction);
    for (const std::string_view name : walk.callees()) {
      // No edge tells which function a pointer led to, so each one whose address is taken may have run.
      const ptx::Function* callee = module.find_function(name);
      const auto candidates = callee != nullptr ? std::vector{callee} : ptx::address_taken(module);
      pending.insert(pending.end(), candidates.begin(), candidates.end());
    }
  }
}

}  // namespace

std::vector<const ptx::Instruction*> reached_instructions(const ptx::Module& module, const ptx::Function& kernel,
                                                          const Slots& hit_slots) {
  std::vector<const ptx::Instruction*> reached;
  for_each_reached(module, kernel, hit_slots,
                   [&](const ptx::Function& /*function*/, const ptx::Instruction& one) { reached.push_back(&one); });
  return reached;
}

protocol::SourceLines lines_of(const ptx::Module& module, const ptx::Function& kernel, const Slots& hit_slots) {
  FunctionLocations locations;
  for (const ptx::Function* function : ptx::reach_of(module, kernel).functions) {
    ptx::for_each_instruction(*function,
                              [&](const ptx::Instruction& one) { locations.emplace(function, one.location); });
  }
  std::map<unsigned, std::string> user_files;
  for (const auto& [number, path] : module.files) {
    if (!is_library_file(path)) user_files[number] = source_place({{kernel.name, path, 1}}).file;
  }
  FunctionLocations reached;
  for_each_reached(module, kernel, hit_slots, [&](const ptx::Function& function, const ptx::Instruction& one) {
    reached.emplace(&function, one.location);
  });
  protocol::SourceLines lines;
  for (const auto& [function, innermost] : locations) {
    const std::vector<ptx::Location>& table = function->body.locations();
    for (ptx::LocationId id = innermost; id != 0; id = table[id].inlined_at) {
      const ptx::Location& location = table[id];
      const auto file = user_files.find(location.file);
      if (file != user_files.end() && location.line != 0)
        lines[file->second][location.line] |= reached.contains({function, innermost});
    }
  }
  return lines;
}

}  // namespace warpdiff::harness
