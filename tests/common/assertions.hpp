#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "support/error.hpp"

namespace warpdiff::test {

inline testing::AssertionResult contains(std::string_view text, std::string_view part) {
  if (text.find(part) != std::string_view::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << '"' << text << "\" lacks \"" << part << '"';
}

// The message of the Error that `action` throws, or an empty one. Other exceptions fail the test.
template <class Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

}  // namespace warpdiff::test
