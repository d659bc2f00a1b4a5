// Reads .file, .loc and .section, which together say where each instruction came from.
#pragma once

#include <tuple>

#include "ptx/lexer.hpp"
#include "ptx/tree.hpp"

namespace warpdiff::ptx {

// Each parse function starts just after its directive's name.
class LineTable {
 public:
  explicit LineTable(Module& module) : module_(module) {}

  void parse_file(Lexer& lexer);
  void parse_section(Lexer& lexer);
  void parse_loc(Lexer& lexer);

  void begin_function() { current_ = 0; }
  LocationId current() const { return current_; }

  // Replaces labels by the function names that they stand for, which come last in the text.
  void finish();

 private:
  using Position = std::tuple<unsigned, unsigned, unsigned>;
  LocationId intern(const Location& location);

  Module& module_;
  LocationId current_ = 0;
  std::map<Location, LocationId> ids_;
  std::map<Position, LocationId> latest_at_;  // inlined_at names a position, and means its latest .loc
  std::map<std::string, std::string> strings_;
};

}  // namespace warpdiff::ptx
