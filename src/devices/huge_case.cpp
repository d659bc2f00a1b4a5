#include "devices/huge_case.hpp"

#include "devices/case_state.hpp"
#include "support/error.hpp"

namespace warpdiff::devices {
namespace {

[[noreturn]] void unwind_stopped_case(CaseState& state) {
  state.result.stopped = true;
  state.result.is_left_early = true;
  throw Error("the case was cut short");
}

}  // namespace

bool CaseState::has_failed() const {
  return std::ranges::any_of(
      result.findings, [&](const Finding& finding) { return is_failure ? is_failure(finding) : !finding.is_warning; });
}

void explain_wrap(const HugeCase& huge, Finding& finding) {
  const bool may_be_effect =
      finding.kind == Kind::mismatch || finding.kind == Kind::hang || finding.is_in_global_memory;
  if (may_be_effect && !huge.wrap_before_failure.empty()) finding.message += "; " + huge.wrap_before_failure;
}

void note_past_limit(CaseState& state, const Limits& limits, Limit limit) {
  const LimitTraits& traits = kLimitTraits.at(limit);
  state.huge.is_huge = true;
  if (!state.huge.past_limit.empty()) return;
  state.huge.past_limit = fmt::format("{} is past the limit of {} ({}, or {}, raises it)",
                                      limit == kMaxDrawSize ? "a drawn array" : "its device memory",
                                      describe_limit(limit, limits.at(limit)), traits.option, traits.variable);
}

void cut_short(CaseState& state, std::string_view why) {
  CaseResult& result = state.result;
  if (result.stopped) return;
  result.stopped = result.discarded = result.is_cut_short = result.is_left_early = true;
  result.note_unchecked(kCutShortReason, fmt::format("a huge case was cut short and not judged: {}", why));
}

void stop_if_failed(CaseState& state) {
  if (!state.is_whole_program && state.has_failed()) unwind_stopped_case(state);
}

void require_work(CaseState& state, std::uint64_t work) {
  const std::uint64_t total = state.result.huge_work + work;
  if (total > kFreeWork && work != 0 && !state.is_whole_program) {
    stop_if_failed(state);
    if (!state.huge.past_limit.empty()) cut_short(state, state.huge.past_limit);
    if (total > state.options.most_huge_work)
      cut_short(state, "running all its blocks would take the simulator too long");
    if (state.result.is_cut_short) unwind_stopped_case(state);
  }
  state.result.huge_work = total;
}

void stop_unless_huge(CaseState& state) {
  if (state.huge.is_huge) return;
  state.result.discarded = true;
  unwind_stopped_case(state);
}

void refuse_huge_memory(CaseState& state, std::string_view error) {
  if (state.options.most_huge_work == kUnlimitedWork) throw Error("{}", error);
  cut_short(state, "it needs more memory than warpdiff can give it");
  unwind_stopped_case(state);
}

}  // namespace warpdiff::devices
