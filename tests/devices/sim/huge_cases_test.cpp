// Cases with a huge buffer: the order of their blocks, when they are cut short, and offsets that wrap after 32 bits.
#include <gmock/gmock.h>

#include "cuda/session/session.hpp"
#include "simulated_case.hpp"

namespace warpdiff::test {
namespace {

using testing::HasSubstr;

class HugeCases : public SimulatedCase {
 protected:
  static constexpr std::size_t kGiB = std::size_t{1} << 30;
  static constexpr unsigned kThreads = 256;

  static devices::CaseState& state() { return cuda_api::Session::current()->device().state(); }

  // Starts a case as a search does, which gives it only the free work.
  std::uint8_t* begin(std::size_t bytes, std::uint64_t schedule = 0) {
    next_case(schedule);
    state().options.most_huge_work = 0;
    return output<std::uint8_t>(bytes);
  }

  // In the body, `t` is the thread's index, `b` the block's, and `i` the thread's index in the grid, in 32 bits.
  void launch(const std::string& body, void* out, std::size_t blocks, unsigned threads = kThreads) {
    run_ptx(
        ".reg .pred p; .reg .b32 t, b, i, x, y; .reg .b64 g, h; mov.u32 t, %tid.x; mov.u32 b, %ctaid.x;"
        "mad.lo.s32 i, b, 256, t;" +
            body,
        threads, out, "", static_cast<unsigned>(blocks));
  }

  // A thread for each byte.
  void launch_on_bytes(std::size_t bytes, const std::string& body) { launch(body, begin(bytes), bytes / kThreads); }

  testing::AssertionResult is_not_judged() const {
    if (!state().result.is_cut_short) return testing::AssertionFailure() << "it was not cut short";
    return is_clean_apart_from({"cut-short"});
  }
};

TEST_F(HugeCases, TheHighestBlocksRunFirstAndEveryBlockOnceUnderEachSchedule) {
  constexpr unsigned kBlocks = 40;
  for (std::uint64_t schedule = 0; schedule < 6; ++schedule) {
    auto* out = reinterpret_cast<unsigned*>(begin(kGiB, schedule));
    cudaMemset(out, 0, kGiB);
    launch("atom.global.add.u32 x, [out], 1; mad.wide.u32 g, x, 4, out; st.u32 [g+4], b; ret;", out, kBlocks, 1);
    std::vector<unsigned> order = download(out + 1, kBlocks);
    EXPECT_EQ(order.front(), kBlocks - 1);
    std::ranges::sort(order);
    EXPECT_EQ(std::ranges::adjacent_find(order), order.end());
    EXPECT_EQ(download(out, 1)[0], kBlocks);
    EXPECT_TRUE(is_clean_apart_from({}));
  }
}

TEST_F(HugeCases, BlocksThatEachWaitForTheOneBeforeStillFinish) {
  constexpr unsigned kBlocks = 5000;  // more than a wave
  for (std::uint64_t schedule = 0; schedule < 6; ++schedule) {
    auto* out = reinterpret_cast<unsigned*>(begin(kGiB, schedule));
    state().options.most_huge_work = devices::kUnlimitedWork;
    cudaMemset(out, 0, kGiB);
    launch(
        "mad.wide.u32 g, b, 4, out; wait: ld.acquire.gpu.u32 x, [g]; setp.ne.u32 p, x, b; @p bra wait;"
        "add.u32 x, x, 1; st.release.gpu.u32 [g+4], x; ret;",
        out, kBlocks, 1);
    EXPECT_EQ(download(out + kBlocks, 1)[0], kBlocks);
    EXPECT_TRUE(is_clean());
  }
}

TEST_F(HugeCases, AHighBlockThatWaitsForEverIsAHang) {
  std::uint8_t* out = begin(kGiB);
  cudaMemset(out, 0, kGiB);
  launch("setp.ne.u32 p, b, 39; @p ret; wait: ld.acquire.gpu.u32 x, [out]; setp.eq.u32 p, x, 0; @p bra wait; ret;", out,
         40, 1);
  EXPECT_TRUE(has(Kind::hang, "block 39"));
}

TEST_F(HugeCases, ALongLaunchIsCutShortAndNotJudged) {
  launch_on_bytes(5 * kGiB, "cvt.u64.u32 h, t; mad.wide.u32 g, b, 256, h; add.s64 g, g, out; st.u8 [g], 1; ret;");
  EXPECT_TRUE(is_not_judged());
  EXPECT_NE(cudaDeviceSynchronize(), cudaSuccess);
}

TEST_F(HugeCases, OneBlockWithALongLoopIsCutShortToo) {
  launch(
      "cvt.u64.u32 h, t; next: add.s64 g, h, out; st.u8 [g], 1; add.s64 h, h, 8192; setp.lt.u64 p, h, 0x100000000;"
      "@p bra next; ret;",
      begin(4 * kGiB), 1, 32);
  EXPECT_TRUE(is_not_judged());
}

TEST_F(HugeCases, ACasePastTheLimitOnMemoryCanFailButNotPass) {
  launch("st.u8 [out], 1; ret;", begin(9 * kGiB), 1, 1);
  end_case();
  EXPECT_TRUE(is_not_judged());
  EXPECT_THAT(state().result.unchecked.at(0).text, HasSubstr("--max-device-memory"));
  launch("st.u8 [out+-1], 1; ret;", begin(9 * kGiB), 1, 1);
  end_case();
  EXPECT_TRUE(has(Kind::out_of_bounds, "out-1"));
  EXPECT_FALSE(state().result.is_cut_short);
}

TEST_F(HugeCases, UnwrittenBytesAreStillKnownAroundAHugeFill) {
  for (const auto& [offset, is_written] :
       {std::pair{999, false}, {1000, true}, {1 << 29, true}, {(1 << 30) + 1000, false}}) {
    std::uint8_t* out = begin(2 * kGiB);
    cudaMemset(out + 1000, 0, kGiB);
    launch("ld.u8 x, [out]; and.b32 x, x, 1; mad.wide.u32 g, x, 1, out; st.u8 [g+-8], 1; ret;", out + offset, 1, 1);
    EXPECT_EQ(download(out + offset, 1)[0], is_written ? 0 : kPoison);
    EXPECT_TRUE(is_written ? is_clean() : has(Kind::uninitialized_read, "")) << offset;
  }
}

TEST_F(HugeCases, ASignedWrapExplainsItsAccessOutOfBounds) {
  launch_on_bytes(2 * kGiB + kThreads, "cvt.s64.s32 g, i; add.s64 g, g, out; st.u8 [g], 1; ret;");
  EXPECT_TRUE(found(Kind::out_of_bounds, "",
                    "(2147483648 became -2147483648), without which the address would be out+2147483648"));
  EXPECT_FALSE(state().result.is_cut_short);
}

TEST_F(HugeCases, SoDoesOneInAProductOfTheLaunchOrInANarrowingConversion) {
  for (const char* offset :
       {"mov.u32 x, %nctaid.x; mul.lo.s32 y, x, 0x40000000; cvt.s64.s32 g, y;",
        "mov.u32 x, %nctaid.x; mul.wide.u32 h, x, 0x40000000; cvt.u32.u64 y, h; cvt.s64.s32 g, y;"}) {
    launch(offset + std::string("add.s64 g, g, out; ld.volatile.u8 x, [g]; ret;"), begin(3 * kGiB), 2, 64);
    EXPECT_TRUE(has(Kind::out_of_bounds, "2147483648 became -2147483648")) << offset;
  }
}

TEST_F(HugeCases, AnAccessOutOfBoundsForAnotherReasonIsNotBlamedOnAWrap) {
  launch_on_bytes(3 * kGiB, "cvt.u64.u32 g, i; add.s64 g, g, out; st.u8 [g+1], 1; ret;");
  ASSERT_TRUE(found(Kind::out_of_bounds, "", "out+3221225472"));
  EXPECT_THAT(findings()[0].message, testing::Not(HasSubstr("wrapped")));
}

TEST_F(HugeCases, AnUnsignedWrapInALongLaunchIsAFindingOfItsOwn) {
  const std::string store = "cvt.u64.u32 g, i; add.s64 g, g, out; st.u8 [g], 1; ret;";
  launch_on_bytes(4 * kGiB + kThreads, store);
  EXPECT_TRUE(found(Kind::wrapped_offset, "", "stores to out+0 in place of out+4294967296"));
  launch_on_bytes(4 * kGiB, store);
  EXPECT_TRUE(is_not_judged());
}

TEST_F(HugeCases, SoIsOneWhoseLastBlockGoesPastTheData) {
  launch("cvt.u64.u32 g, i; setp.gt.u64 p, g, 0x100000000; @p ret; add.s64 g, g, out; st.u8 [g], 1; ret;",
         begin(4 * kGiB + 1), 4 * kGiB / kThreads + 1);
  EXPECT_TRUE(found(Kind::wrapped_offset, "", "stores to out+0 in place of out+4294967296"));
}

TEST_F(HugeCases, AWrappedLoadIsAFindingOnlyIfItGetsAnotherValue) {
  for (const int last : {0, 1}) {
    std::uint8_t* out = begin(5 * kGiB);
    cudaMemset(out, 0, 5 * kGiB);
    cudaMemset(out + 5 * kGiB - 1, last, 1);
    launch("cvt.u64.u32 g, i; add.s64 g, g, out; ld.volatile.u8 x, [g]; ret;", out, 5 * kGiB / kThreads);
    EXPECT_TRUE(last == 0 ? is_not_judged() : found(Kind::wrapped_offset, "", "in place of out+5368709119"));
  }
}

TEST_F(HugeCases, AnIntThatWrapsPastAnUnsignedCountIsAFinding) {
  launch_on_bytes(3 * kGiB,
                  "cvt.s64.s32 g, i; setp.ge.u64 p, g, 3221225472; @p ret; add.s64 g, g, out; st.u8 [g], 1; ret;");
  EXPECT_TRUE(found(Kind::wrapped_offset, "", "to be past the count 3221225472"));
}

TEST_F(HugeCases, AnUnsignedWrapInAShortLaunchExplainsItsRace) {
  launch(
      "mul.lo.u32 x, b, 0x40000000; cvt.u64.u32 g, x;"
      "add.s64 g, g, out; st.u8 [g], b; ret;",
      begin(5 * kGiB), 5, 1);
  EXPECT_TRUE(found(Kind::data_race, "", "(4294967296 became 0)"));
}

TEST_F(HugeCases, ValuesThatWrapOnPurposeAreNoFinding) {
  for (const char* index : {"mul.lo.u32 x, i, 2654435761;",                   // a hash as it is
                            "mul.lo.u32 x, i, 3; rem.u32 x, x, 4000000007;",  // reduced in three ways
                            "mul.lo.u32 x, i, 3; and.b32 x, x, 0x3fffffff;", "mul.lo.u32 x, i, 3; shr.u32 x, x, 1;",
                            ("add.u32 x, i, 0x7fffffff; add.u32 x, x, 0x7fffffff; sub.u32 x, x, 0x7fffffff;"
                             "sub.u32 x, x, 0x7fffffff;")}) {  // the wraps cancel
    launch(index + std::string("cvt.u64.u32 g, x; add.s64 g, g, out; st.relaxed.gpu.u8 [g], 1; ret;"), begin(7 * kGiB),
           2 * kGiB / kThreads);
    EXPECT_TRUE(is_not_judged()) << index;
  }
}

TEST_F(HugeCases, ARingOfExactlyTwoToThe32BytesIsNoFinding) {
  launch("add.u32 x, i, 0x7fffff80; add.u32 x, x, 0x7fffff80; cvt.u64.u32 g, x; add.s64 g, g, out; st.u8 [g], 1; ret;",
         begin(4 * kGiB), kGiB / kThreads);
  EXPECT_TRUE(is_not_judged());
}

}  // namespace
}  // namespace warpdiff::test
