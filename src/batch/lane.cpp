#include "batch/lane.hpp"

namespace warpdiff::batch {

void Lane::begin_case() {
  ShippedDevice::begin_case();
  const auto& allocations = state().allocations.all();
  names_symbols_ = std::any_of(allocations.begin(), allocations.end(), std::mem_fn(&runtime::Allocation::is_variable));
}

Address Lane::address_of(const runtime::Symbol& symbol) {
  names_symbols_ = true;
  batch_.note_symbol_access();
  return ShippedDevice::address_of(symbol);
}

void Lane::write(Address to, ByteView from) {
  prepare_move(from.size()) ? batch_.record_write(*cursor_, to, from) : ShippedDevice::write(to, from);
}

void Lane::read(std::span<std::uint8_t> to, Address from) {
  if (!prepare_move(to.size())) return ShippedDevice::read(to, from);
  batch_.record_read(*cursor_, to, from);
  park();
}

void Lane::copy(Address to, Address from, std::size_t size) {
  if (!prepare_move(size)) return ShippedDevice::copy(to, from, size);
  batch_.record_move(*cursor_, {to, from, static_cast<std::uint32_t>(size), 0});
}

void Lane::fill(Address to, std::uint8_t byte, std::size_t size) {
  if (!prepare_move(size)) return ShippedDevice::fill(to, byte, size);
  batch_.record_move(*cursor_, {to, 0, static_cast<std::uint32_t>(size), Move::kFill | byte});
}

void Lane::launch(const runtime::Launch& launch) {
  runtime::Outcome& outcome = state().outcome;
  if (launch.is_cooperative && !is_as_shipped()) outcome.unbatchable = describe(launch) + " is a cooperative launch";
  if (!is_as_shipped()) {
    const auto& fused = batch_.fused(*launch.kernel);
    if (const auto* why = std::get_if<std::string>(&fused)) {
      outcome.unbatchable = *why;
    } else if (runtime::volume(launch.grid) > INT32_MAX) {
      outcome.unbatchable = describe(launch) + " has more blocks than a fused launch";
    } else {
      const auto& kernel = std::get<FusedKernel>(fused);
      if (!kernel.variables().empty())
        outcome.shared_state = "a kernel uses the variable " + kernel.variables().front().name;
      make_room();
      batch_.record_launch(*cursor_, kernel, launch, state());
      // Many calls imply a wait after which the host may touch such memory, and it may also poll it.
      const auto& allocations = state().allocations.all();
      if (std::any_of(allocations.begin(), allocations.end(), std::mem_fn(&runtime::Allocation::is_host_visible)))
        park();
      return;
    }
  }
  synchronize();
  if (outcome.unbatchable.empty()) outcome.unbatchable = "the real CUDA runtime is in use";
  // A case that is known to fault never runs unguarded.
  outcome.stopped |= !outcome.findings.empty();
  if (!outcome.stopped) ShippedDevice::launch(launch);
}

void Lane::synchronize() {
  if (cursor_) park();
  if (is_as_shipped()) ShippedDevice::synchronize();
}

void* Lane::real_runtime_function(const char* name) {
  synchronize();
  return ShippedDevice::real_runtime_function(name);
}

// Returns false if the move must be done directly, which it now may.
bool Lane::prepare_move(std::size_t size) {
  if (size > Batch::kLargestMove || names_symbols_ || is_as_shipped()) {
    synchronize();
    return false;
  }
  make_room();
  return true;
}

void Lane::make_room() {
  while (!batch_.has_room()) park();
  if (!cursor_) cursor_.emplace();
}

void Lane::park() {
  cursor_.reset();
  park_();
}

}  // namespace warpdiff::batch
