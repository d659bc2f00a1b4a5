// Faults in comparisons: one that is off by one, a guard that always or never holds, and a loop that stops early.
#include <fmt/format.h>

#include <array>
#include <cmath>

#include "ptx/mutation/site.hpp"

namespace warpdiff::ptx {
namespace {

using Comparison = StatementText::Comparison;

struct Relation {
  std::string_view name;
  std::string_view off_by_one;  // empty for a test of equality
  bool is_less = false;         // for a test of equality: whether it holds for equal values
  bool is_strict = false;
};

constexpr std::array<Relation, 16> kRelations{{{"lt", "le", true, true},
                                               {"le", "lt", true, false},
                                               {"gt", "ge", false, true},
                                               {"ge", "gt", false, false},
                                               {"lo", "ls", true, true},
                                               {"ls", "lo", true, false},
                                               {"hi", "hs", false, true},
                                               {"hs", "hi", false, false},
                                               {"ltu", "leu", true, true},
                                               {"leu", "ltu", true, false},
                                               {"gtu", "geu", false, true},
                                               {"geu", "gtu", false, false},
                                               {"eq", "", true},
                                               {"equ", "", true},
                                               {"ne", "", false},
                                               {"neu", "", false}}};

bool is_equality(const Comparison& written) { return written.relation == "==" || written.relation == "!="; }

class ConditionRules {
 public:
  ConditionRules(const Site& site, const Relation& relation, Changes& changes)
      : site_(site), relation_(relation), changes_(changes), literal_(site.flow.literal_in(site.operand(2))) {}

  void add() {
    // The compiler also has tests of its own for a loop that it has unrolled. They share the column of the loop's own.
    const std::optional<bool> ends_loop = site_.flow.result_that_ends_loop(site_.instruction);
    const bool is_of_loop = site_.text.is_loop() && (site_.flow.is_in_loop_header(site_.instruction) || !has_branch());
    if (ends_loop && (site_.text.is_loop() || site_.text.is_opaque()))
      add_fixed(*ends_loop, "loop", "the loop stops after its first pass", 1);
    if (is_of_loop || (ends_loop && site_.text.is_opaque())) return add_off_by_one("the loop's bound is off by one", 1);

    find_candidates();
    if (!candidates_.empty()) return add_for_candidates();
    const bool tests_zero = tests_equality() && literal_ != nullptr && literal_->value == 0;
    if (site_.text.is_opaque()) {
      add_off_by_one("the comparison is off by one", 1);
      add_fixed(true, "guard", "the compiled comparison always holds", 1);
      add_fixed(false, "guard", "the compiled comparison never holds", 1);
    } else if (tests_zero && (site_.text.tests_truth() || compares_with_zero_or_one())) {
      add_fixed(relation_.is_less, "guard", "a tested value always counts as zero or false", 1);
      add_fixed(!relation_.is_less, "guard", "a tested value never counts as zero or false", 1);
    }
  }

 private:
  bool tests_equality() const { return relation_.off_by_one.empty(); }
  bool has_integer_literal() const { return literal_ != nullptr && !site_.type().is_float(); }

  bool has_branch() const {
    return site_.text.tests_truth() ||
           std::ranges::any_of(site_.text.comparisons(), [](const Comparison& one) { return !one.is_in_loop_header; });
  }

  // For an unsigned x, the compiler turns x > 0 into x != 0.
  bool compares_with_zero_or_one() const {
    return std::ranges::any_of(site_.text.comparisons(),
                               [](const Comparison& one) { return one.number.value_or(2) <= 1; });
  }

  // The comparisons of the statement that this instruction may stand for.
  void find_candidates() {
    for (const Comparison& written : site_.text.comparisons()) {
      if (!written.is_in_loop_header && is_equality(written) == tests_equality()) candidates_.push_back(&written);
    }
    const auto keep_only = [this](auto fits) {
      if (std::ranges::any_of(candidates_, fits)) std::erase_if(candidates_, std::not_fn(fits));
    };
    if (literal_ != nullptr) {
      const double slack = tests_equality() || !has_integer_literal() ? 1e-6 : 1;
      keep_only(
          [&](const Comparison* one) { return one->number && std::abs(*one->number - number_in(*literal_)) <= slack; });
    }
    keep_only([](const Comparison* one) { return !one->number; });
  }

  // Whether the instruction computes the written comparison, and not its opposite. The compiler may also exchange the
  // two sides, which keeps a comparison strict. With a constant it may instead turn <= into <, which keeps the sides.
  bool is_as_written(const Comparison& written) const {
    if (tests_equality()) return relation_.is_less == (written.relation == "==");
    const auto has_step = [](const std::string& side) { return side.ends_with("+ 1") || side.ends_with("- 1"); };
    if (has_integer_literal() || has_step(written.left) || has_step(written.right))
      return relation_.is_less == ((written.relation[0] == '<') != written.is_number_left);
    return relation_.is_strict == (written.relation.size() == 1);
  }

  void add_for_candidates() {
    std::string guard;
    for (const Comparison* one : candidates_)
      guard += fmt::format("{}the guard {} {} {}", guard.empty() ? "" : " or ", one->left, one->relation, one->right);
    const unsigned count = site_.text.is_python() ? 1 : static_cast<unsigned>(candidates_.size());
    const Comparison& first = *candidates_.front();
    if (candidates_.size() == 1 && !has_integer_literal()) {
      const std::string other = first.relation.size() == 1 ? first.relation + "=" : first.relation.substr(0, 1);
      add_off_by_one(fmt::format("{} becomes {} {} {}", guard, first.left, other, first.right), count);
    } else {
      add_off_by_one(guard + " is off by one", count);
    }
    const bool holds = is_as_written(first);
    if (std::ranges::all_of(candidates_, [&](const Comparison* one) { return is_as_written(*one) == holds; })) {
      add_fixed(holds, "guard", guard + " always holds", count);
      add_fixed(!holds, "guard", guard + " never holds", count);
    } else {
      add_fixed(true, "guard", guard + " always goes one way", count);
      add_fixed(false, "guard", guard + " always goes the other way", count);
    }
  }

  // As in a < b ? a : b, where it does not matter which of two equal values is taken.
  bool only_chooses_between_its_sides() const {
    return std::ranges::all_of(site_.flow.readers_of(site_.operand(0)), [this](const Instruction* reader) {
      return reader->opcode == "selp" && reader->operands.size() == 4 &&
             std::is_permutation(&reader->operands[1], &reader->operands[3], &site_.operand(1));
    });
  }

  void add_off_by_one(std::string words, unsigned count) {
    if (tests_equality()) return;
    Instruction changed = site_.instruction;
    changed.modifiers.front() = relation_.off_by_one;
    changes_.push_back({.kind = "off-by-one",
                        .words = std::move(words),
                        .replacement = {std::move(changed)},
                        .most_in_statement = count,
                        .is_equivalent = only_chooses_between_its_sides()});
  }

  void add_fixed(bool result, std::string_view kind, std::string words, unsigned count) {
    changes_.push_back({.kind = kind,
                        .words = std::move(words),
                        .replacement = {in_place_of(site_.instruction, "mov", {"pred"},
                                                    {site_.operand(0), integer_operand(result ? -1 : 0)})},
                        .most_in_statement = count});
  }

  const Site& site_;
  const Relation& relation_;
  Changes& changes_;
  const Operand* literal_;  // the second side, if it is one
  std::vector<const Comparison*> candidates_;
};

}  // namespace

void add_condition_changes(const Site& site, Changes& changes) {
  if (!site.is({"setp"}) || !site.has_operands(3) || site.operand(0).kind != Operand::kName ||
      site.instruction.modifiers.empty() || site.author != Origin::Author::user || !site.is_users_arithmetic())
    return;
  for (const Relation& relation : kRelations) {
    if (relation.name == site.instruction.modifiers.front()) ConditionRules(site, relation, changes).add();
  }
}

}  // namespace warpdiff::ptx
