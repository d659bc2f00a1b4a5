// Who is at fault for a bug: the kernel, the oracle, the tolerance or the compiler.
#pragma once

#include "results/recording/recording.hpp"

namespace warpdiff::diagnosis {

enum class Cause : std::uint8_t {
  undefined_behaviour,
  order_dependent,
  logic_or_oracle,
  tolerance,
  compiler,
  kernel_stops,
  host_code,
  unknown,
};

inline constexpr std::array<std::string_view, 8> kCauseNames{
    "undefined-behaviour", "order-dependent", "logic-or-oracle", "tolerance", "compiler",
    "kernel-stops",        "host-code",       "unknown"};

constexpr std::string_view name_of(Cause cause) { return kCauseNames.at(static_cast<std::size_t>(cause)); }

struct Conclusion {
  Cause cause = Cause::unknown;
  std::string text;  // in plain words
  std::vector<std::string> remarks;
  bool blames_rounding = false;  // in the cause or in a remark
};

// What sets it apart from the simulator's run of the input as it was saved.
enum class Variant : std::uint8_t { simulator, schedule, poison, unfused, instrumented, shipped, unoptimised, debug };

// The trials of one variant.
struct Row {
  Variant variant = Variant::simulator;
  std::string name;
  unsigned runs = 0;
  unsigned showed = 0;  // the bug
  std::string outcome;
};

// A mismatch on one input.
struct Explanation {
  protocol::ComparisonRecord comparison;
  std::string pattern;                    // empty if there is none
  bool is_writer_from_other_run = false;  // one on the simulator, where that element was right
};

struct Diagnosis {
  Conclusion conclusion;
  std::vector<Row> table;
  std::optional<Explanation> smallest;
  std::optional<Explanation> largest;  // if an input with more elements shows it too
};

}  // namespace warpdiff::diagnosis
