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
  Examination result = run_alone(main_runner(), seed);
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
    suspect = run_alone(main_runner(), input::Seed(suspect.verdict.input));
    if (suspect.verdict.findings.empty() && suspect.verdict.error.empty()) {
      stop_batching("a case failed in a batch but not alone, so cases seem to share state");
    }
  }
  complete(suspect, Depth::with_simulator, /*is_suspect=*/true);
  return suspect;
}

CaseRuns Judge::screen(std::span<input::Source* const> sources) {
  const Stopwatch stopwatch;
  const CaseRuns runs = main_runner().run(target_, sources);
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

void Judge::stop_batching(std::string_view why) {
  if (std::exchange(may_batch_, false)) devices_.notify(fmt::format("{} runs unbatched: {}", target_.name, why));
  batch_size_ = 1;
}

Runner& Judge::main_runner() const {
  return !devices_.has_gpu() ? devices_.simulator() : as_shipped_ ? devices_.shipped() : devices_.instrumented();
}

Examination Judge::run_alone(Runner& runner, const input::Seed& seed) {
  const std::unique_ptr<input::Source> source = seed.make_source();
  const CaseRun& run = runner.run(target_, *source);
  learn_from(run.outcome());
  return Examination::of(run);
}

void Judge::learn_from(const runtime::Outcome& outcome) {
  if (!outcome.unbatchable.empty() && !screening_is_final()) {
    as_shipped_ = true;
    may_batch_ = may_cross_check_ = false;
    batch_size_ = 1;
    devices_.notify(fmt::format("{} runs unbatched and as shipped, with guard zones as its only check: {}",
                                target_.name, outcome.unbatchable));
  }
  if (outcome.may_be_huge) stop_batching("one of its draws may pass 64 MiB");
  if (!outcome.shared_state.empty()) {
    stop_batching(outcome.shared_state);
    may_cross_check_ = false;  // the simulator would lack what earlier cases left on the GPU
  }
}

void Judge::complete(Examination& instrumented, Depth depth, bool is_suspect) {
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

void Judge::cross_check(Examination& examination) {
  std::vector<Finding>& findings = examination.verdict.findings;
  const bool hangs =
      std::any_of(findings.begin(), findings.end(), [](const Finding& finding) { return finding.kind == Kind::hang; });
  if (!may_cross_check_ || hangs || !devices_.gpu().survivors().all().empty()) return;

  // The simulator is many thousand times slower than the GPU on large launches.
  constexpr std::uint64_t kMostEdges = 10'000'000;
  std::uint64_t edges = 0;
  for (const runtime::Hit& hit : examination.device_hits) edges += hit.count;
  if (edges > kMostEdges) {
    if (!std::exchange(has_skipped_cross_check_, true))
      devices_.notify(target_.name + "'s largest cases are not cross-checked on the simulator");
    return;
  }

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
