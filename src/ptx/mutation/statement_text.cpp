#include "ptx/mutation/statement_text.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdlib>

#include "ptx/mutation/data_flow.hpp"
#include "support/prefixes.hpp"

namespace warpdiff::ptx {
namespace {

using Tokens = std::vector<std::string_view>;

bool is_word_letter(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_'; }
bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_word(std::string_view token) { return is_word_letter(token.front()); }

std::size_t length_of_number(std::string_view text) {
  std::size_t length = 1;
  for (; length < text.size(); ++length) {
    const bool is_sign_of_exponent = (text[length] == '-' || text[length] == '+') && !text.starts_with("0x") &&
                                     (text[length - 1] == 'e' || text[length - 1] == 'E');
    if (!is_word_letter(text[length]) && text[length] != '.' && text[length] != '\'' && !is_sign_of_exponent) break;
  }
  return length;
}

std::size_t length_of_token(std::string_view text) {
  if (is_digit(text[0]) || (text.size() > 1 && text[0] == '.' && is_digit(text[1]))) return length_of_number(text);
  if (is_word(text)) return std::find_if_not(text.begin(), text.end(), is_word_letter) - text.begin();
  if (text[0] == '"' || text[0] == '\'') {
    std::size_t end = 1;
    while (end < text.size() && text[end] != text[0]) end += text[end] == '\\' ? 2 : 1;
    return std::min(end + 1, text.size());
  }
  if (starts_with_any(text, {"<<=", ">>="})) return 3;
  const bool is_pair = starts_with_any(text, {"<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "++", "--", "->",
                                              "::", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "//"});
  return is_pair ? 2 : 1;
}

Tokens tokens_of(std::string_view text, bool is_python) {
  Tokens tokens;
  while (!text.empty()) {
    std::size_t length = 1;
    if (text.starts_with(is_python ? "#" : "//")) {
      length = text.find('\n');
    } else if (!is_python && text.starts_with("/*")) {
      length = std::min(text.find("*/", 2), text.size()) + 2;
    } else if (std::isspace(static_cast<unsigned char>(text[0])) == 0) {
      length = length_of_token(text);
      tokens.push_back(text.substr(0, length));
    }
    text.remove_prefix(std::min(length, text.size()));
  }
  return tokens;
}

int change_of_depth(std::string_view token) {
  if (token == "(" || token == "[") return 1;
  return token == ")" || token == "]" ? -1 : 0;
}

// The index of the token that closes the template arguments which start at `open`. 0 if that is a comparison.
std::size_t end_of_template(const Tokens& tokens, std::size_t open) {
  if (open == 0 || !is_word(tokens[open - 1]) || tokens[open - 1].end() != tokens[open].begin()) return 0;
  std::size_t depth = 0;
  for (std::size_t index = open; index < tokens.size(); ++index) {
    const std::string_view token = tokens[index];
    if (token == "<") {
      ++depth;
    } else if (token == ">" || token == ">>") {
      if (depth <= token.size()) return index;
      depth -= token.size();
    } else if (!is_word(token) && !is_one_of(token, {"::", ",", "*", "&", "/", "+", "-"})) {
      return 0;
    }
  }
  return 0;
}

Tokens without_template_arguments(const Tokens& tokens) {
  Tokens kept;
  for (std::size_t index = 0; index < tokens.size(); ++index) {
    const std::size_t end = tokens[index] == "<" ? end_of_template(tokens, index) : 0;
    if (end != 0) {
      index = end;
    } else {
      kept.push_back(tokens[index]);
    }
  }
  return kept;
}

std::optional<double> number_of(std::string_view token) {
  if (token.size() == 3 && token[0] == '\'') return token[1];
  if (!is_digit(token[0]) && (token[0] != '.' || token.size() == 1)) return std::nullopt;
  std::string digits(token);
  std::erase(digits, '\'');
  return std::strtod(digits.c_str(), nullptr);
}

bool is_relation(std::string_view token) { return is_one_of(token, {"<", "<=", ">", ">=", "==", "!="}); }

bool ends_operand(std::string_view token) {
  return is_relation(token) || token.ends_with('=') ||
         is_one_of(token, {"&&", "||", "&", "|", "?", ":", ",", ";", "{", "}", "and", "or", "not", "if", "elif", "else",
                           "while", "return", "assert"});
}

// The tokens of the operand on one side of a relation. `step` is -1 for the left one, and 1 for the right.
Tokens operand_beside(const Tokens& tokens, std::size_t relation, int step) {
  Tokens operand;
  int depth = 0;
  for (std::size_t index = relation + step; index < tokens.size(); index += step) {
    depth += step * change_of_depth(tokens[index]);
    if (depth < 0 || (depth == 0 && ends_operand(tokens[index]))) break;
    operand.push_back(tokens[index]);
  }
  if (step < 0) std::reverse(operand.begin(), operand.end());
  return operand;
}

// As it is written, but on one line.
std::string text_of(const Tokens& operand) {
  std::string text(operand.front().begin(), operand.back().end());
  std::replace(text.begin(), text.end(), '\n', ' ');
  return text;
}

std::vector<StatementText::Comparison> comparisons_in(const Tokens& tokens) {
  std::vector<StatementText::Comparison> comparisons;
  bool is_in_header = false;
  int depth = 0;
  for (std::size_t index = 0; index < tokens.size(); ++index) {
    depth += change_of_depth(tokens[index]);
    if (tokens[index] == "for" || tokens[index] == "while") is_in_header = true;
    if (tokens[index] == ")" && depth == 0) is_in_header = false;
    if (!is_relation(tokens[index])) continue;
    const Tokens left = operand_beside(tokens, index, -1);
    const Tokens right = operand_beside(tokens, index, 1);
    if (left.empty() || right.empty()) continue;
    const std::optional<double> on_left = left.size() == 1 ? number_of(left.front()) : std::nullopt;
    const std::optional<double> on_right = right.size() == 1 ? number_of(right.front()) : std::nullopt;
    comparisons.push_back({.left = text_of(left),
                           .relation = std::string(tokens[index]),
                           .right = text_of(right),
                           .number = on_left ? on_left : on_right,
                           .is_number_left = on_left.has_value(),
                           .is_in_loop_header = is_in_header});
  }
  return comparisons;
}

bool is_maths_function(std::string_view name) {
  name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
  if (name.ends_with('f') && name != "erf") name.remove_suffix(1);
  if (name.starts_with('h') && name != "hypot") name.remove_prefix(name.starts_with("h2") ? 2 : 1);
  return is_one_of(name, {"exp",   "exp2",   "exp10",  "expm1",   "log",    "log2",  "log10",  "log1p",    "pow",
                          "sin",   "cos",    "tan",    "sinh",    "cosh",   "tanh",  "asin",   "acos",     "atan",
                          "atan2", "asinh",  "acosh",  "atanh",   "sinpi",  "cospi", "sincos", "sincospi", "erf",
                          "erfc",  "erfinv", "lgamma", "tgamma",  "cbrt",   "hypot", "fmod",   "normcdf",  "remainder",
                          "round", "ldexp",  "frexp",  "sigmoid", "softmax"});
}

bool is_macro_name(std::string_view name) {
  return name.size() > 2 && !is_digit(name[0]) && std::all_of(name.begin(), name.end(), [](char letter) {
           return (letter >= 'A' && letter <= 'Z') || is_digit(letter) || letter == '_';
         });
}

}  // namespace

bool is_unfinished_statement(std::string_view text) {
  const Tokens tokens = tokens_of(text, /*is_python=*/false);
  if (tokens.empty()) return false;
  int depth = 0;
  for (const std::string_view token : tokens) depth += change_of_depth(token);
  const bool has_header = is_one_of(tokens.front(), {"if", "for", "while", "else", "}"});
  return depth > 0 ||
         !(is_one_of(tokens.back(), {";", "{", "}", "else", "do"}) || (has_header && tokens.back() == ")"));
}

StatementText::StatementText(std::string_view text, bool is_python) : is_python_(is_python), is_opaque_(text.empty()) {
  Tokens tokens = tokens_of(text, is_python);
  if (!is_python) tokens = without_template_arguments(tokens);
  tokens_.assign(tokens.begin(), tokens.end());
  comparisons_ = comparisons_in(tokens);
  for (std::size_t index = 1; index < tokens.size(); ++index) {
    if (tokens[index] != "(") continue;
    calls_maths_ |= is_maths_function(tokens[index - 1]);
    is_opaque_ |= !is_python && is_macro_name(tokens[index - 1]);
  }
}

unsigned StatementText::count(std::initializer_list<std::string_view> operators) const {
  const auto is_counted = [&](std::string_view token) {
    if (token == "++" || token == "--" || token == "//" || (token.ends_with('=') && !is_relation(token)))
      token.remove_suffix(1);
    return is_one_of(token, operators);
  };
  const auto found = static_cast<unsigned>(std::count_if(tokens_.begin(), tokens_.end(), is_counted));
  return is_python_ ? std::min(found + (is_opaque_ ? 1 : 0), 1U) : std::max(found, is_opaque_ ? 1U : 0U);
}

bool StatementText::mentions(std::initializer_list<std::string_view> parts) const {
  return std::any_of(tokens_.begin(), tokens_.end(), [&](const std::string& token) {
    return std::any_of(parts.begin(), parts.end(),
                       [&](std::string_view part) { return token.find(part) != std::string::npos; });
  });
}

bool StatementText::has_number(double number) const {
  return std::any_of(tokens_.begin(), tokens_.end(), [&](const std::string& token) {
    const std::optional<double> written = number_of(token);
    // A float holds its literal to 24 bits.
    return written && std::abs(*written - std::abs(number)) <= *written * 0x1p-23;
  });
}

bool StatementText::assigns_to_element() const {
  return std::adjacent_find(tokens_.begin(), tokens_.end(), [](const std::string& one, const std::string& next) {
           return one == "]" && next.ends_with('=') && !is_relation(next);
         }) != tokens_.end();
}

bool StatementText::tests_truth() const {
  const auto starts_condition = [](const std::string& token) {
    return is_one_of(token, {"if", "elif", "?", "&&", "||", "and", "or"});
  };
  const auto is_branch_test = [](const Comparison& one) { return !one.is_in_loop_header; };
  return std::count_if(tokens_.begin(), tokens_.end(), starts_condition) >
         std::count_if(comparisons_.begin(), comparisons_.end(), is_branch_test);
}

bool StatementText::has_token(std::string_view token) const {
  return std::find(tokens_.begin(), tokens_.end(), token) != tokens_.end();
}

}  // namespace warpdiff::ptx
