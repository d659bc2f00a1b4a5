// The CUDA runtime's state for one case: its allocations, streams, last error and launch configurations. The entry
// points call a Session, which validates each call and turns it into commands for its device.
#pragma once

#include <functional>

#include "cuda/modules/registry.hpp"
#include "cuda/session/command_observer.hpp"
#include "cuda/session/context_stack.hpp"
#include "cuda/session/copy_waits.hpp"
#include "cuda/session/session_lock.hpp"
#include "cuda/streams/streams.hpp"
#include "devices/device.hpp"
#include "devices/gpu/real_cuda.hpp"
#include "support/append.hpp"
#include "support/error.hpp"

namespace warpdiff::cuda_api {

class Captures;
class CaseGraphs;
struct StreamOrderedPool;

using devices::Allocation;
using devices::Allocations;
using devices::CaseState;
using devices::Device;
using devices::Region;

// The memory that a copy or a fill touches: `count` rows of `width` bytes, which start `pitch` bytes apart.
struct Rows {
  std::size_t width = 0;
  std::size_t count = 1;
  std::size_t pitch = width;
};

// What <<<...>>> gives a launch.
struct LaunchConfiguration {
  dim3 grid;
  dim3 block;
  std::size_t dynamic_shared_bytes = 0;
  cudaStream_t stream = nullptr;
  const void* return_address = nullptr;  // in the code that has the <<<...>>>
};

// Unless it is null, the runtime calls this when a launch has failed, without holding the session. It may throw.
inline void (*after_failed_launch)() = nullptr;

class Session {
 public:
  // `abandon` ends the case without returning or unwinding. `observer` may be null.
  Session(Device& device, std::function<void()> abandon, CommandObserver* observer = nullptr)
      : device_(device), observer_(observer), streams_(*this, device, observer), abandon_(std::move(abandon)) {}

  // The session whose case this thread is running, or null.
  static Session*& current() { return current_session_of_thread; }

  void begin(std::uint8_t poison, std::uint64_t schedule);
  void end(bool ran_to_end);

  Device& device() const { return device_; }
  CaseResult& result() const { return device_.state().result; }

  Streams& streams() { return streams_; }
  CaseGraphs& graphs();
  // Null until the case has used graphs.
  Captures* captures() const { return captures_; }

  // For a command of kHost: it waits for no stream, and has taken effect for all of them when this returns.
  template <class AnyCommand>
  void submit(const AnyCommand& command) {
    if (observer_ != nullptr) [[unlikely]] {
      submit_observed(command);
    } else {
      device_.submit(command);
    }
  }

  // As cudaDeviceSynchronize.
  void synchronize() { streams_.synchronize_device(); }

  Address address_of(const Symbol& symbol);

  // The function of NVIDIA's runtime or driver that serves a call which warpdiff does not model. Throws an Error on
  // the simulator.
  void* forward(const char* name);
  // The part of that which a call of a library needs too: from now on the target runs as shipped.
  void prepare_to_forward(const char* name);
  // See gpu::RealCuda::has_forwarded.
  bool has_forwarded() const { return device_.real_cuda() != nullptr && device_.real_cuda()->has_forwarded(); }

  // Runs the body of an entry point. An Error from the body stops the case, and is not passed on to the user's code,
  // which may be noexcept. Once the case has stopped, every call fails, as it does on hardware after a fault.
  template <class Body>
  cudaError_t call(const char* name, Body body) {
    if (result().stopped) return refuse_call(name);
    cudaError_t status = cudaSuccess;
    try {
      status = body(*this);
    } catch (const Error& failure) {
      result().give_up(failure.what());
    }
    return note_status(name, status == cudaSuccess && result().stopped ? stopped_status() : status);
  }

  // The driver call that is under way, or null. The runtime's entry points may be doing its work.
  const char*& driver_call() { return driver_call_; }
  // What reports call an entry point of the runtime: the driver call that it works for, if there is one.
  const char* reported_name(const char* call) const {
    return driver_call_ != nullptr && std::string_view(call).starts_with("cuda") ? driver_call_ : call;
  }
  // The case thread's. It is null until the case has changed it.
  std::unique_ptr<ContextStack>& context_stack() { return context_stack_; }

  // What the runtime keeps for each host thread. A SharedSession swaps in the calling thread's state for each call.
  struct ThreadState {
    std::vector<LaunchConfiguration> configurations;
    const void* launched_from = nullptr;
    cudaError_t last_error = cudaSuccess;
    const char* driver_call = nullptr;
  };
  void swap_thread_state(ThreadState& other) {
    configurations_.swap(other.configurations);
    std::swap(launched_from_, other.launched_from);
    std::swap(last_error_, other.last_error);
    std::swap(driver_call_, other.driver_call);
  }

  cudaError_t last_error(bool reset);
  std::string describe_last_error() const;  // empty if no call has failed
  // Text to add after the name of an error. It is empty unless a call has invalidated a stream capture.
  std::string describe_invalidation() const;

  // Reports a finding if a call failed, and the user's code never collected the error with cudaGetLastError.
  void report_uncollected_error();

  // Allocates device memory. If `contents` is null, the memory is filled with the poison.
  Address allocate(std::string_view name, std::size_t size, const void* contents, bool is_buffer);
  cudaError_t allocate_for_user(const char* call, void** pointer, std::size_t size,
                                MemoryKind kind = MemoryKind::device, unsigned flags = 0);
  cudaError_t allocate_in_order(const Issue& issue, void** pointer, std::size_t size);
  cudaError_t allocate_from_pool(const Issue& issue, void** pointer, std::size_t size, StreamOrderedPool& pool);
  // For a case that depends on how much memory a pool reserves, which warpdiff only estimates.
  void note_pool_size_used() const;
  // For an allocation node: device memory that is not filled.
  cudaError_t reserve_for_graph(const char* call, void** pointer, std::size_t size);
  cudaError_t register_host_memory(void* pointer, std::size_t size, unsigned flags);

  // `kinds` are the kinds of memory that `call` may free.
  cudaError_t free(const char* call, void* pointer, std::initializer_list<MemoryKind> kinds);
  cudaError_t free_in_order(const Issue& issue, void* pointer);
  void free_user_allocations();

  // For a piece of the target's pool, which must lie in one allocation. Unless it `is_kept`, no later case gets to see
  // its contents.
  void declare_piece(const Extent& piece, bool is_kept);

  // Adds the variable to the case's allocations, so that copies and kernels may use its address. Returns that address.
  Address make_accessible(const Symbol& symbol);

  const Allocation* allocation_at(const void* pointer) const;

  // Each of these makes the host wait where CUDA does. Findings about the arguments name the plain form of the call,
  // and not the one in the Issue.
  cudaError_t copy(const Issue& issue, void* to, const void* from, std::size_t size, cudaMemcpyKind kind) {
    return copy("cudaMemcpy", issue, to, from, size, kind);
  }
  cudaError_t copy_rows(Issue issue, void* to, Rows to_rows, const void* from, Rows from_rows, cudaMemcpyKind kind);
  cudaError_t copy_to_symbol(const Issue& issue, const void* symbol, const void* from, std::size_t size,
                             std::size_t offset, cudaMemcpyKind kind);
  cudaError_t copy_from_symbol(const Issue& issue, void* to, const void* symbol, std::size_t size, std::size_t offset,
                               cudaMemcpyKind kind);
  cudaError_t fill(const char* call, Issue issue, void* to, int byte, Rows rows);
  cudaError_t fill_elements(Issue issue, const cudaMemsetParams& rows);
  // Whether a copy may use that range, or that part of a variable. If it is out of bounds, these report a finding.
  bool check_range(const char* call, const char* verb, const void* pointer, std::size_t size, bool must_be_on_device) {
    return check_side(call, verb, pointer, size, must_be_on_device).has_value();
  }
  bool check_variable_range(const char* call, const void* symbol, std::size_t size, std::size_t offset) {
    return check_symbol(call, symbol, size, offset).has_value();
  }
  // For the target API: waits for t.stream(), and then acts as cudaMemcpy does.
  cudaError_t download(void* to, const void* from, std::size_t size);

  // `action(ran_to_end)` runs when the case has ended, and its kept memory is among the persistent allocations.
  void at_end(std::function<void(bool)> action) { end_actions_.push_back(std::move(action)); }
  // For a call whose effect no command describes, so that the case cannot be exported.
  void note_unrecorded_call(const char* name) {
    if (observer_ != nullptr) observer_->on_forwarded_call(name);
  }

  // The libraries that this case has loaded and not unloaded.
  std::vector<const void*>& libraries() { return libraries_; }

  // The <<<...>>> configurations that nvcc's code has pushed, and not yet popped.
  std::vector<LaunchConfiguration>& configurations() { return configurations_; }
  void push_configuration(const LaunchConfiguration& configuration) { append(configurations_, configuration); }
  // The return address in the configuration that was popped last.
  const void*& launched_from() { return launched_from_; }
  cudaError_t launch(const Issue& issue, Launch launch);
  // Reports a finding if CUDA refuses the launch. It also gives the launch its cluster.
  // A graph's node may get one later, from an attribute.
  cudaError_t check_launch(Launch& launch, StreamId stream = kLegacyStream, bool may_get_cluster_later = false);
  // Called before every launch, also in a case that has stopped.
  void note_launch_attempt() { device_.state().result.skipped_launch |= result().stopped; }

 private:
  friend class Mappings;

  // No GPU has this much memory, so such a size is a bug, most likely a negative count. A smaller size that fails may
  // only be too much for this device.
  static constexpr std::size_t kAbsurdSize = std::size_t{1} << 40;

  void submit_observed(const Command& command);
  void forget_graphs();
  std::string name_last_error() const;
  cudaError_t stopped_status() const;
  cudaError_t refuse_call(const char* name);
  cudaError_t note_status(const char* name, cudaError_t status);

  void refuse_if_gpu_is_too_small(const Launch& launch);
  std::optional<devices::LaunchProblem> cooperative_launch_problem(const Launch& launch);

  cudaError_t check_allocation(const char* call, void** pointer, std::size_t size);
  void settle_kept_memory(bool ran_to_end);
  void make_persistent(Allocation allocation, bool ran_to_end);
  void poison_used_pieces();
  void release(Allocation allocation);
  bool is_still_allocated(const Allocation& allocation);
  void forget(Allocation allocation);
  void forget_site(Address address, bool is_of_this_case, bool is_abandoned);
  bool has_room_in(const StreamOrderedPool& pool, std::size_t size) const;
  void submit_free(const Allocation& allocation);
  cudaError_t order_free(const Issue& issue, const Allocation& allocation);
  cudaError_t refuse_free(const char* call, Address address, const Allocation* allocation);
  std::string name_for(const char* call) { return fmt::format("{}#{}", reported_name(call), ++user_allocations_); }

  // One side of a copy or fill.
  struct CopySide {
    Address address = 0;
    CopyMemory memory = CopyMemory::pageable;
  };
  cudaError_t copy(const char* call, const Issue& issue, void* to, const void* from, std::size_t size,
                   cudaMemcpyKind kind);
  // Each returns nothing if the range is invalid.
  std::optional<CopySide> check_side(const char* call, const char* verb, const void* pointer, std::size_t size,
                                     bool must_be_on_device);
  std::optional<CopySide> check_symbol(const char* call, const void* symbol, std::size_t size, std::size_t offset);
  cudaError_t transfer(const char* call, const Issue& issue, CopySide to, CopySide from, std::size_t size,
                       cudaMemcpyKind kind);
  bool may_download_during_capture();
  void report_overlap(const char* call, Address to, Address from, std::size_t size);

  Device& device_;
  CommandObserver* observer_;
  Streams streams_;
  std::shared_ptr<CaseGraphs> graphs_;
  Captures* captures_ = nullptr;  // those of `graphs_`
  std::function<void()> abandon_;
  std::vector<LaunchConfiguration> configurations_;
  const void* launched_from_ = nullptr;
  std::vector<const void*> libraries_;
  std::vector<std::function<void(bool)>> end_actions_;
  cudaError_t last_error_ = cudaSuccess;
  cudaError_t latest_failure_ = cudaSuccess;  // unlike last_error_, cudaGetLastError does not reset it
  const char* failed_call_ = nullptr;
  const char* driver_call_ = nullptr;
  std::unique_ptr<ContextStack> context_stack_;
  std::vector<std::uint64_t> freed_sites_;  // see AllocationSites; those of what the case both allocated and freed
  unsigned user_allocations_ = 0;
  unsigned refused_calls_ = 0;
};

// For a call that is made while no case is running. Prints an error, and ends the process with status 2.
[[noreturn]] void fail_outside_case(const char* call);

}  // namespace warpdiff::cuda_api
