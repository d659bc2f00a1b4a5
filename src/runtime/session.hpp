// The CUDA runtime's state for one case: its allocations, last error and launch configurations.
#pragma once

#include <functional>

#include "runtime/device.hpp"
#include "runtime/turn.hpp"
#include "support/error.hpp"

namespace warpdiff::runtime {

class Session {
 public:
  // `abandon` ends the case without returning or unwinding.
  Session(Device& device, std::function<void()> abandon) : device_(device), abandon_(std::move(abandon)) {}

  // The session whose case this thread is running, or null.
  static Session*& current();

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
  cudaError_t allocate_for_user(void** pointer, std::size_t size);
  cudaError_t free(void* pointer);

  cudaError_t copy(const char* call, void* to, const void* from, std::size_t size, cudaMemcpyKind kind);
  cudaError_t copy_to_symbol(const void* symbol, const void* from, std::size_t size, std::size_t offset);
  cudaError_t copy_from_symbol(void* to, const void* symbol, std::size_t size, std::size_t offset);
  cudaError_t fill(void* to, int byte, std::size_t size);

  std::vector<Launch>& configurations() { return configurations_; }
  cudaError_t launch(const Launch& launch);

 private:
  cudaError_t stopped_status() const;
  cudaError_t refuse_call(const char* name);
  cudaError_t remember(const char* name, cudaError_t status);

  bool is_device_memory(const void* pointer) const;
  bool check_range(const char* call, const char* verb, const void* pointer, std::size_t size);
  std::optional<Address> symbol_range(const char* call, const void* symbol, std::size_t size, std::size_t offset);
  void transfer(Address to, bool to_device, Address from, bool from_device, std::size_t size);

  Device& device_;
  std::function<void()> abandon_;
  std::vector<Launch> configurations_;
  cudaError_t last_error_ = cudaSuccess;
  cudaError_t latest_failure_ = cudaSuccess;  // also once it has been collected
  const char* failed_call_ = nullptr;
  unsigned user_allocations_ = 0;
  unsigned refused_calls_ = 0;
};

// Ends the process with status 2.
[[noreturn]] void fail_outside_case(const char* call);

// Only within a Turn.
inline Session& current_session(const char* call) {
  if (Session::current() == nullptr) fail_outside_case(call);
  return *Session::current();
}

template <class Body>
cudaError_t enter(const char* call, Body body) {
  const Turn turn(call);
  return current_session(call).call(call, body);
}

}  // namespace warpdiff::runtime

// With --default-stream per-thread, nvcc's headers add a suffix to the names of the calls that involve a stream.
#define WARPDIFF_PER_THREAD_ALIAS(name, suffix) decltype(name) name##suffix __attribute__((alias(#name)))
