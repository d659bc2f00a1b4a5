#include "engine/judge.hpp"

#include <dlfcn.h>

#include "support/stopwatch.hpp"

namespace warpdiff::engine {
namespace {

// What the host sees of a run, as opposed to what a check caught on the device.
bool is_symptom(const Finding& finding) {
  return finding.kind == Kind::mismatch || finding.kind == Kind::host_crash || finding.kind == Kind::cuda_error;
}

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
  if (const char* library = linked_library()) learn_from({.unbatchable = fmt::format("the program uses {}", library)});
}

Examination Judge::examine(const input::Seed& seed, Depth depth) {
  Examination result = run_alone(main_runner(), seed);
  Verdict& verdict = result.verdict;
  if (screening_is_final() || !verdict.error.empty() || verdict.discarded) return result;
  // A case that is known to fault or hang never runs unguarded.
  if (std::all_of(verdict.findings.begin(), verdict.findings.end(), is_symptom)) confirm_as_shipped(verdict);
  if (depth == Depth::with_simulator) cross_check(verdict);
  return result;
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

void Judge::note_false_suspect(std::size_t batch_size) {
  if (batch_size > 1) return stop_batching("a case failed in a batch but not alone, so cases seem to share state");
  // Instrumented code is other machine code: a race, unwritten shared memory or a fused multiply may go another way.
  constexpr unsigned kMostUnconfirmed = 20;
  if (++unconfirmed_ == kMostUnconfirmed)
    learn_from({.unbatchable = "its instrumented kernels fail where the shipped ones pass"});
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
  if (!outcome.shared_state.empty()) {
    stop_batching(outcome.shared_state);
    may_cross_check_ = false;  // the simulator would lack what earlier cases left on the GPU
  }
}

void Judge::confirm_as_shipped(Verdict& verdict) {
  constexpr int kTriesForASuspect = 5;
  const input::Seed seed(verdict.input);
  Verdict shipped;
  for (int tries = verdict.findings.empty() ? 1 : kTriesForASuspect; tries > 0; --tries) {
    shipped = run_alone(devices_.shipped(), seed).verdict;
    if (!shipped.findings.empty() || !shipped.error.empty()) break;
  }
  shipped.adapted = verdict.adapted;
  verdict = std::move(shipped);
}

void Judge::cross_check(Verdict& verdict) {
  // The simulator is many thousand times slower than the GPU on large launches.
  constexpr double kLongestSeconds = 2;
  const bool has_stopped = std::any_of(verdict.findings.begin(), verdict.findings.end(),
                                       [](const Finding& finding) { return finding.kind == Kind::hang; });
  if (!may_cross_check_ || has_stopped || !devices_.gpu().survivors().all().empty()) return;
  const Stopwatch stopwatch;
  const Verdict simulated = run_alone(devices_.simulator(), input::Seed(verdict.input)).verdict;
  for (const Finding& finding : simulated.findings) {
    // The GPU has spoken on results and on termination.
    const auto is_same = [&](const Finding& other) { return other.is_same_bug(finding); };
    if (is_symptom(finding) || finding.kind == Kind::hang || finding.kind == Kind::assertion ||
        finding.kind == Kind::invalid_launch)
      continue;
    if (std::none_of(verdict.findings.begin(), verdict.findings.end(), is_same)) verdict.findings.push_back(finding);
  }
  if (simulated.error.empty() && stopwatch.seconds() < kLongestSeconds) return;
  may_cross_check_ = false;
  devices_.notify(fmt::format("{} is no longer cross-checked on the simulator: {}", target_.name,
                              simulated.error.empty() ? "its cases take too long there" : simulated.error));
}

}  // namespace warpdiff::engine
