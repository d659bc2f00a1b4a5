#include "results/findings/finding.hpp"

#include <gtest/gtest.h>

namespace warpdiff {
namespace {

TEST(Finding, AJointPlaceIsTheSameWhicheverSideComesFirst) {
  const Place load{.file = "a.cu", .line = 3, .key = 11};
  const Place store{.file = "a.cu", .line = 9, .key = 5};
  EXPECT_EQ(joint_place(load, store).key, joint_place(store, load).key);
  EXPECT_EQ(joint_place(store, load).line, 3U);
}

}  // namespace
}  // namespace warpdiff
