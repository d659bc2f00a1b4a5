// An input's values as JSON, both ways and without loss. docs/formats.md gives the spellings.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <memory>

#include "input/values/source.hpp"

namespace warpdiff::input {

using Json = nlohmann::ordered_json;

Json values_to_json(const Input& input);

// JSON has no types, so they come from the draws. What a person typed is refused by name, never clamped.
// Throws an Error if `text` is not a JSON object. `origin` starts the message of every Error.
std::unique_ptr<Source> make_json_source(std::string_view text, std::string_view origin = {});

}  // namespace warpdiff::input
