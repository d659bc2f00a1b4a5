// Values as C++ source. Fuzzed text stays text: nothing here can end a literal or a comment.
#pragma once

#include <string>

#include "input/values/scalar.hpp"

namespace warpdiff::exporting {

// With its quotes. A long one is split over lines, each after `indent`.
std::string string_literal(std::string_view text, std::string_view indent = "      ");

// For text that may be any bytes but NUL, and should stay as it reads.
std::string raw_literal(std::string_view text);

// Each line after "// ".
std::string comment(std::string_view text, std::string_view indent = "");

// Letters, digits and single underscores.
std::string identifier(std::string_view name);

// The C++ type that holds a component. The narrow floats need their CUDA header.
std::string_view type_name(input::Scalar scalar);

// The unsigned type of the same size.
input::Scalar as_bits(input::Scalar scalar);

// Whether literals of the elements' own type give back every bit.
bool is_spelled_exactly(const input::Elements& elements);

std::string number_literal(input::Scalar scalar, input::Bits bits);

// "static const float name[] = {…};", indented for a function's body. Narrow floats become floats, and what is no
// number becomes bytes. With `in_hex`, the bits of each component.
std::string array_definition(std::string_view name, const input::Elements& elements, bool in_hex);

}  // namespace warpdiff::exporting
