#include "harness/confirm/slot_history.hpp"

#include <algorithm>

#include "input/format/file_format.hpp"

namespace warpdiff::harness {

SlotHistory::Slot& SlotHistory::go_on_in(std::size_t slot) {
  if (slot >= slots_.size()) slots_.resize(slot + 1);
  Slot& found = slots_[slot];
  if (!found.failed.empty()) found = {};
  return found;
}

void SlotHistory::add(std::size_t slot, const input::Input& passed) {
  Slot& found = go_on_in(slot);
  found.latest[found.count % found.latest.size()] = passed;
  ++found.count;
}

void SlotHistory::add_failure(std::size_t slot, const input::Input& failed) {
  go_on_in(slot).failed = input::encode(failed);
}

std::vector<input::Input> SlotHistory::before(const input::Input& failed) const {
  const auto found = std::ranges::find(slots_, input::encode(failed), &Slot::failed);
  if (found == slots_.end()) return {};
  const std::size_t ring = found->latest.size();
  std::vector<input::Input> inputs;
  for (std::size_t index = found->count - std::min(found->count, ring); index < found->count; ++index)
    inputs.push_back(found->latest[index % ring]);
  return inputs;
}

}  // namespace warpdiff::harness
