// The simulator's shortcuts: a warp starts without clearing its registers, registers share storage, and idle blocks are
// skipped. None of them may change a result.
#include <fmt/format.h>

#include "simulated_case.hpp"

namespace warpdiff::test {
namespace {

using Ints = std::vector<int>;

class Shortcuts : public SimulatedCase {
 protected:
  // Runs the code in a new case. `i` is the thread's index along x in the grid, and `g` is the address of out[i].
  Ints run(const std::string& code, unsigned threads, dim3 grid, unsigned elements) {
    next_case();
    int* out = upload("out", Ints(elements));
    run_ptx(R"(.reg .pred p, q; .reg .b32 b, n, t, i, r, x, y; .reg .b64 g;
               mov.u32 b, %ctaid.x; mov.u32 n, %ntid.x; mov.u32 t, %tid.x; mad.lo.s32 i, b, n, t; mad.wide.s32 g, i, 4, out;)" +
                code + ";",
            threads, out, "", grid);
    return download(out, elements);
  }

  // How many threads get past `test`, which sets `p` from `x`. The result and the coverage must be the same as when no
  // block can be proven idle.
  int count_active_threads(const std::string& test, unsigned threads, dim3 grid) {
    const std::string rest = test + "; @p bra done; red.global.add.u32 [out], 1; done: ret";
    const Ints opaque = run("brev.b32 y, i; brev.b32 x, y; " + rest, threads, grid, 1);
    const auto hits = edge_hits();
    EXPECT_EQ(run("mov.b32 x, i; " + rest, threads, grid, 1), opaque) << test;
    EXPECT_EQ(edge_hits(), hits) << test;
    EXPECT_TRUE(is_clean()) << test;
    return opaque.front();
  }
};

TEST_F(Shortcuts, AnUnsetRegisterHoldsPoisonWhateverAnEarlierBlockLeft) {
  for (const char* code : {"@p mov.u32 r, 7", "@!p bra over; mov.u32 r, 7; over: mov.u32 x, 0"}) {
    const Ints out = run(fmt::format("add.u32 y, i, 1; setp.lt.u32 p, y, 2; {}; st.global.u32 [g], r", code), 1, 2, 2);
    EXPECT_EQ(out, (Ints{7, kPoisonedInt})) << code;
  }
}

TEST_F(Shortcuts, ARegisterThatIsReadBeforeItsOnlyWriteHoldsPoison) {
  EXPECT_EQ(run("mov.u32 x, r; mov.u32 r, 5; st.global.u32 [g], x", 1, 2, 2), Ints(2, kPoisonedInt));
}

TEST_F(Shortcuts, AValueLastsUntilTheNextIteration) {
  const Ints out = run(R"(.reg .b32 sum, u, v; mov.u32 sum, 0; mov.u32 r, 0; add.u32 x, i, 10;
                          again: add.u32 sum, sum, x; add.u32 u, r, 1; mul.lo.u32 v, u, 1; mov.u32 r, v;
                          setp.le.u32 p, r, t; @p bra again; st.global.u32 [g], sum)",
                       3, 1, 3);
  EXPECT_EQ(out, (Ints{10, 22, 36}));
}

TEST_F(Shortcuts, ALoopAtTheVeryStartRepeatsAllOfItsOps) {
  int* out = output(1);
  run_ptx(R"(.reg .pred p; .reg .b32 one, count; mov.u32 count, 0; again: mov.u32 one, 1; add.u32 count, count, one;
             setp.lt.u32 p, count, 3; @p bra again; st.global.u32 [out], count;)",
          1, out);
  EXPECT_EQ(download(out, 1), Ints{3});
}

TEST_F(Shortcuts, IdleBlocksAreCountedAsIfTheyRan) {
  for (const int count : {0, 1, 40, 41, 399, 400, 1000}) {
    EXPECT_EQ(count_active_threads(fmt::format("setp.ge.s32 p, x, {}", count), 40, 10), std::min(count, 400));
    EXPECT_EQ(count_active_threads(fmt::format("setp.gt.u32 p, x, {}", count), 40, 10), std::min(count + 1, 400));
    EXPECT_EQ(count_active_threads(fmt::format("setp.le.s32 p, {}, x", count), 40, 10), std::min(count, 400));
    EXPECT_EQ(count_active_threads(fmt::format("setp.lt.s32 q, x, {}; @!q ret; mov.pred p, 0", count), 40, 10),
              std::min(count, 400));
  }
}

TEST_F(Shortcuts, NoBlockIsSkippedThatHasWork) {
  EXPECT_EQ(count_active_threads("setp.lt.s32 p, x, 319", 32, 10), 1);
  EXPECT_EQ(count_active_threads("shr.u32 r, x, 5; setp.ge.u32 p, r, 3", 32, 10), 96);
  EXPECT_EQ(count_active_threads("shl.b32 r, x, 24; setp.ge.u32 p, r, 1", 32, 10), 2);
  EXPECT_EQ(count_active_threads("mul.lo.s32 r, x, 0x800000; setp.ge.s32 p, r, 1", 32, 10), 65);
  EXPECT_EQ(count_active_threads("add.u32 r, x, -300; setp.ge.u32 p, r, 5", 32, 10), 5);
  EXPECT_EQ(count_active_threads("cvt.u8.u32 r, x; setp.ge.u32 p, r, 1", 32, 10), 2);
  EXPECT_EQ(count_active_threads("mov.u32 r, %smid; setp.ge.u32 p, r, 1", 1, 10), 3);
}

TEST_F(Shortcuts, EachRowOfAGridBeginsAnew) {
  EXPECT_EQ(count_active_threads("setp.ge.u32 p, x, 33", 32, {5, 3, 2}), 6 * 33);
  EXPECT_EQ(count_active_threads("mov.u32 r, %ctaid.y; setp.ge.u32 p, x, 33; setp.ge.u32 q, r, 2; or.pred p, p, q", 32,
                                 {5, 4, 2}),
            4 * 33);
}

TEST_F(Shortcuts, AGridOfBillionsOfIdleThreadsEnds) {
  EXPECT_EQ(run("setp.ge.u32 p, b, 2; @p ret; st.global.u32 [g], 1", 1, 2'000'000'000, 2), Ints(2, 1));
  EXPECT_TRUE(is_clean());
}

}  // namespace
}  // namespace warpdiff::test
