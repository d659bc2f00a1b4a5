#include "ptx/line_table.hpp"

namespace warpdiff::ptx {
namespace {

Location parse_position(Lexer& lexer) {
  Location location;
  for (unsigned* part : {&location.file, &location.line, &location.column}) {
    *part = static_cast<unsigned>(lexer.expect_integer());
  }
  return location;
}

// LLVM writes bytes outside ASCII as three octal digits.
std::string unescape(std::string_view quoted) {
  const auto is_octal = [&](std::size_t at) { return at < quoted.size() && quoted[at] >= '0' && quoted[at] <= '7'; };
  std::string text;
  for (std::size_t at = 1; at + 1 < quoted.size(); ++at) {
    if (quoted[at] == '\\' && is_octal(at + 1) && is_octal(at + 2) && is_octal(at + 3)) {
      text += static_cast<char>(std::stoi(std::string(quoted.substr(at + 1, 3)), nullptr, 8));
      at += 3;
    } else {
      if (quoted[at] == '\\') ++at;
      text += quoted[at];
    }
  }
  return text;
}

}  // namespace

void LineTable::parse_file(Lexer& lexer) {
  const auto index = static_cast<unsigned>(lexer.expect_integer());
  module_.files[index] = unescape(lexer.expect(Token::kString, "a file name"));
  while (lexer.take_if(",")) lexer.expect_integer();  // its time stamp and size
}

void LineTable::parse_section(Lexer& lexer) {
  const bool holds_names = lexer.take().text == ".debug_str";
  lexer.expect("{");
  std::string* name = nullptr;
  while (!lexer.take_if("}")) {
    if (name != nullptr && lexer.peek().kind == Token::kNumber) {
      const auto letter = static_cast<char>(lexer.expect_integer());
      if (letter != '\0') *name += letter;
      continue;
    }
    const Token token = lexer.take();
    if (holds_names && lexer.take_if(":")) name = &strings_[std::string(token.text)];
  }
}

void LineTable::parse_loc(Lexer& lexer) {
  Location location = parse_position(lexer);
  if (lexer.take_if(",")) {
    lexer.expect("function_name");
    location.inlined_function = lexer.take().text;
    if (lexer.take_if("+")) lexer.expect_integer();
    lexer.expect(",");
    lexer.expect("inlined_at");
    const Location caller = parse_position(lexer);
    const auto seen = latest_at_.find({caller.file, caller.line, caller.column});
    location.inlined_at = seen != latest_at_.end() ? seen->second : intern(caller);
  }
  const LocationId id = intern(location);
  latest_at_[{location.file, location.line, location.column}] = id;
  if (location.line != 0) current_ = id;  // line 0 marks code that the compiler generated or merged
}

void LineTable::finish() {
  for (Location& location : module_.locations) {
    const auto name = strings_.find(location.inlined_function);
    if (name != strings_.end()) location.inlined_function = name->second;
  }
}

LocationId LineTable::intern(const Location& location) {
  const auto [entry, is_new] = ids_.try_emplace(location, static_cast<LocationId>(module_.locations.size()));
  if (is_new) module_.locations.push_back(location);
  return entry->second;
}

}  // namespace warpdiff::ptx
