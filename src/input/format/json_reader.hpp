// Reads one value from JSON. It checks the value's type, but not its domain. `where` names the value in any Error.
#pragma once

#include "input/format/json_text.hpp"
#include "support/error.hpp"

namespace warpdiff::input {

// "`where` is `given`, but must be `wanted`"
Error wrong_value(const std::string& where, JsonText given, std::string_view wanted);

Bits read_component(Scalar scalar, JsonText given, const std::string& where);

// `value` must already have its shape and type, an enum's names, and the extents of a tensor or a layout.
void read_contents(JsonText given, const std::string& where, Value& value);

}  // namespace warpdiff::input
