// What fetches and surface accesses give. The expected values follow from the CUDA C++ Programming Guide.
// tests/e2e/textures/probes_test.cpp compares many more with those of a GPU.
#include "texture_case.hpp"

namespace warpdiff::test {
namespace {

using Fetches = TextureCase;
using Surfaces = TextureCase;

TEST_F(Fetches, EachAddressModeFindsItsTexel) {
  const cudaResourceDesc four = over(counting_array({4, 0, 0}));
  const auto at_each = [&](cudaTextureAddressMode mode) {
    cudaTextureDesc sampling = sampling_with(mode, cudaFilterModePoint, /*is_normalised=*/true);
    sampling.borderColor[0] = 9;
    const cudaTextureObject_t texture = texture_of(four, sampling);
    Floats values;
    for (const char* x : {"-1.1", "-0.1", "0.3", "1.0", "1.3", "2.3"}) values.push_back(fetch(texture, "1d", x));
    return values;
  };
  EXPECT_EQ(at_each(cudaAddressModeWrap), (Floats{4, 4, 2, 1, 2, 2}));
  EXPECT_EQ(at_each(cudaAddressModeClamp), (Floats{1, 1, 2, 4, 4, 4}));
  EXPECT_EQ(at_each(cudaAddressModeMirror), (Floats{4, 1, 2, 4, 3, 2}));
  EXPECT_EQ(at_each(cudaAddressModeBorder), (Floats{9, 9, 2, 9, 9, 9}));
  const cudaTextureObject_t plain = texture_of(four, sampling_with(cudaAddressModeWrap));
  EXPECT_EQ(fetch(plain, "1d", "5.5"), 4) << "only normalised coordinates wrap";
  EXPECT_EQ(fetch(plain, "1d", "3.0e38"), 4);
  EXPECT_EQ(fetch(plain, "1d", "-3.0e38"), 1);
  EXPECT_TRUE(is_clean());
}

TEST_F(Fetches, TheLinearFilterHasWeightsOfEightBits) {
  const cudaTextureDesc linear = sampling_with(cudaAddressModeClamp, cudaFilterModeLinear);
  const cudaTextureObject_t line = texture_of(over(counting_array({4, 0, 0})), linear);
  EXPECT_EQ(fetch(line, "1d", "0.75"), 1.25);
  EXPECT_EQ(fetch(line, "1d", "0.6"), 1 + 26.0 / 256);
  EXPECT_EQ(fetch(line, "1d", "1.499"), 2);
  EXPECT_EQ(fetch(line, "1d", "0.1"), 1);
  EXPECT_EQ(fetch(texture_of(over(counting_array({3, 2, 0})), linear), "2d", "1.0, 0.75"), 1.5 + 0.25 * 3);
  const cudaTextureObject_t last_corner = texture_of(over(array_of(Floats{0, 0, 0, 256}.data(), {2, 2, 0})), linear);
  EXPECT_EQ(fetch(last_corner, "2d", "0.6, 0.6"), 3) << "26 * 26 / 256, rounded";
  EXPECT_EQ(fetch(texture_of(over(counting_array({3, 2, 2})), linear), "3d", "1.0, 0.75, 1.25, 0.0"), 2.25 + 0.75 * 6);
  const cudaResourceDesc four = over(counting_array({4, 0, 0}));
  cudaTextureDesc border = sampling_with(cudaAddressModeBorder, cudaFilterModeLinear);
  EXPECT_EQ(fetch(texture_of(four, border), "1d", "4.0"), 1) << "half of the weight goes to the border along y";
  border.addressMode[1] = cudaAddressModeClamp;
  EXPECT_EQ(fetch(texture_of(four, border), "1d", "4.0"), 2);
  EXPECT_EQ(fetch(texture_of(four, sampling_with(cudaAddressModeWrap, cudaFilterModeLinear, true)), "1d", "0.0"), 2.5);
  EXPECT_TRUE(is_clean());
}

TEST_F(Fetches, LinearMemoryGivesZeroOutsideAndPitchedMemorySkipsItsPadding) {
  float* memory = upload("memory", counting(16));
  const cudaTextureObject_t line = texture_of(over(memory, 12), sampling_with(cudaAddressModeClamp));
  EXPECT_EQ((Floats{fetch(line, "1d", "-1"), fetch(line, "1d", "2"), fetch(line, "1d", "3")}), (Floats{0, 3, 0}));
  const cudaTextureObject_t rows = texture_of(over(memory, 3, 2, 32));
  EXPECT_EQ(fetch(rows, "2d", "7.0, 1.0"), 11);
  EXPECT_EQ(fetch(rows, "2d", "0.0, 0.0", ", {1, 1}"), 10);
  EXPECT_TRUE(is_clean());
}

TEST_F(Fetches, EachFormatIsConverted) {
  const auto first = [&]<class T>(T, const void* texel, cudaChannelFormatDesc format, cudaTextureDesc sampling) {
    return run_on<T>(texture_of(over(array_of(texel, {1, 0, 0}, 0, format)), sampling),
                     "tex.1d.v4.u32.f32 {r0, r1, r2, r3}, [h, {0.5}];");
  };
  const std::array<std::uint8_t, 4> bytes{0x80, 0xff, 0x7f, 0x33};
  const cudaChannelFormatDesc signed_bytes{8, 8, 8, 8, cudaChannelFormatKindSigned};
  const cudaChannelFormatDesc unsigned_bytes{8, 8, 8, 8, cudaChannelFormatKindUnsigned};
  const cudaTextureDesc normalised{.readMode = cudaReadModeNormalizedFloat};
  EXPECT_EQ(first(0, bytes.data(), signed_bytes, {}), (std::vector{-128, -1, 127, 51}));
  EXPECT_EQ(first(0, bytes.data(), {16, 16, 0, 0, cudaChannelFormatKindUnsigned}, {}),
            (std::vector{0xff80, 0x337f, 0, 0}));
  EXPECT_EQ(first(0.0F, bytes.data(), signed_bytes, normalised), (Floats{-1, -1.0F / 127, 1, 51.0F / 127}));
  EXPECT_EQ(first(0.0F, bytes.data(), unsigned_bytes, normalised), (Floats{128.0F / 255, 1, 127.0F / 255, 0.2F}));
  EXPECT_THAT(first(0.0F, bytes.data(), unsigned_bytes, {.readMode = cudaReadModeNormalizedFloat, .sRGB = 1}),
              testing::Pointwise(testing::FloatNear(1e-3F), Floats{0.2159F, 1, 0.2122F, 0.2F}));
  const std::array<std::uint16_t, 2> halves{0x3e00, 0xc000};
  EXPECT_EQ(first(0.0F, halves.data(), {16, 16, 0, 0, cudaChannelFormatKindFloat}, {}), (Floats{1.5, -2, 0, 0}));
  const std::vector<int> words{-1, 0x7f800001, 3, 4};  // the first two are NaNs as floats
  EXPECT_EQ(first(0, words.data(), {32, 32, 32, 32, cudaChannelFormatKindSigned}, {}), words);
  EXPECT_TRUE(is_clean());
}

TEST_F(Fetches, LayersAreNotBlended) {
  const cudaTextureDesc linear = sampling_with(cudaAddressModeClamp, cudaFilterModeLinear);
  EXPECT_EQ(fetch(texture_of(over(counting_array({3, 0, 2}, cudaArrayLayered)), linear), "a1d", "1, 1.0"), 4.5);
  const cudaTextureObject_t planes = texture_of(over(counting_array({3, 2, 2}, cudaArrayLayered)), linear);
  EXPECT_EQ(fetch(planes, "a2d", "1, 0.5, 1.0, 0.0"), 8.5);
  EXPECT_EQ(fetch(planes, "a2d", "7, 0.5, 0.5, 0.0"), 7);
  EXPECT_TRUE(is_clean());
}

TEST_F(Fetches, ADirectionChoosesAFaceOfACubemap) {
  const cudaResourceDesc cube = over(counting_array({2, 2, 6}, cudaArrayCubemap));
  const cudaTextureObject_t texture = texture_of(cube, sampling_with(cudaAddressModeClamp, cudaFilterModePoint, true));
  Floats values;  // each at s > 0 and t < 0, which is the face's second texel
  for (const char* direction :
       {"2.0, 1.0, -1.0", "-2.0, 1.0, 1.0", "1.0, 2.0, -1.0", "1.0, -2.0, 1.0", "1.0, 1.0, 2.0", "-1.0, 1.0, -2.0"})
    values.push_back(fetch(texture, "cube", fmt::format("{}, 0.0", direction)));
  EXPECT_EQ(values, (Floats{2, 6, 10, 14, 18, 22}));
  cudaTextureDesc linear = sampling_with(cudaAddressModeClamp, cudaFilterModeLinear, true);
  EXPECT_EQ(fetch(texture_of(cube, linear), "cube", "1.0, 0.5, 1.0, 0.0"), 18);
  linear.seamlessCubemap = 1;
  EXPECT_EQ(fetch(texture_of(cube, linear), "cube", "1.0, 0.5, 1.0, 0.0"), (18 + 1) / 2.0);
  const cudaResourceDesc cubes = over(counting_array({2, 2, 12}, cudaArrayCubemap | cudaArrayLayered));
  EXPECT_EQ(fetch(texture_of(cubes), "acube", "1, -2.0, 1.0, 1.0"), 24 + 6);
  EXPECT_TRUE(is_clean());
}

TEST_F(Fetches, ALevelChoosesOrBlendsMipmaps) {
  cudaMipmappedArray_t mipmap = nullptr;
  ASSERT_EQ(cudaMallocMipmappedArray(&mipmap, &kFloat, {4, 2, 0}, 9), cudaSuccess);
  cudaArray_t level = nullptr;
  for (unsigned index = 0; index < 3; ++index) {
    ASSERT_EQ(cudaGetMipmappedArrayLevel(&level, mipmap, index), cudaSuccess);
    fill(level, Floats(8, static_cast<float>(10 * index)).data());
  }
  EXPECT_EQ(cudaGetMipmappedArrayLevel(&level, mipmap, 3), cudaErrorInvalidValue);
  const cudaResourceDesc resource{.resType = cudaResourceTypeMipmappedArray, .res = {.mipmap = {mipmap}}};
  cudaTextureDesc sampling{.normalizedCoords = 1, .maxMipmapLevelClamp = 5};
  EXPECT_EQ(fetch(texture_of(resource, sampling), "level.2d", "0.5, 0.5", ", 0.75"), 10);
  sampling.mipmapFilterMode = cudaFilterModeLinear;
  const cudaTextureObject_t blended = texture_of(resource, sampling);
  EXPECT_EQ(fetch(blended, "level.2d", "0.5, 0.5", ", 1.25"), 12.5);
  EXPECT_EQ(fetch(blended, "level.2d", "0.5, 0.5", ", 7.0"), 20);
  EXPECT_EQ(run_on<int>(blended, "txq.width.b32 r0, [h]; txq.height.b32 r1, [h]; txq.level.width.b32 r2, [h], 1;"),
            (std::vector{4, 2, 2, 0}));
  const cudaResourceViewDesc view{
      .format = cudaResViewFormatFloat1, .width = 4, .height = 2, .firstMipmapLevel = 1, .lastMipmapLevel = 2};
  cudaTextureObject_t from_second = 0;
  ASSERT_EQ(cudaCreateTextureObject(&from_second, &resource, &sampling, &view), cudaSuccess);
  EXPECT_EQ(fetch(from_second, "2d", "0.5, 0.5"), 10);
  EXPECT_TRUE(is_clean());
  fetch(blended, "grad.2d", "0.5, 0.5", ", {1.0, 0.0}, {0.0, 1.0}");
  EXPECT_TRUE(contains(error(), "gradients"));
  next_case();
  sampling.maxAnisotropy = 16;
  EXPECT_EQ(fetch(texture_of(resource, sampling), "level.2d", "0.5, 0.5", ", 1.0"), 10);
  fetch(texture_of(resource, sampling), "level.2d", "0.5, 0.5", ", 1.25");
  EXPECT_TRUE(contains(error(), "maxAnisotropy of 16"));
}

TEST_F(Fetches, AGatherGoesRoundItsFourTexels) {
  const cudaTextureObject_t texture = texture_of(over(counting_array({3, 2, 0}, cudaArrayTextureGather)));
  EXPECT_EQ(run_on(texture, "tld4.r.2d.v4.f32.f32 {r0, r1, r2, r3}, [h, {1.5, 1.0}];"), (Floats{5, 6, 3, 2}));
  EXPECT_TRUE(is_clean());
}

TEST_F(Fetches, LanesMayHaveDifferentTexturesAndGuards) {
  const cudaTextureObject_t floats = texture_of(over(counting_array({4, 0, 0})));
  const std::uint16_t half = 0x4800;
  const cudaTextureObject_t halves =
      texture_of(over(array_of(&half, {1, 0, 0}, 0, {16, 0, 0, 0, cudaChannelFormatKindFloat})));
  const std::string code = fmt::format(
      "setp.eq.u32 p, t, 1; @p mov.b64 h, {}; setp.eq.u32 p, t, 2; @p mov.b64 h, 0; cvt.rn.f32.u32 r1, t;"
      "@!p tex.1d.v4.f32.f32 {{r0, r1, r2, r3}}, [h, {{r1}}];",
      halves);
  EXPECT_EQ(run_on(floats, code, 4, 1), (Floats{1, 8, 0, 4}));
  EXPECT_TRUE(is_clean());
}

TEST_F(Fetches, AGeometryThatTheTextureLacksIsRefused) {
  fetch(texture_of(over(counting_array({3, 2, 2}, cudaArrayLayered))), "3d", "0.5, 0.5, 0.5, 0.0");
  EXPECT_TRUE(contains(error(), "a layered 2D array"));
  next_case();
  fetch(texture_of(over(upload("memory", counting(4)), 16)), "1d", "0.5");
  EXPECT_TRUE(contains(error(), "linear memory"));
}

TEST_F(Surfaces, OutsideTheyClampOrGiveZero) {
  cudaArray_t array = counting_array({3, 2, 0}, cudaArraySurfaceLoadStore);
  const cudaSurfaceObject_t surface = surface_of(array);
  EXPECT_EQ(run_on(surface,
                   "suld.b.2d.b32.trap r0, [h, {4, 1}]; suld.b.2d.b32.clamp r1, [h, {40, -1}];"
                   "mov.b32 r2, 5; suld.b.2d.b32.zero r2, [h, {12, 0}]; suld.b.2d.b32.clamp r3, [h, {-4, 7}];"),
            (Floats{5, 3, 0, 4}));
  run_on(surface,
         "mov.b32 r0, 0f41100000; sust.b.2d.b32.zero [h, {12, 0}], r0; sust.b.2d.b32.clamp [h, {12, 1}], r0;"
         "sust.b.2d.v2.b32.trap [h, {0, 0}], {r1, r0}; setp.eq.u32 p, t, 1; @p sust.b.2d.b32.trap [h, {0, 1}], r0;");
  EXPECT_EQ(contents_of(array, 3, 2), (Floats{0, 9, 3, 4, 5, 9}));
  EXPECT_TRUE(is_clean());
}

TEST_F(Surfaces, VolumesLayersAndFacesHaveTheirOwnTexels) {
  const auto load = [&](cudaExtent extent, unsigned flags, const char* code) {
    return run_on(surface_of(counting_array(extent, flags | cudaArraySurfaceLoadStore)), code)[0];
  };
  EXPECT_EQ(load({3, 2, 2}, 0, "suld.b.3d.b32.trap r0, [h, {8, 0, 1, 0}];"), 9);
  EXPECT_EQ(load({3, 0, 2}, cudaArrayLayered, "suld.b.a1d.b32.trap r0, [h, {1, 4}];"), 5);
  EXPECT_EQ(load({2, 2, 6}, cudaArrayCubemap, "suld.b.a2d.b32.trap r0, [h, {5, 0, 1, 0}];"), 23);
  EXPECT_TRUE(is_clean());
}

TEST_F(Surfaces, ReductionsDoNotRace) {
  const std::array<int, 2> zeros{};
  const cudaSurfaceObject_t surface = surface_of(
      array_of(zeros.data(), {2, 0, 0}, cudaArraySurfaceLoadStore, {32, 0, 0, 0, cudaChannelFormatKindSigned}));
  run_on(surface, "sured.b.add.1d.u32.trap [h, {0}], t; neg.s32 r0, t; sured.b.min.1d.s32.trap [h, {4}], r0;", 64);
  EXPECT_EQ(run_on<int>(surface, "suld.b.1d.v2.b32.trap {r0, r1}, [h, {0}]; suq.width.b32 r2, [h];"),
            (std::vector{2016, -63, 2, 0}));
  EXPECT_TRUE(is_clean());
}

}  // namespace
}  // namespace warpdiff::test
