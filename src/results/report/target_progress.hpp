#pragma once

#include <cstdint>
#include <string>

namespace warpdiff::report {

// Of one target, at one moment.
struct Progress {
  enum class State : std::uint8_t { waiting, starting, searching, shrinking, done, failed };

  std::string target;
  std::string device;
  State state = State::waiting;
  unsigned workers = 0;
  std::uint64_t cases = 0;
  double seconds = 0;
  double rate = 0;  // cases a second, lately
  std::uint64_t features = 0;
  std::uint64_t corpus = 0;
  std::uint64_t findings = 0;
  double seconds_since_progress = 0;  // of searching
};

std::string to_json_line(const Progress& progress, double unix_time, double elapsed_seconds);

}  // namespace warpdiff::report
