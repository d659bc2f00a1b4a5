// The part of Streams that puts launches, host functions and stream-ordered allocations on streams.
#include "cuda/session/session.hpp"
#include "cuda/session/session_lock.hpp"
#include "cuda/streams/tracking.hpp"
#include "results/commands/stored_launch.hpp"
#include "results/findings/source_place.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace warpdiff::cuda_api {
namespace {

// On real streams, the driver calls this.
void run_and_delete_host_function(void* function) {
  run_host_function(*std::unique_ptr<std::function<void()>>(static_cast<std::function<void()>*>(function)));
}

}  // namespace

void run_host_function(const std::function<void()>& function) {
  struct Scope {
    Scope() { is_in_host_function = true; }
    ~Scope() {
      is_in_host_function = false;
      HostAccessGuard::attribute_accesses_to({});
    }
  } const scope;
  function();
}

void Streams::submit_tracked(const Issue& issue, const Command& command) {
  Tracking& tracking = track();
  check_host_accesses();
  const HostAccessGuard::OpenPages open = open_pages();
  if (observer_ != nullptr) observer_->before(issue.stream, command);
  if (real_ != nullptr) {
    real_->start(issue.stream, command);
  } else if (const auto* launch = std::get_if<Launch>(&command)) {
    add_launch(issue, *launch);
  } else if (!add_transfer(issue, command)) {
    return;
  }
  if (observer_ != nullptr) observer_->after(issue.stream, command);
  tracking.late.note_call();
}

void Streams::expect_overlap() {
  track();
  note_overlap();
}

Stamp Streams::add_to_timeline(StreamId stream, bool is_allocation) {
  const Stamp stamp = tracking_->timeline.add(stream, is_allocation);
  if (!tracking_->timeline.follows_all(stream)) note_overlap();
  return stamp;
}

// Null unless races are checked.
std::shared_ptr<Operation> Streams::operation_for(const Issue& issue, Operation::Type type, Stamp stamp) const {
  if (!checks_races_) return nullptr;
  const StreamId named = issue.graph_launch.number != 0 ? issue.graph_launch.stream : stamp.stream;
  return std::make_shared<Operation>(Operation{.type = type,
                                               .call = session_.reported_name(issue.call),
                                               .site = issue.site != nullptr ? issue.site : call_site(),
                                               .label = tracking_->stream(named).label,
                                               .graph_launch = issue.graph_launch.number,
                                               .stamp = stamp,
                                               .is_synchronous_call = issue.timing == Timing::synchronous});
}

void Streams::add_launch(const Issue& issue, const Launch& launch) {
  Tracking& tracking = *tracking_;
  const Stamp stamp = add_to_timeline(issue.stream);
  const Clock& clock = tracking.timeline.clock_of(issue.stream);
  const std::shared_ptr<Operation> operation = operation_for(issue, Operation::Type::launch, stamp);
  const bool may_be_noticed = tracking.facts.has_host_memory || reorders_atomics();
  const ptx::Communication talks = may_be_noticed ? communication_of(*launch.kernel) : ptx::Communication();
  std::optional<LateWork::Type> late = lateness_of(talks, clock);
  const bool is_overtaken = reorders_atomics() && talks.has_strong_access && late != LateWork::Type::polling_kernel &&
                            (talks.polls ? tracking.late.is_empty() : !tracking.late.has_overtaken());
  if (is_overtaken && (!late || !talks.signals_host)) {
    // The host might poll its own memory for the kernel, and make no call that would start it.
    late = late || tracking.facts.has_host_memory ? LateWork::Type::quiet_kernel : LateWork::Type::unnoticed_kernel;
  }
  if (operation != nullptr) operation->cannot_overtake = reorders_atomics() && talks.polls;
  if (!late && !talks.polls) return run_launch(launch, operation, clock, tracking.timeline.follows_all(issue.stream));
  if (!late) {
    tracking.late.run_commands();  // it may wait for one of them
    return run_launch(launch, operation, clock, /*follows_all=*/false);
  }
  auto run = [this, stored = StoredLaunch(launch, device_.architecture()), operation, clock] {
    run_late(/*is_host_function=*/false, [&] { run_launch(stored.launch(), operation, clock, /*follows_all=*/false); });
  };
  tracking.late.add(stamp, *late, clock, std::move(run), is_overtaken);
}

// How a kernel has to be queued, or nothing if it may run now. `clock` is what happens before it.
std::optional<LateWork::Type> Streams::lateness_of(const ptx::Communication& talks, const Clock& clock) {
  const Tracking& tracking = *tracking_;
  if (tracking.facts.has_host_memory && (talks.polls_host || talks.signals_host)) {
    // Run now, it would not see the host's flag. Its own flag would be set whether or not the host waits for that.
    device_.state().result.obstacles.must_run_alone = "a kernel may exchange flags with the host";
    if (talks.polls_host) return LateWork::Type::polling_kernel;
  } else if (!tracking.facts.has_registered_memory && !tracking.late.has_any_of(clock)) {
    return std::nullopt;
  }
  return talks.polls ? LateWork::Type::waiting_kernel : LateWork::Type::command;
}

// Kernels that meet only in atomics do not race, but their order may still matter. So under half of the schedules, such
// a kernel lets the later commands of other streams overtake it.
bool Streams::reorders_atomics() const {
  return checks_races_ && device_.state().schedule % 2 == 1 && tracking_->streams.size() > 1;
}

ptx::Communication Streams::communication_of(const ptx::Kernel& kernel) {
  if (const auto known = tracking_->communication.find(&kernel); known != tracking_->communication.end())
    return known->second;
  const ptx::Module& module = kernel.binary->ptx(device_.architecture());
  return tracking_->communication[&kernel] = ptx::communication_of(module, ptx::definition_of(kernel, module));
}

void Streams::run_launch(const Launch& launch, const std::shared_ptr<Operation>& operation, const Clock& clock,
                         bool follows_all) {
  if (operation == nullptr) return device_.submit(launch);
  devices::Footprint footprint;
  {
    const auto detach = [](devices::CaseState* state) { state->footprint = nullptr; };
    const std::unique_ptr<devices::CaseState, decltype(detach)> state(&device_.state(), detach);
    state->footprint = &footprint;
    device_.submit(launch);
  }
  const Stamp stamp = operation->stamp;
  Tracking::Stream& stream = tracking_->stream(stamp.stream);
  const bool starts_early = launch.may_start_early && stream.last_kernel + 1 == stamp.tick;
  operation->launch = {.kernel = launch.kernel,
                       .grid = launch.grid,
                       .block = launch.block,
                       .dynamic_shared_bytes = launch.dynamic_shared_bytes};
  operation->overlaps_from = starts_early ? stream.overlaps_from : 0;
  operation->needs_explicit_trigger = starts_early && has_library_name(short_function_name(launch.kernel->name));
  operation->has_fence = footprint.has_fence;
  if (tracking_->facts.has_host_memory) operation->after = clock;
  stream.last_kernel = stamp.tick;
  if (operation->overlaps_from == 0 || footprint.waits_before_trigger) stream.overlaps_from = stamp.tick;
  tracking_->races.add(operation, std::move(footprint.touches), clock, follows_all);
}

// Runs a piece of late work, on any thread. After the case has stopped, only host functions still run.
void Streams::run_late(bool is_host_function, const std::function<void()>& work) {
  CaseResult& result = device_.state().result;
  if (result.stopped && !is_host_function) return;
  const auto tell = [&](void (CommandObserver::*event)(bool)) {
    if (observer_ == nullptr) return;
    const HostAccessGuard::OpenPages open = open_pages();
    (observer_->*event)(is_host_function);
  };
  try {
    check_host_accesses();
    tell(&CommandObserver::before_late_work);
    if (is_host_function) {
      device_.wait();
      work();
    } else {
      const HostAccessGuard::OpenPages open = open_pages();
      work();
    }
    tell(&CommandObserver::after_late_work);
  } catch (const Error& failure) {
    result.give_up(failure.what());
  }
}

void Streams::call_host(const Issue& issue, std::function<void()> function) {
  Tracking& tracking = track();
  note_overlap();
  if (real_ != nullptr) {
    return announce(CallHost{.stream = issue.stream,
                             .function = run_and_delete_host_function,
                             .data = new std::function<void()>(std::move(function))});
  }
  check_host_accesses();
  const Stamp stamp = add_to_timeline(issue.stream);
  const Clock& clock = tracking.timeline.clock_of(issue.stream);
  auto run = [this, function = std::move(function), stamp, clock] {
    // The function may tell the rest of the host's code that the work before it is finished.
    Clock earlier = clock;
    earlier.erase_if([&](Stamp one) { return one.stream == stamp.stream; });
    earlier.add({.stream = stamp.stream, .tick = stamp.tick - 1});
    mark_finished(earlier);
    ++tracking_->facts.host_functions_run;
    try {
      const SessionUnlock unlock;
      HostAccessGuard::attribute_accesses_to({.stamp = stamp, .clock = &clock});
      run_host_function(function);
    } catch (...) {
      check_host_accesses();
      throw;
    }
    check_host_accesses();  // while `clock` still exists
  };
  tracking.late.add(stamp, LateWork::Type::host_function, clock,
                    [this, run = std::move(run)] { run_late(/*is_host_function=*/true, run); });
  announce(CallHost{.stream = issue.stream});
}

void Streams::add_empty_command(StreamId stream) {
  Tracking& tracking = track();
  if (real_ != nullptr) return;
  check_host_accesses();
  tracking.timeline.add(stream);
}

bool Streams::may_use_driver(const Issue& issue) {
  if (observer_ != nullptr || device_.real_cuda() == nullptr || issue.timing == Timing::in_graph) return false;
  if (device_.state().options.has_views) return false;  // which only the device's own commands follow
  if (real_ != nullptr) return issue.stream == kLegacyStream && issue.timing == Timing::synchronous;
  Tracking& tracking = track();
  if (!tracking.late.is_empty() || tracking.facts.has_host_memory) return false;
  add_to_timeline(issue.stream);
  device_.wait();
  return true;
}

void Streams::order_allocation(const Issue& issue, const Extent& allocation) {
  if (real_ != nullptr || (is_untracked_ && busy_ == issue.stream)) return;
  if (is_untracked_ && busy_ == kHost) {
    busy_ = issue.stream;
    return;
  }
  track();
  const Stamp stamp = add_to_timeline(issue.stream, /*is_allocation=*/true);
  add_use_of_whole(issue, Operation::Type::allocation, stamp, allocation, /*may_follow_all=*/true);
}

// To the race check, allocating or freeing memory writes all of it. Returns whether it comes after queued work.
bool Streams::add_use_of_whole(const Issue& issue, Operation::Type type, Stamp stamp, const Extent& memory,
                               bool may_follow_all) {
  Tracking& tracking = *tracking_;
  const Clock& clock = tracking.timeline.clock_of(stamp.stream);
  const bool is_late = tracking.late.has_any_of(clock);
  if (auto operation = operation_for(issue, type, stamp)) {
    if (is_late) operation->after = clock;
    tracking.races.add(std::move(operation),
                       {{.begin = memory.begin, .end = memory.begin + memory.size, .writes = true}}, clock,
                       may_follow_all && !is_late && tracking.timeline.follows_all(stamp.stream));
  }
  return is_late;
}

void Streams::order_free(const Issue& issue, const Free& free, const std::function<void()>& forget_allocation) {
  if (is_untracked_ && (busy_ == kHost || busy_ == issue.stream)) {
    busy_ = issue.stream;
    if (!may_defer_wait()) device_.wait();
    device_.submit(free);
    return forget_allocation();
  }
  Tracking& tracking = track();
  check_host_accesses();
  const StreamId stream = issue.stream != kHost ? issue.stream : open({.is_blocking = false}, StreamLabel::Type::none);
  const auto tell = [&](void (CommandObserver::*event)(StreamId, const Command&)) {
    const HostAccessGuard::OpenPages open = open_pages();
    if (observer_ != nullptr) (observer_->*event)(stream, free);
  };
  tell(&CommandObserver::before);
  if (real_ != nullptr) {
    real_->start(stream, free);
    forget_allocation();
  } else {
    free_in_order(issue, stream, free, forget_allocation);
  }
  tell(&CommandObserver::after);
  if (issue.stream == kHost) announce(CloseStream{stream});
  tracking.late.note_call();
}

void Streams::free_in_order(const Issue& issue, StreamId stream, const Free& free,
                            const std::function<void()>& forget_allocation) {
  Tracking& tracking = *tracking_;
  const Stamp stamp = add_to_timeline(stream);
  const bool is_late = add_use_of_whole(issue, Operation::Type::release, stamp,
                                        {.begin = free.address, .size = free.size}, /*may_follow_all=*/true);
  const auto run = [this, free, forget_allocation] {
    if (device_.state().allocations.starting_at(free.address) == nullptr) return;  // it was freed twice
    if (!may_defer_wait()) device_.wait();
    device_.submit(free);
    forget_allocation();
  };
  if (is_late) return tracking.late.add(stamp, LateWork::Type::command, tracking.timeline.clock_of(stream), run);
  run();
}

void Streams::order_graph_memory(const Issue& issue, Operation::Type type, const Extent& memory,
                                 std::function<void()> change) {
  Tracking& tracking = track();
  if (real_ != nullptr) return change();
  check_host_accesses();
  const StreamId stream = issue.stream != kHost ? issue.stream : open_branch();
  const Stamp stamp = add_to_timeline(stream);
  // It enters the history at once, where a free can forget it. The next launch gets the same address.
  const bool is_late = add_use_of_whole(issue, type, stamp, memory, /*may_follow_all=*/false);
  if (issue.stream == kHost) announce(CloseStream{stream});
  if (is_late)
    return tracking.late.add(stamp, LateWork::Type::command, tracking.timeline.clock_of(stream), std::move(change));
  change();
}

}  // namespace warpdiff::cuda_api
