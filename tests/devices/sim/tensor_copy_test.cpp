// Tensor maps, and the tensor and reducing forms of bulk copies.
#include <cuda.h>

#include "async_case.hpp"

namespace warpdiff::test {
namespace {

// The arguments of cuTensorMapEncodeTiled. By default, a box of 4 x 2 words in a tensor of 16 x 8.
struct MapArguments {
  CUtensorMapDataType type = CU_TENSOR_MAP_DATA_TYPE_UINT32;
  std::vector<cuuint64_t> sizes{16, 8};
  std::vector<cuuint64_t> strides{64};
  std::vector<cuuint32_t> box{4, 2};
  std::vector<cuuint32_t> steps{1, 1, 1, 1, 1, 1};
  CUtensorMapInterleave interleave = CU_TENSOR_MAP_INTERLEAVE_NONE;
  CUtensorMapSwizzle swizzle = CU_TENSOR_MAP_SWIZZLE_NONE;
  CUtensorMapFloatOOBfill fill = CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE;

  CUresult encode(CUtensorMap* map, void* address) const {
    cuInit(0);
    return cuTensorMapEncodeTiled(map, type, sizes.size(), address, sizes.data(), strides.data(), box.data(),
                                  steps.data(), interleave, swizzle, CU_TENSOR_MAP_L2_PROMOTION_NONE, fill);
  }
};

using Words32 = std::vector<std::uint32_t>;

// The tensor begins at `out`, and its map is at `out+3968`.
class TensorCopies : public AsyncCase {
 protected:
  static constexpr std::size_t kMapWord = 992;
  static constexpr std::size_t kTileWord = 512;  // where `load_box` leaves the tile

  Words32 run_with_map(const MapArguments& arguments, const std::string& code, const Words32& tensor = {},
                       unsigned threads = 1, unsigned blocks = 1) {
    std::uint32_t* out = begin_case();
    CUtensorMap map;
    EXPECT_EQ(arguments.encode(&map, out), CUDA_SUCCESS);
    cudaMemcpy(out + kMapWord, &map, sizeof map, cudaMemcpyHostToDevice);
    cudaMemcpy(out, tensor.data(), tensor.size() * sizeof(std::uint32_t), cudaMemcpyHostToDevice);
    launch(code, threads, out, blocks);
    return download(out, kWords);
  }

  static std::string tensor_load(std::string_view corner, std::string_view tile = "tile") {
    return fmt::format(
        "@first cp.async.bulk.tensor.{}d.shared::cluster.global.tile.mbarrier::complete_tx::bytes [{}], "
        "[out+3968, {{{}}}], [full];",
        1 + std::ranges::count(corner, ','), tile, corner);
  }

  // Returns `words` words of the tile.
  Words32 load_box(const MapArguments& arguments, std::string_view corner, unsigned bytes, const Words32& tensor = {},
                   std::string_view tile = "tile", unsigned words = 0) {
    words = words != 0 ? words : bytes / 4;
    const Words32 all = run_with_map(arguments,
                                     expect(bytes) + tensor_load(corner, tile) + wait("full", "0") +
                                         store("out+2048", tile, 4 * words) + kCommitAndWait,
                                     tensor);
    return {all.begin() + kTileWord, all.begin() + kTileWord + words};
  }

  // The tile holds 256, 257, 258... unless the tensor has other words there.
  Words32 store_box(const MapArguments& arguments, std::string_view instruction, std::string_view corner,
                    const Words32& tensor = {}) {
    return run_with_map(arguments,
                        expect(1024) + load("tile", "out+1024", 1024) + wait("full", "0") +
                            fmt::format("{}.bulk_group [out+3968, {{{}}}], [tile];", instruction, corner) +
                            kCommitAndWait,
                        tensor);
  }

  static Words32 part(const Words32& words, std::size_t first, std::size_t count) {
    return {&words[first], &words[first] + count};
  }
};

constexpr const char* kTensorStore = "cp.async.bulk.tensor.2d.global.shared::cta";

TEST_F(TensorCopies, TheDriverRefusesAnInvalidMap) {
  std::uint32_t* out = begin_case();
  std::array<CUtensorMap, 2> maps{};
  ASSERT_EQ(MapArguments{}.encode(maps.data(), out), CUDA_SUCCESS);
  const std::vector<MapArguments> invalid{
      {.type = static_cast<CUtensorMapDataType>(13)},
      {.sizes = {}},
      {.sizes = {16, 1, 1, 1, 1, 1}, .strides = {64, 64, 64, 64, 64}, .box = {4, 1, 1, 1, 1, 1}},
      {.sizes = {16, 0}},
      {.sizes = {16, (1ULL << 32) + 1}},
      {.strides = {72}},
      {.strides = {1ULL << 40}},
      {.box = {4, 0}},
      {.box = {4, 257}},
      {.box = {6, 2}},
      {.steps = {1, 0}},
      {.steps = {1, 9}},
      {.interleave = CU_TENSOR_MAP_INTERLEAVE_16B},
      {.box = {12, 2}, .swizzle = CU_TENSOR_MAP_SWIZZLE_32B},
      {.swizzle = static_cast<CUtensorMapSwizzle>(4)},
      {.fill = CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA}};
  for (const MapArguments& arguments : invalid)
    EXPECT_EQ(arguments.encode(maps.data(), out), CUDA_ERROR_INVALID_VALUE) << &arguments - invalid.data();
  EXPECT_EQ((MapArguments{.sizes = {16, 1ULL << 32}, .box = {256, 256}}.encode(maps.data(), out)), CUDA_SUCCESS);
  EXPECT_EQ(MapArguments{}.encode(maps.data(), out + 1), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(MapArguments{}.encode(reinterpret_cast<CUtensorMap*>(&maps[0].opaque[1]), out), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuTensorMapReplaceAddress(maps.data(), out + 1), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuTensorMapReplaceAddress(nullptr, out), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(TensorCopies, TheHostCanReplaceTheAddress) {
  std::uint32_t* out = begin_case();
  CUtensorMap map;
  ASSERT_EQ(MapArguments{}.encode(&map, nullptr), CUDA_SUCCESS);
  ASSERT_EQ(cuTensorMapReplaceAddress(&map, out + 100), CUDA_SUCCESS);
  cudaMemcpy(out + kMapWord, &map, sizeof map, cudaMemcpyHostToDevice);
  launch(expect(32) + tensor_load("0, 0") + wait("full", "0") + store("out", "tile", 16) + kCommitAndWait, 1, out);
  EXPECT_TRUE(is_checked_and_clean());
  EXPECT_EQ(download(out, 2), (Words32{100, 101}));
}

TEST_F(TensorCopies, ALoadTakesItsBoxAndFillsPastTheEdges) {
  EXPECT_EQ(load_box({}, "4, 1", 32), (Words32{20, 21, 22, 23, 36, 37, 38, 39}));
  EXPECT_EQ(load_box({.box = {8, 2}}, "-4, 7", 64), (Words32{0, 0, 0, 0, 112, 113, 114, 115, 0, 0, 0, 0, 0, 0, 0, 0}));
  EXPECT_EQ(load_box({.sizes = {15, 8}}, "12, -1", 32), (Words32{0, 0, 0, 0, 12, 13, 14, 0}));
  EXPECT_EQ(load_box({.box = {4, 5}, .steps = {1, 3}}, "0, 1", 32), (Words32{16, 17, 18, 19, 64, 65, 66, 67}));
  EXPECT_EQ(
      load_box({.type = CU_TENSOR_MAP_DATA_TYPE_UINT8, .sizes = {5}, .box = {16}}, "0", 16, {0x04030201, 0x08070605}),
      (Words32{0x04030201, 5, 0, 0}));
  EXPECT_EQ(
      load_box({.sizes = {4, 2, 2, 2, 2}, .strides = {16, 64, 256, 1024}, .box = {4, 1, 1, 1, 2}}, "0, 1, 0, 1, 0", 32),
      (Words32{68, 69, 70, 71, 324, 325, 326, 327}));
  EXPECT_TRUE(is_checked_and_clean());
  const MapArguments halves{.type = CU_TENSOR_MAP_DATA_TYPE_FLOAT16,
                            .sizes = {3},
                            .box = {8},
                            .fill = CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA};
  EXPECT_EQ(load_box(halves, "0", 16), (Words32{0, 0x7ff70001, 0x7ff77ff7, 0x7ff77ff7}));
  EXPECT_TRUE(is_checked_and_clean());
}

TEST_F(TensorCopies, ALoadRoundsTf32ToNearestEven) {
  EXPECT_EQ(load_box({.type = CU_TENSOR_MAP_DATA_TYPE_TFLOAT32, .box = {4, 1}}, "0, 0", 16,
                     {0x3f801000, 0x3f803000, 0x3f801001, 0x7fffffff}),
            (Words32{0x3f800000, 0x3f804000, 0x3f802000, 0x7fffffff}));
}

// The expected orders are the tables of the PTX ISA, "Swizzling Modes": which 16 bytes lie where in a line of 128.
TEST_F(TensorCopies, ASwizzleFollowsTheAddressInSharedMemory) {
  const auto line = [&](CUtensorMapSwizzle swizzle, unsigned index, std::string_view tile = "tile") {
    const cuuint32_t row = 4U << swizzle;
    const Words32 words =
        load_box({.sizes = {row, 256 / row}, .strides = {4 * row}, .box = {row, 256 / row}, .swizzle = swizzle}, "0, 0",
                 1024, {}, tile);
    EXPECT_TRUE(is_checked_and_clean());
    Words32 pieces;
    for (unsigned piece = 0; piece < 8; ++piece) pieces.push_back(words[32 * index + 4 * piece] / 4 - 8 * index);
    return pieces;
  };
  EXPECT_EQ(line(CU_TENSOR_MAP_SWIZZLE_32B, 2), (Words32{0, 1, 2, 3, 4, 5, 6, 7}));
  EXPECT_EQ(line(CU_TENSOR_MAP_SWIZZLE_32B, 3), (Words32{1, 0, 3, 2, 5, 4, 7, 6}));
  EXPECT_EQ(line(CU_TENSOR_MAP_SWIZZLE_64B, 6), (Words32{2, 3, 0, 1, 6, 7, 4, 5}));
  EXPECT_EQ(line(CU_TENSOR_MAP_SWIZZLE_128B, 5), (Words32{5, 4, 7, 6, 1, 0, 3, 2}));
  EXPECT_EQ(line(CU_TENSOR_MAP_SWIZZLE_128B, 0, "tile+384"), (Words32{3, 2, 1, 0, 7, 6, 5, 4}));
}

TEST_F(TensorCopies, AStoreWritesOnlyInsideTheTensor) {
  Words32 out = store_box({.sizes = {14, 8}}, kTensorStore, "12, 7");
  EXPECT_TRUE(is_checked_and_clean());
  EXPECT_EQ(part(out, 123, 6), (Words32{123, 256, 257, 126, 127, 128}));
  EXPECT_EQ(out[140], 140);
  out = store_box({.box = {8, 5}, .swizzle = CU_TENSOR_MAP_SWIZZLE_32B}, kTensorStore, "0, 0");
  EXPECT_EQ(part(out, 64, 8), (Words32{292, 293, 294, 295, 288, 289, 290, 291}));
}

TEST_F(TensorCopies, AReductionUsesTheTypeOfItsMap) {
  const auto reduce = [&](const char* operation, CUtensorMapDataType type, std::uint32_t old, std::uint32_t operand) {
    Words32 tensor(260, old);
    tensor[256] = operand;
    return store_box({.type = type, .box = {8, 1}},
                     fmt::format("cp.reduce.async.bulk.tensor.2d.global.shared::cta.{}.tile", operation), "0, 0",
                     tensor)[0];
  };
  EXPECT_EQ(reduce("min", CU_TENSOR_MAP_DATA_TYPE_UINT32, 5, ~0U), 5);
  EXPECT_EQ(reduce("min", CU_TENSOR_MAP_DATA_TYPE_INT32, 5, ~0U), ~0U);
  EXPECT_EQ(reduce("inc", CU_TENSOR_MAP_DATA_TYPE_UINT32, 5, 5), 0);
  EXPECT_EQ(reduce("xor", CU_TENSOR_MAP_DATA_TYPE_INT64, 5, 6), 3);
  EXPECT_EQ(reduce("add", CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 0x3f800000, 0x40000000), 0x40400000);
  EXPECT_EQ(reduce("add", CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 1, 2), 3);
  EXPECT_EQ(reduce("add", CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ, 1, 2), 0);
  EXPECT_EQ(reduce("add", CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 0x3c003c00, 0x3c004000), 0x40004200);
  EXPECT_EQ(reduce("max", CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 0x3f80bf80, 0xc0004000), 0x3f804000);
  EXPECT_TRUE(is_checked_and_clean());
  reduce("min", CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 0, 0);
  EXPECT_TRUE(reports(Kind::cuda_error, {"does not take the type"}));
}

TEST_F(TensorCopies, BlocksMayReduceIntoTheSameBytesButNotStoreThere) {
  const auto with = [&](const char* instruction) {
    return run(lines({"add.u32 r0, %ctaid.x, 1; st.shared.v4.u32 [tile], {r0, r0, r0, r0}; fence.proxy.async;",
                      fmt::format("{} [out], [tile], 16;", instruction), kCommitAndWait}),
               1, 3);
  };
  EXPECT_EQ(part(with("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32"), 0, 5), (Words32{6, 7, 8, 9, 4}));
  EXPECT_TRUE(is_checked_and_clean());
  with("cp.async.bulk.global.shared::cta.bulk_group");
  EXPECT_TRUE(races({"k.cu:2"}));
}

TEST_F(TensorCopies, WhatAGpuRejectsIsAFinding) {
  load_box({}, "1, 0", 32);
  EXPECT_TRUE(reports(Kind::cuda_error, {"not at a multiple of 16 bytes"}));
  load_box({}, "0, 0", 32, {}, "tile+64");
  EXPECT_TRUE(reports(Kind::cuda_error, {"not aligned to 128 bytes"}));
  load_box({}, "0, 0, 0", 32);
  EXPECT_TRUE(reports(Kind::cuda_error, {"in 3 dimensions with a tensor map of 2"}));
  store_box({}, kTensorStore, "0, -1");
  EXPECT_TRUE(reports(Kind::cuda_error, {"negative coordinate"}));
  run(tensor_load("0, 0"));
  EXPECT_TRUE(reports(Kind::cuda_error, {"invalid tensor map"}));
  run_with_map({}, tensor_load("0, 0"), Words32(kWords));
  EXPECT_TRUE(reports(Kind::cuda_error, {"not the result of a cuTensorMapEncodeTiled that succeeded"}));
  run_with_map(
      {},
      "tensormap.replace.tile.box_dim.global.b1024.b32 [out+3968], 1, 0;"
      "fence.proxy.tensormap::generic.release.gpu; fence.proxy.tensormap::generic.acquire.gpu [out+3968], 128;" +
          tensor_load("0, 0"));
  EXPECT_TRUE(reports(Kind::cuda_error, {"its box has 0 elements in dimension 1"}));
  load_box({.sizes = {16, 100}}, "0, 63", 32);
  EXPECT_TRUE(reports(Kind::out_of_bounds, {"out+4096"}));
}

TEST_F(TensorCopies, WhatIsNotModelledIsRefusedByName) {
  load_box({.sizes = {4, 2, 2}, .strides = {16, 32}, .box = {4, 1, 1}, .interleave = CU_TENSOR_MAP_INTERLEAVE_16B},
           "0, 0, 0", 16);
  EXPECT_NE(error().find("an interleaved layout"), std::string::npos) << error();
  run("cp.async.bulk.tensor.3d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes [tile], [out, {0, 0, 0}], "
      "[full], {0};");
  EXPECT_NE(error().find("the im2col mode"), std::string::npos) << error();
  CUtensorMap foreign{};
  cuTensorMapReplaceAddress(&foreign, begin_case());
  EXPECT_NE(error().find("the simulator has not encoded"), std::string::npos) << error();
}

TEST_F(TensorCopies, ARunSaysIfAMapIsChangedBetweenTwoCopies) {
  const std::string change =
      "tensormap.replace.tile.global_dim.global.b1024.b32 [out+3968], 1, 4;"
      "fence.proxy.tensormap::generic.release.gpu; fence.proxy.tensormap::generic.acquire.gpu [out+3968], 128;";
  const std::string one = expect(64) + tensor_load("0, 0");
  const std::string other = tensor_load("0, 0", "tile+128") + wait("full", "0");
  run_with_map({}, change + one + other);
  EXPECT_TRUE(is_checked_and_clean());
  run_with_map({}, one + change + other);
  EXPECT_TRUE(is_clean_apart_from({"changed-tensor-map"}));
}

TEST_F(TensorCopies, APrefetchTouchesNothing) {
  run_with_map({},
               "prefetch.tensormap [out+3968]; cp.async.bulk.prefetch.L2.global [out], 64;"
               "cp.async.bulk.prefetch.tensor.2d.L2.global.tile [out+3968, {0, 0}]; st.global.u32 [out], 1;");
  EXPECT_TRUE(is_checked_and_clean());
}

// Two blocks form a cluster. `leader` is true in thread 0 of the first, and `r3` is the rank of the other block.
class ClusterCopies : public TensorCopies {
 protected:
  static constexpr const char* kSync = "barrier.cluster.arrive; barrier.cluster.wait;";

  ClusterCopies() {
    ptx_target_ = "sm_90";
    kernel_directives_ = ".explicitcluster .reqnctapercluster 2, 1, 1";
  }

  Words32 run_pair(const std::string& code) {
    return run_with_map({},
                        ".reg .pred leader; mov.u32 r3, %cluster_ctarank; setp.eq.and.u32 leader, r3, 0, first;"
                        "mad.wide.u32 a, r3, 32, out; xor.b32 r3, r3, 1;" +
                            (kSync + code),
                        {}, 32, 2);
  }
};

TEST_F(ClusterCopies, AMulticastFillsEachBlockAndCompletesOnItsOwnMbarrier) {
  for (const char* form :
       {"{} [tile], [out+64], 32, [full], {};", ".tensor.2d{} [tile], [out+3968, {{0, 1}}], [full], {};"}) {
    const auto with = [&](unsigned blocks, const std::string& wait) {
      const std::string copy = fmt::format(
          fmt::runtime(form), ".shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster", blocks);
      return run_pair(lines(
          {expect(32), "@leader cp.async.bulk" + copy, wait, store("a+2048", "tile", 32) + kCommitAndWait, kSync}));
    };
    const Words32 out = with(0b11, wait("full", "0"));
    EXPECT_TRUE(is_checked_and_clean());
    EXPECT_EQ(part(out, kTileWord, 4), (Words32{16, 17, 18, 19}));
    EXPECT_EQ(part(out, kTileWord + 8, 8), part(out, kTileWord, 8));
    with(0b11, "@!leader bra SKIP;" + wait("full", "0") + "SKIP:" + kSync);
    EXPECT_TRUE(races({"k.cu:2", "k.cu:4", "no wait at its mbarrier"}));
    with(0b01, wait("full", "0"));
    EXPECT_TRUE(reports(Kind::hang, {"block 1", "expects 32 bytes at k.cu:1, while copies deliver no bytes"}));
    with(0b111, wait("full", "0"));
    EXPECT_TRUE(has(Kind::out_of_bounds, "the cluster has only 2 blocks"));
  }
}

TEST_F(ClusterCopies, AMulticastDoesNotHandOverAStoreToGlobalMemory) {
  const std::string copy =
      "@leader cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster "
      "[tile], [out], 32, [full], 3;";
  const auto with = [&](const char* between) {
    run_pair(lines({expect(32), "@leader st.global.u32 [out+512], 1;", between, copy,
                    wait("full", "0") + "ld.global.u32 r0, [out+512];", kSync}));
  };
  with(kSync);
  EXPECT_TRUE(is_checked_and_clean());
  with("");
  EXPECT_TRUE(races({"k.cu:2", "k.cu:5"}));
}

TEST_F(ClusterCopies, ABlockMustWaitForAMulticastBeforeItExits) {
  const std::string copy = "@leader cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes";
  run_pair(lines({expect(32), copy + ".multicast::cluster [tile], [out], 32, [full], 3;",
                  "@!leader bra SKIP;" + wait("full", "0") + "SKIP:" + kSync}));
  EXPECT_TRUE(races({"k.cu:2", "a block that has exited"}));
}

TEST_F(ClusterCopies, AMulticastMustWaitUntilEveryBlockHasReadTheStage) {
  const std::string copy =
      "@leader cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster "
      "[tile], [out+{}], 32, [full], 3;";
  const auto with = [&](const std::string& between) {
    run_pair(lines({expect(32) + fmt::format(fmt::runtime(copy), 0) + wait("full", "0"),
                    "@first ld.shared.u32 r0, [tile]; bar.sync 0;" + expect(32), between,
                    fmt::format(fmt::runtime(copy), 32) + wait("full", "1") + kSync}));
  };
  with("mov.u32 r1, empty; mapa.shared::cluster.u32 r1, r1, r3; @first mbarrier.arrive.shared::cluster.b64 _, [r1];" +
       wait("empty", "0"));
  EXPECT_TRUE(is_clean_apart_from({"proxy-fence", "cluster-scope"}));
  with(
      "fence.proxy.async; mov.u32 r1, empty; mapa.shared::cluster.u32 r1, r1, r3;"
      "@first mbarrier.arrive.release.cluster.shared::cluster.b64 _, [r1];" +
      wait("empty", "0"));
  EXPECT_TRUE(is_checked_and_clean());
  with("");
  EXPECT_TRUE(has(Kind::data_race, "k.cu:4"));
}

TEST_F(ClusterCopies, ABlockMustOutliveACopyFromItsSharedMemoryToAnother) {
  for (const auto& [form, expected] : {std::pair{"cp.async.bulk", 6U}, {"cp.reduce.async.bulk.add.u32", 11U}}) {
    const auto with = [&, form = form](const char* end) {
      return run_pair(lines(
          {"add.u32 r0, r3, 5; @first st.shared.v4.u32 [tile], {r0, r0, r0, r0};"
           "@first st.shared.v4.u32 [tile+16], {5, 5, 5, 5}; fence.proxy.async;" +
               std::string(kSync),
           "mapa.shared::cluster.u32 r1, tile+16, r3; mapa.shared::cluster.u32 r2, full, r3;",
           fmt::format("@first {}.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [r1], [tile], 16, [r2];",
                       form),
           expect(16) + wait("full", "0") + store("a+2048", "tile+16", 16) + kCommitAndWait, end}));
    };
    EXPECT_EQ(with(kSync)[kTileWord + 8], expected);
    EXPECT_TRUE(is_checked_and_clean());
    with("");
    EXPECT_TRUE(races({"k.cu:3", "after the block has exited"}));
  }
}

constexpr const char* kReleaseMap = "fence.proxy.tensormap::generic.release.gpu;";
constexpr const char* kAcquireMap = "fence.proxy.tensormap::generic.acquire.gpu [out+3968], 128;";

TEST_F(TensorCopies, AMapThatTheKernelChangesNeedsBothFences) {
  const auto with = [&](const std::string& fences) {
    return run_with_map(
        {},
        lines({"@second tensormap.replace.tile.global_stride.global.b1024.b64 [out+3968], 0, 128;", fences,
               expect(32) + tensor_load("0, 1") + wait("full", "0"), store("out+2048", "tile", 32) + kCommitAndWait}),
        {}, 64);
  };
  EXPECT_EQ(part(with(fmt::format("@second {} bar.sync 0; @first {}", kReleaseMap, kAcquireMap)), kTileWord + 3, 2),
            (Words32{35, 64}));
  EXPECT_TRUE(is_checked_and_clean());
  with(fmt::format("@second {} @second {} bar.sync 0;", kReleaseMap, kAcquireMap));
  EXPECT_TRUE(is_checked_and_clean());
  with(fmt::format("bar.sync 0; fence.proxy.async; {}", kAcquireMap));
  EXPECT_TRUE(races({"k.cu:1", "k.cu:3", "no fence.proxy.tensormap::generic.release"}));
  for (const std::string& wrong :
       {fmt::format("{} bar.sync 0;", kReleaseMap), fmt::format("{} {} bar.sync 0;", kAcquireMap, kReleaseMap),
        fmt::format("{} bar.sync 0; fence.proxy.tensormap::generic.acquire.gpu [out], 128;", kReleaseMap)}) {
    with(wrong);
    EXPECT_TRUE(races({"k.cu:1", "k.cu:3", "fence.proxy.tensormap::generic.acquire"})) << wrong;
  }
}

TEST_F(TensorCopies, EachMapNeedsItsOwnAcquire) {
  const auto with = [&](const char* acquire) {
    run_with_map({},
                 lines({"mov.u64 a, out; L: ld.global.u64 state, [a+3968]; st.global.u64 [a+3840], state;",
                        "add.u64 a, a, 8; add.u32 i, i, 1; setp.lt.u32 p, i, 16; @p bra L; mov.u64 a, out;",
                        "M: tensormap.replace.tile.global_dim.global.b1024.b32 [a+3840], 1, 4; add.u64 a, a, 128;",
                        "add.u32 i, i, 1; setp.lt.u32 p, i, 18; @p bra M;" + (kReleaseMap + std::string(kAcquireMap)),
                        acquire + expect(64) + tensor_load("0, 0"),
                        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [tile+128], "
                        "[out+3840, {0, 0}], [full];" +
                            wait("full", "0")}));
  };
  with("fence.proxy.tensormap::generic.acquire.gpu [out+3840], 128;");
  EXPECT_TRUE(is_checked_and_clean());
  with("");
  EXPECT_TRUE(has(Kind::data_race, "k.cu:6, races with the store by block 0, thread 0 at k.cu:3"));
}

TEST_F(TensorCopies, AKernelCanBuildAMapFromZeros) {
  std::string build = "mov.u32 r1, tile+1024; mad.lo.u32 r1, t, 4, r1; st.shared.u32 [r1], 0; bar.warp.sync -1;";
  for (const auto& [field, value] : std::vector<std::pair<const char*, const char*>>{{"global_address.b64", "out"},
                                                                                     {"rank.b32", "1"},
                                                                                     {"box_dim.b32", "0, 4"},
                                                                                     {"box_dim.b32", "1, 2"},
                                                                                     {"global_dim.b32", "0, 6"},
                                                                                     {"global_dim.b32", "1, 8"},
                                                                                     {"global_stride.b64", "0, 32"},
                                                                                     {"element_stride.b32", "0, 1"},
                                                                                     {"element_stride.b32", "1, 1"},
                                                                                     {"elemtype.b32", "7"},
                                                                                     {"interleave_layout.b32", "0"},
                                                                                     {"swizzle_mode.b32", "0"},
                                                                                     {"fill_mode.b32", "1"}}) {
    build += fmt::format("@first tensormap.replace.tile.shared::cta.b1024.{} [tile+1024], {};", field, value);
  }
  const auto with = [&](const char* acquire) {
    return run(lines({build,
                      "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned "
                      "[out+3968], [tile+1024], 128;",
                      acquire + expect(32) + tensor_load("4, 1") + wait("full", "0"),
                      store("out+2048", "tile", 32) + kCommitAndWait}),
               32);
  };
  constexpr std::uint32_t kNan = 0x7ff77ff7;
  EXPECT_EQ(part(with(kAcquireMap), kTileWord, 8), (Words32{12, 13, kNan, kNan, 20, 21, kNan, kNan}));
  EXPECT_TRUE(is_checked_and_clean());
  with("");
  EXPECT_TRUE(races({"k.cu:2", "k.cu:3", "has not acquired it"}));
}

// The kernel branches on a word that has gone from shared memory to the tensor, and back.
TEST_F(TensorCopies, UninitialisedDataIsFollowedThroughCopiesAndReductions) {
  for (const char* instruction : {kTensorStore, "cp.reduce.async.bulk.tensor.2d.global.shared::cta.add"}) {
    const auto branch_on = [&](unsigned offset) {
      run_with_map(
          {.sizes = {16, 1}},
          lines({"st.shared.u32 [tile], 1; fence.proxy.async;",
                 fmt::format("{}.bulk_group [out+3968, {{0, 0}}], [tile]; {}", instruction, kCommitAndWait),
                 expect(32) + tensor_load("0, 0", "tile+128") + wait("full", "0"),
                 fmt::format("ld.shared.u32 r0, [tile+{}]; setp.eq.u32 p, r0, 77; @p st.global.u32 [out+64], 1;",
                             128 + offset)}));
    };
    branch_on(0);
    EXPECT_TRUE(is_checked_and_clean());
    branch_on(20);  // filled
    EXPECT_TRUE(is_checked_and_clean());
    branch_on(4);
    EXPECT_TRUE(reports(Kind::uninitialized_read, {"shared memory that nothing has written", "k.cu:4"}));
  }
}

TEST_F(TensorCopies, AnUninitialisedCoordinateIsAFinding) {
  run_with_map({}, lines({"ld.shared.u32 r1, [tile+512];", expect(32) + tensor_load("0, r1") + wait("full", "0")}));
  EXPECT_TRUE(reports(Kind::uninitialized_read, {"decides which bytes are copied at k.cu:2"}));
}

}  // namespace
}  // namespace warpdiff::test
