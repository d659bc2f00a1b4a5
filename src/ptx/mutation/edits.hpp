// The small faults that can be planted in a function. A *kernel mutant* is one fault as a programmer would make it, in
// one place of the source. The compiler may have copied that place many times, by unrolling, by inlining or for a
// template, so a mutant is a set of *edits*, each of which replaces one instruction. Its edits have the same key, in
// every function, module and process.
#pragma once

#include <functional>

#include "ptx/tree.hpp"

namespace warpdiff::ptx {

// Where in the user's source an instruction comes from.
struct Origin {
  enum class Author : std::uint8_t {
    user,
    wrapper,  // a thin function that the line calls, such as atomicAdd or fmaxf
    library,  // one with algorithms of its own, of which only the synchronisation is changed
  };

  std::string file;  // empty without line information
  unsigned line = 0;
  unsigned column = 0;
  std::string statement;  // the lines of the statement that starts there; empty if they cannot be read
  Author author = Author::user;
};

// Returns nothing for code that must stay as it is.
using FindOrigin = std::function<std::optional<Origin>(LocationId)>;

struct Edit {
  std::uint64_t key = 0;
  std::size_t position = 0;  // in the function's body
  std::vector<Statement> replacement;
  bool is_equivalent = false;  // it provably changes no result

  // These describe the mutant. Without line information, the origin has the line and the text of the PTX.
  std::shared_ptr<const Origin> origin;
  std::string_view kind;
  std::string change;
};

std::vector<Edit> find_edits(const Function& function, const FindOrigin& find_origin);

// Makes those of the function's edits that have the key. Returns whether there were any. The positions of all its edits
// are then out of date.
bool apply_edits(Function& function, const std::vector<Edit>& edits, std::uint64_t key);

}  // namespace warpdiff::ptx
