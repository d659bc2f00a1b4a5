// The findings about wgmma, mma.sp and setmaxnreg, each beside the correct kernel.
#include <fmt/format.h>

#include "support/random.hpp"
#include "wgmma_case.hpp"

namespace warpdiff::test {
namespace {

// B is `tile`: 8 columns of 16 halves, in two blocks of 128 bytes. `at` is the thread's own pair of bytes in it.
const std::string kWgmmaOpening =
    ".shared .align 1024 .b8 tile[256]; .reg .pred p, q; .reg .b64 g, of_b; .reg .b32 t, i, x, at, a<4>, e<4>, d<8>;"
    "mov.u32 t, %tid.x; mad.wide.u32 g, t, 16, out; mov.u32 at, tile; mad.lo.u32 at, t, 2, at; mov.u64 of_b, tile;"
    "shr.u64 of_b, of_b, 4; or.b64 of_b, of_b, 0x80000; mov.u32 i, 0;"
    "add.u32 a0, t, 0; add.u32 a1, t, 1; add.u32 a2, t, 2; add.u32 a3, t, 3;"
    "mov.b32 d0, 0; mov.b32 d1, 0; mov.b32 d2, 0; mov.b32 d3, 0;\n";
const std::string kWriteTile = "st.shared.b16 [at], 0x3c00;\n";
const std::string kFillTile = kWriteTile + kPublishToWgmma;
const std::string kStoreSums = "st.global.v4.b32 [g], {d0,d1,d2,d3};\n";
const std::string kAllowOneGroup = "wgmma.wait_group.sync.aligned 1;\n";
const std::string kRepeatTwice = "add.u32 i, i, 1; setp.lt.u32 p, i, 2; @p bra LOOP;\n";

std::string half_product(const std::string& d = "d0,d1,d2,d3", const std::string& a = "a0,a1,a2,a3", int adds = 1) {
  return fmt::format("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {{{}}}, {{{}}}, of_b, {}, 1, 1, 0;\n", d, a,
                     adds);
}

const std::string kProduct = half_product();
const std::string kIssued = kFillTile + kWgmmaFence + kProduct;

class WgmmaChecks : public WgmmaCase {
 protected:
  void run(const std::string& body, unsigned threads = 128) {
    next_case();
    run_ptx(kWgmmaOpening + body, threads, output(1024));
  }

  testing::AssertionResult passes(const std::string& body) {
    run(body);
    return is_clean();
  }

  testing::AssertionResult races(const std::string& body, std::string_view message) {
    run(body);
    return has(Kind::data_race, message);
  }
};

TEST_F(WgmmaChecks, AccumulatorsMayBeReadOnlyAfterTheWaitForTheirGroup) {
  EXPECT_TRUE(passes(kIssued + kWgmmaFinish + kStoreSums));
  EXPECT_TRUE(races(kIssued + kWgmmaCommit + kStoreSums, "no wgmma.wait_group has covered its group"));
  EXPECT_TRUE(races(kIssued + kWgmmaCommit + kAllowOneGroup + kStoreSums, "reads an accumulator"));
  EXPECT_TRUE(passes(kIssued + kWgmmaCommit + kWgmmaCommit + kAllowOneGroup + kStoreSums));
  EXPECT_TRUE(races(kIssued + "wgmma.wait_group.sync.aligned 0;" + kStoreSums, "no wgmma.commit_group"));
  EXPECT_TRUE(passes(kIssued + "setp.eq.u32 p, t, 999; @p add.u32 x, d0, 1;" + kWgmmaFinish));
}

TEST_F(WgmmaChecks, TheOlderOfTwoGroupsMayBeRead) {
  const std::string both = kIssued + kWgmmaCommit + half_product("d4,d5,d6,d7", "a0,a1,a2,a3", 0) + kWgmmaCommit;
  EXPECT_TRUE(passes(both + kAllowOneGroup + kStoreSums + kWgmmaFinish));
  EXPECT_TRUE(races(both + kAllowOneGroup + "st.global.b32 [g], d5;" + kWgmmaFinish, "reads an accumulator"));
}

TEST_F(WgmmaChecks, AMovedAccumulatorIsStillInFlight) {
  const std::string moved = kIssued + "mov.b32 x, d0; mov.b32 d0, 7; mov.b32 d4, x;";
  EXPECT_TRUE(passes(moved + kWgmmaFinish + "st.global.b32 [g], d4;"));
  EXPECT_TRUE(passes(moved + "st.global.b32 [g], d0;" + kWgmmaFinish));
  EXPECT_TRUE(passes(moved + half_product("d4,d1,d2,d3") + kWgmmaFinish));
  EXPECT_TRUE(races(moved + "st.global.b32 [g], d4;" + kWgmmaFinish, "reads an accumulator"));
}

TEST_F(WgmmaChecks, RegistersInFlightMayNotBeWritten) {
  EXPECT_TRUE(races(kIssued + "mov.b32 d1, 0;" + kWgmmaFinish, "writes an accumulator"));
  EXPECT_TRUE(races(kIssued + "add.u32 a2, t, 9;" + kWgmmaFinish, "writes a register of A"));
  EXPECT_TRUE(passes(kIssued + "add.u32 x, a2, 9;" + kWgmmaFinish + "add.u32 a2, t, 9; mov.b32 d1, 0;"));
}

TEST_F(WgmmaChecks, ALoopMayNameItsNextOperandAsTheOneInFlight) {
  const std::string issued = kFillTile + "LOOP:" + kWgmmaFence + kProduct + kWgmmaCommit;
  EXPECT_TRUE(passes(issued + "add.u32 a0, a0, 1;" + kWgmmaFinish + kRepeatTwice));
  EXPECT_TRUE(passes(issued + "add.u32 a0, t, 0;" + kAllowOneGroup + kRepeatTwice + kWgmmaFinish));
  EXPECT_TRUE(
      races(issued + "add.u32 a0, a0, 1;" + kAllowOneGroup + kRepeatTwice + kWgmmaFinish, "writes a register of A"));
  EXPECT_TRUE(races(issued + "mov.b32 d0, 0;" + kAllowOneGroup + kRepeatTwice + kWgmmaFinish, "writes an accumulator"));
}

TEST_F(WgmmaChecks, AResultMayBecomeAnOperandOnlyAfterItsWait) {
  const std::string second = kWgmmaFence + half_product("d4,d5,d6,d7", "d0,d1,d2,d3", 0) + kWgmmaFinish;
  EXPECT_TRUE(passes(kIssued + kWgmmaFinish + second));
  EXPECT_TRUE(races(kIssued + second, "reads an accumulator"));
}

TEST_F(WgmmaChecks, AFenceMustLieBetweenAWriteAndTheProduct) {
  EXPECT_TRUE(races(kFillTile + kProduct + kWgmmaFinish, "no wgmma.fence comes before it"));
  const std::string scaled = kIssued + kWgmmaFinish + "mul.f32 d0, d0, 0f40000000;";
  EXPECT_TRUE(races(scaled + kProduct + kWgmmaFinish, "takes an accumulator from the write"));
  EXPECT_TRUE(passes(scaled + kWgmmaFence + kProduct + kWgmmaFinish));
  EXPECT_TRUE(races(kFillTile + kWgmmaFence + "ld.shared.b32 a0, [tile];" + kProduct + kWgmmaFinish,
                    "takes a register of A from the write"));
  EXPECT_TRUE(passes(kIssued + kProduct + kWgmmaFinish + kProduct + kWgmmaFinish));
  // As compilers leave it.
  EXPECT_TRUE(passes(kFillTile + kWgmmaFence + "mov.b32 d0, 0; add.u32 a0, t, 5;" + kProduct + kWgmmaFinish));
}

TEST_F(WgmmaChecks, AFenceMustLieBetweenProductsOfDifferentShapes) {
  const std::string other =
      "wgmma.mma_async.sync.aligned.m64n8k8.f32.tf32.tf32 {d0,d1,d2,d3}, {a0,a1,a2,a3}, of_b, 1, 1, 1;";
  EXPECT_TRUE(races(kIssued + other + kWgmmaFinish, "the wgmma of another shape"));
  EXPECT_TRUE(passes(kIssued + kWgmmaFence + other + kWgmmaFinish));
}

TEST_F(WgmmaChecks, SharedOperandsMayBeOverwrittenOnlyAfterTheWait) {
  EXPECT_TRUE(races(kIssued + kWgmmaCommit + "bar.sync 0; st.shared.b16 [at], 0;" + kWgmmaFinish, "wgmma.wait_group"));
  EXPECT_TRUE(passes(kIssued + kWgmmaFinish + "st.shared.b16 [at], 0;"));
  EXPECT_TRUE(passes(kIssued + "ld.shared.b16 x, [at];" + kWgmmaFinish));
}

TEST_F(WgmmaChecks, AWarpgroupsWaitDoesNotCoverAnother) {
  const std::string both = "setp.lt.u32 q, t, 128; @q " + kFillTile + kWgmmaFence + kProduct + kWgmmaFinish;
  run(both + "@q st.shared.b16 [at], 0;", 256);
  EXPECT_TRUE(has(Kind::data_race, "wgmma"));
  run(both + "bar.sync 0; @q st.shared.b16 [at], 0;", 256);
  EXPECT_TRUE(is_clean());
}

TEST_F(WgmmaChecks, ARunSaysIfOneWarpsWaitHasToStandForAllFour) {
  const std::string overwrite = "st.shared.b16 [at], 0;";
  run(kIssued + kWgmmaFinish + "bar.sync 0;" + overwrite);
  EXPECT_TRUE(is_clean_apart_from({}));
  run(kIssued + kWgmmaFinish + overwrite);
  EXPECT_TRUE(is_clean_apart_from({"warpgroup-order"}));

  // A fifth warp overwrites the tile once it is handed back.
  const auto handed_back_by = [&](unsigned threads) {
    run(fmt::format(".shared .align 8 .b64 free; setp.eq.u32 p, t, 0; @p mbarrier.init.shared.b64 [free], {0};"
                    "setp.lt.u32 q, t, 128; @q {1} @!q bra WAIT; {2} setp.lt.u32 p, t, {0};"
                    "@p mbarrier.arrive.shared.b64 _, [free]; ret;"
                    "WAIT: mbarrier.try_wait.parity.shared.b64 p, [free], 0; @!p bra WAIT; st.shared.b16 [at+-256], 0;",
                    threads, kFillTile, kWgmmaFence + kProduct + kWgmmaFinish),
        160);
  };
  handed_back_by(128);
  EXPECT_TRUE(is_clean_apart_from({}));
  handed_back_by(1);
  EXPECT_TRUE(is_clean_apart_from({"warpgroup-order"}));
}

TEST_F(WgmmaChecks, ARunSaysIfOnlyAProductLiesBetweenTheAccessesOfTwoWarps) {
  const auto with = [&](const std::string& between, unsigned threads) {
    run("setp.lt.u32 q, t, 128; @q " + kFillTile + "@!q ret; setp.eq.u32 p, t, 0; @p st.global.b32 [out], 1;" +
            between + "setp.eq.u32 p, t, 64; @p st.global.b32 [out], 2;",
        threads);
  };
  const std::string product = kWgmmaFence + kProduct + kWgmmaFinish;
  for (const unsigned threads : {128, 256}) {
    with(product + "bar.sync 1, 128;", threads);
    EXPECT_TRUE(is_clean_apart_from({}));
    with(product, threads);
    EXPECT_TRUE(is_clean_apart_from({"warpgroup-order"}));
    with("", threads);
    EXPECT_TRUE(has(Kind::data_race, "out+0"));
  }
}

TEST_F(WgmmaChecks, StoresNeedAProxyFenceAndABarrierBeforeTheProduct) {
  const std::string product = kWgmmaFence + kProduct + kWgmmaFinish;
  EXPECT_TRUE(races(kWriteTile + "bar.sync 0;" + product, "fence.proxy.async"));
  EXPECT_TRUE(races(kWriteTile + "fence.proxy.async;" + product, "wgmma"));
}

TEST_F(WgmmaChecks, CopiesThatTheWarpgroupHasWaitedForNeedNoBarrier) {
  const std::string copy =
      "st.global.v4.b32 [g], {t,t,t,t}; setp.lt.u32 q, t, 16; mad.lo.u32 x, t, 14, at;"
      "@q cp.async.cg.shared.global [x], [g], 16;";
  const std::string product = kWgmmaFence + kProduct + kWgmmaFinish;
  run(copy + "cp.async.wait_all;" + kPublishToWgmma + product);
  EXPECT_TRUE(is_clean_apart_from({}));
  run(copy + "cp.async.wait_all; bar.sync 0;" + product);
  EXPECT_TRUE(is_clean_apart_from({"proxy-fence"}));
  run(copy + "cp.async.wait_all;" + product);
  EXPECT_TRUE(is_clean_apart_from({"warpgroup-order", "proxy-fence"}));
  EXPECT_TRUE(races(copy + "bar.sync 0;" + product + "cp.async.wait_all;", "cp.async"));
}

TEST_F(WgmmaChecks, AnOperandMustLieInsideItsVariable) {
  run(kFillTile + "add.u64 of_b, of_b, 1;" + kWgmmaFence + kProduct + kWgmmaFinish);
  EXPECT_TRUE(has(Kind::out_of_bounds, "tile"));
}

TEST_F(WgmmaChecks, AllThreadsOfTheWarpgroupMustTakePartAlike) {
  const std::string product = kWgmmaFence + kProduct + kWgmmaFinish;
  run(kFillTile + "setp.ge.u32 p, t, 96; @p ret;" + product);
  EXPECT_TRUE(has(Kind::hang, "waits at a wgmma for 128 threads, but only 96 can arrive"));
  run(kFillTile + "setp.eq.u32 p, t, 70; @p ret;" + product);
  EXPECT_TRUE(has(Kind::cuda_error, "a wgmma without lane 6 of its warp"));
  run(kFillTile + "setp.ge.u32 p, t, 64; @p bra OTHER;" + product + "ret; OTHER:" + product);
  EXPECT_TRUE(has(Kind::barrier_divergence, "must execute the same wgmma"));
  run(kFillTile + "setp.ge.u32 p, t, 64; @p add.u64 of_b, of_b, 1;" + product);
  EXPECT_TRUE(has(Kind::cuda_error, "descriptor is not the same"));
}

TEST_F(WgmmaChecks, WhatIsNotModelledIsRefusedByName) {
  run(kFillTile + "or.b64 of_b, of_b, 0xc000000000000000;" + kWgmmaFence +
      "wgmma.mma_async.sp.sync.aligned.m64n8k32.f32.f16.f16 {d0,d1,d2,d3}, {a0,a1,a2,a3}, of_b, t, 0, 1, 1, 1, 0;");
  EXPECT_TRUE(contains(error(), "a sparse wgmma whose B is K-major with a swizzle of 32 bytes"));
  run("wgmma.mma_async.sync.aligned.m64n40k32.s32.s8.s8 {d0}, of_b, of_b, 1;");
  EXPECT_TRUE(contains(error(), "this type in this shape"));
  ptx_target_ = "sm_90";
  run(kWgmmaFence);
  EXPECT_TRUE(contains(error(), "only sm_90a has it"));
}

TEST_F(WgmmaChecks, AnyDescriptorAndMetadataStayInsideTheSimulatedMemory) {
  Random random;
  for (int round = 0; round < 24; ++round) {
    const std::uint64_t flipped = random.next() & random.next() & (round % 2 == 0 ? 0xc00e'000f'000f'000f : ~0ULL);
    run(kFillTile + fmt::format("xor.b64 of_b, of_b, {:#x}; mov.b32 x, {:#x};", flipped, random.next() >> 32) +
        kWgmmaFence +
        "wgmma.mma_async.sp.sync.aligned.m64n16k32.f32.f16.f16 {d0,d1,d2,d3,d4,d5,d6,d7}, of_b, of_b, x, 1, 0, 1, 1, "
        "0, 1;");
    EXPECT_TRUE(has(Kind::out_of_bounds, "load"));
  }
}

const std::string kSparseMma =
    "mma.sp::ordered_metadata.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {d0,d1,d2,d3}, {a0,a1}, {a2,a3},"
    "{d0,d1,d2,d3}, x, 0;";

TEST_F(WgmmaChecks, MetadataMustBeValidWhereAIsNotZero) {
  EXPECT_TRUE(passes("mov.b32 x, 0x4e4e9d8c;" + kSparseMma));
  run("mov.b32 x, 0x44444454;" + kSparseMma);
  EXPECT_TRUE(has(Kind::cuda_error, "the invalid value 0b0101 in bits 4 to 7"));
  run("mov.b32 x, 0x44444414;" + kSparseMma);
  EXPECT_TRUE(has(Kind::cuda_error, "the invalid value 0b0001"));
  EXPECT_TRUE(passes("mov.b32 x, 0; mov.b32 a0, 0; mov.b32 a1, 0;" + kSparseMma));
}

class UndefinedProducts : public WgmmaChecks {
 protected:
  // Loads an unwritten word into the register of one thread.
  static std::string spoil(const std::string& reg, unsigned thread) {
    return fmt::format("setp.eq.u32 p, t, {}; @p ld.global.b32 {}, [out+4000];\n", thread, reg);
  }

  // Whether the register is undefined in any thread for which `q` holds. A store under it then is a finding.
  bool is_undefined(const std::string& body, const std::string& reg, const std::string& choice) {
    run(body + choice + fmt::format("; @!q ret; setp.ne.u32 p, {}, 12345; @p st.global.b32 [g], t;", reg));
    if (is_clean()) return false;
    EXPECT_TRUE(has(Kind::uninitialized_read, "decides what the kernel does"));
    return true;
  }

  static constexpr const char* kEveryThread = "setp.ne.u32 q, t, 999";
};

TEST_F(UndefinedProducts, AnElementOfASpoilsItsRowOfMma) {
  const std::string body = spoil("a1", 5) +
                           "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {d0,d1,d2,d3}, {a0,a1,a2,a3}, {t,t},"
                           "{d0,d1,d2,d3};";
  EXPECT_TRUE(is_undefined(body, "d3", "setp.eq.u32 q, t, 7"));
  EXPECT_FALSE(is_undefined(body, "d3", "shr.u32 x, t, 2; setp.ne.u32 q, x, 1"));
  EXPECT_FALSE(is_undefined(body, "d0", kEveryThread));
}

TEST_F(UndefinedProducts, EachOfTheFourProductsOfQuadsStandsAlone) {
  const std::string body =
      spoil("a0", 4) +
      "mma.sync.aligned.m8n8k4.row.col.f16.f16.f16.f16 {d0,d1,d2,d3}, {a0,a1}, {a2,a3}, {d0,d1,d2,d3};";
  EXPECT_TRUE(is_undefined(body, "d3", "setp.eq.u32 q, t, 4"));
  EXPECT_FALSE(is_undefined(body, "d3", "setp.ne.u32 q, t, 4"));
}

TEST_F(UndefinedProducts, AnIntegerZeroAbsorbsAnUndefinedFactor) {
  const auto times = [](const std::string& b) {
    return spoil("a0", 0) + "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {d0,d1}, {a0}, {" + b + "}, {d0,d1};";
  };
  EXPECT_FALSE(is_undefined(times("0"), "d0", kEveryThread));
  EXPECT_TRUE(is_undefined(times("0x100"), "d0", kEveryThread));
}

TEST_F(UndefinedProducts, OnlyTheChosenElementsOfBCountInASparseProduct) {
  // The second lane of each four holds the third and the fourth element of a column.
  const auto with = [](const std::string& metadata) {
    return spoil("a2", 1) + "mov.b32 x, " + metadata + ";" + kSparseMma;
  };
  EXPECT_FALSE(is_undefined(with("0x44444444"), "d0", kEveryThread));
  EXPECT_TRUE(is_undefined(with("0x88888888"), "d0", kEveryThread));
  EXPECT_TRUE(is_undefined("mov.b32 x, 0x44444444;" + spoil("x", 0) + kSparseMma, "d0", kEveryThread));
}

TEST_F(UndefinedProducts, AnUnwrittenElementOfBSpoilsItsColumnOfWgmma) {
  // The threads from 24 to 31 would write the first half of column 3.
  const std::string body =
      "setp.ne.u32 p, t, 25; @p " + kFillTile + kWgmmaFence + kProduct + kWgmmaFinish + "and.b32 x, t, 3;";
  EXPECT_TRUE(is_undefined(body, "d1", "setp.eq.u32 q, t, 97"));
  EXPECT_TRUE(has(Kind::uninitialized_read, "reads tile+50, which is shared memory that nothing has written"));
  EXPECT_FALSE(is_undefined(body, "d1", "setp.ne.u32 q, x, 1"));
  EXPECT_FALSE(is_undefined(body, "d0", kEveryThread));
}

TEST_F(UndefinedProducts, AnAccumulatorCountsOnlyIfItIsAdded) {
  const auto with = [](int adds) {
    return spoil("d2", 40) + kFillTile + kWgmmaFence + half_product("d0,d1,d2,d3", "a0,a1,a2,a3", adds) + kWgmmaFinish;
  };
  EXPECT_TRUE(is_undefined(with(1), "d2", "setp.eq.u32 q, t, 40"));
  EXPECT_FALSE(is_undefined(with(1), "d2", "setp.ne.u32 q, t, 40"));
  EXPECT_FALSE(is_undefined(with(0), "d2", kEveryThread));
}

TEST_F(UndefinedProducts, ARegisterThatNothingHasWrittenIsUndefined) {
  const std::string zeroes = "mov.b32 e0, 0; mov.b32 e1, 0; mov.b32 e2, 0;";
  const std::string mma =
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {d0,d1,d2,d3}, {a0,a1,a2,a3}, {t,t}, {e0,e1,e2,e3};";
  EXPECT_TRUE(is_undefined(zeroes + mma, "d3", kEveryThread));
  EXPECT_TRUE(
      has(Kind::uninitialized_read, "of the mma in k<<<1, 128>>> comes from a register that nothing has written"));
  EXPECT_FALSE(is_undefined(zeroes + mma, "d2", kEveryThread));
  EXPECT_FALSE(is_undefined(zeroes + "mov.b32 e3, 0;" + mma, "d3", kEveryThread));
  EXPECT_TRUE(is_undefined(zeroes + "mul.f32 e3, d7, 0f40000000;" + mma, "d3", kEveryThread));

  const std::string in_one_arm = zeroes + "setp.lt.u32 p, t, 5; @p bra SKIP; mov.b32 e3, 0; SKIP:" + mma;
  EXPECT_TRUE(is_undefined(in_one_arm, "d3", "setp.eq.u32 q, t, 4"));
  EXPECT_FALSE(is_undefined(in_one_arm, "d3", "setp.ge.u32 q, t, 5"));

  const auto wgmma = [](int adds) {
    return kFillTile + kWgmmaFence + half_product("d4,d5,d6,d7", "a0,a1,a2,a3", adds) + kWgmmaFinish;
  };
  EXPECT_TRUE(is_undefined(wgmma(1), "d5", kEveryThread));
  EXPECT_FALSE(is_undefined(wgmma(0), "d5", kEveryThread));
}

class RegisterCounts : public WgmmaCase {
 protected:
  // The first warpgroup asks for more registers, and the second gives some up.
  void run(const std::string& directives, unsigned more, unsigned fewer) {
    next_case();
    kernel_directives_ = directives;
    run_ptx(fmt::format(".reg .pred p; .reg .b32 t; mov.u32 t, %tid.x; setp.lt.u32 p, t, 128;"
                        "@p setmaxnreg.inc.sync.aligned.u32 {}; @!p setmaxnreg.dec.sync.aligned.u32 {};",
                        more, fewer),
            256, nullptr, "", 2);
  }
};

TEST_F(RegisterCounts, AWarpWaitsUntilOthersHaveGivenUpEnough) {
  for (const char* directives : {".maxnreg 128", ".maxntid 256 .minnctapersm 2"}) {
    run(directives, 216, 40);
    EXPECT_TRUE(is_clean());
    run(directives, 224, 40);
    EXPECT_TRUE(has(Kind::hang, ""));
  }
}

TEST_F(RegisterCounts, TheCountMustMoveAsTheInstructionSays) {
  run(".maxnreg 128", 120, 40);
  EXPECT_TRUE(has(Kind::cuda_error, "a setmaxnreg.inc to 120 registers in a warp that has 128"));
}

TEST_F(RegisterCounts, ItHasNoEffectWithoutAKnownCountAtEntry) {
  run(".maxntid 256", 256, 248);
  EXPECT_TRUE(is_clean());
}

}  // namespace
}  // namespace warpdiff::test
