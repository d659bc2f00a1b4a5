#include "ptx/arithmetic_branches.hpp"

#include <algorithm>

#include "ptx/thread_dependence.hpp"

namespace warpdiff::ptx {
namespace {

class JoinFinder {
 public:
  struct Join {
    std::size_t position = 0;
    std::vector<const Instruction*> between;
  };

  explicit JoinFinder(const Function& function) : body_(function.body) {
    for (std::size_t position = 0; position < body_.size(); ++position) {
      const auto* label = std::get_if<Label>(&body_[position]);
      // Scopes may each have a label of one name, and a branch to such a name is not followed.
      if (label != nullptr && !labels_.try_emplace(label->name, position).second) labels_[label->name] = body_.size();
    }
  }

  // For a bra with a guard. Empty if a side loops, or does more than compute, before the two join.
  const std::optional<Join>& join_of(std::size_t branch) {
    const auto [entry, is_new] = joins_.try_emplace(branch);
    if (!is_new) return entry->second;
    const Positions taken = positions_from(target_of(branch));
    const Positions not_taken = positions_from(branch + 1);
    const auto common = std::find_first_of(taken.begin(), taken.end(), not_taken.begin(), not_taken.end());
    if (common == taken.end()) return entry->second;
    Join join{.position = *common};
    for (const Positions* side : {&taken, &not_taken}) {
      for (auto position = side->begin(); *position != *common; ++position) add_instructions(*position, join.between);
    }
    return entry->second = std::move(join);
  }

 private:
  using Positions = std::vector<std::size_t>;

  std::size_t target_of(std::size_t branch) const {
    const std::vector<Operand>& operands = std::get<Instruction>(body_[branch]).operands;
    const auto found = operands.size() == 1 ? labels_.find(operands[0].name) : labels_.end();
    return found != labels_.end() ? found->second : body_.size();
  }

  // The statements that every path from there passes, up to the first that does more than compute.
  Positions positions_from(std::size_t position) {
    constexpr std::size_t kLongestSide = 512;
    Positions passed;
    while (position < body_.size() && passed.size() < kLongestSide) {
      passed.push_back(position);
      const auto* instruction = std::get_if<Instruction>(&body_[position]);
      if (instruction == nullptr || is_thread_arithmetic(*instruction)) {
        ++position;
      } else if (instruction->opcode != "bra") {
        break;
      } else if (!instruction->guard) {
        position = target_of(position);
      } else {
        const std::optional<Join>& inner = join_of(position);
        position = inner ? inner->position : body_.size();
      }
    }
    return passed;
  }

  void add_instructions(std::size_t position, std::vector<const Instruction*>& to) const {
    const auto* instruction = std::get_if<Instruction>(&body_[position]);
    if (instruction == nullptr) return;
    to.push_back(instruction);
    const auto inner = joins_.find(position);
    if (inner == joins_.end()) return;
    if (const std::optional<Join>& join = inner->second)
      to.insert(to.end(), join->between.begin(), join->between.end());
  }

  const Body& body_;
  std::map<std::string_view, std::size_t> labels_;
  std::map<std::size_t, std::optional<Join>> joins_;
};

}  // namespace

std::map<const Instruction*, std::vector<const Instruction*>> find_arithmetic_branches(const Function& function) {
  JoinFinder finder(function);
  std::map<const Instruction*, std::vector<const Instruction*>> branches;
  // From the last, so that the branches which follow one are known, and the recursion stays shallow.
  for (std::size_t position = function.body.size(); position-- > 0;) {
    const auto* instruction = std::get_if<Instruction>(&function.body[position]);
    if (instruction == nullptr || instruction->opcode != "bra" || !instruction->guard) continue;
    if (const auto& join = finder.join_of(position)) branches[instruction] = join->between;
  }
  return branches;
}

}  // namespace warpdiff::ptx
