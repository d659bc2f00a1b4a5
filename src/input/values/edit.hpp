// Edits of an array or a list. They work alike on listed elements, on a recipe and on rows, and ignore domains.
#pragma once

#include "input/values/input.hpp"

namespace warpdiff::input {

// Both stop at the end of the sequence.
Value slice(const Value& value, std::size_t first, std::size_t count);
void erase(Value& value, std::size_t first, std::size_t count);

// `part` must have the same shape and type as `value`.
void insert(Value& value, std::size_t at, const Value& part);
void overwrite(Value& value, std::size_t at, const Value& part);

// In `copy_within`, the source and the destination may overlap.
void copy_within(Value& value, std::size_t from, std::size_t to, std::size_t count);
void swap_within(Value& value, std::size_t a, std::size_t b);

// Sets a run to copies of `one`, a sequence of one element or row.
void fill(Value& value, std::size_t first, std::size_t count, const Value& one);

// Repeats the first `period` bytes to the end.
inline void repeat_start(std::span<std::uint8_t> bytes, std::size_t period) {
  for (std::size_t done = period; done < bytes.size(); done *= 2)
    std::memcpy(&bytes[done], bytes.data(), std::min(done, bytes.size() - done));
}

Value from_segment(ElementType type, Segment segment);
Recipe as_recipe(const Value& array);

// Tidies the array's recipe, or replaces it by listed elements if the array is no longer large.
void normalize_recipe(Value& array);

void expand(const Value& value, void* to);
Value expanded(const Value& array);

bool same_contents(const Value& a, const Value& b);

// Sets the array's elements from bytes, or its characters from UTF-8. Returns false if the last element was incomplete,
// or the UTF-8 invalid.
bool assign_bytes(ByteView bytes, Value& array);

// Converts each component to another scalar type. Returns whether all of them kept their values exactly.
bool convert(Scalar scalar, Value& value);

// Calls `visit(bytes)` on each block of elements that the value holds: its own, its rows', and its segments'.
template <class AnyValue, class Visit>
void for_each_block(AnyValue& value, Visit visit) {
  visit(value.data);
  for (auto& segment : value.recipe) visit(segment.elements);
  for (auto& row : value.rows) for_each_block(row, visit);
}

}  // namespace warpdiff::input
