// Where a case's CUDA calls end up: the simulator, the GPU as shipped, or one lane of a batch.
#pragma once

#include <driver_types.h>

#include <functional>

#include "devices/allocation.hpp"
#include "devices/launch_limits.hpp"
#include "devices/pieces.hpp"
#include "results/case_result.hpp"

namespace warpdiff::devices {

class Device;

// What a device can tell of an address, whether or not anything is allocated there.
enum class Region : std::uint8_t { foreign, own, of_earlier_case };

struct Identity {
  std::string name;
  cudaUUID_t uuid{};
  std::size_t memory_bytes = 0;
};

struct RunOptions {
  std::uint32_t max_iterations = UINT32_MAX;  // counts where it is below the device's own limit
  bool traces_operands = false;               // into Outcome::operands
  bool sifts_coverage = false;     // may leave out hits that are like those of an earlier case with this option
  bool runs_shipped_code = false;  // in a batch, where it would else be instrumented
};

// What a device knows of the case that it serves.
struct CaseState {
  const Device* device = nullptr;
  std::string_view device_name;
  RunOptions options;
  std::uint8_t poison = 0;
  std::uint64_t schedule = 0;
  bool is_whole_program = false;  // under `warpdiff run`, where no comparison says which results count
  Allocations allocations;        // all that the case may touch
  Pieces pieces;                  // which narrow those down
  std::vector<Allocation> freed;  // the latest that it has freed, to name them when they are used
  Outcome outcome;
  std::function<void(const Finding&)> after_report;  // may be empty; a whole program passes findings on at once

  void note_freed(Allocation allocation) {
    constexpr std::ptrdiff_t kMostRemembered = 1024;
    if (freed.size() == kMostRemembered) freed.erase(freed.begin(), freed.end() - kMostRemembered / 2);
    freed.push_back(std::move(allocation));
  }

  void report(Finding finding) {
    finding.device = device_name;
    outcome.add(finding);
    if (after_report) after_report(finding);
  }
};

// Serves one case at a time. Arguments have been validated. Work takes effect in the order issued, on any stream, and
// at the latest when `read` or `synchronize` returns. What a device cannot do is an Error.
class Device {
 public:
  explicit Device(std::string_view name) {
    state_.device = this;
    state_.device_name = name;
  }
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  CaseState& state() { return state_; }
  const CaseState& state() const { return state_; }

  // The user's allocations that outlived their cases. Devices that share memory share these.
  virtual Allocations& persistent_allocations() = 0;

  virtual void begin_case() {}
  virtual void end_case() {}  // before its buffers are released

  virtual Address allocate(std::size_t size, MemoryKind kind) = 0;  // device, pinned or managed
  virtual cudaError_t register_host_memory(const Allocation& allocation) = 0;
  virtual void release(const Allocation& allocation) = 0;  // only after `synchronize`
  virtual Address address_of(const ptx::Symbol& symbol) = 0;
  virtual Region region_of(Address address) const = 0;

  // The device's side of these is never memory that the host can touch.
  virtual void write(Address to, ByteView from) = 0;
  virtual void read(std::span<std::uint8_t> to, Address from) = 0;
  virtual void copy(Address to, Address from, std::size_t size) = 0;
  virtual void fill(Address to, std::uint8_t byte, std::size_t size) = 0;

  // Fills memory that nothing has written yet.
  virtual void poison(Address to, std::size_t size) { fill(to, state_.poison, size); }

  // Called with the host bytes at which a comparison failed. Returns whether they are a download of memory that nothing
  // wrote, and leaves in Outcome::suspected_read the load that they stem from, if any does.
  virtual bool trace_mismatch(ByteView /*wrong*/) { return false; }

  virtual KernelLimits limits_of(const ptx::Kernel& kernel) = 0;
  virtual int blocks_per_multiprocessor(const Launch& launch) = 0;  // its grid does not matter
  virtual std::uint64_t most_cooperative_blocks(const Launch& launch) {
    return std::uint64_t{1} * blocks_per_multiprocessor(launch) * attribute(cudaDevAttrMultiProcessorCount);
  }
  virtual void launch(const Launch& launch) = 0;
  virtual void note_invalid_launch(const Launch& /*launch*/) {}
  virtual void synchronize() = 0;

  virtual int attribute(cudaDeviceAttr which) = 0;
  unsigned architecture() {
    return 10 * attribute(cudaDevAttrComputeCapabilityMajor) + attribute(cudaDevAttrComputeCapabilityMinor);
  }
  virtual Identity identity() = 0;
  virtual cudaStream_t stream() = 0;  // stands for every plain stream that the user creates

  // A function of the real driver, for warpdiff's own use. Null where there is none.
  virtual void* driver_function(const char* /*name*/) { return nullptr; }

  // A function of the real CUDA runtime or driver, for a call that warpdiff does not model.
  virtual void* real_runtime_function(const char* name) = 0;

  // Whether such a call was made, after which valid memory may be missing from `allocations`.
  virtual bool uses_real_runtime() const { return false; }
  virtual cudaError_t take_real_runtime_error() { return cudaSuccess; }

 private:
  CaseState state_;
};

// Device::driver_function with its type, and under the versioned name that cuda.h may give it.
#define WARPDIFF_TEXT_OF_NAME(name) #name
#define WARPDIFF_REAL_DRIVER(device, function) \
  reinterpret_cast<decltype(&(function))>((device).driver_function(WARPDIFF_TEXT_OF_NAME(function)))

}  // namespace warpdiff::devices
