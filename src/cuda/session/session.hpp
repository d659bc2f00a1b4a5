// The CUDA runtime's state for one case: its allocations, last error and launch configurations.
#pragma once

#include <functional>

#include "cuda/modules/registry.hpp"
#include "cuda/session/session_lock.hpp"
#include "devices/device.hpp"
#include "support/error.hpp"

namespace warpdiff::cuda_api {

using devices::Allocation;
using devices::Allocations;
using devices::CaseState;
using devices::Device;
using devices::Region;

// The shape of what a copy or fill touches, in bytes.
struct Rows {
  std::size_t width = 0;
  std::size_t count = 1;
  std::size_t pitch = width;
};

class Session {
 public:
  // `abandon` ends the case without returning or unwinding.
  Session(Device& device, std::function<void()> abandon) : device_(device), abandon_(std::move(abandon)) {}

  // The session whose case this thread is running, or null.
  static Session*& current() { return current_session_of_thread; }

  void begin(std::uint8_t poison, std::uint64_t schedule);
  void end(bool ran_to_end);

  Device& device() const { return device_; }
  Outcome& outcome() const { return device_.state().outcome; }

  // Runs the body of an entry point. No exception crosses the user's code, which may be noexcept: once the case has
  // stopped, every call fails, as it does on hardware after a fault.
  template <class Body>
  cudaError_t call(const char* name, Body body) {
    if (outcome().stopped) return refuse_call(name);
    cudaError_t status = cudaSuccess;
    try {
      status = body(*this);
    } catch (const Error& failure) {
      outcome().give_up(failure.what());
    }
    return remember(name, status == cudaSuccess && outcome().stopped ? stopped_status() : status);
  }

  // What the runtime keeps for each host thread. A shared session is given its caller's for the length of a call.
  struct ThreadState {
    std::vector<Launch> configurations;
    cudaError_t last_error = cudaSuccess;
  };
  void swap_thread_state(ThreadState& other) {
    configurations_.swap(other.configurations);
    std::swap(last_error_, other.last_error);
  }

  cudaError_t last_error(bool reset);
  std::string describe_last_error() const;  // empty if no call has failed

  // A failure that the user's code never collected is a finding.
  void report_uncollected_error();

  // Null `contents` leave it poisoned.
  Address allocate(std::string_view name, std::size_t size, const void* contents, bool is_buffer);
  cudaError_t allocate_for_user(const char* call, void** pointer, std::size_t size,
                                MemoryKind kind = MemoryKind::device, unsigned flags = 0);
  cudaError_t register_host_memory(void* pointer, std::size_t size, unsigned flags);

  // `kinds` are those that the call releases.
  cudaError_t free(const char* call, void* pointer, std::initializer_list<MemoryKind> kinds);
  void free_user_allocations();

  // Lets the variable's address stand wherever an allocation's does.
  Address expose(const Symbol& symbol);

  const Allocation* allocation_at(const void* pointer) const;

  cudaError_t copy(const char* call, void* to, const void* from, std::size_t size, cudaMemcpyKind kind);
  cudaError_t copy_rows(void* to, Rows to_rows, const void* from, Rows from_rows, cudaMemcpyKind kind);
  cudaError_t copy_to_symbol(const void* symbol, const void* from, std::size_t size, std::size_t offset,
                             cudaMemcpyKind kind);
  cudaError_t copy_from_symbol(void* to, const void* symbol, std::size_t size, std::size_t offset, cudaMemcpyKind kind);
  cudaError_t fill(const char* call, void* to, int byte, Rows rows);

  // The libraries that this case has loaded and not unloaded.
  std::vector<const void*>& libraries() { return libraries_; }

  std::vector<Launch>& configurations() { return configurations_; }
  cudaError_t launch(const Launch& launch);

 private:
  cudaError_t stopped_status() const;
  cudaError_t refuse_call(const char* name);
  cudaError_t remember(const char* name, cudaError_t status);

  std::string cooperative_launch_problem(const Launch& launch);

  void keep(Allocation allocation, bool ran_to_end);
  void release(Allocation allocation);
  std::string name_for(const char* call) { return fmt::format("{}#{}", call, ++user_allocations_); }

  // One side of a copy or fill.
  struct Side {
    Address address = 0;
    bool is_on_device = false;  // so that only the device can reach it
    bool is_shared = false;     // host memory that the device may be working on
  };
  std::optional<Side> check_side(const char* call, const char* verb, const void* pointer, std::size_t size,
                                 bool must_be_on_device);
  std::optional<Side> check_symbol(const char* call, const void* symbol, std::size_t size, std::size_t offset);
  cudaError_t transfer(const char* call, Side to, Side from, std::size_t size);

  Device& device_;
  std::function<void()> abandon_;
  std::vector<Launch> configurations_;
  std::vector<const void*> libraries_;
  cudaError_t last_error_ = cudaSuccess;
  cudaError_t latest_failure_ = cudaSuccess;  // also once it has been collected
  const char* failed_call_ = nullptr;
  unsigned user_allocations_ = 0;
  unsigned refused_calls_ = 0;
};

// Ends the process with status 2.
[[noreturn]] void fail_outside_case(const char* call);

// Only within a SessionLock.
inline Session& current_session(const char* call) {
  if (Session::current() == nullptr) fail_outside_case(call);
  return *Session::current();
}

template <class Body>
cudaError_t enter(const char* call, Body body) {
  const SessionLock lock(call);
  return current_session(call).call(call, body);
}

}  // namespace warpdiff::cuda_api

// With --default-stream per-thread, nvcc's headers add a suffix to the names of the calls that involve a stream.
#define WARPDIFF_PER_THREAD_ALIAS(name, suffix) decltype(name) name##suffix __attribute__((alias(#name)))
