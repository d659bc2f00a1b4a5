#include "harness/target/tainted_elements.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "harness/target/difference.hpp"

namespace warpdiff::harness {
namespace {

// Whether the taint of these host bytes is known. What host code has computed may come from any tainted byte.
bool has_known_taint(const devices::CaseState& state, const void* data, std::size_t size) {
  if (data == nullptr || !state.taint.is_followed()) return false;
  return state.allocations.containing(reinterpret_cast<Address>(data), size) != nullptr ||
         state.taint.is_as_downloaded({static_cast<const std::uint8_t*>(data), size});
}

bool holds_taint(const devices::CaseState& state, const void* data, std::size_t size) {
  return state.taint.memory.touches(reinterpret_cast<Address>(data), size);
}

Bytes copy_of_elements(const input::Elements& elements) {
  const ByteView bytes = bytes_of(elements);
  return {bytes.begin(), bytes.end()};
}

}  // namespace

bool may_come_from_taint(const devices::CaseState& state, const Difference& difference) {
  return state.result.tainted && (!has_known_taint(state, difference.address, difference.size) ||
                                  holds_taint(state, difference.address, difference.size));
}

Difference without_tainted_elements(const devices::CaseState& state, const Comparison& comparison,
                                    protocol::ComparisonRule rule, Difference difference,
                                    const std::function<std::optional<Difference>(const Comparison&)>& compare) {
  if (difference.address == nullptr || !state.taint.is_followed()) return difference;
  difference.address = nullptr;
  difference.size = 0;

  // A tainted element becomes zero on both sides, so that the others keep their indices.
  const std::size_t actual_size = input::size_of(comparison.actual.type);
  const std::size_t expected_size = input::size_of(comparison.expected.type);
  Bytes actual = copy_of_elements(comparison.actual);
  Bytes expected = copy_of_elements(comparison.expected);
  bool has_tainted = false;
  for (std::size_t index = 0; index < comparison.actual.count; ++index) {
    const void* origin = at_element(comparison, index, "").address;
    // The host may have moved a tainted element to any place in the array, as by sorting it.
    if (!has_known_taint(state, origin, actual_size)) return difference;
    const bool has_expected = index < comparison.expected.count;
    const auto* wanted = static_cast<const std::uint8_t*>(comparison.expected.data);
    const bool is_expected_tainted = has_expected &&
                                     holds_taint(state, wanted + index * expected_size, expected_size) &&
                                     has_known_taint(state, wanted + index * expected_size, expected_size);
    if (!is_expected_tainted && !holds_taint(state, origin, actual_size)) continue;
    // The target's own comparator cannot be asked again.
    if (is_expected_tainted && rule == protocol::ComparisonRule::targets_own) return difference;
    has_tainted = true;
    std::fill_n(&actual[index * actual_size], actual_size, 0);
    if (has_expected) std::fill_n(&expected[index * expected_size], expected_size, 0);
  }
  // These rules do not compare element by element.
  if (has_tainted && (rule == protocol::ComparisonRule::same_elements || rule == protocol::ComparisonRule::text))
    return difference;

  Comparison rest = comparison;
  rest.actual.data = actual.data();
  rest.expected.data = expected.data();
  std::optional<Difference> remaining = compare(rest);
  if (!remaining) return difference;
  if (remaining->address != nullptr && comparison.field.structs == nullptr && comparison.source == nullptr) {
    const std::ptrdiff_t offset = static_cast<const std::uint8_t*>(remaining->address) - actual.data();
    remaining->address = static_cast<const std::uint8_t*>(comparison.actual.data) + offset;
  }
  return std::move(*remaining);
}

}  // namespace warpdiff::harness
