#include "engine/judge.hpp"

#include <dlfcn.h>

#include "engine/poison_trial.hpp"
#include "support/stopwatch.hpp"

namespace warpdiff::engine {
namespace {

// These reach the GPU past the runtime, so work that is only recorded would come too late for them.
const char* linked_library() {
  for (const auto& [library, symbol] : {std::pair{"cuBLAS", "cublasCreate_v2"},
                                        {"cuBLASLt", "cublasLtCreate"},
                                        {"cuDNN", "cudnnCreate"},
                                        {"cuFFT", "cufftCreate"},
                                        {"cuSPARSE", "cusparseCreate"},
                                        {"cuSOLVER", "cusolverDnCreate"},
                                        {"cuRAND", "curandCreateGenerator"}}) {
    if (dlsym(RTLD_DEFAULT, symbol) != nullptr) return library;
  }
  return nullptr;
}

// The simulator is many thousand times slower than the GPU on large launches. It stops at the first warp that hangs.
constexpr std::uint64_t kMostEdges = 10'000'000;
constexpr std::uint64_t kMostEdgesOfAHang = 30 * kMostEdges;

}  // namespace

Judge::Judge(Devices& devices, const Target& target)
    : devices_(devices),
      target_(target),
      as_shipped_(devices.settings().as_shipped),
      may_batch_(devices.has_gpu() && !as_shipped_),
      may_cross_check_(may_batch_) {
  if (!target.may_batch) stop_batching("it asks to");
  if (const char* library = linked_library()) learn_from({.unbatchable = fmt::format("the program uses {}", library)});
}

Examination Judge::examine(const input::Seed& seed, Depth depth) {
  constexpr std::uint32_t kHastyIterations = 1 << 12;
  if (depth == Depth::hasty) return run_alone(main_runner(), seed, {.max_iterations = kHastyIterations});
  Examination result = run_alone(main_runner(), seed, screening_options());
  settle(result);
  complete(result, depth, !result.verdict.findings.empty());
  return result;
}

void Judge::settle(Examination& examination) {
  try_other_poisons(examination,
                    [&](const input::Input& varied) { return run_alone(devices_.simulator(), input::Seed(varied)); });
}

Examination Judge::confirm(Examination suspect, std::size_t batch_size) {
  // With others beside it, it proves nothing. By itself it does, even if it would not fail again.
  if (batch_size > 1) {
    suspect = run_alone(main_runner(), input::Seed(suspect.verdict.input), screening_options());
    if (suspect.verdict.findings.empty() && suspect.verdict.error.empty()) {
      stop_batching("a case failed in a batch but not alone, so cases seem to share state");
    }
  }
  complete(suspect, Depth::with_simulator, /*is_suspect=*/true);
  return suspect;
}

CaseRuns Judge::screen(std::span<input::Source* const> sources) {
  const Stopwatch stopwatch;
  const CaseRuns runs = main_runner().run(target_, sources, screening_options());
  for (const auto& run : runs) learn_from(run->outcome());
  if (!may_batch_) return runs;

  // Beyond this many, the cases' own memory no longer stays in the host's caches. Slow cases gain little from a batch.
  constexpr std::size_t kLargestBatch = 256;
  constexpr double kLongBatchSeconds = 0.1;
  const double seconds = stopwatch.seconds();
  if (seconds > kLongBatchSeconds) batch_size_ = std::max<std::size_t>(batch_size_ / 2, 1);
  if (seconds < kLongBatchSeconds / 4) batch_size_ = std::min(batch_size_ * 2, kLargestBatch);
  return runs;
}

std::vector<input::Operands> Judge::trace(const Examination& examination) {
  const Verdict& verdict = examination.verdict;
  if (!verdict.error.empty() || hang_in(verdict) != nullptr) return {};
  const bool simulates = !devices_.has_gpu() || can_simulate(examination);
  if (!simulates && !verdict.findings.empty()) return {};
  return run_alone(simulates ? devices_.simulator() : main_runner(), input::Seed(verdict.input),
                   {.traces_operands = true})
      .operands;
}

void Judge::stop_batching(std::string_view why) {
  if (std::exchange(may_batch_, false)) devices_.notify(fmt::format("{} runs unbatched: {}", target_.name, why));
  batch_size_ = 1;
}

Runner& Judge::main_runner() const {
  return !devices_.has_gpu() ? devices_.simulator() : as_shipped_ ? devices_.shipped() : devices_.instrumented();
}

Examination Judge::run_alone(Runner& runner, const input::Seed& seed, const runtime::RunOptions& options) {
  const std::unique_ptr<input::Source> source = seed.make_source();
  const CaseRun& run = runner.run(target_, *source, options);
  learn_from(run.outcome());
  return Examination::of(run);
}

runtime::RunOptions Judge::screening_options() const {
  return {.max_iterations = devices_.has_gpu() ? gpu_iterations_ : UINT32_MAX};
}

// The GPU has only seen a long loop. The simulator can often prove it endless at once.
void Judge::confirm_hang(Examination& examination) {
  Finding* hang = hang_in(examination.verdict);
  if (hang == nullptr || gpu_iterations_ >= devices_.settings().max_iterations) return;
  const input::Seed seed(examination.verdict.input);
  if (may_cross_check_ && devices_.gpu().survivors().all().empty() &&
      runtime::total_of(examination.device_hits) <= kMostEdgesOfAHang) {
    const std::unique_ptr<input::Source> source = seed.make_source();
    const runtime::Outcome& simulated = devices_.simulator().run(target_, *source, screening_options()).outcome();
    const Finding* same = find_same_bug(simulated.findings, *hang);
    if (same != nullptr && simulated.is_hang_proven) {
      hang->message = same->message;
      return;
    }
  }
  const bool adapted = examination.verdict.adapted;
  examination = run_alone(devices_.instrumented(), seed);
  examination.verdict.adapted = adapted;
  if (hang_in(examination.verdict) == nullptr) gpu_iterations_ = std::min(gpu_iterations_, UINT32_MAX / 8) * 8;
}

void Judge::learn_from(const runtime::Outcome& outcome) {
  if (!outcome.unbatchable.empty() && !screening_is_final()) {
    as_shipped_ = true;
    may_batch_ = may_cross_check_ = false;
    batch_size_ = 1;
    devices_.notify(fmt::format("{} runs unbatched and as shipped, with guard zones as its only check: {}",
                                target_.name, outcome.unbatchable));
  }
  if (outcome.may_be_huge || outcome.is_huge) stop_batching("one of its draws or buffers may pass 64 MiB");
  if (!outcome.shared_state.empty()) {
    stop_batching(outcome.shared_state);
    may_cross_check_ = false;  // the simulator would lack what earlier cases left on the GPU
  }
}

void Judge::complete(Examination& instrumented, Depth depth, bool is_suspect) {
  if (!screening_is_final()) confirm_hang(instrumented);
  Verdict& verdict = instrumented.verdict;
  if (screening_is_final() || !verdict.error.empty() || verdict.discarded) return;
  // A case that is known to fault or hang never runs unguarded.
  if (std::all_of(verdict.findings.begin(), verdict.findings.end(), is_symptom))
    confirm_as_shipped(verdict, is_suspect);
  if (depth == Depth::with_simulator) cross_check(instrumented);
}

void Judge::confirm_as_shipped(Verdict& verdict, bool is_suspect) {
  constexpr int kTriesForASuspect = 10;
  const input::Seed seed(verdict.input);
  Verdict shipped;
  for (int tries = is_suspect ? kTriesForASuspect : 1; tries > 0 && shipped.findings.empty() && shipped.error.empty();
       --tries) {
    shipped = run_alone(devices_.shipped(), seed).verdict;
  }
  // Instrumented code is other machine code: a race, unwritten shared memory or a fused multiply may go another way.
  constexpr unsigned kMostUnconfirmed = 100;
  if (!verdict.findings.empty() && shipped.findings.empty()) {
    if (++unconfirmed_ == 1) {
      devices_.notify(fmt::format(
          "{} failed under instrumentation but not as shipped, which is no finding, though a race may be behind it: {}",
          target_.name, printable(verdict.findings.front().message)));
    }
    if (unconfirmed_ == kMostUnconfirmed)
      learn_from({.unbatchable = "its instrumented kernels fail where the shipped ones pass"});
  }
  shipped.adapted = verdict.adapted;
  verdict = std::move(shipped);
}

bool Judge::can_simulate(const Examination& examination) {
  if (!may_cross_check_ || hang_in(examination.verdict) != nullptr || !devices_.gpu().survivors().all().empty())
    return false;
  if (runtime::total_of(examination.device_hits) <= kMostEdges && !examination.is_huge) return true;
  if (!std::exchange(has_skipped_cross_check_, true))
    devices_.notify(target_.name + "'s largest cases are not cross-checked on the simulator");
  return false;
}

void Judge::cross_check(Examination& examination) {
  if (!can_simulate(examination)) return;
  std::vector<Finding>& findings = examination.verdict.findings;
  Examination on_simulator = run_alone(devices_.simulator(), input::Seed(examination.verdict.input));
  if (on_simulator.suspected_read) settle(on_simulator);
  const Verdict& simulated = on_simulator.verdict;
  for (const Finding& finding : simulated.findings) {
    // The GPU has spoken on results and on termination.
    if (is_symptom(finding) || ends_case(finding.kind)) continue;
    Finding* same = find_same_bug(findings, finding);
    if (same == nullptr) {
      findings.push_back(finding);
    } else {
      same->message = finding.message;  // it names variables, and the first thread where the GPU has the quickest
    }
  }
  if (simulated.error.empty()) return;
  may_cross_check_ = false;
  devices_.notify(fmt::format("{} is no longer cross-checked on the simulator: {}", target_.name, simulated.error));
}

}  // namespace warpdiff::engine
