// The calls that make arrays and objects, and that copy boxes. The expected errors are those that an H200 gave.
#include <cuda.h>

#include "texture_case.hpp"

namespace warpdiff::test {
namespace {

using ArrayCalls = TextureCase;

TEST_F(ArrayCalls, AnArrayNeedsAValidFormatAndShape) {
  const auto make = [](cudaChannelFormatDesc format, cudaExtent extent, unsigned flags = 0) {
    cudaArray_t array = nullptr;
    return cudaMalloc3DArray(&array, &format, extent, flags);
  };
  for (const cudaChannelFormatDesc& format : {cudaChannelFormatDesc{8, 8, 8, 0, cudaChannelFormatKindUnsigned},
                                              {8, 16, 0, 0, cudaChannelFormatKindSigned},
                                              {8, 0, 0, 0, cudaChannelFormatKindFloat},
                                              {64, 0, 0, 0, cudaChannelFormatKindFloat},
                                              {}})
    EXPECT_EQ(make(format, {4, 0, 0}), cudaErrorInvalidChannelDescriptor);
  EXPECT_EQ(make(kFloat, {0, 4, 0}), cudaErrorInvalidValue);
  EXPECT_EQ(make(kFloat, {4, 0, 4}), cudaErrorInvalidValue);
  EXPECT_EQ(make(kFloat, {4, 4, 0}, cudaArrayLayered), cudaErrorInvalidValue);
  EXPECT_EQ(make(kFloat, {4, 2, 6}, cudaArrayCubemap), cudaErrorInvalidValue);
  EXPECT_EQ(make(kFloat, {4, 4, 4}, cudaArrayTextureGather), cudaErrorInvalidValue);
  EXPECT_EQ(make(kFloat, {1, 65536, 0}), cudaSuccess);
  EXPECT_EQ(make(kFloat, {1, 65537, 0}), cudaErrorInvalidValue);
  EXPECT_EQ(make(kFloat, {1, 1, 2049}), cudaSuccess);
  EXPECT_EQ(make(kFloat, {1, 1, 2049}, cudaArrayLayered), cudaErrorInvalidValue);
  EXPECT_TRUE(is_clean());
  make(kFloat, {4, 4, 0}, cudaArraySparse);
  EXPECT_TRUE(contains(error(), "sparse"));
}

TEST_F(ArrayCalls, ATextureNeedsAlignedMemoryAndModesThatSuitItsFormat) {
  const auto make = [](const cudaResourceDesc& resource, const cudaTextureDesc& sampling = {}) {
    cudaTextureObject_t texture = 0;
    return cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
  };
  float* memory = upload("memory", counting(256));
  EXPECT_EQ(make(over(memory + 128, 16)), cudaSuccess);
  EXPECT_EQ(make(over(memory + 64, 16)), cudaErrorInvalidValue);
  EXPECT_EQ(make(over(nullptr, 16)), cudaErrorInvalidValue);
  EXPECT_EQ(make(over(memory, 10, 2, 40)), cudaErrorInvalidValue);
  EXPECT_EQ(make(over(memory, 10, 2, 32)), cudaSuccess) << "rows may overlap";
  const cudaResourceDesc integers = over(array_of(nullptr, {4, 0, 0}, 0, {32, 0, 0, 0, cudaChannelFormatKindSigned}));
  EXPECT_EQ(make(integers, {.filterMode = cudaFilterModeLinear}), cudaErrorInvalidFilterSetting);
  EXPECT_EQ(make(integers, {.readMode = cudaReadModeNormalizedFloat}), cudaErrorInvalidNormSetting);
  cudaSurfaceObject_t surface = 0;
  const cudaResourceDesc linear = over(memory, 16);
  EXPECT_EQ(cudaCreateSurfaceObject(&surface, &linear), cudaErrorInvalidValue);
  EXPECT_TRUE(is_clean());
  alignas(512) std::array<float, 4> on_host{};
  make(over(on_host.data(), 16));
  EXPECT_TRUE(found(Kind::out_of_bounds, "", "an address in host memory"));
}

TEST_F(ArrayCalls, BothApisDescribeAnObject) {
  float* memory = upload("memory", counting(16));
  const cudaTextureObject_t texture =
      texture_of(over(memory, 3, 2, 32), sampling_with(cudaAddressModeMirror, cudaFilterModeLinear, true));
  cudaResourceDesc resource{};
  cudaTextureDesc sampling{};
  CUDA_TEXTURE_DESC of_driver{};
  ASSERT_EQ(cudaGetTextureObjectResourceDesc(&resource, texture), cudaSuccess);
  ASSERT_EQ(cudaGetTextureObjectTextureDesc(&sampling, texture), cudaSuccess);
  ASSERT_EQ(cuInit(0), CUDA_SUCCESS);
  ASSERT_EQ(cuTexObjectGetTextureDesc(&of_driver, texture), CUDA_SUCCESS);
  EXPECT_EQ(resource.res.pitch2D.devPtr, memory);
  EXPECT_EQ(resource.res.pitch2D.desc.x, 32);
  EXPECT_EQ(resource.res.pitch2D.pitchInBytes, 32U);
  EXPECT_EQ(sampling.addressMode[1], cudaAddressModeMirror);
  EXPECT_EQ(sampling.normalizedCoords, 1);
  EXPECT_NE(of_driver.flags & CU_TRSF_NORMALIZED_COORDINATES, 0U);
  EXPECT_EQ(cuTexObjectDestroy(texture), CUDA_SUCCESS);
  EXPECT_EQ(cudaGetTextureObjectTextureDesc(&sampling, texture), cudaErrorInvalidValue);
}

TEST_F(ArrayCalls, ReleasingTwiceIsAFinding) {
  cudaArray_t array = counting_array({4, 0, 0});
  const cudaTextureObject_t texture = texture_of(over(array));
  EXPECT_EQ(cudaFreeArray(array), cudaSuccess);
  EXPECT_EQ(cudaDestroyTextureObject(texture), cudaSuccess);
  EXPECT_EQ(cudaFreeArray(nullptr), cudaSuccess);
  EXPECT_EQ(cudaDestroyTextureObject(0), cudaSuccess);
  EXPECT_TRUE(is_clean());
  cudaFreeArray(array);
  cudaDestroyTextureObject(texture);
  EXPECT_TRUE(has(Kind::cuda_error, "cudaFreeArray is given an array that was freed"));
  EXPECT_TRUE(has(Kind::cuda_error, "cudaDestroyTextureObject is given an object that was destroyed"));
}

TEST_F(ArrayCalls, ACopyOfRowsStaysWithinItsArray) {
  cudaArray_t to = array_of(Floats(9).data(), {3, 3, 0});
  cudaArray_t from = counting_array({4, 2, 0});
  EXPECT_EQ(cudaMemcpy2DArrayToArray(to, 4, 1, from, 8, 0, 8, 2, cudaMemcpyDeviceToDevice), cudaSuccess);
  EXPECT_EQ(contents_of(to, 3, 3), (Floats{0, 0, 0, 0, 3, 4, 0, 7, 8}));
  const Floats values = counting(9);
  EXPECT_EQ(cudaMemcpy2DToArray(to, 0, 0, values.data(), 4, 8, 2, cudaMemcpyDefault), cudaErrorInvalidPitchValue);
  EXPECT_EQ(cudaMemcpy2DToArray(to, 2, 0, values.data(), 4, 4, 1, cudaMemcpyDefault), cudaSuccess) << "parts of texels";
  EXPECT_EQ(cudaMemcpy2DToArray(to, 0, 0, values.data(), 4, 4, 1, cudaMemcpyDeviceToHost),
            cudaErrorInvalidMemcpyDirection);
  EXPECT_TRUE(is_clean());
  EXPECT_EQ(cudaMemcpy2DToArray(to, 4, 0, values.data(), 12, 12, 1, cudaMemcpyDefault), cudaErrorInvalidValue);
  EXPECT_TRUE(found(Kind::out_of_bounds, "", "writes 12 bytes x 1 x 1 at (4, 0, 0) in cudaMalloc3DArray#1"));
}

TEST_F(ArrayCalls, ACopyOfOneRowStillNeedsAPitch) {
  cudaArray_t array = counting_array({2, 0, 0});
  Floats values(2);
  EXPECT_EQ(cudaMemcpy2DToArray(array, 0, 0, values.data(), 8, 8, 1, cudaMemcpyDefault), cudaSuccess);
  EXPECT_EQ(cudaMemcpy2DToArray(array, 0, 0, values.data(), 0, 0, 1, cudaMemcpyDefault), cudaSuccess);
  EXPECT_TRUE(is_clean());
  cudaMemcpy2DToArray(array, 0, 0, values.data(), 0, 8, 1, cudaMemcpyDefault);
  cudaGetLastError();
  EXPECT_TRUE(found(Kind::cuda_error, "", "cudaMemcpy2DToArray is given a pitch of 0"));
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
TEST_F(ArrayCalls, ACopyOfBytesGoesOnInTheNextRow) {
  cudaArray_t array = array_of(Floats(12).data(), {3, 4, 0});
  EXPECT_EQ(cudaMemcpyToArray(array, 8, 0, counting(8).data(), 32, cudaMemcpyHostToDevice), cudaSuccess);
  EXPECT_EQ(contents_of(array, 3, 4), (Floats{0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 0, 0}));
  cudaArray_t other = array_of(Floats(6).data(), {2, 3, 0});
  EXPECT_EQ(cudaMemcpyArrayToArray(other, 4, 0, array, 4, 1, 20, cudaMemcpyDeviceToDevice), cudaSuccess);
  EXPECT_EQ(contents_of(other, 2, 3), (Floats{0, 3, 4, 5, 6, 7}));
  EXPECT_TRUE(is_clean());
  Floats values(7);
  EXPECT_EQ(cudaMemcpyFromArray(values.data(), other, 0, 0, 28, cudaMemcpyDeviceToHost), cudaErrorInvalidValue);
  EXPECT_TRUE(found(Kind::out_of_bounds, "", "cudaMemcpyFromArray reads"));
}
#pragma GCC diagnostic pop

TEST_F(ArrayCalls, BoxesOfPitchedMemoryAreFilledAndCopied) {
  cudaPitchedPtr box{};
  ASSERT_EQ(cudaMalloc3D(&box, {8, 2, 2}), cudaSuccess);
  EXPECT_EQ(cudaMemset3D(box, 0, {8, 2, 2}), cudaSuccess);
  const cudaMemcpy3DParms in{.srcArray = counting_array({3, 2, 2}),
                             .srcPos = {2, 1, 0},
                             .dstPos = {4, 0, 0},
                             .dstPtr = box,
                             .extent = {1, 1, 2},
                             .kind = cudaMemcpyDeviceToDevice};
  EXPECT_EQ(cudaMemcpy3D(&in), cudaSuccess);
  Floats values(8);
  cudaMemcpy3DParms out{
      .srcPtr = box, .dstPtr = {values.data(), 8, 8, 2}, .extent = {8, 2, 2}, .kind = cudaMemcpyDeviceToHost};
  EXPECT_EQ(cudaMemcpy3D(&out), cudaSuccess);
  EXPECT_EQ(values, (Floats{0, 6, 0, 0, 0, 12, 0, 0}));
  EXPECT_TRUE(is_clean());
  EXPECT_EQ(cudaMemset3D(box, 0, {8, 2, 3}), cudaErrorInvalidValue);
  out.srcPos.z = 1;
  EXPECT_EQ(cudaMemcpy3D(&out), cudaErrorInvalidValue);
  EXPECT_TRUE(has(Kind::out_of_bounds, "cudaMemset3D writes"));
  EXPECT_TRUE(has(Kind::out_of_bounds, "cudaMemcpy3D reads"));
}

TEST_F(ArrayCalls, ACaptureTakesBoxesButRefusesArrays) {
  float* from = upload("from", counting(8));
  float* to = upload("to", Floats(8, 9));
  cudaArray_t array = counting_array({4, 0, 0});
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  const cudaMemcpy3DParms copy{
      .srcPtr = {from, 8, 8, 2}, .dstPtr = {to, 8, 8, 2}, .extent = {4, 1, 2}, .kind = cudaMemcpyDefault};
  cudaMemset3DAsync(copy.dstPtr, 0, {8, 1, 2}, stream);
  cudaMemcpy3DAsync(&copy, stream);
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  EXPECT_EQ(download(to, 8), Floats(8, 9));
  cudaGraphInstantiate(&executable, graph, 0);
  cudaGraphLaunch(executable, stream);
  cudaStreamSynchronize(stream);
  EXPECT_EQ(download(to, 8), (Floats{1, 0, 9, 9, 5, 0, 9, 9}));
  EXPECT_TRUE(is_clean());
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  cudaMemcpy2DToArrayAsync(array, 0, 0, from, 16, 16, 1, cudaMemcpyDefault, stream);
  EXPECT_TRUE(contains(error(), "cudaMemcpy2DToArrayAsync with an array during a stream capture"));
}

TEST_F(ArrayCalls, TheDriverMakesFillsAndSamplesAnArray) {
  const auto device = reinterpret_cast<CUdeviceptr>(upload("values", counting(8)));
  ASSERT_EQ(cudaFree(nullptr), cudaSuccess);  // which makes a context current
  CUarray array = nullptr;
  const CUDA_ARRAY_DESCRIPTOR description{.Width = 2, .Height = 2, .Format = CU_AD_FORMAT_FLOAT, .NumChannels = 1};
  ASSERT_EQ(cuArrayCreate(&array, &description), CUDA_SUCCESS);
  CUDA_MEMCPY2D copy{.srcXInBytes = 4,
                     .srcMemoryType = CU_MEMORYTYPE_DEVICE,
                     .srcDevice = device,
                     .srcPitch = 16,
                     .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                     .dstArray = array,
                     .WidthInBytes = 8,
                     .Height = 2};
  EXPECT_EQ(cuMemcpy2D(&copy), CUDA_SUCCESS);
  EXPECT_EQ(cuMemcpyDtoA(array, 0, device + 28, 4), CUDA_SUCCESS);
  EXPECT_EQ(contents_of(reinterpret_cast<cudaArray_t>(array), 2, 2), (Floats{8, 3, 6, 7}));
  const CUDA_RESOURCE_DESC resource{.resType = CU_RESOURCE_TYPE_ARRAY, .res = {.array = {array}}};
  const CUDA_TEXTURE_DESC sampling{.filterMode = CU_TR_FILTER_MODE_LINEAR};
  CUtexObject texture = 0;
  ASSERT_EQ(cuTexObjectCreate(&texture, &resource, &sampling, nullptr), CUDA_SUCCESS);
  EXPECT_EQ(fetch(texture, "2d", "1.0, 1.0"), 6);
  copy.srcPitch = 4;
  EXPECT_EQ(cuMemcpy2D(&copy), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuArrayDestroy(array), CUDA_SUCCESS);
  EXPECT_TRUE(is_clean());
}

}  // namespace
}  // namespace warpdiff::test
