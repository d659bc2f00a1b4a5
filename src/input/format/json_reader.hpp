// One value from JSON, by its type alone. `where` names it in the Error for anything that does not fit.
#pragma once

#include "input/format/json_values.hpp"
#include "support/error.hpp"

namespace warpdiff::input {

Error refusal(const std::string& where, const Json& given, std::string_view wanted);

Bits read_component(Scalar scalar, const Json& given, const std::string& where);

// `value` has its shape and type.
void read_contents(const Json& given, const std::string& where, Value& value);

}  // namespace warpdiff::input
