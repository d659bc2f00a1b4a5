#include "tool/export/literals.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "support/text.hpp"

namespace warpdiff::exporting {

using input::Scalar;

namespace {

constexpr std::size_t kLongestLine = 100;

// One character of a string literal.
std::string escaped(char letter) {
  if (letter == '\n') return "\\n";
  if (letter == '"' || letter == '\\' || letter == '?') return {'\\', letter};  // two ? might start a trigraph
  if (letter >= ' ' && letter <= '~') return {letter};
  // Octal, since a hex escape would also take the digits that follow it.
  return fmt::format("\\{:03o}", static_cast<unsigned char>(letter));
}

}  // namespace

std::string string_literal(std::string_view text, std::string_view indent) {
  std::string literal = "\"";
  std::size_t line_start = 0;
  for (const char letter : text) {
    const std::size_t length = literal.size() - line_start;
    if (length >= kLongestLine || literal.ends_with("\\n") || (length >= kLongestLine - 20 && literal.ends_with(' '))) {
      literal += fmt::format("\"\n{}\"", indent);
      line_start = literal.size();
    }
    literal += escaped(letter);
  }
  return literal + '"';
}

std::string raw_literal(std::string_view text) {
  std::string delimiter = "text";
  for (unsigned number = 2; text.find(')' + delimiter) != std::string_view::npos; ++number)
    delimiter = fmt::format("text{}", number);
  return fmt::format("R\"{0}(\n{1}){0}\"", delimiter, text);
}

std::string comment(std::string_view text, std::string_view indent) {
  std::string lines;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    std::string line = printable(text.substr(0, end));
    line.erase(line.find_last_not_of(' ') + 1);
    if (line.ends_with('\\') || line.ends_with("?\?/")) line += '.';  // or the comment would go on in the next line
    lines += fmt::format("{}//{}{}\n", indent, line.empty() ? "" : " ", line);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

std::string identifier(std::string_view name) {
  std::string word;
  for (const char letter : name) {
    if (letter > 0 && std::isalnum(letter) != 0) {
      word += letter;
    } else if (!word.empty() && !word.ends_with('_')) {
      word += '_';
    }
  }
  if (word.ends_with('_')) word.pop_back();
  return word;
}

std::string_view type_name(Scalar scalar) {
  constexpr std::array<std::string_view, input::kScalarTraits.size()> kNames{
      "uint8_t",       "uint8_t", "uint8_t",  "int8_t",        "uint8_t",       "int16_t",
      "uint16_t",      "int32_t", "uint32_t", "int64_t",       "uint64_t",      "__half",
      "__nv_bfloat16", "float",   "double",   "__nv_fp8_e4m3", "__nv_fp8_e5m2", "uint32_t"};
  return kNames.at(static_cast<std::size_t>(scalar));
}

Scalar as_bits(Scalar scalar) {
  switch (input::size_of(scalar)) {
    case 1: return Scalar::u8;
    case 2: return Scalar::u16;
    case 4: return Scalar::u32;
    default: return Scalar::u64;
  }
}

bool is_narrow_float(Scalar scalar) { return input::is_float(scalar) && input::size_of(scalar) < sizeof(float); }

bool is_spelled_exactly(const input::Elements& elements) {
  const Scalar scalar = elements.type.scalar;
  if (scalar != Scalar::f32 && scalar != Scalar::f64) return input::is_integer(scalar) || scalar == Scalar::boolean;
  for (std::size_t index = 0; index < elements.count * elements.type.components; ++index) {
    const input::Bits bits = input::load(scalar, elements.data, index);
    if (std::isnan(input::to_number(scalar, bits)) && bits != input::from_number(scalar, NAN)) return false;
  }
  return true;
}

std::string number_literal(Scalar scalar, input::Bits bits) {
  const input::Number number = input::to_number(scalar, bits);
  if (!input::is_float(scalar)) {
    if (scalar == Scalar::i64 && bits == input::sign_bit(scalar)) return "INT64_MIN";
    if (input::traits(scalar).is_signed) return std::to_string(static_cast<std::int64_t>(number));
    return fmt::format("{}{}", bits, bits > INT64_MAX ? "u" : "");
  }
  if (std::isnan(number)) return "NAN";
  if (std::isinf(number)) return number < 0 ? "-INFINITY" : "INFINITY";
  std::string text = scalar == Scalar::f64 ? fmt::format("{}", static_cast<double>(number))
                                           : fmt::format("{}", static_cast<float>(number));
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return scalar == Scalar::f64 ? text : text + 'f';
}

std::string extents_literal(const Extents& extents) { return fmt::format("{{{}}}", fmt::join(extents, ", ")); }

std::string layout_literal(const TensorLayout& layout) {
  return fmt::format("{{/*shape*/ {}, /*strides*/ {}, /*offset*/ {}}}", extents_literal(layout.shape),
                     extents_literal(layout.strides), layout.offset);
}

std::string array_definition(std::string_view name, const input::Elements& elements, bool in_hex) {
  const auto [scalar, width] = elements.type;
  std::vector<std::string> lines(1);
  for (std::size_t index = 0; index < elements.count * width; ++index) {
    const bool starts_element = index % width == 0;
    const bool may_break_line = starts_element || width > 4;
    if (may_break_line && lines.back().size() >= kLongestLine) lines.emplace_back();
    std::string& line = lines.back();
    if (!line.empty()) line += starts_element && width > 1 ? "  " : " ";
    const input::Bits bits = input::load(scalar, elements.data, index);
    line += in_hex ? fmt::format("{:#0{}x}", bits, 2 + 2 * input::size_of(scalar)) : number_literal(scalar, bits);
    line += ',';
  }
  if (!lines.back().empty()) lines.back().pop_back();

  const Scalar number_type = is_narrow_float(scalar) ? Scalar::f32 : scalar;
  const std::string_view line_break = lines.size() > 1 ? "\n      " : "";
  return fmt::format("  static const {} {}[] = {{{}{}}};\n", type_name(in_hex ? as_bits(scalar) : number_type), name,
                     line_break, fmt::join(lines, line_break));
}

}  // namespace warpdiff::exporting
