#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <cmath>

#include "input/format/json_values.hpp"
#include "input/values/choice.hpp"
#include "input/values/layout.hpp"
#include "input/values/tensor_edit.hpp"
#include "input/values/utf8.hpp"
#include "support/text.hpp"
#include "support/unicode.hpp"

namespace warpdiff::input {
namespace {

Json float_to_json(Scalar scalar, Bits bits) {
  const auto number = static_cast<double>(to_number(scalar, bits));
  if (std::isnan(number) && bits != from_number(scalar, NAN)) return fmt::format("nan:{:#x}", bits);
  std::string shortest = format_scalar(scalar, bits);
  if (!std::isfinite(number)) return shortest;
  const double readable = std::strtod(shortest.c_str(), nullptr);  // 0.1, not 0.10000000149011612
  return from_number(scalar, readable) == bits ? readable : number;
}

Json component_to_json(Scalar scalar, Bits bits) {
  if (scalar == Scalar::boolean) return bits != 0;
  if (is_float(scalar)) return float_to_json(scalar, bits);
  const Number number = to_number(scalar, bits);
  if (std::fabs(number) > 0x1p53L) return format_scalar(scalar, bits);  // most readers hold numbers as doubles
  return static_cast<std::int64_t>(number);
}

Json element_to_json(const Value& value, std::size_t element) {
  const auto [scalar, count] = value.type;
  if (count == 1) return component_to_json(scalar, value.component(element));
  Json components = Json::array();
  for (std::size_t i = 0; i < count; ++i) {
    components.push_back(component_to_json(scalar, value.component(element * count + i)));
  }
  return components;
}

Json value_to_json(const Value& value);

Json recipe_to_json(const Value& array) {
  Json segments = Json::array();
  for (const Segment& segment : array.recipe) {
    Value elements = empty_array(array.type);
    elements.data = segment.elements;
    Json& written = segments.emplace_back(Json{{"count", segment.count}});
    written[std::string(name_of(segment.pattern))] = value_to_json(elements);
    if (segment.seed != 0)
      written[has_period(segment.pattern) ? "period" : "seed"] = component_to_json(Scalar::u64, segment.seed);
    if (segment.skip != 0) written["skip"] = segment.skip;
  }
  return {{"recipe", segments}};
}

// The part of a tensor that starts at element `first`, and has the dimensions from that one on.
Json slices_to_json(const Value& tensor, std::size_t dimension, std::size_t first) {
  if (dimension == tensor.extents.rank()) return element_to_json(tensor, first);
  const Axis axis(tensor.extents, dimension);
  Json slices = Json::array();
  for (std::size_t index = 0; index < axis.extent; ++index)
    slices.push_back(slices_to_json(tensor, dimension + 1, first + index * axis.inner));
  return slices;
}

Json layout_to_json(const TensorLayout& layout) {
  return {{"strides", std::vector(layout.strides.begin(), layout.strides.end())}, {"offset", layout.offset}};
}

Json value_to_json(const Value& value) {
  if (value.shape == Shape::layout) return layout_to_json(layout_in(value));
  if (value.shape == Shape::list) {
    Json rows = Json::array();
    for (const Value& row : value.rows) rows.push_back(value_to_json(row));
    return rows;
  }
  if (value.is_recipe()) return recipe_to_json(value);
  if (value.is_tensor() && value.size() != 0) return slices_to_json(value, 0, 0);
  if (value.type.scalar == Scalar::character) return to_utf8(value);
  if (value.type.scalar == Scalar::text) {
    if (is_utf8(as_text(value.data))) return as_text(value.data);
    return {{"hex", fmt::format("{:02x}", fmt::join(value.data, ""))}};
  }
  if (holds_option_text(value)) return {{"option", value.option}, {"value", printable(as_text(value.data))}};
  if (value.shape == Shape::choice && value.data.empty()) return {{"option", value.option}};
  if (value.shape != Shape::array) return element_to_json(value, 0);
  Json elements = Json::array();
  for (std::size_t element = 0; element < value.size(); ++element) elements.push_back(element_to_json(value, element));
  return elements;
}

Json call_to_json(const Input& input) {
  Json values = Json::object();
  for (const Value& value : input.values) values[value.key()] = value_to_json(value);
  if (input.poison != kDefaultPoison) values["$poison"] = input.poison;
  if (input.schedule != 0) values["$schedule"] = component_to_json(Scalar::u64, input.schedule);
  return values;
}

}  // namespace

Json values_to_json(const Input& input) {
  Json values = call_to_json(input);
  if (input.multiprocessors != 0) values["$multiprocessors"] = input.multiprocessors;
  for (const Input& call : input.earlier) values["$earlier"].push_back(call_to_json(call));
  return values;
}

}  // namespace warpdiff::input
