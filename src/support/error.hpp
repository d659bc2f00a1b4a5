// Exit statuses, and the exception for warpdiff's own failures. A bug in the code under test is never an Error: it is a
// Finding, and is returned as a value.
#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace warpdiff {

enum ExitStatus { kExitClean = 0, kExitFindings = 1, kExitError = 2 };

// warpdiff could not do its job. The message names the cause and, where there is one, the remedy.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  [[gnu::cold, gnu::noinline]] explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

}  // namespace warpdiff
