#include "devices/gpu/batch/batched_device.hpp"

namespace warpdiff::batch {

void BatchedDevice::begin_case() {
  const auto& allocations = state().allocations.all();
  names_symbols_ = std::any_of(allocations.begin(), allocations.end(), std::mem_fn(&devices::Allocation::is_variable));
}

Address BatchedDevice::address_of(const ptx::Symbol& symbol) {
  names_symbols_ = true;
  pipeline_.note_symbol_access();
  return ShippedDevice::address_of(symbol);
}

void BatchedDevice::write(Address to, ByteView from) {
  if (!prepare_move(from.size())) return ShippedDevice::write(to, from);
  batch_with_room().record_write(*cursor_, to, from);
}

void BatchedDevice::read(std::span<std::uint8_t> to, Address from) {
  if (!prepare_move(to.size())) return ShippedDevice::read(to, from);
  const Batch::Result contents = batch_with_room().record_read(*cursor_, from, to.size());
  if (park()) std::memcpy(to.data(), contents, to.size());
}

void BatchedDevice::copy(Address to, Address from, std::size_t size) {
  if (!prepare_move(size)) return ShippedDevice::copy(to, from, size);
  batch_with_room().record_move(*cursor_, {to, from, static_cast<std::uint32_t>(size), 0});
}

void BatchedDevice::fill(Address to, std::uint8_t byte, std::size_t size) {
  if (!prepare_move(size)) return ShippedDevice::fill(to, byte, size);
  batch_with_room().record_move(*cursor_, {to, 0, static_cast<std::uint32_t>(size), Move::kFill | byte});
}

void BatchedDevice::launch(const Launch& launch) {
  Outcome& outcome = state().outcome;
  if (const FusedKernel* kernel = twin_for(launch)) {
    if (!kernel->variables().empty())
      outcome.shared_state = "a kernel uses the variable " + kernel->variables().front().name;
    state().options.runs_shipped_code ? record_shipped(*kernel, launch) : record_instrumented(*kernel, launch);
    // Many calls imply a wait after which the host may touch such memory, and it may also poll it.
    const auto& allocations = state().allocations.all();
    if (std::any_of(allocations.begin(), allocations.end(), std::mem_fn(&devices::Allocation::is_host_visible))) park();
    return;
  }
  synchronize();
  if (outcome.unbatchable.empty()) outcome.unbatchable = "the real CUDA runtime is in use";
  // A case that is known to fault never runs unguarded.
  outcome.stopped |= !outcome.findings.empty();
  if (!outcome.stopped) ShippedDevice::launch(launch);
}

void BatchedDevice::synchronize() {
  if (cursor_) park();
  if (is_direct()) ShippedDevice::synchronize();
}

void* BatchedDevice::real_runtime_function(const char* name) {
  synchronize();
  return ShippedDevice::real_runtime_function(name);
}

// Null if the launch cannot be recorded.
const FusedKernel* BatchedDevice::twin_for(const Launch& launch) {
  if (is_direct()) return nullptr;
  std::string& unbatchable = state().outcome.unbatchable;
  if (launch.is_cooperative) {
    unbatchable = describe(launch) + " is a cooperative launch";
    return nullptr;
  }
  const auto& fused = pipeline_.fused(*launch.kernel);
  if (const auto* why = std::get_if<std::string>(&fused)) {
    unbatchable = *why;
  } else if (volume(launch.grid) > INT32_MAX) {
    unbatchable = describe(launch) + " has more blocks than a fused launch";
  }
  return unbatchable.empty() ? &std::get<FusedKernel>(fused) : nullptr;
}

void BatchedDevice::record_instrumented(const FusedKernel& kernel, const Launch& launch) {
  Batch& batch = batch_with_room();
  launches_.push_back(
      {&kernel, launch, batch.record_launch(*cursor_, kernel, launch, bounds(), kernel.max_iterations_in(state()))});
  kernel.edges().begin_launch();
  state().outcome.ran_instrumented = true;
}

void BatchedDevice::record_shipped(const FusedKernel& kernel, const Launch& launch) {
  constexpr std::uint32_t kSize = gpu::MemoryPool::kGuardBytes;
  for_each_guard_zone([&](const devices::Allocation&, Address zone) {
    batch_with_room().record_move(*cursor_, {zone, 0, kSize, Move::kFill | guard_byte()});
  });
  batch_with_room().record_shipped_launch(*cursor_, kernel.parameters(), launch);
  kernel.edges().note_launch_as_shipped();
  for_each_guard_zone([&](const devices::Allocation& allocation, Address zone) {
    const Batch::Result contents = batch_with_room().record_read(*cursor_, zone, kSize);
    guard_zones_.push_back({launch, allocation, zone, contents});
  });
}

// Never empty, so that the device's search needs no special case. They are valid until any lane asks again.
std::span<const Bound> BatchedDevice::bounds() const {
  static auto& bounds = *new std::vector<Bound>;
  const std::span<const Bound> variables = pipeline_.variable_bounds();
  bounds.clear();
  for (const devices::Allocation& allocation : state().allocations.all()) {
    const std::span<const Extent> pieces = state().pieces.within(allocation);
    if (pieces.empty()) bounds.push_back({allocation.begin, allocation.begin + allocation.size});
    for (const Extent& piece : pieces) bounds.push_back({piece.begin, piece.begin + piece.size});
  }
  if (!variables.empty()) {
    bounds.insert(bounds.end(), variables.begin(), variables.end());
    std::sort(bounds.begin(), bounds.end(), [](const Bound& a, const Bound& b) { return a.begin < b.begin; });
  }
  if (bounds.empty()) bounds.push_back({0, 0});
  return bounds;
}

// Returns false if the move must be done directly, which it now may.
bool BatchedDevice::prepare_move(std::size_t size) {
  if (size <= Batch::kLargestMove && !names_symbols_ && !is_direct()) return true;
  synchronize();
  return false;
}

Batch& BatchedDevice::batch_with_room() {
  while (!pipeline_.current().has_room()) park();
  if (!cursor_) cursor_.emplace();
  return pipeline_.current();
}

// Returns whether the work was done.
bool BatchedDevice::park() {
  cursor_.reset();
  park_();
  const bool is_done = pipeline_.current().has_results();
  if (is_done) {
    if (!launches_.empty()) pipeline_.current().prefetch_past(launches_.back().results);
    for (const auto& [kernel, launch, results] : launches_) kernel->read_results(results, launch, state());
    for (const auto& [launch, allocation, zone, contents] : guard_zones_)
      check_guard_zone(launch, allocation, zone, contents);
  }
  launches_.clear();
  guard_zones_.clear();
  return is_done;
}

}  // namespace warpdiff::batch
