// Probes of tensor maps and bulk copies: see ../probes/probes.hpp. Each has a process of its own, since some of them
// end their context with a fault.
#include <cstdint>
#include <random>
#include <vector>

#include "../driver/driver_kit.hpp"

namespace probes {
namespace {

constexpr std::size_t kBytes = 2048;  // of the tensor, and of the tile

struct Map {
  int type = CU_TENSOR_MAP_DATA_TYPE_UINT32;
  std::vector<cuuint64_t> sizes{32, 16};
  std::vector<cuuint64_t> strides{128};
  std::vector<cuuint32_t> box{4, 2};
  std::vector<cuuint32_t> steps{1, 1, 1, 1, 1};
  int swizzle = CU_TENSOR_MAP_SWIZZLE_NONE;
  int fill = CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE;

  CUresult encode(CUtensorMap* map, CUdeviceptr address) const {
    return cuTensorMapEncodeTiled(map, static_cast<CUtensorMapDataType>(type), sizes.size(),
                                  reinterpret_cast<void*>(address), sizes.data(), strides.data(), box.data(),
                                  steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, static_cast<CUtensorMapSwizzle>(swizzle),
                                  CU_TENSOR_MAP_L2_PROMOTION_NONE, static_cast<CUtensorMapFloatOOBfill>(fill));
  }
};

// Random words, among which are subnormals, infinities, NaNs and the ties of tf32.
CUdeviceptr seeded_memory(unsigned seed) {
  constexpr std::uint32_t kMasks[] = {~0U, 0x807f'83ff, ~0U, 0xffff'f000, 0xff80'fc00};
  std::mt19937 random(seed);
  std::vector<std::uint32_t> words(kBytes / sizeof(std::uint32_t));
  for (std::uint32_t& word : words) {
    word = random() % 16 == 0 ? 0x7ff0'7f80 : 0;
    word |= random();
    word &= kMasks[random() % std::size(kMasks)];
  }
  const CUdeviceptr address = device_memory(kBytes);
  MUST(cuMemcpyHtoD(address, words.data(), kBytes));
  return address;
}

std::string digest(CUdeviceptr address) {
  std::uint64_t hash = 0xcbf2'9ce4'8422'2325;
  const std::string text = contents(address, kBytes);
  for (const char digit : text) hash = (hash ^ digit) * 0x100'0000'01b3;
  return text.substr(0, 64) + "... " + std::to_string(hash);
}

// One thread fills `tile` from `other`, runs the code, and writes the tile back. The answer is what the tensor and the
// tile then hold. `map` describes the tensor, and `bar` is in its second phase.
void ask_kernel(const std::string& question, const Map& description, const std::string& code) {
  const std::string text = R"(.version 8.3
.target sm_90a
.address_size 64
.visible .entry probe(.param .align 64 .b8 map_[128], .param .u64 tensor_, .param .u64 other_) {
  .reg .pred p; .reg .b64 map, tensor, other; .shared .align 1024 .b8 tile[2048]; .shared .align 8 .b64 bar;
  mov.u64 map, map_; cvta.param.u64 map, map; ld.param.u64 tensor, [tensor_]; ld.param.u64 other, [other_];
  mbarrier.init.shared.b64 [bar], 1; fence.proxy.async; mbarrier.arrive.expect_tx.shared.b64 _, [bar], 2048;
  cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [other], 2048, [bar];
  FILLED: mbarrier.try_wait.parity.shared.b64 p, [bar], 0; @!p bra FILLED;
  )" + code + R"(
  cp.async.bulk.global.shared::cta.bulk_group [other], [tile], 2048;
  cp.async.bulk.commit_group; cp.async.bulk.wait_group 0; ret;
})";
  CUdeviceptr tensor = seeded_memory(1);
  CUdeviceptr other = seeded_memory(2);
  CUtensorMap map;
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  void* arguments[] = {&map, &tensor, &other};
  MUST(description.encode(&map, tensor));
  MUST(cuModuleLoadData(&module, text.c_str()));
  MUST(cuModuleGetFunction(&kernel, module, "probe"));
  const CUresult launched = cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr);
  if (launched != CUDA_SUCCESS || cuCtxSynchronize() != CUDA_SUCCESS) return say(question, "the kernel fails");
  say(question, "tensor " + digest(tensor) + ", tile " + digest(other));
}

std::string rank_of(const Map& map) { return std::to_string(map.sizes.size()) + "d"; }

// It gives up after a while, so that a wrong count of bytes shows as a failure.
void ask_load(const std::string& question, const Map& map, const std::string& corner, unsigned bytes,
              const std::string& tile = "tile") {
  ask_kernel("load " + question, map,
             "mbarrier.arrive.expect_tx.shared.b64 _, [bar], " + std::to_string(bytes) + "; cp.async.bulk.tensor." +
                 rank_of(map) + ".shared::cluster.global.mbarrier::complete_tx::bytes [" + tile + "], [map, {" +
                 corner +
                 "}], [bar]; .reg .b32 tries; mov.u32 tries, 0;"
                 "LOADED: add.u32 tries, tries, 1; setp.gt.u32 p, tries, 1000000; @p trap;"
                 "mbarrier.test_wait.parity.shared.b64 p, [bar], 1; @!p bra LOADED;");
}

// Without an operation it is a plain store.
void ask_store(const std::string& question, const Map& map, const std::string& corner,
               const std::string& operation = "") {
  ask_kernel("store " + question, map,
             (operation.empty() ? "cp" : "cp.reduce") + (".async.bulk.tensor." + rank_of(map)) + ".global.shared::cta" +
                 operation + ".tile.bulk_group [map, {" + corner + "}], [tile];");
}

void ask_both(const std::string& question, const Map& map, const std::string& corner, unsigned bytes) {
  ask_load(question, map, corner, bytes);
  ask_store(question, map, corner);
}

constexpr unsigned kElementBytes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};

// Whole rows of 128 bytes, of which the last element lies past the edge.
Map rows_of(int type) {
  const unsigned count = 128 / kElementBytes[type];
  return {.type = type, .sizes = {count - 1, 16}, .box = {count, 16}};
}

PROBE(encode) {
  use_primary_context();
  const CUdeviceptr tensor = device_memory(kBytes);
  CUtensorMap maps[2];
  ASK(Map{}.encode(maps, tensor));
  ASK(Map{}.encode(maps, 0));
  ASK(Map{}.encode(maps, tensor + 8));
  ASK(Map{}.encode(reinterpret_cast<CUtensorMap*>(&maps[0].opaque[2]), tensor));
  ASK(Map{.type = 13}.encode(maps, tensor));
  ASK(Map{.sizes = {32}, .strides = {}}.encode(maps, tensor));
  ASK(Map{.sizes = {32}}.encode(maps, tensor));
  ASK(Map{.sizes = {32, 0}}.encode(maps, tensor));
  ASK(Map{.sizes = {32, 1ULL << 32}}.encode(maps, tensor));
  ASK(Map{.sizes = {32, (1ULL << 32) + 1}}.encode(maps, tensor));
  ASK(Map{.strides = {0}}.encode(maps, tensor));
  ASK(Map{.strides = {16}}.encode(maps, tensor));
  ASK(Map{.strides = {136}}.encode(maps, tensor));
  ASK(Map{.strides = {1ULL << 40}}.encode(maps, tensor));
  ASK(Map{.box = {6, 2}}.encode(maps, tensor));
  ASK(Map{.box = {4, 257}}.encode(maps, tensor));
  for (const cuuint32_t rows : {192, 224, 227, 228, 229, 256})
    say("box of " + std::to_string(rows) + " KiB", Map{.box = {256, rows}}.encode(maps, tensor));
  ASK(Map{.box = {256, 256}, .steps = {1, 2}}.encode(maps, tensor));
  ASK(Map{.box = {256, 256}, .steps = {2, 1}}.encode(maps, tensor));
  ASK(Map{.steps = {0, 1}}.encode(maps, tensor));
  ASK(Map{.steps = {1, 9}}.encode(maps, tensor));
  ASK(Map{.box = {12, 2}, .swizzle = 1}.encode(maps, tensor));
  ASK(Map{.swizzle = 4}.encode(maps, tensor));
  ASK(Map{.fill = 1}.encode(maps, tensor));
  MUST(Map{}.encode(maps, tensor));
  ASK(cuTensorMapReplaceAddress(maps, reinterpret_cast<void*>(tensor + 16)));
  ASK(cuTensorMapReplaceAddress(maps, reinterpret_cast<void*>(tensor + 8)));
  MUST(cuCtxSetCurrent(nullptr));
  say("without a context", Map{}.encode(maps, tensor));
}

PROBE(boxes) {
  use_primary_context();
  ask_both("inside", {}, "4, 1", 32);
  ask_both("past the corner", {.sizes = {30, 16}, .box = {8, 4}}, "28, 14", 128);
  ask_both("past a short row", {.sizes = {5, 16}, .box = {16, 4}}, "0, 2", 256);
  ask_both("past the end of 1d", {.sizes = {101}, .box = {64}}, "48", 256);
  ask_load("before the corner", {.box = {8, 4}}, "-4, -1", 128);
  ask_both("1d", {.sizes = {100}, .box = {64}}, "48", 256);
  ask_both("5d", {.sizes = {4, 2, 3, 2, 2}, .strides = {16, 32, 256, 1024}, .box = {4, 2, 2, 1, 2}}, "0, 0, 2, 1, 0",
           128);
}

PROBE(element_strides) {
  use_primary_context();
  ask_both("that divide the box", {.box = {4, 6}, .steps = {1, 3}}, "0, 1", 32);
  ask_both("that do not", {.box = {4, 5}, .steps = {1, 3}}, "0, 1", 32);
}

PROBE(element_stride_in_a_row) {
  use_primary_context();
  ask_both("is ignored", {.box = {8, 2}, .steps = {2, 1}}, "0, 0", 64);
}

PROBE(swizzles) {
  use_primary_context();
  for (int swizzle = 1; swizzle <= 3; ++swizzle) {
    const cuuint32_t row = 4U << swizzle;
    const std::string name = std::to_string(4 * row);
    ask_both(name, {.box = {row, 9}, .swizzle = swizzle}, "0, 2", 36 * row);
    ask_load(name + " at an offset", {.box = {row, 9}, .swizzle = swizzle}, "0, 2", 36 * row, "tile+384");
    ask_both(name + " with narrow rows", {.box = {row / 2, 9}, .swizzle = swizzle}, "0, 2", 18 * row);
  }
}

PROBE(types) {
  use_primary_context();
  for (int type = 0; type < static_cast<int>(std::size(kElementBytes)); ++type) {
    Map map = rows_of(type);
    map.fill = type >= CU_TENSOR_MAP_DATA_TYPE_FLOAT16 ? 1 : 0;
    ask_both(std::to_string(type), map, "0, 0", kBytes);
  }
}

PROBE(tensor_reductions) {
  use_primary_context();
  const std::vector<std::pair<const char*, std::vector<int>>> types_by_operation{{".add", {2, 3, 4, 6, 7, 8, 9, 10}},
                                                                                 {".min", {2, 3, 4, 5, 6, 9}},
                                                                                 {".max", {2, 3, 4, 5, 6, 9}},
                                                                                 {".inc", {2}},
                                                                                 {".dec", {2}},
                                                                                 {".and", {2}},
                                                                                 {".or", {2}},
                                                                                 {".xor", {2}}};
  for (const auto& [operation, types] : types_by_operation) {
    for (const int type : types) ask_store(operation + (' ' + std::to_string(type)), rows_of(type), "0, 0", operation);
  }
}

void ask_bitwise_reduction(int type) {
  use_primary_context();
  for (const char* operation : {".and", ".or", ".xor"}) ask_store(operation, rows_of(type), "0, 0", operation);
}

PROBE(bitwise_reductions_of_s32) { ask_bitwise_reduction(CU_TENSOR_MAP_DATA_TYPE_INT32); }
PROBE(bitwise_reductions_of_u64) { ask_bitwise_reduction(CU_TENSOR_MAP_DATA_TYPE_UINT64); }

PROBE(linear_reductions) {
  use_primary_context();
  for (const std::string form :
       {"add.s32", "add.u64", "add.f32", "add.f64", "add.noftz.f16", "add.noftz.bf16", "min.s64", "max.u32", "min.f16",
        "max.bf16", "inc.u32", "dec.u32", "and.b32", "or.b64", "xor.b64"})
    ask_kernel(form, {}, "cp.reduce.async.bulk.global.shared::cta.bulk_group." + form + " [tensor], [tile], 2048;");
}

// The simulator reports each of these, and a GPU should fail.

PROBE(fault_of_misaligned_corner) {
  use_primary_context();
  ask_load("at element 1", {}, "1, 0", 32);
}

PROBE(fault_of_misaligned_tile) {
  use_primary_context();
  ask_load("at 64 bytes", {}, "0, 0", 32, "tile+64");
}

PROBE(fault_of_bitwise_reduction_of_s64) {
  use_primary_context();
  ask_store(".and", rows_of(CU_TENSOR_MAP_DATA_TYPE_INT64), "0, 0", ".and");
}

PROBE(fault_of_negative_store) {
  use_primary_context();
  ask_store("at row -1", {}, "0, -1");
}

}  // namespace
}  // namespace probes
