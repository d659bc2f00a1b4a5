#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "results/findings/finding.hpp"

namespace warpdiff::report {

// How the search of one target stands at one moment.
struct TargetProgress {
  enum class State : std::uint8_t { waiting, starting, searching, shrinking, done, failed };

  std::string target;
  std::optional<DeviceKind> device;  // empty until a worker has opened one
  State state = State::waiting;
  unsigned workers = 0;
  std::uint64_t cases = 0;
  double seconds = 0;
  double rate = 0;  // cases a second, in the workers' latest reports
  std::uint64_t features = 0;
  std::uint64_t corpus = 0;
  std::uint64_t findings = 0;
  double seconds_since_progress = 0;  // of searching, since the last new corpus entry or finding
};

std::string to_json_line(const TargetProgress& progress, double unix_time, double elapsed_seconds);

}  // namespace warpdiff::report
