// Some findings end the process: a signal, a sanitizer's report, a ruined CUDA context, a case that never returns or
// takes all memory. A thread of its own then reports them, since the thread that failed may have no stack left, or hold
// the allocator's lock.
#pragma once

#include <functional>

#include "devices/gpu/context.hpp"
#include "results/protocol/messages.hpp"

namespace warpdiff::harness {

// The inputs that were running, to be run alone in a new process.
using Suspects = std::vector<input::Input>;

// None of these may return.
struct FatalHandlers {
  // A case that ran alone is to blame. If no case is, the verdict has only an error.
  std::function<void(const protocol::Verdict&)> on_verdict;

  // Any case of a batch may be, or the batching itself.
  std::function<void(const Suspects&)> on_suspects;
};

// Call it once, on the thread that will run cases, and after libFuzzer has started: a sanitizer has only one callback.
void start_watchdog(FatalHandlers words, const protocol::Settings& settings);

// From now on, these take the place of the last words where other cases may be to blame. None of them may return.
struct RetryHandlers {
  std::function<void(const Suspects&)> in_batch;
  std::function<void(const Suspects&)> after_surviving;
  std::function<void(const Suspects&)> out_of_memory;
};
void set_retry_handlers(RetryHandlers doubts);

// So that these findings do not starve a search, a hang among them is given less time. If `may_survive`, a crash
// among them ends only its case, after which the process may be damaged. It needs `set_retry_handlers`.
void set_known_findings(const std::string& target, const std::set<std::string>& ids, bool may_survive);
bool has_survived_crash();

// At the end of a case.
void check_memory();

// So that a hang can name its kernel.
void watch_gpu(const gpu::Context& context);

[[noreturn]] void die_of(Finding finding);

// Aborts with whatever handler was there before `start_watchdog`.
[[noreturn]] void abort_with_original_handler();

}  // namespace warpdiff::harness
