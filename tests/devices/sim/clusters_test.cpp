// Thread block clusters on the simulator: their registers, their barrier, and each check of distributed shared memory.
#include <fmt/format.h>

#include "simulated_case.hpp"

namespace warpdiff::test {
namespace {

const std::string kClusterSync = "barrier.cluster.arrive; barrier.cluster.wait;";
const std::string kRelaxedClusterSync = "barrier.cluster.arrive.relaxed; barrier.cluster.wait;";

class Clusters : public SimulatedCase {
 protected:
  static constexpr unsigned kWords = 96;

  // Runs the code in a new case. `t` is the thread's index, `b` the block's, and `rank` the block's rank. `first` holds
  // in thread 0, `leader` in thread 0 of rank 0, and `follower` in thread 0 of rank 1. `far` and `far_bar` are the
  // addresses of `tile` and `bar` in the block whose rank differs in its lowest bit. `own` points to out[b].
  void run(const std::string& code, std::uint64_t schedule = 0, dim3 grid = 2, dim3 cluster = 2) {
    next_case(schedule);
    const std::string ptx = R"(.version 9.0
      .target sm_90
      .address_size 64
      .visible .entry k(.param .u64 parameter) {
        .reg .pred first, leader, follower, p; .reg .b32 t, b, rank, far, far_bar, x, y, z; .reg .b64 out, own, g;
        .shared .align 16 .b32 tile[64]; .shared .align 8 .b64 bar;
        ld.param.u64 out, [parameter]; mov.u32 t, %tid.x; mov.u32 b, %ctaid.x; mov.u32 rank, %cluster_ctarank;
        mad.wide.u32 own, b, 4, out; setp.eq.u32 first, t, 0;
        setp.eq.and.u32 leader, rank, 0, first; setp.eq.and.u32 follower, rank, 1, first;
        xor.b32 x, rank, 1; mapa.shared::cluster.u32 far, tile, x; mapa.shared::cluster.u32 far_bar, bar, x;
        )" + code + "\n}";
    cudaLibrary_t library = nullptr;
    cudaKernel_t kernel = nullptr;
    ASSERT_EQ(cudaLibraryLoadData(&library, ptx.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0), cudaSuccess);
    ASSERT_EQ(cudaLibraryGetKernel(&kernel, library, "k"), cudaSuccess);
    out_ = upload("out", std::vector<int>(kWords));
    void* argument = &out_;
    cudaLaunchAttribute attribute{.id = cudaLaunchAttributeClusterDimension};
    attribute.val.clusterDim = {cluster.x, cluster.y, cluster.z};
    const cudaLaunchConfig_t config{grid, dim3(64), 0, nullptr, &attribute, 1};
    cudaLaunchKernelExC(&config, static_cast<const void*>(kernel), &argument);
  }

  std::vector<int> words(std::size_t count) { return download(out_, count); }

  // Under the schedules that start either block first.
  void expect_clean(const std::string& code, const std::vector<int>& expected, dim3 grid = 2) {
    for (const std::uint64_t schedule : {0, 1, 2, 5}) {
      run(code, schedule, grid);
      EXPECT_TRUE(is_clean()) << code;
      EXPECT_EQ(words(expected.size()), expected) << code;
    }
  }

  void expect_finding(const std::string& code, Kind kind, std::string_view message, dim3 grid = 2) {
    for (const std::uint64_t schedule : {0, 1}) {
      run(code, schedule, grid);
      EXPECT_TRUE(has(kind, message)) << code;
    }
  }

  static std::string wait_for_phase(int parity) {
    return fmt::format("{{ again: mbarrier.try_wait.parity.shared.b64 p, [bar], {}; @!p bra again; }}", parity);
  }
  static std::string set_up_mbarrier() {
    return "@first mbarrier.init.shared.b64 [bar], 1; fence.mbarrier_init.release.cluster;" + kRelaxedClusterSync;
  }

  int* out_ = nullptr;
};

TEST_F(Clusters, SpecialRegistersPlaceEachBlockInItsCluster) {
  const dim3 grid(4, 6, 2);
  std::string code = R"(mov.u32 x, %ctaid.z; mov.u32 y, %ctaid.y; mad.lo.u32 x, x, 6, y; mad.lo.u32 x, x, 4, b;
                        mad.wide.u32 own, x, 8, out; mov.u32 z, 0;)";
  const auto add_digit = [&](const char* name) {
    code += fmt::format("mov.u32 x, %{}; mad.lo.u32 z, z, 10, x;", name);
  };
  for (const char* name : {"clusterid.x", "clusterid.y", "clusterid.z", "cluster_ctaid.x", "cluster_ctaid.y",
                           "cluster_ctaid.z", "cluster_ctarank"}) {
    add_digit(name);
  }
  code += "@first st.global.u32 [own], z; mov.pred p, %is_explicit_cluster; selp.u32 z, 1, 0, p;";
  for (const char* name : {"nclusterid.x", "nclusterid.y", "nclusterid.z", "cluster_nctaid.x", "cluster_nctaid.y",
                           "cluster_nctaid.z", "cluster_nctarank"}) {
    add_digit(name);
  }
  run(code + "@first st.global.u32 [own+4], z;", 0, grid, dim3(2, 3, 1));
  ASSERT_TRUE(is_clean());
  const std::vector<int> got = words(kWords);
  for (std::size_t block = 0; block < 48; ++block) {
    const std::size_t x = block % 4;
    const std::size_t y = block / 4 % 6;
    const std::string digits = fmt::format("{}{}{}{}{}0{}", x / 2, y / 3, block / 24, x % 2, y % 3, y % 3 * 2 + x % 2);
    EXPECT_EQ(got[2 * block], std::stoi(digits)) << block;
    EXPECT_EQ(got[2 * block + 1], 12222316) << block;
  }
}

TEST_F(Clusters, WithoutAClusterLaunchEachBlockIsACluster) {
  run("@first st.shared.u32 [tile], b;" + kClusterSync + R"(
       mapa.shared::cluster.u32 far, tile, 0; ld.shared::cluster.u32 x, [far]; mov.u32 y, %clusterid.x;
       mov.pred p, %is_explicit_cluster; selp.u32 z, 100, 0, p; mad.lo.u32 x, y, 10, x; add.u32 x, x, z;
       @first st.global.u32 [own], x;)",
      0, 3, dim3(0, 0, 0));
  EXPECT_TRUE(is_clean());
  EXPECT_EQ(words(3), (std::vector{0, 11, 22}));
}

TEST_F(Clusters, EveryKindOfAccessReachesTheOtherBlock) {
  const auto exchange = [](const std::string& access) {
    return "add.u32 y, b, 10; @first st.shared.u32 [tile], y;" + kClusterSync + access + kClusterSync +
           "@first st.global.u32 [own], x;";
  };
  const std::string read_own = kClusterSync + "ld.shared.u32 x, [tile];";
  const std::string generic = "cvta.shared.u64 g, tile; xor.b32 x, rank, 1; mapa.u64 g, g, x;";
  for (const std::string& access :
       {std::string("ld.shared::cluster.u32 x, [far];"), generic + "ld.u32 x, [g];",
        std::string("cvt.u64.u32 g, far; cvta.shared::cluster.u64 g, g; ld.u32 x, [g];"),
        generic + "cvta.to.shared::cluster.u64 g, g; ld.shared::cluster.u32 x, [g];",
        "@first st.shared::cluster.u32 [far], y;" + read_own,
        std::string("@first atom.shared::cluster.exch.b32 x, [far], 0;"),
        "sub.u32 z, rank, 1; or.b32 z, z, rank; @first red.shared::cluster.add.u32 [far], z;" + read_own,
        // Kernels in the field rely on the bit at which a GPU keeps the rank.
        std::string("mov.u32 far, tile; xor.b32 far, far, 0x1000000; ld.shared::cluster.u32 x, [far];")}) {
    expect_clean(exchange(access), {11, 10, 13, 12}, 4);
  }
}

TEST_F(Clusters, AnAddressTellsWhoseMemoryItIs) {
  expect_clean(R"(getctarank.shared::cluster.u32 x, far; getctarank.shared::cluster.u32 y, tile; mad.lo.u32 x, x, 10, y;
                  cvt.u64.u32 g, far; cvta.shared::cluster.u64 g, g;
                  isspacep.shared p, g; @p add.u32 x, x, 100; isspacep.shared::cluster p, g; @p add.u32 x, x, 1000;
                  mapa.u64 g, g, rank; isspacep.shared p, g; @p add.u32 x, x, 10000;
                  @first st.global.u32 [own], x;)",
               {11010, 11001});
}

TEST_F(Clusters, TheOtherBlocksVariablesHaveBounds) {
  const auto between_syncs = [](const std::string& code) { return kClusterSync + code + kClusterSync; };
  expect_clean(between_syncs("@first st.shared::cluster.u32 [far+252], 1;"), {0});
  expect_finding(between_syncs("@first st.shared::cluster.u32 [far+256], 1;"), Kind::out_of_bounds, "tile+256");
  expect_finding(between_syncs("@first st.shared::cluster.u32 [far+2], 1;"), Kind::misaligned_access, "tile+2");
  expect_finding(between_syncs("mapa.shared::cluster.u32 far, tile, 2; @first st.shared::cluster.u32 [far], 1;"),
                 Kind::out_of_bounds, "tile in the block of rank 2, although the cluster has only 2 blocks");
  expect_finding(between_syncs("mapa.shared::cluster.u32 far, tile, 256; @first st.shared::cluster.u32 [far], 1;"),
                 Kind::out_of_bounds, "far from any variable");
  expect_finding(between_syncs("@first st.shared.u32 [far], 1;"), Kind::out_of_bounds, "only its own block's");
}

TEST_F(Clusters, UninitialisedDataIsFollowedFromBlockToBlock) {
  const std::string use = "setp.eq.u32 p, x, 7; @p trap;";
  const auto read_from = [&](int offset) {
    return "@first st.shared.u32 [tile], 1;" + kClusterSync +
           fmt::format("ld.shared::cluster.u32 x, [far+{}];", offset) + kClusterSync + use;
  };
  expect_clean(read_from(0), {0});
  expect_finding(read_from(4), Kind::uninitialized_read, "tile+4");
  const auto written_by_leader = [&](const char* reader) {
    return kClusterSync + "@leader st.shared::cluster.u32 [far], 1;" + kClusterSync +
           fmt::format("mov.u32 x, 0; @{} ld.shared.u32 x, [tile];", reader) + use;
  };
  expect_clean(written_by_leader("follower"), {0});
  expect_finding(written_by_leader("leader"), Kind::uninitialized_read, "tile+0");
}

TEST_F(Clusters, OnlyTheClustersBarrierOrdersAccessesOfDifferentBlocks) {
  const std::string start = "@first st.shared.u32 [tile], 1;" + kClusterSync;
  const std::string write_own = "@leader st.shared.u32 [tile], 2;";
  const std::string read_own = "@leader ld.shared.u32 x, [tile];";
  const std::string write_far = "@follower st.shared::cluster.u32 [far], 3;";
  const std::string read_far = "@follower ld.shared::cluster.u32 x, [far];";
  const std::string split = "barrier.cluster.arrive; add.u32 y, t, 1; barrier.cluster.wait;";
  const std::string fenced = "fence.acq_rel.cluster;" + kRelaxedClusterSync;
  for (const auto& [before, after] : {std::pair(write_own, read_far), std::pair(read_far, write_own),
                                      std::pair(read_own, write_far), std::pair(write_far, read_own)}) {
    for (const std::string& order : {kClusterSync, split, fenced})
      expect_clean(start + before + order + after + kClusterSync, {0});
    for (const std::string& order :
         {std::string("bar.sync 0;"), kRelaxedClusterSync, "fence.acq_rel.cta;" + kRelaxedClusterSync})
      expect_finding(start + before + order + after + kClusterSync, Kind::data_race, "tile+0 in block 0");
    expect_finding(start + "barrier.cluster.arrive;" + before + "barrier.cluster.wait;" + after + kClusterSync,
                   Kind::data_race, "neither a cluster.sync() nor an mbarrier");
  }
}

TEST_F(Clusters, TheBarrierOrdersGlobalMemoryOnlyWithinTheCluster) {
  const auto read_word = [](int flipped) {
    return "add.u32 y, b, 1; @first st.global.u32 [own+16], y;" + kClusterSync +
           fmt::format("xor.b32 x, b, {}; mad.wide.u32 g, x, 4, out; ld.global.u32 x, [g+16];", flipped) +
           "@first st.global.u32 [own], x;";
  };
  expect_clean(read_word(1), {2, 1, 4, 3}, 4);
  expect_finding(read_word(2), Kind::data_race, "nothing orders them", 4);
}

TEST_F(Clusters, ClusterScopeIncludesTheClusterAndNoMore) {
  const auto add = [](const char* scope) {
    return fmt::format("@first red.relaxed.{}.global.add.u32 [out], 1;", scope);
  };
  expect_clean(add("cluster"), {2});
  expect_finding(add("cluster"), Kind::data_race, "atomic only within its cluster", 4);
  expect_finding(add("cta"), Kind::data_race, "atomic only within its block");

  const auto hand_over = [](const char* scope, int reader) {
    return fmt::format(R"(@!first ret; setp.ne.u32 p, b, 0; @p bra read;
                          st.global.u32 [out+4], 5; fence.acq_rel.{}; st.relaxed.gpu.global.u32 [out+8], 1; ret;
                          read: setp.ne.u32 p, b, {}; @p ret;
                          again: ld.acquire.gpu.global.u32 x, [out+8]; setp.eq.u32 p, x, 0; @p bra again;
                          ld.global.u32 x, [out+4]; st.global.u32 [out], x;)",
                       scope, reader);
  };
  expect_clean(hand_over("cluster", 1), {5}, 4);
  expect_clean(hand_over("gpu", 2), {5}, 4);
  expect_finding(hand_over("cluster", 2), Kind::data_race, "out+4", 4);
  expect_finding(hand_over("cta", 1), Kind::data_race, "out+4", 4);
}

TEST_F(Clusters, AnArrivalAtTheOtherBlocksMbarrierHandsDataOver) {
  const auto hand_over = [](const std::string& write, const char* scope, const std::string& read) {
    return set_up_mbarrier() + "@!first ret; add.u32 y, b, 10;" + write +
           fmt::format("mbarrier.arrive.release.{}.shared::cluster.b64 _, [far_bar];", scope) + wait_for_phase(0) +
           read + "st.global.u32 [own], x;";
  };
  const std::string write_global = "st.global.u32 [own+8], y;";
  const std::string read_global = "xor.b32 x, b, 1; mad.wide.u32 g, x, 4, out; ld.global.u32 x, [g+8];";
  expect_clean(hand_over("st.shared::cluster.u32 [far], y;", "cluster", "ld.shared.u32 x, [tile];"), {11, 10});
  EXPECT_TRUE(is_clean_apart_from({}));
  expect_clean(hand_over("st.shared::cluster.u32 [far], y;", "cta", "ld.shared.u32 x, [tile];"), {11, 10});
  EXPECT_TRUE(is_clean_apart_from({"cluster-scope"}));
  expect_clean(hand_over("", "cta", "mov.u32 x, y;"), {10, 11});
  EXPECT_TRUE(is_clean_apart_from({}));
  expect_clean(hand_over(write_global, "cluster", read_global), {11, 10});
  expect_finding(hand_over(write_global, "cta", read_global), Kind::data_race, "out+");
}

TEST_F(Clusters, ARunSaysIfAFenceForMbarriersHasToOrderOtherStores) {
  const auto with = [&](const char* fence) {
    run(fmt::format("@first st.shared.u32 [tile], 1; fence.{}.cluster;", fence) + kRelaxedClusterSync +
        "ld.shared::cluster.u32 x, [far];" + kClusterSync);
  };
  with("release.sync_restrict::shared::cta");
  EXPECT_TRUE(is_clean_apart_from({}));
  with("mbarrier_init.release");
  EXPECT_TRUE(is_clean_apart_from({"cluster-scope"}));
}

TEST_F(Clusters, AnAsynchronousStoreOrReductionIsInFlightUntilItsMbarrierCompletes) {
  const auto send = [](const std::string& instruction, int bytes, const std::string& before_wait = "") {
    return "@first st.shared.v2.u32 [tile], {100, 100};" + set_up_mbarrier() +
           fmt::format("@!first ret; add.u32 y, b, 10; mbarrier.arrive.expect_tx.shared.b64 _, [bar], {};", bytes) +
           instruction + before_wait + wait_for_phase(0) + "ld.shared.u32 x, [tile+4]; st.global.u32 [own], x;";
  };
  const std::string store = "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v2.u32 [far], {t, y}, ";
  const std::string add =
      "red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.add.u32 [far+4], y, [far_bar];";
  const std::string generic = R"({ .reg .b64 m; cvt.u64.u32 g, far; cvta.shared::cluster.u64 g, g;
                                   cvt.u64.u32 m, far_bar; cvta.shared::cluster.u64 m, m;
                                   st.async.mbarrier::complete_tx::bytes.u32 [g+4], y, [m]; })";
  expect_clean(send(store + "[far_bar];", 8), {11, 10});
  expect_clean(send(generic, 4), {11, 10});
  expect_clean(send(add + add, 8), {122, 120});
  expect_finding(send(store + "[far_bar];", 8, kClusterSync + "ld.shared.u32 z, [tile];"), Kind::data_race, "mbarrier");
  expect_finding(send(add, 4, kClusterSync + "ld.shared.u32 z, [tile+4];"), Kind::data_race, "mbarrier");
  expect_finding(send(store + "[bar];", 8), Kind::cuda_error, "whose mbarrier is in another block than its data");
  expect_finding(set_up_mbarrier() + "@first " + store + "[far_bar];", Kind::out_of_bounds, "may have exited");
  run(send("mov.u32 far, tile;" + store + "[bar];", 8), 0, 1, 1);
  EXPECT_TRUE(has(Kind::cuda_error, "st.async in a cluster of only one block"));
}

TEST_F(Clusters, AnMbarrierMustBeSetUpBeforeTheOtherBlockArrivesAtIt) {
  const std::string init = "@first mbarrier.init.shared.b64 [bar], 1;";
  const std::string arrive = "@first mbarrier.arrive.shared::cluster.b64 _, [far_bar];" + wait_for_phase(0);
  expect_clean(init + kClusterSync + arrive, {0});
  expect_finding(init + "bar.sync 0;" + kRelaxedClusterSync + arrive, Kind::data_race, "bar+0");
}

TEST_F(Clusters, OnlyItsOwnBlockMayWaitAtAnMbarrier) {
  const auto test_at = [](const char* address) {
    return set_up_mbarrier() + fmt::format("{}; mbarrier.test_wait.parity.b64 p, [g], 0;", address) + kClusterSync;
  };
  expect_clean(test_at("cvta.shared.u64 g, bar"), {0});
  expect_finding(test_at("cvt.u64.u32 g, far_bar; cvta.shared::cluster.u64 g, g"), Kind::cuda_error,
                 "another block's mbarrier");
}

TEST_F(Clusters, ABlockMustOutliveTheAccessesToItsSharedMemory) {
  const std::string start = "@first st.shared.u32 [tile], 0;" + kClusterSync;
  for (const char* who : {"leader", "follower"}) {
    const std::string access = start + fmt::format("@{} ld.shared::cluster.u32 x, [far];", who);
    for (const std::string& end : {kClusterSync, kRelaxedClusterSync}) expect_clean(access + end, {0});
    for (const char* end : {"", "bar.sync 0;", "barrier.cluster.arrive;"})
      expect_finding(access + end, Kind::out_of_bounds, "that block may have exited");
  }
  // One warp that waits keeps its whole block, and a counter is as good as a barrier.
  const std::string count = start + "@first red.relaxed.cluster.shared::cluster.add.u32 [far], 1;";
  expect_clean(count + "@!first ret; again: ld.volatile.shared.u32 x, [tile]; setp.eq.u32 p, x, 0; @p bra again;", {0});
  expect_finding(count, Kind::out_of_bounds, "that block may have exited");
}

TEST_F(Clusters, AnArrivalForAPhaseThatNobodyWaitsForMayComeTooLate) {
  const std::string twice = "@first mbarrier.init.shared.b64 [bar], 2;" + kClusterSync + R"(@!first ret;
      @follower mbarrier.arrive.shared::cluster.b64 _, [far_bar], 2;
      @follower mbarrier.arrive.shared::cluster.b64 _, [far_bar]; @follower ret;)" +
                            wait_for_phase(0);
  expect_finding(twice, Kind::out_of_bounds, "that block may have exited");
  expect_clean(twice + "mbarrier.arrive.shared.b64 _, [bar];" + wait_for_phase(1), {0});
}

TEST_F(Clusters, ABlockMustBeKnownToHaveStarted) {
  const std::string access = "@follower st.shared::cluster.u32 [far], 1;" + kClusterSync;
  expect_clean(kRelaxedClusterSync + access, {0});
  expect_finding("bar.sync 0;" + access, Kind::out_of_bounds, "tile+0 in block 0, by block 1, thread 0");
  expect_finding(access, Kind::out_of_bounds, "that block may not have started");
}

TEST_F(Clusters, TheBarrierDoesNotWaitForWarpsThatHaveExited) {
  expect_clean("setp.ge.u32 p, t, 32; @p ret;" + kClusterSync + "setp.eq.u32 p, rank, 1; @p ret;" + kClusterSync +
                   "@first st.global.u32 [out], 7;",
               {7});
}

TEST_F(Clusters, MisusesOfTheBarrierAreFound) {
  expect_finding("barrier.cluster.wait;", Kind::hang, "waits at the cluster's barrier, but has not arrived at it");
  expect_finding("setp.lt.u32 p, t, 32; @p bra in; bar.sync 0; ret; in:" + kClusterSync + "bar.sync 0;", Kind::hang,
                 "and has not arrived");
  expect_finding("barrier.cluster.arrive;" + kClusterSync, Kind::cuda_error, "a second arrival");
  const auto in_two_arms = [](const char* aligned) {
    return fmt::format(
        "@first bra arm; barrier.cluster.arrive{0}; bra end; arm: barrier.cluster.arrive{0}; "
        "end: barrier.cluster.wait;",
        aligned);
  };
  expect_clean(in_two_arms(""), {0});
  expect_finding(in_two_arms(".aligned"), Kind::barrier_divergence, "waits at");
  expect_finding(set_up_mbarrier() + "setp.eq.u32 p, rank, 0; @p bra end;" + wait_for_phase(0) + "end:" + kClusterSync,
                 Kind::hang, "");
}

}  // namespace
}  // namespace warpdiff::test
