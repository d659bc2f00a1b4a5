#include "devices/tensors.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace warpdiff::devices {
namespace {

void download_and_check(Device& device, const PlacedTensor& tensor, Address from, std::size_t size) {
  Bytes contents(size, tensor.gap_byte);  // as it stays if a batch fails to run
  device.submit(Download{.to = contents, .from = from});
  check_gaps(device.state(), tensor, from, contents);
}

}  // namespace

const PlacedTensor* tensor_at(const CaseState& state, Address begin) {
  const auto found = std::find_if(state.tensors.rbegin(), state.tensors.rend(),
                                  [&](const PlacedTensor& tensor) { return tensor.begin == begin; });
  if (found == state.tensors.rend()) return nullptr;
  const Allocation* allocation = state.allocations.starting_at(begin);  // the target may have freed it
  return allocation != nullptr && allocation->is_buffer && allocation->size == found->size ? &*found : nullptr;
}

std::string describe_in_tensor(const CaseState& state, const Extent& allocation, Address address) {
  const PlacedTensor* tensor = tensor_at(state, allocation.begin);
  if (tensor == nullptr) return "";
  if (tensor->contains(address, 1)) return fmt::format(", in {}", tensor->describe_element(address));
  if (tensor->size == 0 || address < tensor->begin)
    return fmt::format(", outside a tensor of {}", tensor->describe_layout());
  return fmt::format(", past {} ({})", tensor->describe_element(tensor->begin + tensor->size - 1),
                     tensor->describe_layout());
}

std::string describe_gap(const PlacedTensor& tensor, Address address) {
  return fmt::format("{}+{}, in {} ({})", tensor.name, address - tensor.begin, tensor.describe_element(address),
                     tensor.describe_layout());
}

void check_gaps(CaseState& state, const PlacedTensor& tensor, Address from, ByteView contents) {
  if (state.result.stopped) return;
  if (const std::optional<Address> changed = tensor.first_changed_gap(from, contents)) {
    state.report({.kind = Kind::out_of_bounds,
                  .place = tensor.gap_place(),
                  .message = "a store changed " + describe_gap(tensor, *changed)});
  }
}

void check_remaining_gaps(Device& device) {
  constexpr std::size_t kMostAtEachEnd = 32 << 20;
  CaseState& state = device.state();
  for (const CaseTensor& tensor : state.tensors) {
    if (state.result.stopped || !tensor.has_gaps() || tensor.checked_after_launches == state.result.launches ||
        tensor_at(state, tensor.begin) != &tensor)
      continue;
    if (tensor.size <= 2 * kMostAtEachEnd) {
      download_and_check(device, tensor, tensor.begin, tensor.size);
      continue;
    }
    download_and_check(device, tensor, tensor.begin, kMostAtEachEnd);
    download_and_check(device, tensor, tensor.begin + tensor.size - kMostAtEachEnd, kMostAtEachEnd);
    state.result.note_unchecked(
        "large-tensor-gaps",
        "of a tensor that was not downloaded, only the first and the last 32 MiB were checked for stores into gaps");
  }
}

}  // namespace warpdiff::devices
