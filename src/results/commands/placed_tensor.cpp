#include "results/commands/placed_tensor.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace warpdiff {

std::optional<Address> PlacedTensor::first_gap(Address from, std::uint64_t bytes) const {
  if (bytes == 0) return std::nullopt;
  const std::uint64_t offset = from - begin;
  const std::optional<std::size_t> gap =
      input::first_gap(ordered, offset / element_size, (offset + bytes - 1) / element_size + 1);
  return gap ? std::optional(std::max(from, begin + *gap * element_size)) : std::nullopt;
}

std::optional<Address> PlacedTensor::first_changed_gap(Address from, ByteView contents) const {
  const Address end = from + contents.size();
  for (std::optional<Address> gap = first_gap(from, contents.size()); gap;) {
    const Address next = std::min(end, *gap + element_size - (*gap - begin) % element_size);
    for (Address byte = *gap; byte < next; ++byte) {
      if (contents[byte - from] != gap_byte) return byte;
    }
    // Gaps are mostly longer than one element, and bytes that hold the gap byte need no test.
    const auto changed = std::find_if(contents.begin() + static_cast<std::ptrdiff_t>(next - from), contents.end(),
                                      [&](std::uint8_t byte) { return byte != gap_byte; });
    const Address rest = from + (changed - contents.begin());
    gap = first_gap(rest, end - rest);
  }
  return std::nullopt;
}

std::string PlacedTensor::describe_element(Address address) const {
  const std::size_t position = (address - begin) / element_size;
  if (layout.shape.count() == 0) return "the gap before " + name;
  const Extents nearest = input::nearest_coordinates(layout, std::max(position, layout.offset));
  std::string element = fmt::format("{}[{}]", name, fmt::join(nearest, ", "));
  if (position < layout.offset) return "the gap before " + element;
  return first_gap(address, 1) ? "the gap after " + element : element;
}

std::string PlacedTensor::describe_layout() const {
  return fmt::format("shape {}, strides {}{}", input::describe_extents(layout.shape),
                     input::describe_extents(layout.strides),
                     layout.offset != 0 ? fmt::format(", offset {}", layout.offset) : "");
}

}  // namespace warpdiff
