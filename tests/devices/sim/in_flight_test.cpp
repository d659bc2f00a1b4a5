// Asynchronous work is in flight until a wait covers it. Each test has a faulty kernel and its correct twin.
#include "async_case.hpp"

namespace warpdiff::test {
namespace {

using InFlightCopies = AsyncCase;

constexpr const char* kSmallCopy = "@first cp.async.ca.shared.global [tile], [out], 16;";
constexpr const char* kReadTile = "ld.shared.u32 r0, [tile+4];";
constexpr const char* kStoreTile = "@first st.shared.v4.u32 [tile], {1, 2, 3, 4}; fence.proxy.async;";

TEST_F(InFlightCopies, ACopyIsCompleteOnlyOnceItsGroupIsOldEnough) {
  const auto with = [&](const char* wait) { run(lines({kSmallCopy, wait, kReadTile})); };
  with("cp.async.commit_group; cp.async.wait_group 0;");
  EXPECT_TRUE(is_checked_and_clean());
  with("cp.async.commit_group; cp.async.commit_group; cp.async.wait_group 1;");
  EXPECT_TRUE(is_checked_and_clean());
  with("cp.async.wait_all;");
  EXPECT_TRUE(is_checked_and_clean());
  with("cp.async.commit_group; cp.async.wait_group 1;");
  EXPECT_TRUE(races({"k.cu:1", "k.cu:3", "the cp.async.wait_group 1 at k.cu:2 lets it stay in flight"}));
  with("cp.async.wait_group 0;");
  EXPECT_TRUE(races({"no cp.async.commit_group came first"}));
  with("cp.async.wait_group 1;");
  EXPECT_TRUE(races({"no cp.async.commit_group came first"}));
  with("");
  EXPECT_TRUE(races({"no cp.async.commit_group and no cp.async.wait_group comes between them"}));
  with("cp.async.commit_group; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0; bar.sync 0;");
  EXPECT_TRUE(races({": no cp.async.wait_group comes between them"}));
}

TEST_F(InFlightCopies, APartialCopyNeedsAnAlignedSourceAndASizeThatFits) {
  const auto with = [&](unsigned offset, unsigned size) {
    run(fmt::format("mov.u32 r0, {}; cp.async.ca.shared.global [tile], [out+{}], 16, r0;", size, offset));
  };
  for (const auto& [offset, size] : {std::pair(16, 16), std::pair(16, 5), std::pair(4, 0)}) {
    with(offset, size);
    EXPECT_TRUE(is_checked_and_clean());
  }
  with(16, 17);
  EXPECT_TRUE(reports(Kind::cuda_error, {"a cp.async of 16 bytes with a source size of 17"}));
  with(4, 5);
  EXPECT_TRUE(reports(Kind::cuda_error, {"source is not aligned to its 16 bytes"}));
}

TEST_F(InFlightCopies, EachLaneWaitsForItsOwnCopies) {
  const auto with = [&](const char* wait) {
    run(lines({"mov.u32 r1, tile; mad.lo.u32 r1, t, 4, r1; cp.async.ca.shared.global [r1], [out], 4;", wait,
               "xor.b32 r1, r1, 4; ld.shared.u32 r0, [r1];"}),
        64);
  };
  with("cp.async.wait_all; bar.warp.sync -1;");
  EXPECT_TRUE(is_checked_and_clean());
  with("cp.async.commit_group; @first cp.async.commit_group; cp.async.wait_group 0; bar.sync 0;");
  EXPECT_TRUE(is_checked_and_clean());
  with("bar.sync 0; cp.async.wait_all;");
  EXPECT_TRUE(races({"waits for it at k.cu:2, but no barrier comes between"}));
  with("@!second cp.async.wait_all; bar.sync 0;");
  EXPECT_TRUE(races({"by block 0, thread 32 at k.cu:1", "no cp.async.wait_group"}));
  with("cp.async.commit_group; @!second cp.async.commit_group; cp.async.wait_group 1; bar.sync 0;");
  EXPECT_TRUE(races({"by block 0, thread 32 at k.cu:1", "lets it stay in flight"}));
}

TEST_F(InFlightCopies, TheSourceInGlobalMemoryMayBeReadButNotWritten) {
  const std::string small_wait = "cp.async.wait_all;";
  for (const auto& [copy, its_wait] : {std::pair<std::string, std::string>{kSmallCopy, small_wait},
                                       {expect(16) + load("tile", "out", 16), wait("full", "0")}}) {
    for (const char* before : {"", "st.global.u32 [out+64], 1;"}) {
      const char* write = "ld.global.u32 r0, [out+4]; st.global.u32 [out+4], 9;";
      run(lines({before + copy, "ld.global.u32 r0, [out+4];" + its_wait, write}));
      EXPECT_TRUE(is_checked_and_clean());
      run(lines({before + copy, "bar.sync 0;", write, its_wait}));
      EXPECT_TRUE(races({"store at out+4", "k.cu:3", "read of an asynchronous copy", "k.cu:1", "not been waited for"}));
    }
  }
}

TEST_F(InFlightCopies, AKernelMayWaitBothForGroupsAndAtAnMbarrier) {
  const auto with = [&](const std::string& wait) {
    run(lines({std::string(kSmallCopy) + "@first cp.async.mbarrier.arrive.noinc.shared.b64 [full];",
               "@second cp.async.ca.shared.global [tile+16], [out], 16; @second cp.async.wait_all; bar.sync 0;", wait,
               kReadTile}),
        64);
  };
  with(wait("full", "0"));
  EXPECT_TRUE(is_checked_and_clean());
  with("@first cp.async.wait_all; bar.sync 0;");
  EXPECT_TRUE(is_checked_and_clean());
  with("");
  EXPECT_TRUE(races({"k.cu:1", "k.cu:4", "no wait at its mbarrier"}));
}

TEST_F(InFlightCopies, ABulkStoreHoldsItsSourceUntilAWaitForItsReads) {
  const auto with = [&](const std::string& wait) {
    run(lines({kStoreTile, store("out", "tile", 16), "bar.sync 0;" + wait, "ld.shared.u32 r0, [tile]; bar.sync 0;",
               "@second st.shared.u32 [tile], 5; bar.sync 0;", kCommitAndWait}),
        96);
  };
  with("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;");
  EXPECT_TRUE(is_checked_and_clean());
  with("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 1;");
  EXPECT_TRUE(races({"k.cu:2", "k.cu:5", "cp.async.bulk.wait_group.read 1 at k.cu:3 lets it stay in flight"}));
  with("cp.async.bulk.commit_group; @second cp.async.bulk.wait_group.read 0;");
  EXPECT_TRUE(races({"k.cu:2", "k.cu:5"}));
}

TEST_F(InFlightCopies, ABulkStoreHoldsItsDestinationUntilAWholeWait) {
  const auto with = [&](const std::string& wait) {
    run(lines(
        {kStoreTile, store("out", "tile", 16), "cp.async.bulk.commit_group;" + wait, "ld.global.u32 r0, [out];"}));
  };
  with("cp.async.bulk.wait_group 0;");
  EXPECT_TRUE(is_checked_and_clean());
  with("cp.async.bulk.wait_group.read 0;");
  EXPECT_TRUE(races({"k.cu:2", "k.cu:4", "at k.cu:3 waits only until it has read its source"}));
}

TEST_F(InFlightCopies, AFlagHandsABulkStoreToAnotherBlockOnlyAfterItsWait) {
  const auto with = [&](const std::string& before, const std::string& after) {
    run(lines({"mov.u32 r1, %ctaid.x; setp.eq.u32 p, r1, 1; @p bra POLL;", kStoreTile + store("out+16", "tile", 16),
               before + "st.release.gpu.global.u32 [out], 1;" + after + "ret;",
               "POLL: ld.acquire.gpu.global.u32 r0, [out]; setp.eq.u32 p, r0, 0; @p bra POLL;",
               "ld.global.u32 r0, [out+16];"}),
        1, 2);
  };
  with(kCommitAndWait, "");
  EXPECT_TRUE(is_checked_and_clean());
  with("", kCommitAndWait);
  EXPECT_TRUE(races({"k.cu:2", "k.cu:5", "not been waited for"}));
}

TEST_F(InFlightCopies, ABlockMayNotExitWhileABulkCopyUsesItsSharedMemory) {
  run(lines({kStoreTile, store("out", "tile", 16), "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;"}));
  EXPECT_TRUE(is_checked_and_clean());
  run(lines({kStoreTile, store("out", "tile", 16), "cp.async.bulk.commit_group;"}));
  EXPECT_TRUE(races({"k.cu:2", "after the block has exited", "; no cp.async.bulk.wait_group"}));
  run(lines({kStoreTile, store("out", "tile", 16), "cp.async.bulk.wait_group.read 0;"}));
  EXPECT_TRUE(
      races({"after the block has exited", "at k.cu:3 leaves it out, since no cp.async.bulk.commit_group came"}));
  for (const char* idle_block : {"0", "2"}) {
    run(lines({expect(16), load("tile", "out", 16),
               fmt::format("setp.eq.u32 p, %ctaid.x, {}; @p ret;", idle_block) + wait("full", "0")}),
        1, 3);
    ASSERT_TRUE(found(Kind::data_race, "", fmt::format("by block {},", idle_block)));
    EXPECT_TRUE(has(Kind::data_race, "k.cu:2 may write the shared memory of a block that has exited"));
    EXPECT_TRUE(findings().front().is_warning);
  }
  run(kSmallCopy);  // kernels commonly prefetch past their last tile
  EXPECT_TRUE(is_checked_and_clean());
}

// Thread 0 fills one stage again and again, and thread 32 reads it.
class OneStageRing : public AsyncCase {
 protected:
  void run_ring(const std::string& wait_empty, const std::string& wait_full, std::uint64_t schedule = 0) {
    const std::string next = "add.u32 i, i, 1; setp.lt.u32 p, i, 4;";
    launch(lines({"@second bra READ; @!first ret;", "FILL: xor.b32 r1, i, 1;" + wait_empty, expect(16),
                  "mad.wide.u32 a, i, 16, out;" + load("tile", "a", 16), next + "@p bra FILL; ret;",
                  "READ:" + wait_full, kReadTile, "mbarrier.arrive.shared.b64 _, [empty];" + next + "@p bra READ;"}),
           64, begin_case(schedule));
  }
};

TEST_F(OneStageRing, IsCleanInEveryOrder) {
  for (std::uint64_t schedule = 0; schedule < 8; ++schedule) {
    run_ring(wait("empty", "r1") + "fence.proxy.async;", wait("full", "i"), schedule);
    EXPECT_TRUE(is_checked_and_clean());
    run_ring(wait("empty", "r1"), wait("full", "i"), schedule);
    EXPECT_TRUE(is_clean_apart_from({"proxy-fence"}));
  }
}

TEST_F(OneStageRing, AProducerThatDoesNotWaitIsFoundInEveryOrder) {
  for (std::uint64_t schedule = 0; schedule < 8; ++schedule) {
    run_ring("", wait("full", "i"), schedule);
    EXPECT_TRUE(has(Kind::data_race, "no wait has seen phase 0 end, so the arrival may count in that phase"));
  }
}

TEST_F(OneStageRing, AParityThatNeverChangesIsNamedInEveryOrder) {
  for (std::uint64_t schedule = 0; schedule < 8; ++schedule) {
    run_ring(wait("empty", "r1"), wait("full", "0"), schedule);
    EXPECT_TRUE(has(Kind::data_race, "the wait at k.cu:6 passed although no new phase") ||
                has(Kind::hang, "no wait has seen phase"));
  }
}

using MbarrierCounts = AsyncCase;

TEST_F(MbarrierCounts, AWrongCountOfBytesNamesBothLines) {
  const auto with = [&](unsigned bytes) {
    run(lines({expect(bytes), load("tile", "out", 256), wait("full", "0"), kReadTile}), 64);
  };
  with(256);
  EXPECT_TRUE(is_checked_and_clean());
  with(272);
  EXPECT_TRUE(reports(Kind::hang, {"full+0", "expects 272 bytes at k.cu:1", "deliver 256 bytes at k.cu:2"}));
  with(256 + (1 << 21));
  EXPECT_TRUE(reports(Kind::cuda_error, {"more bytes than an mbarrier can count"}));
  with(128);
  EXPECT_TRUE(reports(Kind::hang, {"expects 128 bytes at k.cu:1", "may instead end before they are complete"}));
}

TEST_F(MbarrierCounts, ACountThatLeavesOutACopyIsARaceOnThatCopy) {
  const auto with = [&](unsigned bytes) {
    run(lines({expect(bytes), load("tile+256", "out", 256), load("tile", "out", 256), "bar.sync 0;" + wait("full", "0"),
               kReadTile}),
        64);
  };
  with(512);
  EXPECT_TRUE(is_checked_and_clean());
  with(256);
  EXPECT_TRUE(races({"k.cu:3", "k.cu:5", "expect too few bytes at k.cu:1"}));
}

TEST_F(MbarrierCounts, AMissingWaitIsNotBlamedOnAnotherWaitOrOnTheCount) {
  // The wait at `empty` passes at once, as a producer's first does.
  run(lines({"@second bra FILL; @!first ret;", wait("empty", "1"), "ld.shared.u32 r0, [tile]; ret;",
             "FILL: cp.async.ca.shared.global [tile], [out], 16;"}),
      64);
  EXPECT_TRUE(races({"k.cu:3", "k.cu:4", "neither waits for the other"}));
  run(lines({expect(16), load("tile+16", "out", 16), load("tile", "out", 16), expect(16), kReadTile}));
  EXPECT_TRUE(has(Kind::data_race, "no wait at its mbarrier full+0 comes between them"));
  EXPECT_FALSE(has(Kind::data_race, "too few bytes"));
}

TEST_F(MbarrierCounts, OneTestOfAPhaseWithCopiesIsNoWait) {
  const std::string test = "mbarrier.try_wait.parity.shared.b64 p, [full], 0;";
  run(lines({expect(16), load("tile", "out", 16), test, "ld.shared.u32 r0, [tile];" + wait("full", "0")}));
  EXPECT_TRUE(races({"k.cu:2", "k.cu:4"}));
  // Once a thread has seen the phase end, every test passes.
  run(lines({expect(16), load("tile", "out", 16), wait("full", "0"), test + "@!p trap; ld.shared.u32 r0, [tile];"}));
  EXPECT_TRUE(is_checked_and_clean());
  run(lines({"mbarrier.arrive.shared.b64 _, [full];", test + "@!p trap;"}));
  EXPECT_TRUE(is_checked_and_clean());
}

TEST_F(MbarrierCounts, TheBytesMayBeExpectedAfterTheCopyHasBegun) {
  run(lines({load("tile", "out", 256), expect(256), wait("full", "0"), kReadTile}), 64);
  EXPECT_TRUE(is_checked_and_clean());
}

TEST_F(MbarrierCounts, AHangNamesTheMissingArrivalsAndThePhasesThatEndedUnseen) {
  run(wait("empty", "0"));
  EXPECT_TRUE(reports(Kind::hang, {"phase 0 of the mbarrier empty+0, which lacks 1 arrival"}));
  run(lines({expect(16), load("tile", "out", 16), wait("full", "1")}));
  EXPECT_TRUE(reports(Kind::hang, {"no wait has seen phase 0 end at k.cu:2"}));
  run(lines({"mbarrier.arrive.shared.b64 _, [empty];", wait("empty", "0")}), 32);
  EXPECT_TRUE(reports(Kind::hang, {"no wait has seen phases 0 to 31 end at k.cu:1, and each phase takes 1 arrival"}));
  EXPECT_FALSE(has(Kind::hang, "parity"));
  run("mbarrier.test_wait.parity.shared.b64 p, [empty], 0; mbarrier.test_wait.parity.shared.b64 p, [empty], 0; L: bra "
      "L;");
  EXPECT_TRUE(found(Kind::hang, "", "still looping"));
  EXPECT_FALSE(has(Kind::hang, "mbarrier"));
}

// Thread 0 happens to see the phase end first, but thread 32 might as well arrive before that.
TEST_F(MbarrierCounts, AnArrivalMustBeOrderedAfterTheEndOfAPhaseWithCopies) {
  const auto with = [&](const std::string& between) {
    run(lines({"setp.ge.u32 p, t, 32; @p bra NEXT;", expect(16) + load("tile", "out", 16) + wait("full", "0"),
               "NEXT:" + between, "@second mbarrier.arrive.shared.b64 _, [full];"}),
        64);
  };
  with("bar.sync 0;");
  EXPECT_TRUE(is_checked_and_clean());
  with("");
  EXPECT_TRUE(races({"k.cu:2", "k.cu:4", "no wait that is ordered before it has seen phase 0 end"}));
}

// Thread 32 waits only for the second phase. On a GPU that wait may pass before the first has ended.
TEST_F(MbarrierCounts, AThreadMaySkipAPhaseOnlyIfItKnowsThatItHasEnded) {
  const auto with = [&](const char* between) {
    run(lines({"setp.ge.u32 p, t, 32; @p bra READ;", expect(16) + load("tile+16", "out", 16) + wait("full", "0"),
               between + expect(16) + load("tile", "out", 16) + "ret;", "READ:" + (between + wait("full", "1")),
               kReadTile}),
        64);
  };
  with("bar.sync 1, 64;");
  EXPECT_TRUE(is_checked_and_clean());
  with("");
  EXPECT_TRUE(races({"k.cu:3", "k.cu:5", "the wait at k.cu:4 may pass at the wrong phase"}));
}

using MbarrierObjects = AsyncCase;

TEST_F(MbarrierObjects, OneMustBeInitialisedInEachBlockThatUsesIt) {
  const std::string init = "mbarrier.init.shared.b64 [tile], 1;";
  const std::string arrive = "mbarrier.arrive.shared.b64 _, [tile];";
  const std::string inval = "mbarrier.inval.shared.b64 [tile];";
  run(init + arrive + wait("tile", "0") + inval + init + arrive, 1, 2);
  EXPECT_TRUE(is_checked_and_clean());
  for (const std::string& before : {std::string(), std::string("st.shared.u64 [tile], 0;"), init + inval,
                                    "setp.eq.u32 p, %ctaid.x, 0; @!p bra USE;" + init + "ret;"}) {
    for (const std::string& use :
         {arrive, wait("tile", "0"), std::string("cp.async.mbarrier.arrive.shared.b64 [tile];")}) {
      run(before + "USE:" + use, 1, 2);
      EXPECT_TRUE(reports(Kind::uninitialized_read, {"the mbarrier tile+0, which is not initialised"}))
          << before << use;
    }
  }
}

TEST_F(MbarrierObjects, WhatThePtxIsaLeavesUndefinedIsAFinding) {
  const auto with = [&](const char* address, unsigned count) {
    run(fmt::format("{}; mbarrier.init.b64 [a], {}; mbarrier.arrive.noComplete.b64 state, [a], 1;", address, count));
  };
  with("cvta.shared.u64 a, tile", (1 << 20) - 1);
  EXPECT_TRUE(is_checked_and_clean());
  with("cvta.shared.u64 a, tile", 1 << 20);
  EXPECT_TRUE(reports(Kind::cuda_error, {"more arrivals than an mbarrier can count"}));
  with("cvta.shared.u64 a, tile", 1);
  EXPECT_TRUE(reports(Kind::cuda_error, {".noComplete that completes the phase"}));
  with("mov.u64 a, out", 2);
  EXPECT_TRUE(reports(Kind::cuda_error, {"does not lie in shared memory"}));
}

using ProxyFence = AsyncCase;

TEST_F(ProxyFence, OneMustLieBetweenAStoreAndTheBulkCopyThatReadsIt) {
  const auto with = [&](const char* between) {
    run(lines({"@second st.shared.v4.u32 [tile], {1, 2, 3, 4};", between, store("out", "tile", 16), kCommitAndWait}),
        96);
  };
  for (const char* right : {"fence.proxy.async; bar.sync 0;", "bar.sync 0; @first fence.proxy.async.shared::cta;",
                            "setp.lt.u32 p, t, 64; @p bar.sync 1, 64; @first fence.proxy.async;",
                            "setp.lt.u32 p, t, 64; @second fence.proxy.async; @p bar.sync 1, 64;",
                            "bar.sync 0; setp.eq.u32 p, t, 70; @p fence.proxy.async; bar.sync 0;"}) {
    with(right);
    EXPECT_TRUE(is_checked_and_clean()) << right;
  }
  for (const char* wrong : {"bar.sync 0;", "fence.sc.gpu; bar.sync 0;", "fence.proxy.async.global; bar.sync 0;",
                            "@first fence.proxy.async; bar.sync 0;", "bar.sync 0; @second fence.proxy.async;"}) {
    with(wrong);
    EXPECT_TRUE(races({"k.cu:1", "k.cu:3", "no fence.proxy.async for shared memory"})) << wrong;
  }
  with("fence.proxy.async;");
  EXPECT_TRUE(has(Kind::data_race, "k.cu:3"));
}

TEST_F(ProxyFence, ItCoversOnlyTheStoresBeforeIt) {
  run(lines({"L: fence.proxy.async; st.shared.v4.u32 [tile], {i, i, i, i}; add.u32 i, i, 1;",
             "setp.lt.u32 p, i, 2; @p bra L;", store("out", "tile", 16), kCommitAndWait}));
  EXPECT_TRUE(races({"no fence.proxy.async"}));
}

TEST_F(ProxyFence, ABulkLoadNeedsOneAfterAStoreToEitherEnd) {
  for (const char* space : {"global", "shared"}) {
    const std::string write = fmt::format("st.{}.u32 [{}], 7;", space, space[0] == 'g' ? "out" : "tile");
    const std::string copy = expect(16) + load("tile", "out", 16) + wait("full", "0");
    run(lines({write + "fence.proxy.async;", copy}));
    EXPECT_TRUE(is_checked_and_clean());
    run(lines({write, copy}));
    EXPECT_TRUE(races({"k.cu:1", "k.cu:2", fmt::format("no fence.proxy.async for {} memory", space)}));
  }
}

TEST_F(ProxyFence, OneThatIsMissingAfterTheWaitForASmallCopyIsNoted) {
  const auto with = [&](const std::string& between) {
    run(lines({kSmallCopy, between, store("out+16", "tile", 16), kCommitAndWait}));
  };
  const std::string at_mbarrier = "cp.async.mbarrier.arrive.noinc.shared.b64 [full];" + wait("full", "0");
  for (const std::string& its_wait : {std::string("cp.async.wait_all;"), at_mbarrier}) {
    with(its_wait + "fence.proxy.async;");
    EXPECT_TRUE(is_checked_and_clean());
    with(its_wait);
    EXPECT_TRUE(is_clean_apart_from({"proxy-fence"}));
    with("fence.proxy.async;" + its_wait);
    EXPECT_TRUE(is_clean_apart_from({"proxy-fence"}));
  }
}

TEST_F(ProxyFence, OneThatIsMissingAfterALoadIsNoted) {
  const auto with = [&](const char* between) {
    run(lines({kStoreTile, "bar.sync 0; @second ld.shared.u32 r0, [tile];", between,
               expect(16) + load("tile", "out", 16) + wait("full", "0")}),
        64);
  };
  with("fence.proxy.async; bar.sync 0;");
  EXPECT_TRUE(is_checked_and_clean());
  with("bar.sync 0;");
  EXPECT_TRUE(is_clean_apart_from({"proxy-fence"}));
}

TEST_F(InFlightCopies, AStoreThatOnlyACopyHandsOverIsNoted) {
  const std::string write = "@first st.shared.u32 [tile+64], 1;";
  const std::string read = wait("full", "0") + "ld.shared.u32 r0, [tile+64];";
  run(lines({write, expect(16), load("tile", "out", 16), read}), 64);
  EXPECT_TRUE(is_checked_and_clean());
  run(lines({expect(16), write, load("tile", "out", 16), read}), 64);
  EXPECT_TRUE(is_clean_apart_from({"copy-order"}));
  run(lines({write, kSmallCopy, "@first cp.async.mbarrier.arrive.noinc.shared.b64 [full];", read}), 64);
  EXPECT_TRUE(is_clean_apart_from({"copy-order"}));
}

}  // namespace
}  // namespace warpdiff::test
