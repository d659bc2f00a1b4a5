// The checks of kernels that use textures and surfaces. Each test first runs the correct program.
#include "cuda/session/session.hpp"
#include "texture_case.hpp"

namespace warpdiff::test {
namespace {

using TextureChecks = TextureCase;

TEST_F(TextureChecks, AnUnwrittenTexelCountsOnlyIfItHasWeight) {
  be_whole_program();
  cudaArray_t array = array_of(nullptr, {2, 2, 0});
  cudaMemcpy2DToArray(array, 0, 0, counting(2).data(), 4, 4, 2, cudaMemcpyHostToDevice);
  const cudaTextureObject_t texture =
      texture_of(over(array), sampling_with(cudaAddressModeClamp, cudaFilterModeLinear));
  const auto store_if_positive = [&](const char* x) {
    run_on(texture,
           fmt::format(
               "tex.2d.v4.f32.f32 {{r1, _, _, _}}, [h, {{{}, 1.0}}]; setp.gt.f32 p, r1, 0.0; @p st.b32 [out], t;", x),
           1, 1);
  };
  store_if_positive("0.5");
  EXPECT_TRUE(is_clean());
  store_if_positive("0.6");
  EXPECT_TRUE(has(Kind::uninitialized_read, "cudaMalloc3DArray#1+4"));
}

TEST_F(TextureChecks, AnUnwrittenFloatCountsIfItsWeightIsOnlyRoundedToZero) {
  // The last of the four texels has 1/256 of 1/256.
  const auto branch_on_texels_of = [&](cudaChannelFormatDesc format, cudaTextureReadMode mode) {
    cudaArray_t array = array_of(nullptr, {2, 2, 0}, 0, format);
    const std::size_t size = format.x / 8;
    cudaMemcpy2DToArray(array, 0, 0, counting(2).data(), 8, 2 * size, 1, cudaMemcpyHostToDevice);
    cudaMemcpy2DToArray(array, 0, 1, counting(2).data(), 8, size, 1, cudaMemcpyHostToDevice);
    run_on(texture_of(over(array), {.filterMode = cudaFilterModeLinear, .readMode = mode}),
           "tex.2d.v4.f32.f32 {r1, _, _, _}, [h, {0.504, 0.504}]; setp.gt.f32 p, r1, 0.0; @p st.b32 [out], t;", 1, 1);
  };
  be_whole_program();
  branch_on_texels_of({16, 0, 0, 0, cudaChannelFormatKindUnsigned}, cudaReadModeNormalizedFloat);
  EXPECT_TRUE(is_clean());
  branch_on_texels_of(kFloat, cudaReadModeElementType);
  EXPECT_TRUE(has(Kind::uninitialized_read, "cudaMalloc3DArray#2+20"));
}

TEST_F(TextureChecks, AnUnwrittenChannelCountsOnlyIfItIsUsed) {
  cudaArray_t array =
      array_of(nullptr, {1, 0, 0}, cudaArraySurfaceLoadStore, {32, 32, 0, 0, cudaChannelFormatKindFloat});
  run_on(surface_of(array), "sust.b.1d.b32.trap [h, {0}], r0;");
  const cudaTextureObject_t texture = texture_of(over(array));
  const auto branch_on = [&](const char* results) {
    run_on(texture,
           fmt::format("tex.1d.v4.f32.f32 {{{}}}, [h, {{0.5}}]; setp.gt.f32 p, r1, 0.0; @p st.b32 [out], t;", results),
           1, 1);
  };
  branch_on("r1, r2, _, _");
  EXPECT_TRUE(is_clean());
  branch_on("r2, r1, _, _");
  EXPECT_TRUE(has(Kind::uninitialized_read, "8-byte load"));
}

TEST_F(TextureChecks, AFetchFromAFreedArrayIsOutOfBounds) {
  cudaArray_t array = counting_array({4, 0, 0});
  const cudaTextureObject_t texture = texture_of(over(array));
  fetch(texture, "1d", "1.5");
  EXPECT_EQ(cudaFreeArray(array), cudaSuccess);
  EXPECT_TRUE(is_clean());
  fetch(texture, "1d", "1.5");
  EXPECT_TRUE(found(Kind::out_of_bounds, "", "after it was freed"));
}

TEST_F(TextureChecks, ATextureMayNotReachPastItsAllocation) {
  float* memory = upload("memory", counting(11));
  fetch(texture_of(over(memory, 3, 2, 32)), "2d", "9.0, 9.0");
  EXPECT_TRUE(is_clean());
  const cudaTextureObject_t too_wide = texture_of(over(memory, 4, 2, 32));
  ASSERT_TRUE(found(Kind::out_of_bounds, "", "a texture of 48 bytes at memory+0"));
  EXPECT_TRUE(findings()[0].is_warning);
  fetch(too_wide, "2d", "9.0, 9.0");
  ASSERT_TRUE(has(Kind::out_of_bounds, "load at memory+44"));
  EXPECT_FALSE(findings()[1].is_warning);
}

TEST_F(TextureChecks, ABadHandleEndsTheLaunch) {
  const cudaTextureObject_t texture = texture_of(over(counting_array({4, 0, 0})));
  fetch(texture, "1d", "0.5");
  EXPECT_EQ(cudaDestroyTextureObject(texture), cudaSuccess);
  EXPECT_TRUE(is_clean());
  fetch(texture, "1d", "0.5");
  EXPECT_TRUE(found(Kind::cuda_error, "", "used after it was destroyed"));
  next_case();
  fetch(0, "1d", "0.5");
  EXPECT_TRUE(found(Kind::cuda_error, "", "0x0 is used as a texture object"));
  next_case();
  fetch(surface_of(counting_array({4, 0, 0}, cudaArraySurfaceLoadStore)), "1d", "0.5");
  EXPECT_TRUE(found(Kind::cuda_error, "", "a surface object is used as a texture"));
}

TEST_F(TextureChecks, AnObjectMayBeDestroyedWhileItsKernelIsQueued) {
  const cudaTextureObject_t texture = texture_of(over(counting_array({4, 0, 0})));
  auto* out = output<float>(1);
  cudaLaunchHostFunc(
      nullptr, [](void*) {}, nullptr);
  run_ptx(
      fmt::format(
          ".reg .b64 h; .reg .f32 v; mov.b64 h, {}; tex.1d.v4.f32.f32 {{v, _, _, _}}, [h, {{2.5}}]; st.f32 [out], v;",
          texture),
      1, out);
  cudaDestroyTextureObject(texture);
  cudaDeviceSynchronize();
  EXPECT_EQ(download(out, 1)[0], 3);
  EXPECT_TRUE(is_clean());
}

TEST_F(TextureChecks, ATrappingAccessNamesWhatItLeft) {
  const auto store_at = [&](const char* position) {
    next_case();
    cudaArray_t array = counting_array({3, 2, 2}, cudaArraySurfaceLoadStore);
    run_on(surface_of(array), fmt::format("sust.b.3d.b32.trap [h, {{{}, 0}}], t;", position));
  };
  store_at("8, 1, 1");
  EXPECT_TRUE(is_clean());
  store_at("12, 0, 1");
  EXPECT_TRUE(found(Kind::out_of_bounds, "", "4-byte store at cudaMalloc3DArray#1[1][0]+12"));
  store_at("0, 2, 0");
  EXPECT_TRUE(found(Kind::out_of_bounds, "", "cudaMalloc3DArray#1[0]+32"));
  store_at("0, 0, -1");
  EXPECT_TRUE(found(Kind::out_of_bounds, "", "cudaMalloc3DArray#1-32"));
  store_at("1, 0, 0");  // an index in place of an offset in bytes
  EXPECT_TRUE(found(Kind::misaligned_access, "", "cudaMalloc3DArray#1+1"));
}

TEST_F(TextureChecks, ThreadsRaceOnASurface) {
  const cudaSurfaceObject_t surface = surface_of(counting_array({64, 0, 0}, cudaArraySurfaceLoadStore));
  run_on(surface, "mul.lo.u32 r0, t, 4; sust.b.1d.b32.clamp [h, {r0}], t;", 64);
  EXPECT_TRUE(is_clean());
  run_on(surface, "mul.lo.u32 r0, t, 4; sust.b.1d.b32.clamp [h, {r0}], t;", 66);
  EXPECT_TRUE(has(Kind::data_race, "cudaMalloc3DArray#1+252"));
}

TEST_F(TextureChecks, AFetchMayNotFollowAWriteOfTheSameLaunch) {
  float* memory = upload("memory", counting(2));
  const cudaTextureObject_t texture = texture_of(over(memory, 8));
  const std::string store =
      fmt::format("add.f32 r0, r0, 10.0; st.f32 [{}], r0;", reinterpret_cast<std::uintptr_t>(memory));
  const auto load = [](int index) { return fmt::format("tex.1d.v4.f32.s32 {{r0, r1, r2, r3}}, [h, {{{}}}];", index); };
  run_on(texture, load(0) + store + load(1));
  EXPECT_EQ(fetch(texture, "1d", "0"), 11);
  EXPECT_TRUE(is_clean());
  run_on(texture, store + "bar.sync 0;" + load(0));
  ASSERT_TRUE(found(Kind::data_race, "", "a texture fetch at memory+0"));
  EXPECT_FALSE(findings()[0].is_warning);
}

TEST_F(TextureChecks, ReadingBackFromASurfaceIsAWarning) {
  const cudaSurfaceObject_t surface = surface_of(counting_array({4, 0, 0}, cudaArraySurfaceLoadStore));
  run_on(surface, "suld.b.1d.b32.trap r0, [h, {0}]; sust.b.1d.b32.trap [h, {0}], t;");
  EXPECT_TRUE(is_clean());
  run_on(surface, "sust.b.1d.b32.trap [h, {4}], t; suld.b.1d.b32.trap r0, [h, {4}];");
  ASSERT_TRUE(found(Kind::data_race, "", "a load from a surface"));
  EXPECT_TRUE(findings()[0].is_warning);
}

TEST_F(TextureChecks, AFetchRacesWithACopyOnAnotherStream) {
  cudaArray_t array = counting_array({4, 2, 0});
  const cudaTextureObject_t texture = texture_of(over(array));
  const float* row = upload("row", counting(4));
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cudaDeviceSynchronize();
  cudaMemcpy2DToArrayAsync(array, 0, 1, row, 16, 16, 1, cudaMemcpyDeviceToDevice, stream);
  fetch(texture, "2d", "0.5, 0.5");
  EXPECT_TRUE(is_clean());
  fetch(texture, "2d", "0.5, 1.5");
  EXPECT_TRUE(has(Kind::data_race, "cudaMemcpy2DToArrayAsync"));
}

TEST_F(TextureChecks, AnObjectAndItsArrayOutliveTheirCaseButABufferDoesNot) {
  const cudaTextureObject_t kept = texture_of(over(counting_array({4, 0, 0})));
  const cudaTextureObject_t dangling = texture_of(over(upload("memory", counting(4)), 16));
  next_case();
  EXPECT_EQ(fetch(kept, "1d", "2.5"), 3);
  EXPECT_TRUE(is_clean());
  fetch(dangling, "1d", "2");
  EXPECT_TRUE(found(Kind::out_of_bounds, "", "freed in an earlier case"));
}

TEST_F(TextureChecks, ACaseListsWhatAGpuMayDoOtherwise) {
  const auto reasons = [] {
    std::string all;
    for (const Unchecked& one : cuda_api::Session::current()->result().unchecked) all += one.reason + ' ';
    return all;
  };
  const cudaTextureDesc linear = sampling_with(cudaAddressModeClamp, cudaFilterModeLinear);
  fetch(texture_of(over(counting_array({4, 0, 0})), linear), "1d", "1.6");
  const cudaTextureObject_t cube = texture_of(over(counting_array({4, 4, 6}, cudaArrayCubemap)));
  fetch(cube, "cube", "1.0, 0.5, 2.0, 0.0");  // on the edge of a texel, but the division is exact
  fetch(cube, "cube", "1.4, 0.5, 3.0, 0.0");
  const cudaSurfaceObject_t row = surface_of(counting_array({4, 1, 0}));
  run_on(row, "suld.b.2d.b32.trap r0, [h, {4, 0}];");
  EXPECT_EQ(reasons(), "");
  fetch(cube, "cube", "1.5, 0.5, 3.0, 0.0");
  EXPECT_EQ(reasons(), "texture-rounding ");
  run_on(row, "suld.b.1d.b32.trap r0, [h, {4}];");
  EXPECT_EQ(reasons(), "texture-rounding texture-unspecified ");
}

TEST_F(TextureChecks, NoCoordinateLeadsAFetchOutOfItsArray) {
  struct Shape {
    cudaExtent extent;
    unsigned flags;
    const char* fetch;
  };
  constexpr std::array<std::uint32_t, 8> kSpecial{0,           0x8000'0000, 0x3f80'0000, 0xbf80'0000,
                                                  0x7f80'0000, 0xff80'0000, 0x7fc0'0000, 1};
  std::vector<std::uint32_t> operands;
  for (std::uint32_t index = 0; index < 4 * 256; ++index) {
    const std::uint32_t bits = index * 0x9e37'79b9U;
    operands.push_back(index % 3 == 0 ? bits : kSpecial[(bits ^ index * index) >> 13 & 7]);
  }
  const auto address = reinterpret_cast<std::uintptr_t>(upload("operands", operands));
  for (const Shape& shape :
       {Shape{{3, 5, 7}, 0, "3d.v4.f32.f32 {r0, r1, r2, r3}, [h, {r0, r1, r2, r3}], {-8, 7, 0, 0}"},
        {{3, 5, 7}, 0, "3d.v4.f32.s32 {r0, r1, r2, r3}, [h, {r0, r1, r2, r3}]"},
        {{3, 5, 7}, cudaArrayLayered, "a2d.v4.f32.f32 {r0, r1, r2, r3}, [h, {r0, r1, r2, r3}]"},
        {{3, 3, 12},
         cudaArrayLayered | cudaArrayCubemap,
         "acube.v4.f32.f32 {r0, r1, r2, r3}, [h, {r0, r1, r2, r3}]"}}) {
    for (int choice = 0; choice < 16; ++choice) {
      cudaTextureDesc sampling = sampling_with(static_cast<cudaTextureAddressMode>(choice % 4),
                                               static_cast<cudaTextureFilterMode>(choice / 4 % 2), choice >= 8);
      sampling.seamlessCubemap = (shape.flags & cudaArrayCubemap) != 0 ? choice % 2 : 0;
      run_on(texture_of(over(counting_array(shape.extent, shape.flags)), sampling),
             fmt::format(".reg .b64 a; mad.wide.u32 a, t, 16, {}; ld.v4.b32 {{r0, r1, r2, r3}}, [a]; tex.{};", address,
                         shape.fetch),
             256);
    }
  }
  EXPECT_TRUE(is_clean());
}

}  // namespace
}  // namespace warpdiff::test
