#include "harness/confirm/confirmer.hpp"

#include <utility>

#include "harness/confirm/other_poisons.hpp"
#include "support/text.hpp"

namespace warpdiff::harness {
namespace {

// The simulator is many thousand times slower than the GPU on large launches, so it takes only cases up to this size.
constexpr std::uint64_t kMostSimulatedHits = 10'000'000;
// A case that hangs may be larger, since the simulator stops at the first warp that does.
constexpr std::uint64_t kMostSimulatedHitsOfHang = 30 * kMostSimulatedHits;

bool is_within(const CaseResult& result, std::uint64_t most_hits) {
  return !result.obstacles.has_huge_buffer && total_of(result.coverage.device_hits) + result.coverage.omitted_hits <=
                                                  most_hits / (result.input.earlier.size() + 1);
}

}  // namespace

void Confirmer::retry_with_other_poisons(CaseResult& result) {
  try_other_poisons(result, [&](const input::Input& varied) {
    return runner_.run_alone(runner_.devices().simulator(), input::Seed(varied));
  });
}

bool Confirmer::confirm_on_gpu(CaseResult& result, bool has_failed) {
  confirm_hang(result);
  if (!result.error.empty() || result.discarded) return false;
  if (may_run_unguarded(result.findings)) confirm_as_shipped(result, has_failed);
  return true;
}

// A first run on the GPU stops a loop early, so it has only seen a long one.
void Confirmer::confirm_hang(CaseResult& result) {
  Devices& devices = runner_.devices();
  const devices::RunOptions first_options = runner_.first_run_options();
  Finding* hang = result.hang();
  if (hang == nullptr || first_options.max_iterations >= devices.settings().max_iterations) return;
  const input::Seed seed(result.input);

  // The simulator can often prove at once that the loop is endless.
  if (runner_.policy().may_cross_check() && is_within(result, kMostSimulatedHitsOfHang)) {
    const CaseResult simulated = runner_.run_alone(devices.simulator(), seed, first_options);
    const Finding* same = find_same_bug(simulated.findings, *hang);
    if (same != nullptr && simulated.is_hang_proven) {
      hang->message = same->message;
      return;
    }
  }

  const input::Adaptation adaptation = result.adaptation;
  result = runner_.run_alone(devices.instrumented(), seed);
  result.adaptation = adaptation;
  if (result.hang() == nullptr) runner_.allow_longer_loops();
}

void Confirmer::confirm_as_shipped(CaseResult& result, bool has_failed) {
  constexpr int kTriesAfterFailure = 10;
  const input::Seed seed(result.input);
  CaseResult shipped;
  for (int tries = has_failed ? kTriesAfterFailure : 1; tries > 0 && shipped.is_clean(); --tries)
    shipped = runner_.run_alone(runner_.devices().shipped(), seed);
  if (!result.findings.empty() && shipped.findings.empty()) {
    if (may_have_needed_state(result)) return;  // a search for its earlier calls decides, in fresh processes
    note_unconfirmed(result.findings.front());
  }

  // Shipped code counts no edges, may have ended sooner, and ran on values that had been adapted already.
  shipped.coverage = std::move(result.coverage);
  shipped.obstacles = std::move(result.obstacles);
  shipped.adaptation = result.adaptation;
  for (const Unchecked& one : result.unchecked) shipped.note_unchecked(one.reason, one.text);
  result = std::move(shipped);
}

// For a failure that did not come again as shipped. If it does not come again instrumented either, then the failing
// call may have changed the state that it failed on.
bool Confirmer::may_have_needed_state(const CaseResult& failed) {
  if (!runner_.policy().keeps_state()) return false;
  const CaseResult again =
      runner_.run_alone(runner_.devices().instrumented(), input::Seed(failed.input), runner_.first_run_options());
  return again.is_clean();
}

// Instrumented code is other machine code: a race, unwritten shared memory or a fused multiply may go another way
// there.
void Confirmer::note_unconfirmed(const Finding& finding) {
  constexpr unsigned kMostUnconfirmed = 100;
  ++unconfirmed_;
  if (unconfirmed_ == 1) {
    runner_.devices().notify(
        fmt::format("{} failed under instrumentation but not as shipped. That is not a finding, but it may point to a "
                    "race: {}",
                    runner_.target().name, printable(finding.message)));
  }
  if (unconfirmed_ == kMostUnconfirmed)
    runner_.policy().use_shipped_code("its instrumented kernels fail where the shipped ones pass");
}

bool Confirmer::can_simulate(const CaseResult& result) const {
  return runner_.policy().may_cross_check() && result.hang() == nullptr && is_within(result, kMostSimulatedHits);
}

bool Confirmer::is_small(const CaseResult& result, std::size_t count) {
  return is_within(result, kMostSimulatedHits / count);
}

bool Confirmer::can_cross_check(CaseResult& result) {
  if (can_simulate(result)) return true;
  if (!runner_.policy().may_cross_check() || result.hang() != nullptr) return false;
  result.note_unchecked(
      "too-large-to-simulate",
      "the largest cases were not checked for races and uninitialised data, since the simulator would take too long");
  if (!std::exchange(has_told_of_large_cases_, true))
    runner_.devices().notify(runner_.target().name + "'s largest cases are not cross-checked on the simulator");
  return false;
}

// Also gives `result` the operands, if it can trace them.
CaseResult Confirmer::simulate(CaseResult& result, bool traces_operands) {
  CaseResult simulated =
      runner_.run_alone(runner_.devices().simulator(), input::Seed(result.input), {.traces_operands = traces_operands});
  result.coverage.has_all_operands = traces_operands && simulated.error.empty();
  result.coverage.operands = std::move(simulated.coverage.operands);
  if (simulated.suspected_read) retry_with_other_poisons(simulated);
  return simulated;
}

// For an input that fails on the simulator. That run also takes the GPU's number of multiprocessors.
bool Confirmer::passes_in_default_order(const input::Input& input) {
  const std::uint32_t of_gpu = runner_.devices().gpu().attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  const std::uint32_t of_input =
      input.multiprocessors != 0 ? input.multiprocessors : runner_.devices().settings().sim_multiprocessors;
  const bool is_for_other_gpu = of_input != 0 && of_input != of_gpu;
  if (input.schedule == 0 && !is_for_other_gpu) return false;
  CaseResult in_order{.input = input};
  in_order.input.schedule = 0;
  if (is_for_other_gpu) in_order.input.multiprocessors = of_gpu;
  const CaseResult simulated = simulate(in_order, /*traces_operands=*/false);
  return simulated.error.empty() && std::none_of(simulated.findings.begin(), simulated.findings.end(), is_symptom);
}

bool Confirmer::cross_check(CaseResult& result, bool traces_operands) {
  if (!can_cross_check(result)) return true;
  const CaseResult simulated = simulate(result, traces_operands);
  for (const Unchecked& one : simulated.unchecked) result.note_unchecked(one.reason, one.text);
  for (const Finding& finding : simulated.findings) {
    // Mismatches, crashes and hangs come from the GPU run, unless they take an order that the GPU may choose on
    // another day.
    const bool needs_schedule = finding.kind == Kind::mismatch && passes_in_default_order(result.input);
    // A GPU drops them all after a bad load. Only the simulator knows which of them that load cannot have caused.
    if (!needs_schedule && !result.silenced && (is_symptom(finding) || ends_case(finding.kind))) continue;
    Finding* same = find_same_bug(result.findings, finding);
    if (same == nullptr) {
      result.findings.push_back(finding);
    } else {
      // The simulator's message names variables, and the first thread. The GPU's names whichever thread was quickest.
      same->message = finding.message;
      if (same->place.file.empty()) same->place = finding.place;  // as for a store into a tensor's gap
      if (needs_schedule) same->device = DeviceKind::sim;
    }
  }
  if (!simulated.error.empty()) {
    runner_.policy().stop_cross_checking(simulated.error);
    return false;
  }
  result.silenced |= simulated.silenced;
  return std::all_of(simulated.findings.begin(), simulated.findings.end(), std::mem_fn(&Finding::is_warning));
}

}  // namespace warpdiff::harness
