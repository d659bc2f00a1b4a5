// The program's targets, as WARPDIFF_TARGET registers them.
#pragma once

#include <string>
#include <vector>

namespace warpdiff {
class Case;
}

namespace warpdiff::engine {

struct Target {
  std::string name;
  void (*body)(Case&);
};

// In the order of their registration. Throws an Error if there is none, or two share a name.
const std::vector<Target>& targets();

// Throws an Error that lists the targets if none has the name.
const Target& target_named(std::string_view name);

std::string target_names();

}  // namespace warpdiff::engine
