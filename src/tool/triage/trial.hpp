#pragma once

#include "results/report/diagnosis.hpp"

namespace warpdiff::diagnosis {

using protocol::ComparisonRecord;

// One run of a bug's input, in a process of its own.
struct Trial {
  Variant variant = Variant::simulator;
  std::string why_not_run;
  std::string device;
  std::uint8_t poison = 0;
  std::vector<Finding> findings;           // without warnings, unless the bug is one
  std::optional<ComparisonRecord> result;  // of the comparison that the bug fails, if it is a mismatch
  std::string other_source;                // as in a Recording

  bool has_run() const { return why_not_run.empty(); }
};

// Whether both end alike, with the same values. The poison of unwritten memory, and an order that the comparison
// ignores, make no difference.
bool agree(const Trial& a, const Trial& b);

// Whether a float is off by a share of the largest expected value that rounding hardly ever reaches.
bool has_gross_error(const ComparisonRecord& record);

// How far rounding alone moves each value of a result: what fusing multiplies with adds does to it, and the last bits.
class Rounding {
 public:
  explicit Rounding(std::span<const Trial> trials);

  bool explains(const Trial& a, const Trial& b) const;
  bool explains_failure(const Trial& trial) const;

 private:
  bool covers(const input::Elements& actual, const input::Elements& other, std::size_t component) const;

  std::vector<input::Number> spread_;  // by component; empty if fusing changes no value
  input::Number scale_ = 0;            // the largest finite magnitude
  bool decides_outcome_ = false;       // fusing changes how the case ends
};

}  // namespace warpdiff::diagnosis
