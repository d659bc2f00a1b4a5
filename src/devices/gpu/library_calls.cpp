// The parts of the devices on a GPU that call a real library.
#include "devices/gpu/batch/batched_device.hpp"
#include "devices/gpu/shipped_device.hpp"
#include "devices/heartbeat.hpp"
#include "devices/library/operand_use.hpp"

namespace warpdiff {
namespace {

// For memory that warpdiff did not allocate: a module's variable, or that of a forwarded call or of another library.
bool driver_has_range(const devices::Device& device, const Extent& range) {
  if (device.region_of(range.begin) != devices::Region::foreign) return false;
  const auto get_range =
      reinterpret_cast<decltype(&cuMemGetAddressRange)>(device.real_cuda()->driver_function("cuMemGetAddressRange_v2"));
  CUdeviceptr begin = 0;
  std::size_t size = 0;
  // A range may go on into the next mapping of a reservation, so each mapping is asked for in turn.
  for (Address next = range.begin; next - range.begin < range.size; next = begin + size) {
    if (get_range == nullptr || get_range(&begin, &size, next) != CUDA_SUCCESS) return false;
  }
  return true;
}

// As check_operands. Without `may_wait`, the operands that only device memory locates are not checked.
std::optional<std::vector<devices::OperandUse>> valid_operands(devices::Device& device,
                                                               const devices::LibraryCall& call, bool may_wait) {
  devices::OperandMemory memory{.is_valid = [&](const Extent& range) { return driver_has_range(device, range); }};
  if (may_wait) {
    memory.read = [&](std::span<std::uint8_t> to, Address from) {
      device.wait();
      device.submit(Download{.to = to, .from = from});
    };
  }
  return check_operands(device.state(), call, memory);
}

// Whether `holds` is true for the address at which some item of an operand starts.
template <class Holds>
bool any_item_starts(const devices::LibraryCall& call, const std::vector<devices::OperandUse>& uses, Holds holds) {
  for (const devices::OperandUse& use : uses) {
    if (!use.is_located || use.is_empty()) continue;
    for (std::int64_t item = 0; item < call.items; ++item) {
      if (holds(use.start_of(item))) return true;
    }
  }
  return false;
}

}  // namespace

int gpu::ShippedDevice::call_library(StreamId stream, const devices::LibraryCall& call) {
  if (!valid_operands(*this, call, /*may_wait=*/!state().may_overlap)) return 0;
  const StartedKernels::Awaited awaited(context().started_kernels());
  finish_own_work();
  context().make_current();
  return call.real(streams_.for_work(stream));
}

// The case stays in its batch. It waits for what it has recorded, and the call then goes on the legacy stream, ahead of
// the case's later commands.
int batch::BatchedDevice::call_library(StreamId /*stream*/, const devices::LibraryCall& call) {
  const std::optional<std::vector<devices::OperandUse>> uses = valid_operands(*this, call, /*may_wait=*/true);
  if (!uses) return 0;
  if (has_views() && any_item_starts(call, *uses, [this](Address start) { return locate(start) != start; }))
    give_up_views(state().result, "a call of cuBLAS uses kept memory");
  prepare_for_driver();
  if (state().result.stopped) return 0;
  // So that a case with a huge product counts as too large for the simulator.
  constexpr double kOperationsInHit = 256;
  state().result.coverage.omitted_hits +=
      static_cast<std::uint64_t>(call.operations * static_cast<double>(call.items) / kOperationsInHit);
  context().make_current();
  int status = 0;
  {
    const Heartbeat::Pause pause;  // the library loads each of its kernels when it first needs it
    status = call.real(nullptr);
  }
  has_driver_work_ = true;
  if (is_direct() || std::ranges::any_of(state().allocations.all(), &devices::Allocation::is_host_visible)) wait();
  return status;
}

}  // namespace warpdiff
