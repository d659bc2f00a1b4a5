#include "harness/run/fiber.hpp"

#include <gtest/gtest.h>

#include <exception>
#include <string>

namespace warpdiff::test {
namespace {

using harness::Fiber;

TEST(Fiber, EachGoesOnWhereItStopped) {
  std::string steps;
  Fiber thread;
  Fiber second(
      [&] {
        for (char letter = 'a';; ++letter) {
          steps += letter;
          second.switch_to(thread);
        }
      },
      /*index=*/1);
  Fiber first(
      [&] {
        for (char digit = '1';; ++digit) {
          steps += digit;
          first.switch_to(second);
        }
      },
      /*index=*/0);
  for (int round = 0; round < 3; ++round) thread.switch_to(first);
  EXPECT_EQ(steps, "1a2b3c");
}

TEST(Fiber, AnAbandonedOneStartsAfreshWithoutItsException) {
  int starts = 0;
  Fiber thread;
  Fiber fiber(
      [&] {
        EXPECT_FALSE(std::current_exception());
        ++starts;
        try {
          throw int{starts};
        } catch (int) {
          fiber.abandon_for(thread);
        }
      },
      /*index=*/0);
  thread.switch_to(fiber);
  thread.switch_to(fiber);
  EXPECT_EQ(starts, 2);
  EXPECT_FALSE(std::current_exception());
}

}  // namespace
}  // namespace warpdiff::test
