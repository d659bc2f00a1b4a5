#include "devices/gpu/shipped_device.hpp"

#include <bit>
#include <utility>

#include "devices/gpu/guard_zones.hpp"
#include "support/error.hpp"

namespace warpdiff::gpu {
namespace {

// The driver tells host and device addresses apart.
void enqueue(const Context& context, CUstream stream, const Copy& copy) {
  if (copy.size == 0) return;
  context.check(context.driver().cuMemcpyAsync(copy.to, copy.from, copy.size, stream), "cuMemcpyAsync");
}

// The driver has read pageable memory when the call returns.
void enqueue(const Context& context, CUstream stream, const Upload& upload) {
  enqueue(context, stream,
          Copy{.to = upload.to, .from = reinterpret_cast<Address>(upload.from.data()), .size = upload.from.size()});
}

void enqueue(const Context& context, CUstream stream, const Download& download) {
  enqueue(context, stream,
          Copy{.to = reinterpret_cast<Address>(download.to.data()), .from = download.from, .size = download.to.size()});
}

void enqueue(const Context& context, CUstream stream, const Fill& fill) {
  if (fill.size == 0) return;
  context.check(context.driver().cuMemsetD8Async(fill.to, fill.byte, fill.size, stream), "cuMemsetD8Async");
}

}  // namespace

void ShippedDevice::begin_case() {
  if (is_in_case_) end_case();  // an Error kept the last case from its end
  is_in_case_ = true;
  context().wait();  // for batches, whose work would delay the case's blocking streams, and may use pooled memory
  for (const devices::Allocation& allocation : state().allocations.all()) {
    if (allocation.is_from_device()) guard(allocation);
  }
  finish_own_work();
}

void ShippedDevice::end_case() {
  if (may_be_busy() || !held_back_.empty()) wait();
  finish_own_work();
  graphs_.end_case();
  streams_.end_case();
  guarded_.clear();
  is_in_case_ = false;
  GpuDevice::end_case();
}

// Streams.

void ShippedDevice::start(StreamId stream, const Command& command) {
  const StartedKernels::Awaited awaited(context().started_kernels());  // any call blocks once a stream's queue is full
  finish_own_work();
  std::visit([&](const auto& one) { this->start_on(stream, one); }, command);
}

void ShippedDevice::take(const StreamStep& step) {
  const StartedKernels::Awaited awaited(context().started_kernels());
  std::visit([this](const auto& one) { streams_.take(one); }, step);
  if (std::holds_alternative<CallHost>(step)) context().started_kernels().note_host_function();
  // After a forwarded call, work may be running on streams that the case does not know.
  const bool knows_all_work = std::holds_alternative<WaitForStream>(step) && !real_cuda()->has_forwarded();
  if (std::holds_alternative<WaitForDevice>(step) || (knows_all_work && streams_.are_idle())) on_idle();
}

void ShippedDevice::start_on(StreamId /*stream*/, const Allocate& allocate) { run(allocate); }

void ShippedDevice::start_on(StreamId stream, const Free& free) {
  streams_.for_work(stream);  // a library may have given it work that uses the memory
  hold_back(free);
}

void ShippedDevice::start_on(StreamId stream, const Download& download) {
  enqueue(context(), streams_.for_work(stream), download);
  take(WaitForStream{stream});
}

void ShippedDevice::start_on(StreamId stream, const Launch& launch) {
  const bool runs_alone = !state().may_overlap;
  if (runs_alone && real_cuda()->has_forwarded()) {
    // So that the kernel is not blamed for what a library did.
    wait();
    for (const Extent& allocation : guarded_.all()) fill_guard_zones(allocation);
    finish_own_work();
  }
  context().launch_as_shipped(launch, streams_.for_work(stream));
  if (runs_alone) wait();
}

template <class Transfer>
void ShippedDevice::start_on(StreamId stream, const Transfer& transfer) {
  enqueue(context(), streams_.for_work(stream), transfer);
}

void ShippedDevice::start_driver_work(StreamId stream, const std::function<void(CUstream)>& start) {
  const StartedKernels::Awaited awaited(context().started_kernels());
  finish_own_work();
  start(stream == kHost ? own_stream() : streams_.for_work(stream));
  finish_own_work();
}

// Graphs.

void ShippedDevice::load_graph(std::uint64_t number, const devices::RealGraph& graph) {
  const StartedKernels::Awaited awaited(context().started_kernels());  // loading a kernel may wait for others
  graphs_.load(number, graph);
}

void ShippedDevice::start_graph(StreamId stream, std::uint64_t number) {
  const StartedKernels::Awaited awaited(context().started_kernels());
  finish_own_work();
  graphs_.start(stream, number);
}

// The commands of kHost.

void ShippedDevice::run(const Allocate& allocate) {
  constexpr std::size_t kMostHeldBackBytes = 256 << 20;
  const StartedKernels::Awaited awaited(context().started_kernels());
  if (held_back_bytes_ > kMostHeldBackBytes) wait();
  GpuDevice::run(allocate);
  devices::Allocation allocation{
      {.begin = *allocate.address, .size = allocate.size, .name = std::string(allocate.name)}};
  allocation.kind = allocate.kind;
  guard(allocation);
  // Device memory is filled next, and one wait serves both fills.
  if (allocation.is_host_visible()) finish_own_work();
}

void ShippedDevice::run(const Free& free) {
  const StartedKernels::Awaited awaited(context().started_kernels());
  // The user may register the same memory again at once. Other memory may have guard zones that are still unchecked.
  if (free.kind == MemoryKind::registered || !may_be_busy()) {
    release(free);
  } else {
    hold_back(free);
  }
}

void ShippedDevice::run(const Upload& upload) { run_for_host(upload); }

void ShippedDevice::run(const Download& download) { run_for_host(download); }

void ShippedDevice::run(const Copy& copy) { run_for_host(copy); }

void ShippedDevice::run(const Fill& fill) { run_for_host(fill); }

void ShippedDevice::run(const Launch& launch) { throw Error("{} has no stream", describe(launch)); }

template <class Transfer>
void ShippedDevice::run_for_host(const Transfer& transfer) {
  const StartedKernels::Awaited awaited(context().started_kernels());
  enqueue(context(), own_stream(), transfer);
  finish_own_work();
}

CUstream ShippedDevice::own_stream() {
  has_own_work_ = true;
  return context().stream_pool().own_stream();
}

void ShippedDevice::finish_own_work() {
  if (!has_own_work_) return;
  context().check(context().driver().cuStreamSynchronize(own_stream()), "cuStreamSynchronize");
  has_own_work_ = false;
}

// Guard zones and freed memory.

void ShippedDevice::guard(const devices::Allocation& allocation) { fill_guard_zones(guarded_.insert(allocation)); }

void ShippedDevice::fill_guard_zones(const Extent& allocation) {
  for (const Address zone : guard_zones_of(allocation)) enqueue(context(), own_stream(), guard_fill(state(), zone));
}

// Copies them one after another to pinned memory, which takes one wait for all. It is valid until the next call.
const std::uint8_t* ShippedDevice::read_guard_zones() {
  constexpr std::size_t kLeastCapacity = 64 << 10;
  const StartedKernels::Awaited awaited(context().started_kernels());
  const std::size_t size = 2 * MemoryPool::kGuardBytes * guarded_.all().size();
  if (size > zone_copies_.size()) {
    // Not from the pool, where it could share a page with memory of the user's that is protected.
    const std::size_t capacity = std::bit_ceil(std::max(size, kLeastCapacity));
    void* memory = nullptr;
    context().check(context().driver().cuMemHostAlloc(&memory, capacity, 0), "cuMemHostAlloc");
    const std::span<std::uint8_t> old = std::exchange(zone_copies_, {static_cast<std::uint8_t*>(memory), capacity});
    if (!old.empty()) context().check(context().driver().cuMemFreeHost(old.data()), "cuMemFreeHost");
  }
  auto to = reinterpret_cast<Address>(zone_copies_.data());
  for (const devices::Allocation& allocation : guarded_.all()) {
    for (const Address zone : guard_zones_of(allocation)) {
      enqueue(context(), own_stream(), Copy{.to = to, .from = zone, .size = MemoryPool::kGuardBytes});
      to += MemoryPool::kGuardBytes;
    }
  }
  finish_own_work();
  return zone_copies_.data();
}

void ShippedDevice::check_guard_zones(const Blame& blame) {
  const bool may_be_library = state().may_overlap && real_cuda()->has_forwarded();
  const std::uint8_t* contents = read_guard_zones();
  for (const devices::Allocation& allocation : guarded_.all()) {
    for (const Address zone : guard_zones_of(allocation)) {
      const std::optional<Address> changed = first_changed_byte(state(), zone, contents);
      contents += MemoryPool::kGuardBytes;
      if (!changed) continue;
      run_for_host(guard_fill(state(), zone));  // or later kernels would be blamed too
      Finding finding = store_to_guard_zone(blame, allocation, *changed);
      if (allocation.is_host_visible()) {
        finding.message += may_be_library ? ", unless host code or a library did" : ", unless host code did";
      } else if (may_be_library) {
        finding.message += ", unless a library did";
      }
      state().report(std::move(finding));
    }
  }
}

void ShippedDevice::hold_back(const Free& free) {
  held_back_.push_back(free);
  held_back_bytes_ += free.size + 2 * MemoryPool::kGuardBytes;
}

void ShippedDevice::release(const Free& free) {
  finish_own_work();
  guarded_.erase(free.address);
  GpuDevice::run(free);
}

void ShippedDevice::on_idle() {
  const std::optional<Blame> blame = context().started_kernels().blame();
  context().started_kernels().clear();
  if (blame) check_guard_zones(*blame);
  held_back_bytes_ = 0;
  for (const Free& free : std::exchange(held_back_, {})) release(free);
}

}  // namespace warpdiff::gpu
