// Writes values as C++ source. The text may come from the fuzzer, so no text can end its literal or comment early.
#pragma once

#include <string>

#include <warpdiff/detail/layout.hpp>

#include "input/values/scalar.hpp"

namespace warpdiff::exporting {

// The result includes the quotes. A long literal is split into several lines, and `indent` precedes all but the first.
std::string string_literal(std::string_view text, std::string_view indent = "      ");

// A raw string literal, which keeps long text such as PTX readable. The text may hold any byte but NUL.
std::string raw_literal(std::string_view text);

// The text as a comment, with `indent` and "// " before each line.
std::string comment(std::string_view text, std::string_view indent = "");

// The name's letters and digits, with one underscore for each run of other characters between them.
std::string identifier(std::string_view name);

// The C++ type of a scalar. The types of 8-bit and 16-bit floats need their CUDA headers.
std::string_view type_name(input::Scalar scalar);

// The unsigned integer type of the same size.
input::Scalar as_bits(input::Scalar scalar);

// Whether it is a floating-point type of 8 or 16 bits, for which C++ has no literals.
bool is_narrow_float(input::Scalar scalar);

// Whether `number_literal` preserves every bit of the elements. It cannot preserve a NaN's payload, for example.
bool is_spelled_exactly(const input::Elements& elements);

std::string number_literal(input::Scalar scalar, input::Bits bits);

// "{2, 3}", and an initialiser for the exported program's `Layout`.
std::string extents_literal(const Extents& extents);
std::string layout_literal(const TensorLayout& layout);

// "static const float name[] = {…};", indented for a function's body. Narrow floats are written as floats, and types
// that are not numbers as bytes. With `in_hex`, each component is written as its bits.
std::string array_definition(std::string_view name, const input::Elements& elements, bool in_hex);

}  // namespace warpdiff::exporting
