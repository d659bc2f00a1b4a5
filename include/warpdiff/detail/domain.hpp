// The set of values that one draw may take.
#pragma once

#include <string>
#include <string_view>

#include <warpdiff/detail/element_type.hpp>
#include <warpdiff/detail/layout.hpp>

namespace warpdiff::detail {

// Saved inputs hold these numbers, so add new shapes only at the end.
enum class Shape : std::uint8_t { scalar, array, choice, list, layout };

class OptionText;

// The data that a Domain points to lives only as long as the call that draws.
struct Domain {
  std::string_view name;
  Shape shape = Shape::scalar;
  ElementType type;
  std::size_t min_size = 1;
  std::size_t max_size = 1;
  const void* low = nullptr;  // one element each, or both null for the type's whole range
  const void* high = nullptr;
  const std::string_view* alphabet = nullptr;
  const Elements* options = nullptr;  // of a choice; an option that is neither number nor text has no elements
  std::size_t option_count = 0;
  std::size_t multiple = 1;  // the size is a multiple of this; with `is_size`, the value is
  bool is_size = false;      // a scalar that counts something, and so is mostly small
  bool is_sorted = false;
  bool is_distinct = false;
  Elements specials = {};               // values that a component may have outside `low` to `high`
  const std::string* tokens = nullptr;  // the dictionary, which the search writes into text and bytes
  std::size_t token_count = 0;
  const Domain* row = nullptr;          // the domain of a list's rows; the list's own sizes count rows
  const char* enum_spelling = nullptr;  // if the elements are enums
  void (*write_option)(OptionText&, const void* data) = nullptr;  // for an option without elements, given its `data`
  const Extents* extents = nullptr;  // the shape of a layout, or of an array that holds a tensor's elements
  const Layouts* layouts = nullptr;  // those that a layout may have
  bool omits_denormals = false;      // of floats; zero stays
  double least_magnitude = 0;        // of floats; unless it is 0, it leaves out zero too
};

}  // namespace warpdiff::detail
