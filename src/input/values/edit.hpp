// Edits of a sequence that work alike on listed elements, on a recipe, and on the rows of a list. They know no domain.
#pragma once

#include "input/values/input.hpp"

namespace warpdiff::input {

// Both stop at the end of the sequence.
Value slice(const Value& value, std::size_t first, std::size_t count);
void erase(Value& value, std::size_t first, std::size_t count);

// `part` has the same shape and type.
void insert(Value& value, std::size_t at, const Value& part);
void overwrite(Value& value, std::size_t at, const Value& part);

// Within one sequence. The two runs may overlap.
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

// Tidies a recipe, and lists its elements once they are few.
void settle(Value& array);

void expand(const Value& value, void* to);
Value expanded(const Value& array);

bool same_contents(const Value& a, const Value& b);

// Takes bytes as elements, or UTF-8 as characters. Returns whether they were whole and valid.
bool assign_bytes(ByteView bytes, Value& array);

// Gives the value another scalar type, component by component. Returns whether all of them kept their meaning.
bool convert(Scalar scalar, Value& value);

// Calls `visit(bytes)` on each block of elements that the value holds: its own, its rows', and its segments'.
template <class AnyValue, class Visit>
void for_each_block(AnyValue& value, Visit visit) {
  visit(value.data);
  for (auto& segment : value.recipe) visit(segment.elements);
  for (auto& row : value.rows) for_each_block(row, visit);
}

}  // namespace warpdiff::input
