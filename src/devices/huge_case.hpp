// A case on the simulator is huge once it has a buffer or an array of more than kHugeBytes. Such a case is often worth
// starting, since an offset that overflows shows in its first few blocks, and seldom worth finishing. So it may be cut
// short: it then stops, and is not judged.
//
// Its cost is counted as `work`, in units of about one simulated instruction of a warp. That is the same in every run.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "results/findings/finding.hpp"
#include "support/limits.hpp"

namespace warpdiff::devices {

struct CaseState;

// Every huge case may do this much work. It takes a fraction of a second.
inline constexpr std::uint64_t kFreeWork = 1 << 20;
inline constexpr std::uint64_t kUnlimitedWork = UINT64_MAX;

inline constexpr std::uint64_t kWorkPageBytes = 4096;
inline constexpr std::uint64_t kWorkOfPage = 32;  // for touching a page for the first time

struct HugeCase {
  bool is_huge = false;
  std::uint64_t largest_buffer = 0;
  std::uint64_t device_bytes = 0;  // that it has allocated since it became huge
  // Unless it is empty, this says which limit on memory the case is past. It then gets only the free work, and it may
  // fail, but not pass.
  std::string past_limit;
  // Unless it is empty, this says where a 32-bit offset has wrapped, and what that did.
  std::string wrap_before_failure;
};

// Adds that to a finding which a wrong offset may have caused.
void explain_wrap(const HugeCase& huge, Finding& finding);

// For memory that `limit` does not allow. Nothing is refused yet, since little of it may ever be touched.
void note_past_limit(CaseState& state, const Limits& limits, Limit limit);

// Stops the case without a verdict, unless it has stopped already. `why` completes "a huge case was cut short and not
// judged: ".
void cut_short(CaseState& state, std::string_view why);

// For work that the case is about to do. Past the free work, this stops a case that has failed already, and cuts one
// short that may not do so much. It then throws an Error, which the stopped case ignores.
void require_work(CaseState& state, std::uint64_t work);

// The first half of that: it stops only a case that has failed.
void stop_if_failed(CaseState& state);

// For a case with RunOptions::is_probe that is about to launch. It is discarded unless it is huge.
void stop_unless_huge(CaseState& state);

// For memory that the host cannot provide. A search then goes on to its next case, and anything else gets the error.
[[noreturn]] void refuse_huge_memory(CaseState& state, std::string_view error);

}  // namespace warpdiff::devices
