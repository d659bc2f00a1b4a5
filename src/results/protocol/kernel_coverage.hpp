// Device coverage on its way from a campaign's workers to its summary.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

namespace warpdiff::protocol {

// The edges that one kernel's launches took.
struct Footprint {
  std::uint32_t kernel = 0;   // counted in the order of registration
  std::string name;           // mangled
  unsigned architecture = 0;  // of the device, which decides the PTX
  std::set<std::uint32_t> slots;
  std::string why_incomplete;  // if it also ran without its edges being counted
};

// By file and line, whether it ran. Only lines that have instructions are in it.
using SourceLines = std::map<std::string, std::map<unsigned, bool>>;

// A footprint, or the lack of one, in terms of the source.
struct KernelCoverage {
  std::string name;
  std::string file;  // empty if unknown
  unsigned line = 0;
  bool is_library = false;
  bool may_have_run = false;
  std::string why_not_collected;  // if set, a line that is not known to have run may have
  SourceLines lines;              // the user's, those of its callees too
};

}  // namespace warpdiff::protocol
