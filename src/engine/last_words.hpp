// Some findings end the process: a signal, a ruined CUDA context, a case that never returns. A thread of its own then
// reports them, since the thread that failed may have no stack left, or hold the allocator's lock.
#pragma once

#include <functional>

#include "gpu/context.hpp"
#include "protocol/messages.hpp"

namespace warpdiff::engine {

// None of these may return.
struct LastWords {
  // A case that ran alone is to blame. If no case is, the verdict has only an error.
  std::function<void(const protocol::Verdict&)> on_verdict;

  // Any case of a batch may be, or the batching itself. The folder has their inputs, to be run alone elsewhere.
  std::function<void(const std::string& folder)> on_suspects;
};

// Call it once, on the thread that will run cases. A timeout of 0 is none.
void prepare_last_words(LastWords words, double timeout_seconds);

// So that a hang can name its kernel.
void watch_gpu(const gpu::Context& context);

[[noreturn]] void die_of(Finding finding);

// Aborts with whatever handler was there before `prepare_last_words`.
[[noreturn]] void abort_unguarded();

}  // namespace warpdiff::engine
