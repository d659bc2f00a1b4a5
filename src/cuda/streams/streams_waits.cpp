// The part of Streams that records events, waits and answers queries.
#include <thread>

#include "cuda/api/foreign_libraries.hpp"
#include "cuda/session/memory_pools.hpp"
#include "cuda/session/session_owner.hpp"
#include "cuda/streams/tracking.hpp"
#include "devices/gpu/real_cuda.hpp"

namespace warpdiff::cuda_api {

void Streams::record(EventId event, StreamId stream) {
  Tracking& tracking = track();
  Tracking::Event& state = tracking.event(event);
  state.is_recorded = true;
  state.queries = 0;
  if (real_ == nullptr) {
    check_host_accesses();
    if (state.is_users) tracking.timeline.add(stream);  // the record itself takes time
    state.commands = tracking.timeline.clock_of(stream);
  }
  announce(RecordEvent{.stream = stream, .event = event, .real = state.real});
}

void Streams::wait(StreamId waiter, EventId event) {
  Tracking& tracking = track();
  if (waiter == kHost) let_other_threads_issue();
  if (waiter == kHost) MemoryPools::note_wait();
  const Tracking::Event& state = tracking.event(event);
  const WaitForEvent step{.waiter = waiter, .event = event, .real = state.real};
  if (!state.is_recorded) {
    if (real_ != nullptr && state.real != nullptr) real_->take(step);  // a library may have recorded it
    return;
  }
  if (real_ == nullptr && waiter == kHost) {
    finish(state.commands);
    if (!may_defer_wait()) device_.wait();
  } else if (real_ == nullptr) {
    check_host_accesses();
    tracking.timeline.make_wait(waiter, state.commands);
  }
  announce(step);
}

RecordEvent Streams::record_in_real_graph(EventId event) {
  Tracking::Event& state = track().event(event);
  state.is_recorded = true;
  return {.event = event, .real = state.real};
}

WaitForEvent Streams::wait_in_real_graph(EventId event) { return {.event = event, .real = track().event(event).real}; }

void Streams::synchronize(StreamId stream) {
  MemoryPools::note_wait();
  finish(stream);
  if (real_ == nullptr && !may_defer_wait()) device_.wait();
}

// Commands run in order, and a download waits by itself. So only pinned and managed memory, and libraries that bypass
// this runtime, can tell whether earlier commands have run.
bool Streams::may_defer_wait() const {
  const devices::CaseState& state = device_.state();
  return state.options.defers_waits && !device_.real_cuda()->has_forwarded() && !has_opened_library() &&
         std::ranges::none_of(state.allocations.all(), &devices::Allocation::is_host_visible);
}

// All host threads count as one party, so one thread's wait orders its work before all that the others issue later. A
// pause before the wait lets threads that run side by side issue their work first.
void Streams::let_other_threads_issue() {
  constexpr std::chrono::microseconds kPause{500};
  if (!checks_races_ || device_.state().is_whole_program || is_case_thread() || tracking_->timeline.is_all_retired())
    return;
  const SessionUnlock unlock;
  std::this_thread::sleep_for(kPause);
}

void Streams::finish_tracked(StreamId stream) {
  let_other_threads_issue();
  if (real_ == nullptr) finish(tracking_->timeline.work_of(stream));
  announce(WaitForStream{stream});
}

void Streams::synchronize_device_for_program() { finish_all(/*waits_for_device=*/!may_defer_wait()); }

void Streams::synchronize_device() { finish_all(/*waits_for_device=*/true); }

void Streams::finish_all(bool waits_for_device) {
  MemoryPools::note_wait();
  busy_ = kHost;
  if (real_ == nullptr) {
    if (!is_untracked_) finish(tracking_->timeline.all_work());
    if (waits_for_device) device_.wait();
  }
  if (!is_untracked_) announce(WaitForDevice{});
}

bool Streams::has_queued_work() const { return !is_untracked_ && !tracking_->late.is_empty(); }

void Streams::finish_before_unwinding() {
  if (is_untracked_ || is_in_host_function) return;
  const bool may_use_host_data = real_ != nullptr ? device_.state().may_overlap : !tracking_->late.is_empty();
  if (may_use_host_data || (checks_races_ && tracking_->races.guard() != nullptr)) synchronize_device();
}

void Streams::finish(const Clock& commands) {
  Tracking& tracking = *tracking_;
  check_host_accesses();
  if (tracking.late.is_empty()) {
    mark_finished(commands);
  } else {
    // Other threads may change the original while a host function runs.
    const Clock copy = commands;  // NOLINT(performance-unnecessary-copy-initialization)
    tracking.late.run(copy);
    check_host_accesses();
    mark_finished(copy);
    tracking.late.note_call();
  }
  if (!tracking.late.is_empty()) return;
  tracking.timeline.retire();
  tracking.races.retire();
}

void Streams::mark_finished(const Clock& commands) {
  tracking_->timeline.finish(commands);
  tracking_->races.finish(commands);
}

void Streams::check_host_accesses() {
  if (!checks_races_ || tracking_->races.guard() == nullptr) return;
  const Clock flagged = tracking_->races.check_host_accesses([this](const HostAccess& access) {
    if (observer_ == nullptr) return;
    const HostAccessGuard::OpenPages open = open_pages();
    const StreamId accessor = access.function.clock != nullptr ? access.function.stamp.stream : kHost;
    observer_->on_racing_access(accessor, access.address, access.writes);
  });
  if (flagged.stamps().empty()) return;
  mark_finished(flagged);
  // An export has no polling loop, so it waits for the stream in its place.
  for (const Stamp stamp : flagged.stamps()) {
    if (tracking_->timeline.is_finished(tracking_->timeline.clock_of(stamp.stream)))
      announce(WaitForStream{stamp.stream});
  }
}

bool Streams::is_finished(StreamId stream) {
  Tracking& tracking = track();
  const WaitForStream wait{stream};
  note_may_overlap();
  if (real_ != nullptr ? !real_->is_over(wait)
                       : !query(tracking.timeline.work_of(stream), tracking.stream(stream).queries))
    return false;
  tracking.stream(stream).queries = 0;
  synchronize(stream);
  return true;
}

bool Streams::is_finished(EventId event) {
  Tracking::Event& state = track().event(event);
  note_may_overlap();
  if (real_ == nullptr) {
    if (state.is_recorded && !query(state.commands, state.queries)) return false;
  } else if (state.is_recorded || state.real != nullptr) {
    if (!real_->is_over(WaitForEvent{.waiter = kHost, .event = event, .real = state.real})) return false;
  }
  wait(kHost, event);
  return true;
}

// Whether a query finds the commands finished. Unless the host has waited for them, the first few queries do not, and
// the input's schedule decides how many. `queries` counts them.
bool Streams::query(const Clock& commands, unsigned& queries) {
  constexpr std::array<unsigned, 4> kQueriesNotReady{2, 0, 1, 16};
  Tracking& tracking = *tracking_;
  check_host_accesses();
  if (tracking.timeline.is_finished(commands)) return true;
  if (queries < kQueriesNotReady[device_.state().schedule % kQueriesNotReady.size()]) {
    ++queries;
    return false;
  }
  // A query never blocks, so work that may wait for this very thread must run on another.
  if (!tracking.late.may_wait_for_host(commands)) return true;
  // A batch has no such thread. There a host that is still asking after this long is taken to have let the work go on.
  constexpr unsigned kMostQueriesInBatch = 100;
  if (!runs_alone()) return ++queries > kMostQueriesInBatch;
  tracking.late.hurry();
  return false;
}

}  // namespace warpdiff::cuda_api
