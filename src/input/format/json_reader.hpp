// Reads one value from JSON. It checks the value's type, but not its domain. `where` names the value in any Error.
#pragma once

#include "input/format/json_values.hpp"
#include "support/error.hpp"

namespace warpdiff::input {

// "`where` is `given`, but must be `wanted`"
Error wrong_value(const std::string& where, const Json& given, std::string_view wanted);

Bits read_component(Scalar scalar, const Json& given, const std::string& where);

// `value` must already have its shape and type.
void read_contents(const Json& given, const std::string& where, Value& value);

}  // namespace warpdiff::input
