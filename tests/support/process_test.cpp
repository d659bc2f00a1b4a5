#include "support/process.hpp"

#include <gtest/gtest.h>

#include <csignal>
#include <cstdlib>

#include "support/error.hpp"

namespace warpdiff::test {
namespace {

// What is captured from a command that prints to both streams, and what reaches this process's standard error.
std::pair<std::string, std::string> outputs_with(StandardError standard_error) {
  testing::internal::CaptureStderr();
  const Captured ran = run_captured({"sh", "-c", "echo out; echo error >&2"}, {.standard_error = standard_error});
  return {ran.output, testing::internal::GetCapturedStderr()};
}

TEST(RunCaptured, StandardErrorGoesWhereItIsAskedTo) {
  using Outputs = std::pair<std::string, std::string>;
  EXPECT_EQ(outputs_with(StandardError::captured), Outputs("out\nerror\n", ""));
  EXPECT_EQ(outputs_with(StandardError::inherited), Outputs("out\n", "error\n"));
  EXPECT_EQ(outputs_with(StandardError::discarded), Outputs("out\n", ""));
}

TEST(RunCaptured, AVariableIsUnsetOnlyForTheCommand) {
  setenv("WARPDIFF_TEST_VARIABLE", "set", 1);
  const std::vector<std::string> command{"sh", "-c", "echo ${WARPDIFF_TEST_VARIABLE-unset}"};
  EXPECT_EQ(run_captured(command, {.unset_variables = {"WARPDIFF_TEST_VARIABLE"}}).output, "unset\n");
  EXPECT_EQ(run_captured(command).output, "set\n");
  unsetenv("WARPDIFF_TEST_VARIABLE");
}

TEST(RunCaptured, ItSaysHowTheCommandEnded) {
  EXPECT_TRUE(run_captured({"true"}).end.succeeded());
  EXPECT_EQ(run_captured({"sh", "-c", "exit 3"}).end.exit_status, 3);
  EXPECT_EQ(run_captured({"sh", "-c", "kill -KILL $$"}).end.signal, SIGKILL);
  const Captured missing = run_captured({"warpdiff-no-such-command"});
  EXPECT_EQ(missing.end.exit_status, kExitError);
  EXPECT_NE(missing.output.find("cannot run warpdiff-no-such-command"), std::string::npos);
}

TEST(RunCaptured, OutputMayBeLargerThanAPipeHolds) {
  EXPECT_EQ(run_captured({"head", "-c", "1000000", "/dev/zero"}).output.size(), 1'000'000U);
}

}  // namespace
}  // namespace warpdiff::test
