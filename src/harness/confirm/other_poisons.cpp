#include "harness/confirm/other_poisons.hpp"

#include <utility>

namespace warpdiff::harness {
namespace {

// As floats: zero, NaN, huge, and hugely negative. One alone may hide, as NaN does in fmaxf.
constexpr std::array<std::uint8_t, 4> kPoisons{0x00, 0xff, 0x7f, input::kDefaultPoison};

// The first sign that a result is wrong.
const Finding* failure_of(const Verdict& verdict) {
  const auto found = std::find_if(verdict.findings.begin(), verdict.findings.end(), [](const Finding& finding) {
    return is_symptom(finding) || finding.kind == Kind::hang || finding.kind == Kind::assertion;
  });
  return found != verdict.findings.end() ? &*found : nullptr;
}

std::string when_memory_holds(std::uint8_t poison) {
  return fmt::format(", when unwritten memory holds {:#04x}", poison);
}

// A branch that led to nothing under one poison may lead to a store under another.
void confirm_warnings(Verdict& verdict, const Verdict& other) {
  for (Finding& warning : verdict.findings) {
    if (warning.kind != Kind::uninitialized_read || !warning.is_warning) continue;
    const Finding* confirmed = find_same_bug(other.findings, {warning.kind, warning.place});
    if (confirmed == nullptr) continue;
    warning = *confirmed;
    warning.message += when_memory_holds(other.input.poison);
  }
}

}  // namespace

void try_other_poisons(Examination& examination, const std::function<Examination(const input::Input&)>& run) {
  Verdict& verdict = examination.verdict;
  const Finding* own = failure_of(verdict);
  if (!std::exchange(examination.may_depend_on_poison, false) || !verdict.error.empty() || verdict.discarded ||
      (own != nullptr && !examination.suspected_read)) {
    return;
  }
  input::Input varied = verdict.input;
  for (const std::uint8_t poison : kPoisons) {
    if (poison == verdict.input.poison) continue;
    varied.poison = poison;
    const Examination other = run(varied);
    const Finding* failure = failure_of(other.verdict);
    if (!other.verdict.error.empty() || other.verdict.discarded) continue;
    confirm_warnings(verdict, other.verdict);
    if (own == nullptr ? failure == nullptr : failure != nullptr && failure->message == own->message) continue;

    const std::string when = own != nullptr ? "" : when_memory_holds(poison);
    const Finding shown = own != nullptr ? *own : *failure;
    const std::optional<Finding>& suspect = own != nullptr ? examination.suspected_read : other.suspected_read;
    Finding cause = suspect.value_or(shown);
    cause.message += (suspect ? ": " + shown.message : "") + when;
    std::erase_if(verdict.findings, [&](const Finding& finding) { return finding.is_same_bug(shown); });
    if (find_same_bug(verdict.findings, cause) == nullptr) verdict.findings.push_back(std::move(cause));
    return;
  }
}

}  // namespace warpdiff::harness
