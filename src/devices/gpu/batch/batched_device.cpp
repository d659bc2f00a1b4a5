#include "devices/gpu/batch/batched_device.hpp"

#include "devices/gpu/guard_zones.hpp"
#include "support/append.hpp"
#include "support/prefetch.hpp"

namespace warpdiff::batch {
namespace {

// Marks the parts of the bounds that lie in read-only mappings.
void mark_read_only_bounds(std::vector<Bound>& bounds, const devices::VirtualMemory& memory) {
  std::vector<Bound> marked;
  const auto add = [&](Bound bound) {
    if (!marked.empty() && marked.back().begin == bound.begin) marked.pop_back();  // an empty one
    marked.push_back(bound);
  };
  for (Bound rest : bounds) {
    for (const devices::Mapping& mapping :
         memory.mappings_touching({.begin = rest.begin, .size = rest.end - rest.begin})) {
      if (!mapping.is_read_only()) continue;
      const Address end = std::min(rest.end, mapping.begin + mapping.size);
      if (rest.begin < mapping.begin) add({rest.begin, mapping.begin});
      add({std::max(rest.begin, mapping.begin), end | Bound::kReadOnly});
      rest.begin = end;
    }
    add(rest);
  }
  bounds = std::move(marked);
}

}  // namespace

void BatchedDevice::begin_case() {
  const auto& allocations = state().allocations.all();
  host_uses_variables_ =
      std::any_of(allocations.begin(), allocations.end(), std::mem_fn(&devices::Allocation::is_variable));
  if (!has_views()) return;
  try {
    if (std::exchange(has_damaged_views_, false)) views_.release();
    views_.begin_case(state().allocations);
  } catch (const Error& failure) {
    give_up_views(state().result, failure.what());
  }
}

void BatchedDevice::end_case() {
  if (has_views()) has_damaged_views_ = !state().result.is_clean();
  GpuDevice::end_case();
}

Address BatchedDevice::address_of(const ptx::Symbol& symbol) {
  host_uses_variables_ = true;
  pipeline_.note_variable_use();
  const Address address = GpuDevice::address_of(symbol);
  pipeline_.views().note_variable({.begin = address, .size = symbol.size});
  if (has_views()) views_.add_new_variables();
  return address;
}

void BatchedDevice::wait() {
  if (cursor_) park();
  if (has_driver_work_ || is_direct()) context().wait();
  has_driver_work_ = false;
}

void BatchedDevice::prefetch() const {
  prefetch_first(launches_);
  prefetch_first(state().allocations.all());
  __builtin_prefetch(state().result.coverage.device_hits.data());
}

// Forwarded work may be on a stream that the legacy stream does not wait for.
void BatchedDevice::prepare_for_driver() {
  if (cursor_) park();
  if (is_direct()) context().wait();
}

template <class Transfer>
void BatchedDevice::record_or_run(const Transfer& transfer, std::size_t size) {
  if (can_record_transfer(size)) {
    batch_with_room().record(*cursor_, transfer);
  } else {
    prepare_for_driver();
    run_in_driver(transfer);
    if (is_direct()) wait();  // a library may use the result next, on a stream that does not wait for the legacy one
  }
}

// After a deferred wait, recorded commands may still use the memory, which the other cases of the batch could get next.
void BatchedDevice::run(const Free& free) {
  if (cursor_ && !would_quarantine(free)) park();
  GpuDevice::run(free);
}

void BatchedDevice::run(const Upload& upload) {
  record_or_run(Upload{.to = locate(upload.to), .from = upload.from}, upload.from.size());
}

void BatchedDevice::run(const Copy& copy) {
  record_or_run(Copy{.to = locate(copy.to), .from = locate(copy.from), .size = copy.size}, copy.size);
}

void BatchedDevice::run(const Fill& fill) {
  record_or_run(Fill{.to = locate(fill.to), .size = fill.size, .byte = fill.byte}, fill.size);
}

void BatchedDevice::run(const Download& download) {
  const Address from = locate(download.from);
  if (can_record_transfer(download.to.size())) {
    const Batch::Output contents = batch_with_room().record_read(*cursor_, from, download.to.size());
    if (park()) std::memcpy(download.to.data(), contents, download.to.size());
  } else {
    prepare_for_driver();
    run_in_driver(Download{.to = download.to, .from = from});
  }
}

void BatchedDevice::run(const Launch& launch) {
  std::optional<std::string> why_not;
  const InstrumentedKernel* kernel = instrumented_kernel_for(launch, why_not);
  if (kernel == nullptr) return run_uninstrumented(launch, why_not);
  note_variables_of(*kernel);
  if (state().options.runs_shipped_code) {
    record_shipped(*kernel, launch);
  } else {
    record_instrumented(*kernel, launch);
  }
  // The host may poll pinned or managed memory, or touch it after one of the many calls that imply a wait.
  const auto& allocations = state().allocations.all();
  if (std::any_of(allocations.begin(), allocations.end(), std::mem_fn(&devices::Allocation::is_host_visible))) park();
}

void BatchedDevice::run_uninstrumented(const Launch& launch, const std::optional<std::string>& why) {
  CaseResult& result = state().result;
  const std::string reason = why.value_or("the real CUDA runtime is in use");
  if (has_views()) return give_up_views(result, reason);
  if (!result.obstacles.needs_shipped_code) result.obstacles.needs_shipped_code = reason;
  wait();
  result.stopped |= !may_run_unguarded(result.findings);
  if (!result.stopped) run_in_driver(launch);
}

void BatchedDevice::note_variables_of(const InstrumentedKernel& kernel) {
  if (has_views()) views_.add_new_variables();
  if (kernel.variables().empty()) return;
  BatchingObstacles& obstacles = state().result.obstacles;
  obstacles.uses_variable = true;
  if (!kernel.managed_variable().empty())
    obstacles.shared_state = "a kernel uses the variable " + kernel.managed_variable();
}

void BatchedDevice::run_in_driver(const Upload& upload) {
  run_in_driver(
      Copy{.to = upload.to, .from = reinterpret_cast<Address>(upload.from.data()), .size = upload.from.size()});
}

void BatchedDevice::run_in_driver(const Download& download) {
  if (download.to.empty()) return;
  run_in_driver(
      Copy{.to = reinterpret_cast<Address>(download.to.data()), .from = download.from, .size = download.to.size()});
  has_driver_work_ = false;  // a copy to the host waits
}

// The driver tells host and device addresses apart.
void BatchedDevice::run_in_driver(const Copy& copy) {
  if (copy.size == 0) return;
  context().check(context().driver().cuMemcpy(copy.to, copy.from, copy.size), "cuMemcpy");
  has_driver_work_ = true;
}

void BatchedDevice::run_in_driver(const Fill& fill) {
  if (fill.size == 0) return;
  context().check(context().driver().cuMemsetD8Async(fill.to, fill.byte, fill.size, nullptr), "cuMemsetD8Async");
  has_driver_work_ = true;
}

void BatchedDevice::run_in_driver(const Launch& launch) {
  gpu::for_each_guard_zone(state(),
                           [this](const Extent&, Address zone) { run_in_driver(gpu::guard_fill(state(), zone)); });
  context().edges_of(*launch.kernel).note_launch_as_shipped();
  context().launch(context().shipped(*launch.kernel).function, launch);
  context().wait();
  gpu::for_each_guard_zone(state(), [&](const Extent& allocation, Address zone) {
    std::array<std::uint8_t, gpu::MemoryPool::kGuardBytes> contents;
    run_in_driver(Download{.to = contents, .from = zone});
    check_guard_zone(launch, allocation, zone, contents.data());
  });
}

void BatchedDevice::check_guard_zone(const Launch& launch, const Extent& allocation, Address zone,
                                     const std::uint8_t* contents) {
  if (const std::optional<Address> changed = gpu::first_changed_byte(state(), zone, contents))
    state().report(gpu::store_to_guard_zone(gpu::blame_for(launch), allocation, *changed));
}

// Null if the launch cannot be recorded. If the launch itself is the reason, this sets `why_not`.
const InstrumentedKernel* BatchedDevice::instrumented_kernel_for(const Launch& launch,
                                                                 std::optional<std::string>& why_not) {
  if (is_direct()) return nullptr;
  if (launch.is_cooperative) {
    why_not = describe(launch) + " is a cooperative launch";
    return nullptr;
  }
  const auto& instrumented = pipeline_.instrumented(*launch.kernel, has_views());
  if (const auto* why = std::get_if<std::string>(&instrumented)) {
    why_not = *why;
  } else if (volume(launch.grid) > INT32_MAX) {
    why_not = describe(launch) + " has more blocks than a fused launch can hold";
  }
  return why_not ? nullptr : std::get<InstrumentedKernel>(instrumented).version_for(launch, why_not);
}

void BatchedDevice::record_instrumented(const InstrumentedKernel& kernel, const Launch& launch) {
  Batch& batch = batch_with_room();
  const Batch::Output results =
      batch.record_launch(*cursor_, kernel, launch, bounds(), kernel.max_iterations_in(state()));
  append(launches_, {.kernel = &kernel, .launch = launch, .results = results});
  kernel.edges().begin_launch();
  state().result.ran_instrumented = true;
}

void BatchedDevice::record_shipped(const InstrumentedKernel& kernel, const Launch& launch) {
  constexpr std::uint32_t kSize = gpu::MemoryPool::kGuardBytes;
  gpu::for_each_guard_zone(state(), [&](const Extent&, Address zone) {
    batch_with_room().record(*cursor_, gpu::guard_fill(state(), zone));
  });
  batch_with_room().record_shipped_launch(*cursor_, kernel.parameters(), launch);
  kernel.edges().note_launch_as_shipped();
  gpu::for_each_guard_zone(state(), [&](const Extent& allocation, Address zone) {
    const Batch::Output contents = batch_with_room().record_read(*cursor_, zone, kSize);
    guard_zones_.push_back({.launch = launch, .allocation = allocation, .zone = zone, .contents = contents});
  });
}

// The memory that the case's kernels may access. The list is never empty, so that the binary search on the device needs
// no special case. It is valid until the next call, by any case.
Batch::Bounds BatchedDevice::bounds() {
  if (has_views()) {
    views_.list_bounds(state(), pipeline_.scratch_viewed_bounds());
    return Batch::Bounds(pipeline_.scratch_viewed_bounds());
  }
  std::vector<Bound>& bounds = pipeline_.scratch_bounds();
  const std::span<const Bound> variables = pipeline_.variable_bounds();
  bounds.clear();
  for (const devices::Allocation& allocation : state().allocations.all()) {
    const std::span<const Extent> pieces = state().pieces.within(allocation);
    if (pieces.empty()) append(bounds, {allocation.begin, allocation.begin + allocation.size});
    for (const Extent& piece : pieces) bounds.push_back({piece.begin, piece.begin + piece.size});
  }
  if (!variables.empty()) {
    bounds.insert(bounds.end(), variables.begin(), variables.end());
    std::sort(bounds.begin(), bounds.end(), [](const Bound& a, const Bound& b) { return a.begin < b.begin; });
  }
  if (!state().virtual_memory->mappings().empty()) mark_read_only_bounds(bounds, *state().virtual_memory);
  if (bounds.empty()) bounds.push_back({0, 0});
  return Batch::Bounds(bounds);
}

bool BatchedDevice::can_record_transfer(std::size_t size) const {
  return size <= Batch::kLargestMove && (!host_uses_variables_ || has_views()) && !is_direct();
}

Batch& BatchedDevice::batch_with_room() {
  while (!pipeline_.current().has_room()) park();
  if (!cursor_) cursor_.emplace();
  return pipeline_.current();
}

// Waits for the current batch, and reads the results of this case's launches. Returns false if the batch failed to run.
bool BatchedDevice::park() {
  cursor_.reset();
  has_driver_work_ = false;  // the batch comes after it on the stream
  park_();
  const bool is_done = pipeline_.current().has_results();
  if (is_done) {
    for (const auto& [kernel, launch, results] : launches_) {
      pipeline_.current().prefetch_past(results);
      kernel->read_results(results, launch, state());
    }
    for (const auto& [launch, allocation, zone, contents] : guard_zones_)
      check_guard_zone(launch, allocation, zone, contents);
  }
  launches_.clear();
  guard_zones_.clear();
  return is_done;
}

}  // namespace warpdiff::batch
