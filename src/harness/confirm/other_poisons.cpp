#include "harness/confirm/other_poisons.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace warpdiff::harness {
namespace {

// As floats: zero, NaN, huge, and hugely negative. One alone may hide, as NaN does in fmaxf.
constexpr std::array<std::uint8_t, 4> kPoisons{0x00, 0xff, 0x7f, input::kDefaultPoison};

// The first sign that a result is wrong.
const Finding* failure_of(const CaseResult& result) {
  const auto found = std::find_if(result.findings.begin(), result.findings.end(), [](const Finding& finding) {
    return is_symptom(finding) || finding.kind == Kind::hang || finding.kind == Kind::assertion;
  });
  return found != result.findings.end() ? &*found : nullptr;
}

std::string when_memory_holds(std::uint8_t poison) {
  return fmt::format(", when unwritten memory holds {:#04x}", poison);
}

// A branch that led to nothing under one poison may lead to a store under another.
void confirm_warnings(CaseResult& result, const CaseResult& other) {
  for (Finding& warning : result.findings) {
    if (warning.kind != Kind::uninitialized_read || !warning.is_warning) continue;
    const Finding* confirmed = find_same_bug(other.findings, {warning.kind, warning.place});
    if (confirmed == nullptr) continue;
    warning = *confirmed;
    warning.message += when_memory_holds(other.input.poison);
  }
}

}  // namespace

void try_other_poisons(CaseResult& result, const std::function<CaseResult(const input::Input&)>& run) {
  const Finding* own = failure_of(result);
  if (!std::exchange(result.may_depend_on_poison, false) || !result.error.empty() || result.discarded ||
      (own != nullptr && !result.suspected_read)) {
    return;
  }
  input::Input varied = result.input;
  for (const std::uint8_t poison : kPoisons) {
    if (poison == result.input.poison) continue;
    varied.poison = poison;
    const CaseResult other = run(varied);
    const Finding* failure = failure_of(other);
    if (!other.error.empty() || other.discarded) continue;
    confirm_warnings(result, other);
    if (own == nullptr ? failure == nullptr : failure != nullptr && failure->message == own->message) continue;

    const std::string when = own != nullptr ? "" : when_memory_holds(poison);
    const Finding shown = own != nullptr ? *own : *failure;
    const std::optional<Finding>& suspect = own != nullptr ? result.suspected_read : other.suspected_read;
    Finding cause = suspect.value_or(shown);
    cause.message += (suspect ? ": " + shown.message : "") + when;
    std::erase_if(result.findings, [&](const Finding& finding) { return finding.is_same_bug(shown); });
    if (find_same_bug(result.findings, cause) == nullptr) result.findings.push_back(std::move(cause));
    return;
  }
}

}  // namespace warpdiff::harness
