#include "harness/target/difference.hpp"

#include <algorithm>

#include "harness/target/difference_sorts.hpp"
#include "input/values/describe.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace warpdiff::harness {
namespace {

using namespace input;

std::string name_element(const Comparison& c, std::size_t index) {
  const std::string element = printable(c.name) + (c.is_scalar ? "" : describe_index(c.shape(), index));
  return c.field.structs == nullptr ? element : fmt::format("the field at byte {} of {}", c.field.offset, element);
}

// A float and a double that differ can print alike, as 0.1F and 0.1 do. So if the sides differ in type, a float is
// printed as a double.
std::string show_component(const Elements& elements, std::size_t component, const Elements& other) {
  const Scalar scalar = elements.type.scalar;
  if (elements.enum_spelling != nullptr) return describe_element(elements, component);
  const Bits bits = bits_at(elements, component);
  if (!is_float(scalar) || scalar == other.type.scalar) return format_scalar(scalar, bits);
  return fmt::format("{}", static_cast<double>(to_number(scalar, bits)));
}

// False for a single byte, and for the poisons 0 and 0xff, since those would often match by chance.
bool is_poison(const Comparison& c, std::size_t component) {
  const std::size_t size = size_of(c.actual.type.scalar);
  const ByteView bytes = bytes_of(c.actual).subspan(component * size, size);
  return size > 1 && c.poison != 0 && c.poison != 0xff &&
         std::all_of(bytes.begin(), bytes.end(), [&](std::uint8_t byte) { return byte == c.poison; });
}

bool has_matching_components(const Comparison& c) {
  return c.actual.type.scalar != Scalar::opaque && c.actual.type.components == c.expected.type.components;
}

}  // namespace

bool is_identical(const Comparison& c) {
  return same_type(c.actual.type, c.expected.type) && as_text(bytes_of(c.actual)) == as_text(bytes_of(c.expected));
}

Difference differing_sizes(const Comparison& c) {
  return {.message = fmt::format("{} has {}, expected {}", printable(c.name), count_of(c.actual.count, "element"),
                                 with_commas(c.expected.count)),
          .sort = plain_sort(c)};
}

std::optional<Difference> differing_shapes(const Comparison& c) {
  if (c.actual.shape == nullptr || c.expected.shape == nullptr || *c.actual.shape == *c.expected.shape)
    return std::nullopt;
  return Difference{.message = fmt::format("{} has the shape {}, expected {}", printable(c.name),
                                           describe_extents(*c.actual.shape), describe_extents(*c.expected.shape)),
                    .sort = plain_sort(c)};
}

std::string describe_component(const Comparison& c, std::size_t component) {
  const std::size_t width = c.actual.type.components;
  const std::size_t index = component / width;
  if (!has_matching_components(c)) {
    return fmt::format("{} is {}, expected {}", name_element(c, index), describe_element(c.actual, index),
                       describe_element(c.expected, index));
  }
  return fmt::format("{}{} is {}, expected {}", name_element(c, index),
                     width == 1 ? "" : fmt::format(".{}", "xyzw"[component % width]),
                     show_component(c.actual, component, c.expected), show_component(c.expected, component, c.actual));
}

Difference differing_elements(const Comparison& c, std::size_t first_component, std::size_t differing) {
  const std::size_t width = c.actual.type.components;
  const std::size_t index = first_component / width;
  std::string text = describe_component(c, first_component);
  if (!has_matching_components(c)) {
    text += fmt::format(", from byte {} on (padding counts too)", first_component % width);
  } else if (width > 1) {
    text += fmt::format(": the element is {}, expected {}", describe_element(c.actual, index),
                        describe_element(c.expected, index));
  }
  if (is_poison(c, first_component)) text += "; that is the poison of unwritten memory";
  if (!c.is_scalar) {
    text += fmt::format(" ({} of {} {})", with_commas(differing), count_of(c.actual.count, "element"),
                        differing == 1 ? "differs" : "differ");
  }
  Difference difference = at_element(c, index, std::move(text));
  difference.wrong_elements = differing;
  return difference;
}

Difference at_element(const Comparison& c, std::size_t index, std::string message) {
  const std::size_t size = size_of(c.actual.type);
  const std::uint8_t* address = &bytes_of(c.actual)[index * size];
  if (c.source != nullptr) address = c.source->element(index);
  if (c.field.structs != nullptr)
    address = static_cast<const std::uint8_t*>(c.field.structs) + index * c.field.struct_size + c.field.offset;
  return {.message = std::move(message), .address = address, .size = size, .index = index, .sort = plain_sort(c)};
}

}  // namespace warpdiff::harness
