// Bounds far above real use, so that a mistake meets a quick refusal and not the end of the machine's memory.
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
  const char* variable;
  const char* meaning;
  bool is_size;  // in bytes
  std::uint64_t greatest;
};

inline constexpr std::array<LimitTraits, kLimitCount> kLimitTraits{{
    {"--max-input-size", "WARPDIFF_MAX_INPUT_SIZE", "An input's file", true, 1 << 30},
    {"--max-draw-size", "WARPDIFF_MAX_DRAW_SIZE", "One drawn array", true, std::uint64_t{1} << 40},
    {"--max-draws", "WARPDIFF_MAX_DRAWS", "Draws in a case", false, UINT32_MAX},
    {"--max-device-memory", "WARPDIFF_MAX_DEVICE_MEMORY", "The simulator's memory", true, std::uint64_t{1} << 40},
    {"--max-threads", "WARPDIFF_MAX_THREADS", "Simulated threads in a launch", false, INT64_MAX},
    {"--max-steps", "WARPDIFF_MAX_STEPS", "Simulated warps and their loop iterations in a case", false, INT64_MAX},
}};

using Limits = std::array<std::uint64_t, kLimitCount>;

const Limits& default_limits();

// `origin` is the option or variable to name in the Error for a bad one.
std::uint64_t parse_limit(Limit limit, std::string_view text, std::string_view origin);
std::string describe_limit(Limit limit, std::uint64_t value);

// Throws an Error that says `what` is past the limit, and how to raise that.
[[noreturn]] void refuse_past(const Limits& limits, Limit limit, std::string_view what);

// Such as "512M" or "4G", in powers of 1,024.
std::uint64_t parse_size(std::string_view text, std::string_view origin);
std::string describe_size(std::uint64_t bytes);

}  // namespace warpdiff
