// The limits that the user can set. The defaults are far above normal use: they make a mistake fail quickly with an
// Error, before it exhausts the machine's memory.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace warpdiff {

enum Limit : std::uint8_t {
  kMaxInputSize,
  kMaxDrawSize,
  kMaxDraws,
  kMaxDeviceMemory,
  kMaxThreads,
  kMaxSteps,
  kLimitCount
};

struct LimitTraits {
  const char* option;
  const char* variable;    // of the environment
  const char* meaning;     // for --help
  bool is_size;            // a number of bytes, and not a count
  std::uint64_t greatest;  // the highest value that the user may set
};

inline constexpr std::array<LimitTraits, kLimitCount> kLimitTraits{{
    {.option = "--max-input-size",
     .variable = "WARPDIFF_MAX_INPUT_SIZE",
     .meaning = "Size of an input file",
     .is_size = true,
     .greatest = 1 << 30},
    {.option = "--max-draw-size",
     .variable = "WARPDIFF_MAX_DRAW_SIZE",
     .meaning = "Size of one drawn array",
     .is_size = true,
     .greatest = std::uint64_t{1} << 40},
    {.option = "--max-draws",
     .variable = "WARPDIFF_MAX_DRAWS",
     .meaning = "Draws in a case",
     .is_size = false,
     .greatest = UINT32_MAX},
    {.option = "--max-device-memory",
     .variable = "WARPDIFF_MAX_DEVICE_MEMORY",
     .meaning = "Size of the simulator's device memory",
     .is_size = true,
     .greatest = std::uint64_t{1} << 40},
    {.option = "--max-threads",
     .variable = "WARPDIFF_MAX_THREADS",
     .meaning = "Simulated threads in a launch",
     .is_size = false,
     .greatest = INT64_MAX},
    {.option = "--max-steps",
     .variable = "WARPDIFF_MAX_STEPS",
     .meaning = "Simulated warps and their loop iterations in a case",
     .is_size = false,
     .greatest = INT64_MAX},
}};

using Limits = std::array<std::uint64_t, kLimitCount>;

const Limits& default_limits();

// `origin` is the option or environment variable that the text came from. The Error for an invalid value names it.
std::uint64_t parse_limit(Limit limit, std::string_view text, std::string_view origin);
std::string describe_limit(Limit limit, std::uint64_t value);

// Says that `what` is past the limit, and which option raises the limit. The second function throws that as an Error.
std::string describe_excess(const Limits& limits, Limit limit, std::string_view what);
[[noreturn]] void refuse_past(const Limits& limits, Limit limit, std::string_view what);

// Read and write a size such as "512M" or "4G". The units are powers of 1,024.
std::uint64_t parse_size(std::string_view text, std::string_view origin);
std::string describe_size(std::uint64_t bytes);

}  // namespace warpdiff
