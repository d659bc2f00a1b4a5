#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <string>

#ifndef WARPDIFF_TOOL
#define WARPDIFF_TOOL kWarpdiffTool
constexpr const char* kWarpdiffTool = "TOOL_PATH";
#endif

TEST(WarpdiffDeathTest, TEST_NAME) {
  const char* program = "PROGRAM_PATH";
  const char input[] =  // in warpdiff's binary format
      "SAVED_INPUT";
  const std::string values = testing::TempDir() + "TEST_NAME_" + std::to_string(getpid());
  std::ofstream(values).write(input, sizeof input - 1);
  EXPECT_EXIT(execlp(WARPDIFF_TOOL, "warpdiff", "replay", program, values.c_str(), "--json", "OPTIONS", nullptr),
              testing::ExitedWithCode(0), "");
  unlink(values.c_str());
}
