// What all comparisons share: reading elements, and wording a Difference.
#pragma once

#include "harness/target/compare.hpp"

namespace warpdiff::harness {

inline input::Bits bits_at(const input::Elements& elements, std::size_t component) {
  return input::load(elements.type.scalar, elements.data, component);
}

inline ByteView bytes_of(const input::Elements& elements) {
  return {static_cast<const std::uint8_t*>(elements.data), elements.count * input::size_of(elements.type)};
}

// Whether both sides have the same type and the same bytes.
bool is_identical(const Comparison& comparison);

Difference differing_sizes(const Comparison& comparison);

// Gives nothing unless both sides are tensors, of different shapes.
std::optional<Difference> differing_shapes(const Comparison& comparison);

// "out[3].x is 1, expected 2".
std::string describe_component(const Comparison& comparison, std::size_t component);

// Describes the first component that differs, the element that holds it, and how many elements differ.
Difference differing_elements(const Comparison& comparison, std::size_t first_component, std::size_t differing);

// A Difference that points to the actual element at `index`.
Difference at_element(const Comparison& comparison, std::size_t index, std::string message);

}  // namespace warpdiff::harness
