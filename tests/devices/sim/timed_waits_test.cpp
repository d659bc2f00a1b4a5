// Waits that read a clock: one without a timeout is proven endless, and one with a timeout ends when it should.
#include "async_case.hpp"

namespace warpdiff::test {
namespace {

constexpr std::uint64_t kNoTimeout = 0;
constexpr std::uint64_t kSecond = 1'000'000'000;

class TimedWaits : public AsyncCase {
 protected:
  static constexpr std::uint32_t kTimedOut = 777;
  static constexpr const char* kTestMbarrier = "mbarrier.try_wait.parity.shared.b64 done, [full], 0;";
  static constexpr const char* kTestFlag = "ld.acquire.gpu.global.u32 r3, [out+4]; setp.eq.u32 done, r3, 0;";

  // Repeats `test` until it sets `done`, and sleeps ever longer in between, as libcu++ does. `p` then says whether the
  // time ran out.
  static std::string back_off(std::uint64_t timeout, std::string_view test = kTestMbarrier) {
    return fmt::format(R"({{ .reg .pred done, soon; .reg .b32 tries, pause; .reg .b64 start, now, taken, part, limit;
        mov.u64 start, %globaltimer; mov.u32 tries, 0; mov.u64 limit, {}; setp.ne.u32 p, t, t;
        AGAIN: {} @done bra END; setp.lt.u32 soon, tries, 16; @soon add.u32 tries, tries, 1; @soon bra AGAIN;
        mov.u64 now, %globaltimer; sub.u64 taken, now, start; setp.ne.u64 soon, limit, 0;
        setp.gt.and.u64 p, taken, limit, soon; @p bra END;
        min.u64 part, taken, 1000000; cvt.u32.u64 pause, part; nanosleep.u32 pause; bra AGAIN; END: }})",
                       timeout, test);
  }

  // Whether thread 0 ends with `p` set.
  bool times_out(const std::string& code, unsigned threads = 64, unsigned blocks = 1) {
    const std::string note = fmt::format("and.pred p, p, first; @p atom.global.exch.b32 r0, [out], {};", kTimedOut);
    const bool has_timed_out = run(code + note, threads, blocks).front() == kTimedOut;
    EXPECT_TRUE(is_clean());
    return has_timed_out;
  }

  testing::AssertionResult is_proven_endless() const { return reports(Kind::hang, {"always would"}); }
};

TEST_F(TimedWaits, ABackOffWithoutATimeoutIsProvenEndless) {
  run(back_off(kNoTimeout), 128);
  EXPECT_TRUE(is_proven_endless());
  EXPECT_TRUE(has(Kind::hang, "full+0, which lacks 1 arrival"));
  run(back_off(kNoTimeout, kTestFlag), 64, 3);
  EXPECT_TRUE(is_proven_endless());
}

TEST_F(TimedWaits, AWaitInSharedMemoryIsProvenEndlessBeforeTheWholeGridHasStarted) {
  const std::vector<std::uint32_t> out = run("@first red.global.add.u32 [out], 1;" + back_off(kNoTimeout), 32, 4000);
  EXPECT_TRUE(is_proven_endless());
  EXPECT_LT(out.front(), 100U);
}

TEST_F(TimedWaits, AWaitInGlobalMemoryLetsTheLaterBlocksStart) {
  const std::string last_sets_flag = "setp.eq.and.u32 p, %ctaid.x, 59, first; @p st.release.gpu.global.u32 [out+4], 0;";
  EXPECT_FALSE(times_out(last_sets_flag + back_off(kNoTimeout, kTestFlag), 1, 60));
  EXPECT_FALSE(times_out(last_sets_flag + back_off(kSecond / 100, kTestFlag), 1, 60));
}

TEST_F(TimedWaits, ATimeoutOfAnyLengthRunsOut) {
  for (const std::uint64_t timeout : {std::uint64_t{1000}, kSecond, 3000 * kSecond})
    EXPECT_TRUE(times_out(back_off(timeout))) << timeout;
  // This clock wraps soon after the timeout.
  EXPECT_TRUE(
      times_out("mov.u32 r0, %clock; L: mov.u32 r1, %clock; sub.u32 r2, r1, r0; setp.gt.u32 p, r2, 3500000000;"
                "@!p bra L;"));
}

TEST_F(TimedWaits, RetriesAreEndlessUnlessTheyAreCounted) {
  const std::string retry = "RETRY:" + back_off(kSecond);
  run(retry + "@p bra RETRY;");
  EXPECT_TRUE(is_proven_endless());
  EXPECT_TRUE(times_out(retry + "add.u32 i, i, 1; setp.lt.u32 p, i, 20; @p bra RETRY; not.pred p, p;", 1));
  // A compiler may compute the count from the clock, without a branch.
  EXPECT_TRUE(times_out(R"(mov.u64 a, %clock64; L: mov.u64 state, %clock64; setp.gt.u64 p, state, a;
      @p add.u64 a, state, 5000; selp.u32 r0, 1, 0, p; add.u32 i, i, r0; setp.eq.u32 p, i, 400; @!p bra L;)",
                        1));
}

TEST_F(TimedWaits, AWaitThatCountsItsIterationsStillReachesItsTimeout) {
  EXPECT_TRUE(times_out(back_off(100 * kSecond, std::string("add.u32 i, i, 1;") + kTestMbarrier), 1));
}

TEST_F(TimedWaits, TheTimeDoesNotRunOutWhileAnotherThreadIsOnItsWay) {
  const auto arrives_after = [](const std::string& work, std::uint64_t timeout) {
    return "setp.ne.u32 p, t, 200; @p bra WAIT;" + work +
           "mbarrier.arrive.shared.b64 _, [full]; ret; WAIT:" + back_off(timeout);
  };
  const auto repeated = [](const char* step, unsigned times) {
    return fmt::format("L: {}; add.u32 i, i, 1; setp.lt.u32 p, i, {}; @p bra L;", step, times);
  };
  EXPECT_FALSE(times_out(arrives_after(repeated("nanosleep.u32 10", 30), 10'000), 256));
  EXPECT_FALSE(times_out(arrives_after(repeated("ld.volatile.global.u32 r0, [out+8]", 300), 1'000'000), 256));
  EXPECT_TRUE(times_out(arrives_after(repeated("nanosleep.u32 1000000", 30), 1'000'000), 256));
}

TEST_F(TimedWaits, TheEarlierOfTwoLongTimesComesFirst) {
  const auto arrives_at = [](std::uint64_t time) {
    return fmt::format(R"(@!second bra WAIT; add.u64 a, %globaltimer, {};
        L: mov.u64 state, %globaltimer; setp.lt.u64 p, state, a; @p bra L;
        mbarrier.arrive.shared.b64 _, [full]; ret; WAIT:)",
                       time) +
           back_off(10 * kSecond);
  };
  EXPECT_FALSE(times_out(arrives_at(8 * kSecond)));
  EXPECT_TRUE(times_out(arrives_at(12 * kSecond)));
}

}  // namespace
}  // namespace warpdiff::test
