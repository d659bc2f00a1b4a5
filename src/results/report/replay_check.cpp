#include "results/report/replay_check.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "input/values/describe.hpp"
#include "input/values/source.hpp"
#include "support/text.hpp"

namespace warpdiff::report {
namespace {

using input::Adaptation;

constexpr std::string_view kAdviceOnNewDraw =
    "A new draw takes its simplest value, so make that value do what the target did before";

bool are_choices(const input::Value& a, const input::Value& b) {
  return a.shape == input::Shape::choice && b.shape == input::Shape::choice;
}

// The first few names in `input` that `other` lacks, or has with another type.
std::string names_unlike(const input::Input& input, const input::Input& other) {
  constexpr std::size_t kMostNames = 4;
  std::vector<std::string> names;
  for (std::size_t index = 0; index < input.values.size() && names.size() < kMostNames; ++index) {
    const input::Value& value = input.values[index];
    const input::Value* same = input::find_value(other, value, index);
    if (same == nullptr) {
      names.push_back(quote(value.key()));
    } else if (!are_choices(value, *same) &&
               (same->shape != value.shape || !input::same_type(same->type, value.type))) {
      names.push_back(quote(value.key()) + " of another type");
    }
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

std::string describe_option(const input::Value& choice) {
  constexpr std::size_t kMostItems = 200;
  return input::describe_value(choice, kMostItems);
}

// An enum is found by its name, and a number of another type by its value.
bool is_same_choice(const input::Value& a, const input::Value& b) {
  const bool are_floats = input::is_float(a.type.scalar) && input::is_float(b.type.scalar);
  if (are_floats && input::to_number(a.type.scalar, a.component(0)) != input::to_number(b.type.scalar, b.component(0)))
    return false;  // though 0.1F and 0.1 print alike
  return describe_option(a) == describe_option(b);
}

// The first `pick` that took another option than the saved one, or null.
const input::Value* first_lost_option(const input::Input& saved, const input::Input& drawn) {
  for (std::size_t index = 0; index < saved.values.size(); ++index) {
    const input::Value& value = saved.values[index];
    const input::Value* same = input::find_value(drawn, value, index);
    if (same != nullptr && are_choices(value, *same) && !is_same_choice(value, *same)) return &value;
  }
  return nullptr;
}

// With what to do about it. Empty if this call used all its values.
std::string describe_unused_values(const input::Input& saved, const input::Input& drawn) {
  if (const input::Value* lost = first_lost_option(saved, drawn)) {
    return fmt::format("holds {} for {}, and the target has no such option. Restore that option",
                       describe_option(*lost), quote(lost->key()));
  }
  const std::string unused = names_unlike(saved, drawn);
  if (unused.empty()) return {};
  const std::string instead = names_unlike(drawn, saved);
  if (instead.empty())
    return fmt::format("holds {}, and the target draws nothing in its place. Restore that draw", unused);
  return fmt::format("holds {}, and the target draws {}. Give a changed draw its old name and type. {}", unused,
                     instead, kAdviceOnNewDraw);
}

std::string describe_unused_values_of_calls(const input::Input& saved, const input::Input& drawn) {
  if (saved.values.empty() && saved.earlier.empty())
    return "has raw bytes, and the target draws no string or array. Draw one";
  std::string text = describe_unused_values(saved, drawn);
  for (std::size_t call = 0; text.empty() && call < std::min(saved.earlier.size(), drawn.earlier.size()); ++call)
    text = describe_unused_values(saved.earlier[call], drawn.earlier[call]);
  return text.empty() ? "holds values that no draw takes. Restore the draws" : text;
}

// Whether the case ended before it came to what had failed. The fix for a refused call or a crash may well be to return
// early, and so may any fix in a target that compares nothing.
bool skips_what_failed(const CaseResult& result, std::string_view id) {
  const auto is_of = [&](Kind kind) { return id.starts_with(name_of(kind)); };
  if (is_of(Kind::mismatch)) return !result.evidence.has_compared() && result.is_clean();
  return result.is_idle() && !result.evidence.is_checks_only && !is_of(Kind::invalid_launch) &&
         !is_of(Kind::cuda_error) && !is_of(Kind::host_crash);
}

}  // namespace

std::string why_stale(const CaseResult& result, std::string_view id) {
  const auto because = [&](std::string_view cause) {
    const std::string text = fmt::format("the target now {}, so a pass does not show that the bug is fixed", cause);
    return result.adaptation == Adaptation::added_draws ? fmt::format("{}. {}", text, kAdviceOnNewDraw) : text;
  };
  if (result.discarded && !result.is_cut_short) return because("discards these values");
  if (result.adaptation >= Adaptation::changed_values) return because("draws other values in place of some of these");
  return !result.is_cut_short && skips_what_failed(result, id) ? because("returns before it compares anything") : "";
}

void ReplayCheck::count(const std::string& path, const CaseResult& result, const std::function<input::Input()>& saved) {
  if (!result.error.empty() || result.is_cut_short) return;
  ++inputs_;
  compares_ |= result.input.comparisons != 0;
  if (result.adaptation == Adaptation::ignored_values && ++ignored_ == 1)
    first_ignored_ = path + " " + describe_unused_values_of_calls(saved(), result.input);
  if (!result.discarded && !result.is_idle()) return;
  const input::Input before = saved();
  if (!result.discarded && !before.reproduces.empty()) return;  // the fix may be to do nothing
  ++discarded_;
  has_discarded_new_draw_ |= result.adaptation == Adaptation::added_draws;
  const bool got_as_far = !before.target.empty() && !result.is_adapted() &&
                          before.comparisons == result.input.comparisons &&
                          before.values.size() == result.input.values.size();
  if (got_as_far) ++saved_as_discarded_;
  if (!got_as_far && first_discarded_.empty()) first_discarded_ = path;
}

std::string ReplayCheck::why_inconclusive() const {
  if (ignored_ != 0) {
    return fmt::format("the saved values of {} of {} went unused: {}, or delete those inputs and search again",
                       with_commas(ignored_), count_of(inputs_, "input"), first_ignored_);
  }
  // Only the count of its comparisons shows how far a case got when it was saved.
  const std::uint64_t excused = compares_ ? saved_as_discarded_ : 0;
  if (2 * (discarded_ - excused) <= inputs_ - excused) return {};
  return fmt::format(
      "the target discarded {} of {}{}, so they test nothing. {}, or delete those inputs and search again",
      with_commas(discarded_), count_of(inputs_, "input"),
      first_discarded_.empty() ? "" : ", such as " + first_discarded_,
      has_discarded_new_draw_ ? kAdviceOnNewDraw : "Loosen its t.assume or its early return");
}

}  // namespace warpdiff::report
