#include "input/describe.hpp"

#include <fmt/format.h>

#include "support/text.hpp"

namespace warpdiff::input {
namespace {

std::size_t run_length(const Value& value, std::size_t first) {
  const std::size_t size = size_of(value.type);
  std::size_t end = first + 1;
  while (end < value.size() && std::memcmp(&value.data[first * size], &value.data[end * size], size) == 0) ++end;
  return end - first;
}

std::string describe_array(const Value& value, std::size_t most_items) {
  constexpr std::size_t kShortestRun = 5;
  std::vector<std::string> items;
  bool abridged = false;
  std::size_t index = 0;
  while (index < value.size() && items.size() < most_items) {
    const std::size_t run = run_length(value, index);
    items.push_back(describe_element(value.elements(), index));
    if (run >= kShortestRun) items.back() += fmt::format(" x {}", run);
    abridged |= run >= kShortestRun;
    index += run >= kShortestRun ? run : 1;
  }
  if (index < value.size()) items.emplace_back("...");
  const std::string list = fmt::format("[{}]", fmt::join(items, ", "));
  return abridged || index < value.size() ? list + ", " + describe_size(value) : list;
}

}  // namespace

std::string describe_element(const Elements& elements, std::size_t index) {
  const auto [scalar, count] = elements.type;
  std::vector<std::string> components;
  for (std::size_t i = 0; i < count; ++i) {
    const Bits bits = load(scalar, elements.data, index * count + i);
    components.push_back(scalar == Scalar::opaque ? fmt::format("{:02x}", bits) : format_scalar(scalar, bits));
  }
  if (scalar == Scalar::opaque) return fmt::format("<{}>", fmt::join(components, " "));
  return count == 1 ? components[0] : fmt::format("({})", fmt::join(components, ", "));
}

std::string describe_value(const Value& value, std::size_t most_items) {
  if (value.type.scalar == Scalar::text) {
    constexpr std::size_t kLettersPerItem = 4;
    if (value.size() / kLettersPerItem <= most_items) return quote(as_text(value.data));
    return quote(as_text(value.data).substr(0, most_items * kLettersPerItem)) + "..., " + describe_size(value);
  }
  if (value.shape == Shape::array) return describe_array(value, most_items);
  return value.data.empty() ? fmt::format("option {}", value.option) : describe_element(value.elements(), 0);
}

std::string describe_size(const Value& value) {
  const bool is_bytes = value.type.scalar == Scalar::text || same_type(value.type, {Scalar::u8, 1});
  return count_of(value.size(), is_bytes ? "byte" : "element");
}

}  // namespace warpdiff::input
