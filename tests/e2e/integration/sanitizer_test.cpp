// Host AddressSanitizer and UBSan, from CMake and from the tool.
#include "sandbox.hpp"

namespace warpdiff::test {
namespace {

class Sanitized : public OnEachDevice {
 protected:
  void expect_crash(const std::string& target, const std::string& values, const std::string& report) const {
    write("input.json", values);
    const Ran ran = replay("sanitized_targets", {"input.json", "--target", target});
    ASSERT_EQ(ran.status, 1) << ran;
    EXPECT_EQ(ran.findings()[0]["kind"], "host-crash");
    EXPECT_THAT(ran.err, HasSubstr(report));
    if (!has_host_lines()) return;
    EXPECT_THAT(ran.err, HasSubstr("host_bugs.cu:"));
  }
};

TEST_P(Sanitized, AHeapOverflowIsAHostCrash) {
  expect_crash("reads_past_a_vector", R"({"index": 4})", "heap-buffer-overflow");
}

TEST_P(Sanitized, UndefinedBehaviourIsAHostCrash) {
  expect_crash("shifts_too_far", R"({"bits": 32})", "exponent 32 is too large");
}

TEST_P(Sanitized, ASoundTargetIsClean) {
  const Ran ran = fuzz("sanitized_targets", "sound", 2000);
  EXPECT_EQ(ran.status, 0) << ran;
  EXPECT_EQ(ran.target()["cases"], 2000);
  EXPECT_GT(ran.target()["discarded"], 0);
}

WARPDIFF_ON_EACH_DEVICE(Sanitized);

class Sanitize : public Sandbox {};

TEST_F(Sanitize, TheShadowGapIsLeftToTheDriver) {
  const Ran ran = run({"ASAN_OPTIONS=help=1", program("sanitized_targets"), "-help=1"});
  EXPECT_THAT(ran.err, testing::ContainsRegex("protect_shadow_gap\n[^\n]*Current Value: false"));
}

TEST_F(Sanitize, AKernelsStrayAddressIsNoHostCrash) {
  for (const char* values : {R"({"place": 0})", R"({"place": 1})"}) {
    write("input.json", values);
    const Ran ran = replay("sanitized_targets", {"input.json", "--target", "kernel_strays"});
    ASSERT_EQ(ran.findings().size(), 1) << ran;
    EXPECT_EQ(ran.findings()[0]["kind"], "out-of-bounds") << ran;
  }
}

TEST_F(Sanitize, ACachedProgramIsBuiltApartForEachChoice) {
  write("my code/program.cu", R"(
    int main(int count, char**) {
      int* volatile freed = new int(0);
      delete freed;
      volatile int sink = count == 1 ? *freed : 2147483646 + count;
      return sink & 0;
    })");
  const Words sanitized{"run", "my code/program.cu", "--sanitize", "address,undefined"};
  const Ran use_after_free = tool(sanitized);
  EXPECT_EQ(use_after_free.status, 1) << use_after_free;
  EXPECT_THAT(use_after_free.err, HasSubstr("heap-use-after-free"));
  EXPECT_EQ(tool({"run", "my code/program.cu"}).status, 0);

  const Ran overflow = tool({"run", "my code/program.cu", "--sanitize=undefined", "--sanitize=address", "--", "x"});
  EXPECT_EQ(overflow.status, 1) << overflow;
  EXPECT_THAT(overflow.err, HasSubstr("signed integer overflow"));
  EXPECT_THAT(overflow.err, Not(HasSubstr("building")));
}

TEST_F(Sanitize, TheReplayCommandOfASourceNamesItsSanitizers) {
  write("target.cu", R"(
    #include <warpdiff/warpdiff.hpp>
    void overflow(warpdiff::Case& t) { t.expect(t.value<int>("number", 1, 9) + 2147483647 != 0, "not zero"); }
    WARPDIFF_TARGET(overflow);)");
  const Ran ran = tool({"fuzz", "target.cu", "--device", "sim", "--cases", "10", "--sanitize", "undefined"});
  EXPECT_EQ(ran.status, 1) << ran;
  EXPECT_THAT(ran.out, testing::ContainsRegex("warpdiff replay [^\n]* --sanitize undefined")) << ran;
}

TEST_F(Sanitize, AnUnknownSanitizerOrABuiltProgramIsRefused) {
  for (const char* name : {"thread", "", "address,,undefined"}) {
    const Ran unknown = tool({"build", "target.cu", "-o", "program", "--sanitize", name});
    EXPECT_EQ(unknown.status, 2);
    EXPECT_THAT(unknown.err, HasSubstr("--sanitize takes address and undefined"));
  }
  const Ran built = tool({"list", program("murmur2"), "--sanitize", "address"});
  EXPECT_EQ(built.status, 2);
  EXPECT_THAT(built.err, HasSubstr("is built already"));
}

}  // namespace
}  // namespace warpdiff::test
