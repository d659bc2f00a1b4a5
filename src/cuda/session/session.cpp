#include "cuda/session/session.hpp"

#include <cuda_runtime_api.h>
#include <unistd.h>

#include "cuda/driver/errors.hpp"
#include "cuda/graphs/case_graphs.hpp"
#include "cuda/graphs/user_objects.hpp"
#include "cuda/session/mappings.hpp"
#include "devices/cluster_rules.hpp"
#include "devices/faults.hpp"
#include "devices/tensors.hpp"

namespace warpdiff::cuda_api {

void Session::begin(std::uint8_t poison, std::uint64_t schedule) {
  CaseState& state = device_.state();
  state.poison = poison;
  state.schedule = schedule;
  state.allocations.clear();
  const Allocations& persistent = device_.persistent_allocations();
  state.pieces.clear();
  state.tensors.clear();
  if (!persistent.all().empty()) {
    state.allocations = persistent;
    GraphMemory::of(device_).begin_case(state);
  }
  if (graphs_ != nullptr) forget_graphs();  // the last case was abandoned before its end
  state.freed.clear();
  state.result.reset();
  configurations_.clear();
  libraries_.clear();
  last_error_ = cudaSuccess;
  latest_failure_ = cudaSuccess;
  driver_call_ = nullptr;
  context_stack_.reset();
  user_allocations_ = 0;
  refused_calls_ = 0;
  streams_.begin_case();
  for (const Allocation& allocation : state.allocations.all()) {
    if (allocation.is_host_visible()) streams_.add_host_memory(allocation);
  }
  device_.begin_case();
}

void Session::end(bool ran_to_end) {
  try {
    streams_.end_case(ran_to_end);
    if (ran_to_end && !device_.state().tensors.empty() && device_.state().device_kind == DeviceKind::gpu)
      devices::check_remaining_gaps(device_);
    device_.end_case();
    if (ran_to_end) report_uncollected_error();
    const std::span<const Allocation> allocations = device_.state().allocations.all();
    if (user_allocations_ != 0 ||
        !std::all_of(allocations.begin(), allocations.end(), std::mem_fn(&Allocation::is_buffer)))
      settle_kept_memory(ran_to_end);
    // Free the buffers from last to first, so that a pool gives them to the next case in ascending order.
    for (auto last = allocations.rbegin(); last != allocations.rend(); ++last) {
      if (last->is_buffer) submit_free(*last);
    }
  } catch (const Error& failure) {
    result().give_up(failure.what());
  }
  if (graphs_ != nullptr) forget_graphs();
  if (context_stack_ != nullptr && ran_to_end) pass_on_context(*context_stack_);
  if (end_actions_.empty()) return;
  for (const std::function<void(bool)>& action : end_actions_) action(ran_to_end);
  end_actions_.clear();
}

CaseGraphs& Session::graphs() {
  if (graphs_ == nullptr) {
    graphs_ = std::make_shared<CaseGraphs>(*this);
    captures_ = &graphs_->captures();
  }
  return *graphs_;
}

void Session::forget_graphs() {
  captures_ = nullptr;
  graphs_.reset();
  GraphTable::instance().drop_leaked();
  UserObjects::instance().take_due_destructors();  // which must not run, since their data may have gone with its case
}

void Session::submit_observed(const Command& command) {
  streams_.check_host_accesses();
  const HostAccessGuard::OpenPages open = streams_.open_pages();
  observer_->before(kHost, command);
  device_.submit(command);
  observer_->after(kHost, command);
}

Address Session::address_of(const Symbol& symbol) {
  const Address address = device_.address_of(symbol);
  if (observer_ == nullptr) return address;
  const HostAccessGuard::OpenPages open = streams_.open_pages();
  observer_->on_variable(symbol, address);
  return address;
}

void* Session::forward(const char* name) {
  prepare_to_forward(name);
  return device_.real_cuda()->function_to_forward_to(name);
}

void Session::prepare_to_forward(const char* name) {
  refuse_if_sharing_memory(name);
  if (captures_ != nullptr && captures_->has_any())
    throw Error("unsupported: {} during a stream capture, which would not capture its work", name);
  if (observer_ != nullptr) observer_->on_forwarded_call(name);
  if (device_.real_cuda() == nullptr)
    throw Error("unsupported {} call on the simulator: {}", gpu::is_driver_function(name) ? "driver" : "runtime", name);
  std::optional<std::string>& needs_shipped_code = result().obstacles.needs_shipped_code;
  if (!needs_shipped_code) needs_shipped_code = fmt::format("it calls {}", name);
  if (streams_.has_made_up_handle()) {
    if (!runs_alone()) rerun_alone(*needs_shipped_code);
    throw Error(
        "unsupported: {} in a case that uses a stream or an event which a case in a batch made; register the "
        "target with .unbatched()",
        name);
  }
  // So that the call does not overtake commands that a batch has recorded but not yet run.
  if (device_.real_streams() == nullptr) synchronize();
  device_.real_cuda()->note_forwarding();
}

cudaError_t Session::last_error(bool reset) {
  if (result().stopped) return last_error_ != cudaSuccess ? last_error_ : stopped_status();
  if (last_error_ == cudaSuccess && has_forwarded())
    note_status("a call to the real runtime", device_.real_cuda()->take_last_error());
  const cudaError_t error = last_error_;
  if (reset) last_error_ = cudaSuccess;
  return error;
}

std::string Session::describe_last_error() const {
  return latest_failure_ == cudaSuccess ? std::string() : name_last_error() + describe_invalidation();
}

std::string Session::name_last_error() const { return describe_failed_call(failed_call_, latest_failure_); }

std::string Session::describe_invalidation() const {
  const char* call = captures_ != nullptr ? captures_->invalidating_call() : nullptr;
  return call != nullptr ? fmt::format(" (a stream capture was invalidated by {})", call) : std::string();
}

void Session::report_uncollected_error() {
  if (result().stopped || last_error(/*reset=*/true) == cudaSuccess) return;
  device_.state().report(host_finding(Kind::cuda_error, name_last_error(),
                                      describe_last_error() + ", and cudaGetLastError never collected the error"));
}

cudaError_t Session::launch(const Issue& issue, Launch launch) {
  if (const cudaError_t status = check_launch(launch, issue.stream); status != cudaSuccess) return status;
  ++result().launches;
  if (launch.may_start_early) streams_.expect_overlap();
  streams_.submit(issue, launch);
  return cudaSuccess;
}

cudaError_t Session::check_launch(Launch& launch, StreamId stream, bool may_get_cluster_later) {
  if (launch.kernel == nullptr) return cudaErrorInvalidDeviceFunction;
  if (launch.kernel->binary->is_unloaded()) return cudaErrorInvalidResourceHandle;
  const devices::KernelLimits& limits = device_.limits_for(launch);
  const bool may_have_cluster = devices::may_have_cluster(launch, limits);
  if (may_have_cluster) take_cluster(launch, limits);
  std::optional<devices::LaunchProblem> problem = launch_problem(launch, limits);
  if (problem && may_have_cluster) refuse_if_gpu_is_too_small(launch);
  if (!problem && may_have_cluster && (launch.has_explicit_cluster || !may_get_cluster_later))
    problem = cluster_problem(launch, limits);
  if (!problem && launch.is_cooperative) problem = cooperative_launch_problem(launch);
  if (!problem) return cudaSuccess;
  ++result().launches;
  synchronize();  // an earlier kernel's fault may be the cause
  if (observer_ != nullptr) observer_->before(stream, launch);
  device_.state().report({.kind = Kind::invalid_launch,
                          .place = devices::kernel_place(*launch.kernel),
                          .message = fmt::format("{}: {}", describe(launch), problem->text)});
  return problem->error;
}

// A persistent kernel's launcher divides the number of multiprocessors by the size of a cluster. No real GPU has so few
// that this gives an empty grid.
void Session::refuse_if_gpu_is_too_small(const Launch& launch) {
  const unsigned multiprocessors = device_.state().multiprocessors.simulated();
  const bool was_told = std::any_of(result().unchecked.begin(), result().unchecked.end(),
                                    [](const Unchecked& note) { return note.reason == "gpu-size"; });
  if (!was_told || volume(launch.grid) != 0 || volume(launch.cluster) <= multiprocessors) return;
  throw Error(
      "{} has an empty grid, after the program was told that the GPU has {} multiprocessors, which is fewer than a "
      "cluster has blocks; raise --sim-multiprocessors",
      describe(launch), multiprocessors);
}

std::optional<devices::LaunchProblem> Session::cooperative_launch_problem(const Launch& launch) {
  const std::uint64_t most = device_.most_cooperative_blocks(launch);
  if (volume(launch.grid) <= most) return std::nullopt;
  return devices::LaunchProblem{
      .error = cudaErrorCooperativeLaunchTooLarge,
      .text = fmt::format("the blocks of a cooperative launch must all be resident, and at most {} can be", most)};
}

cudaError_t Session::stopped_status() const {
  return result().error.empty() ? cudaErrorLaunchFailure : cudaErrorNotSupported;
}

cudaError_t Session::refuse_call(const char* name) {
  // Host code that ignores errors and polls the device for a result would never end.
  constexpr unsigned kMostRefusedCalls = 1000;
  ++refused_calls_;
  if (refused_calls_ > kMostRefusedCalls) abandon_();
  return note_status(name, stopped_status());
}

cudaError_t Session::note_status(const char* name, cudaError_t status) {
  if (status != cudaSuccess && status != cudaErrorNotReady) {
    if (captures_ != nullptr) captures_->note_failure(reported_name(name));
    // The driver has no last error. One of the runtime's that is still uncollected must keep its description.
    if (driver_call_ != nullptr && last_error_ != cudaSuccess) return status;
    if (driver_call_ == nullptr) last_error_ = status;
    latest_failure_ = status;
    failed_call_ = driver_call_ != nullptr ? driver_call_ : name;
  }
  return status;
}

void fail_outside_case(const char* call) {
  fmt::print(stderr,
             "warpdiff: error: unsupported: {} outside a target, in a static initialiser or on another "
             "thread; make the call in the target, through a static local if it must happen once\n",
             call);
  _exit(kExitError);
}

}  // namespace warpdiff::cuda_api
