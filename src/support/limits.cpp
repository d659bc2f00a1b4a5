#include "support/limits.hpp"

#include <algorithm>
#include <charconv>
#include <map>

#include "support/error.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace warpdiff {

const Limits& default_limits() {
  static const Limits kDefaults = [] {
    // Beside a drawn array, the oracle and the results each need about as much memory again.
    constexpr std::uint64_t kCopiesOfDraw = 4;
    Limits limits{};
    limits[kMaxInputSize] = 256 << 20;
    limits[kMaxDrawSize] = usable_memory() / kCopiesOfDraw >> 20 << 20;  // in whole MiB
    limits[kMaxDraws] = 100'000;
    limits[kMaxDeviceMemory] = std::uint64_t{8} << 30;
    limits[kMaxThreads] = std::uint64_t{1} << 33;
    limits[kMaxSteps] = std::uint64_t{1} << 32;
    return limits;
  }();
  return kDefaults;
}

std::uint64_t parse_limit(Limit limit, std::string_view text, std::string_view origin) {
  const LimitTraits& traits = kLimitTraits.at(limit);
  const std::uint64_t value = traits.is_size ? parse_size(text, origin) : std::max(whole_number(text, origin), 0L);
  if (value != 0 && value <= traits.greatest) return value;
  throw Error("{} is {}, but must be from {} to {}", origin, quote(text), traits.is_size ? "1M" : "1",
              describe_limit(limit, traits.greatest));
}

std::string describe_limit(Limit limit, std::uint64_t value) {
  return kLimitTraits.at(limit).is_size ? describe_size(value) : std::to_string(value);
}

std::string describe_excess(const Limits& limits, Limit limit, std::string_view what) {
  const LimitTraits& traits = kLimitTraits.at(limit);
  return fmt::format("{}, which is past the limit of {} ({}, or {}, raises it)", what,
                     describe_limit(limit, limits.at(limit)), traits.option, traits.variable);
}

void refuse_past(const Limits& limits, Limit limit, std::string_view what) {
  throw Error("{}", describe_excess(limits, limit, what));
}

std::uint64_t parse_size(std::string_view text, std::string_view origin) {
  static const auto& kShifts = *new std::map<std::string_view, unsigned>{{"M", 20}, {"G", 30}, {"T", 40}};
  if (text == "0") return 0;
  std::uint64_t count = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), count);
  const auto unit = kShifts.find(text.substr(end - text.data()));
  if (failure != std::errc() || unit == kShifts.end() || count > UINT64_MAX >> unit->second)
    throw Error("{} is {}, but must be a size such as 512M or 4G, or 0 for none", origin, quote(text));
  return count << unit->second;
}

std::string describe_size(std::uint64_t bytes) {
  if (bytes == 0) return "0";
  return bytes % (1 << 30) == 0 ? fmt::format("{}G", bytes >> 30) : fmt::format("{}M", bytes >> 20);
}

}  // namespace warpdiff
