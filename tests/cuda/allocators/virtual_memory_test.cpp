// The driver's virtual memory management. The errors are those of NVIDIA's manual.
#include <cuda.h>
#include <cuda_runtime.h>

#include "simulated_case.hpp"

#ifdef WARPDIFF_TESTS_CUBLAS
#include <cublas_v2.h>
#endif

namespace warpdiff::test {
namespace {

using Handle = CUmemGenericAllocationHandle;

constexpr std::size_t kGranule = 2 << 20;
constexpr std::size_t kReserved = std::size_t{32} << 30;
constexpr CUmemLocation kDevice{.type = CU_MEM_LOCATION_TYPE_DEVICE};
constexpr CUmemAllocationProp kOnDevice{.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = kDevice};

class VirtualMemory : public SimulatedCase {
 protected:
  VirtualMemory() { EXPECT_EQ(cuMemAddressReserve(&base_, kReserved, 0, 0, 0), CUDA_SUCCESS); }

  CUdeviceptr granule(std::size_t index) const { return base_ + index * kGranule; }
  static int* ints_at(CUdeviceptr address) { return reinterpret_cast<int*>(address); }

  static Handle create(std::size_t granules = 1) {
    Handle handle = 0;
    EXPECT_EQ(cuMemCreate(&handle, granules * kGranule, &kOnDevice, 0), CUDA_SUCCESS);
    return handle;
  }

  static CUresult allow(CUdeviceptr address, std::size_t size = kGranule,
                        CUmemAccess_flags flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE) {
    const CUmemAccessDesc access{.location = kDevice, .flags = flags};
    return cuMemSetAccess(address, size, &access, 1);
  }

  // Only the mapping keeps the memory.
  static int* map_new(CUdeviceptr address, CUmemAccess_flags flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE) {
    const Handle handle = create();
    EXPECT_EQ(cuMemMap(address, kGranule, 0, handle, 0), CUDA_SUCCESS);
    EXPECT_EQ(cuMemRelease(handle), CUDA_SUCCESS);
    EXPECT_EQ(allow(address, kGranule, flags), CUDA_SUCCESS);
    return ints_at(address);
  }

  // Each thread stores its index to its own element.
  void store(int* first, unsigned threads = 1) {
    run_ptx(".reg .b32 i; mov.u32 i, %tid.x; mad.wide.u32 out, i, 4, out; st.global.u32 [out], i;", threads, first);
  }
  void branch_on(int* element) {
    run_ptx(".reg .b32 r; .reg .pred p; ld.global.u32 r, [out]; setp.eq.u32 p, r, 77; @p trap;", 1, element);
  }
  static std::size_t free_bytes() {
    std::size_t available = 0;
    cudaMemGetInfo(&available, nullptr);
    return available;
  }

  CUdeviceptr base_ = 0;
};

TEST_F(VirtualMemory, KernelsCopiesAndFillsCrossTheSeamOfTwoMappings) {
  int* seam = map_new(granule(9001));
  map_new(granule(9000));
  store(seam - 3, 6);
  EXPECT_EQ(cudaMemset(seam - 1, 0, 8), cudaSuccess);
  EXPECT_EQ(download(seam - 3, 6), (std::vector{0, 1, 0, 0, 4, 5}));
  const std::vector values{7, 8, 9};
  EXPECT_EQ(cudaMemcpy(seam - 2, values.data(), 12, cudaMemcpyDefault), cudaSuccess);
  int* plain = output(3);
  EXPECT_EQ(cudaMemcpy(plain, seam - 1, 12, cudaMemcpyDefault), cudaSuccess);
  EXPECT_EQ(download(plain, 3), (std::vector{8, 9, 4}));
  EXPECT_EQ(cuMemUnmap(granule(9000), 2 * kGranule), CUDA_SUCCESS) << "it needs a wait for the kernel only";
  EXPECT_EQ(cuMemAddressFree(base_, kReserved), CUDA_SUCCESS);
  end_case();
  EXPECT_TRUE(is_clean());
}

TEST_F(VirtualMemory, TheDriversCopiesAndFillsCrossASeamToo) {
  map_new(granule(0));
  map_new(granule(1));
  const CUdeviceptr first = granule(1) - 8;
  EXPECT_EQ(cuMemsetD32(first, 0x01020304, 4), CUDA_SUCCESS);
  EXPECT_EQ(cuMemsetD2D32(first, 12, 5, 1, 2), CUDA_SUCCESS);
  EXPECT_EQ(cuMemcpyDtoD(base_, first, 16), CUDA_SUCCESS);
  std::vector<int> values(4);
  EXPECT_EQ(cuMemcpyDtoH(values.data(), base_, 16), CUDA_SUCCESS);
  EXPECT_EQ(values, (std::vector{5, 0x01020304, 0x01020304, 5}));
  allow(granule(1), kGranule, CU_MEM_ACCESS_FLAGS_PROT_READ);
  EXPECT_TRUE(is_clean());
  EXPECT_EQ(cuMemcpyHtoD(first, values.data(), 16), CUDA_ERROR_INVALID_VALUE);
  EXPECT_TRUE(found(Kind::out_of_bounds, "", "cuMemcpyHtoD writes cuMemMap#5+0"));
}

#ifdef WARPDIFF_TESTS_CUBLAS
TEST_F(VirtualMemory, AnOperandOfCublasMayCrossASeamButNotWriteWhatIsReadOnly) {
  map_new(granule(0));
  auto* across = reinterpret_cast<float*>(map_new(granule(1))) - 2;
  float* plain = upload("plain", std::vector<float>{1, 2, 3, 4});
  const float two = 2;
  cublasHandle_t handle = nullptr;
  cublasCreate(&handle);
  cublasScopy(handle, 4, plain, 1, across, 1);
  cublasSaxpy(handle, 4, &two, across, 1, plain, 1);
  EXPECT_EQ(download(plain, 4), (std::vector<float>{3, 6, 9, 12}));
  allow(granule(1), kGranule, CU_MEM_ACCESS_FLAGS_PROT_READ);
  cublasSaxpy(handle, 4, &two, across, 1, plain, 1);
  EXPECT_TRUE(is_clean());
  cublasScopy(handle, 4, plain, 1, across, 1);
  EXPECT_TRUE(found(Kind::out_of_bounds, "", "which cuMemSetAccess has made read-only"));
}
#endif

TEST_F(VirtualMemory, APoolMayGrowDuringACapture) {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  map_new(granule(0));
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed);
  int* across = map_new(granule(1)) - 1;
  cudaMemsetAsync(across, 0, 8, stream);
  ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  cudaGraphInstantiate(&executable, graph);
  cudaGraphLaunch(executable, stream);
  cudaStreamSynchronize(stream);
  EXPECT_EQ(download(across, 3), (std::vector{0, 0, kPoisonedInt}));
  EXPECT_TRUE(is_clean());
  cuMemUnmap(granule(1), kGranule);
  cudaGraphLaunch(executable, stream);
  EXPECT_TRUE(found(Kind::out_of_bounds, "", "cuMemMap#3+2097148"));
}

TEST_F(VirtualMemory, OnlyPhysicalMemoryCostsAnythingUntilItsLastMappingAndReferenceAreGone) {
  const std::size_t at_first = free_bytes();
  map_new(base_);
  Handle handle = 0;
  EXPECT_EQ(cuMemRetainAllocationHandle(&handle, ints_at(base_) + 5), CUDA_SUCCESS);
  EXPECT_EQ(free_bytes(), at_first - kGranule);
  EXPECT_EQ(cuMemUnmap(base_, kGranule), CUDA_SUCCESS);
  EXPECT_EQ(free_bytes(), at_first - kGranule);
  EXPECT_EQ(cuMemRelease(handle), CUDA_SUCCESS);
  EXPECT_EQ(free_bytes(), at_first);
  EXPECT_TRUE(is_clean());
  EXPECT_EQ(cuMemRelease(handle), CUDA_ERROR_INVALID_VALUE);
  EXPECT_TRUE(found(Kind::cuda_error, "", "cuMemRelease is given an invalid handle"));
}

TEST_F(VirtualMemory, EachBadAccessSaysWhatIsWrongWithItsAddress) {
  map_new(granule(0));
  map_new(granule(2), CU_MEM_ACCESS_FLAGS_PROT_NONE);
  map_new(granule(3), CU_MEM_ACCESS_FLAGS_PROT_READ);
  map_new(granule(4));
  cuMemUnmap(granule(4), kGranule);
  const std::pair<std::size_t, const char*> faults[] = {
      {1, "cuMemAddressReserve#1+2097152 (cuMemAddressReserve#1 has 34,359,738,368 bytes), which is reserved but"},
      {2, "to which cuMemSetAccess has given no access"},
      {3, "which cuMemSetAccess has made read-only"},
      {4, "after it was unmapped"}};
  for (const auto& [index, words] : faults) {
    next_case();
    store(ints_at(granule(index)));
    EXPECT_TRUE(found(Kind::out_of_bounds, "", words));
    next_case();
    EXPECT_EQ(cudaMemset(ints_at(granule(index)), 0, 4), cudaErrorInvalidValue);
    EXPECT_TRUE(found(Kind::out_of_bounds, "", words));
    cudaGetLastError();
  }
  next_case();
  EXPECT_EQ(cudaMemset(ints_at(granule(1)) - 1, 0, 8), cudaErrorInvalidValue);
  EXPECT_TRUE(found(Kind::out_of_bounds, "", "writes 8 bytes at cuMemMap#3+2097148"));
}

TEST_F(VirtualMemory, ReadOnlyMemoryCanBeReadAndLaterWritten) {
  int* table = map_new(base_);
  store(table, 2);
  EXPECT_EQ(allow(base_, kGranule, CU_MEM_ACCESS_FLAGS_PROT_READ), CUDA_SUCCESS);
  unsigned long long flags = 0;
  EXPECT_EQ(cuMemGetAccess(&flags, &kDevice, base_ + 4), CUDA_SUCCESS);
  EXPECT_EQ(flags, CU_MEM_ACCESS_FLAGS_PROT_READ);
  branch_on(table + 1);
  EXPECT_EQ(cudaMemcpy(output(1), table, 4, cudaMemcpyDefault), cudaSuccess);
  allow(base_);
  store(table);
  EXPECT_TRUE(is_clean());
}

TEST_F(VirtualMemory, ContentsAndWhatIsUnwrittenMoveWithTheMemory) {
  be_whole_program();
  const Handle handle = create();
  cuMemMap(base_, kGranule, 0, handle, 0);
  allow(base_);
  store(ints_at(base_), 2);
  cudaDeviceSynchronize();
  EXPECT_EQ(cuMemMap(granule(5), kGranule, 0, handle, 0), CUDA_SUCCESS);
  EXPECT_EQ(cuMemUnmap(base_, kGranule), CUDA_SUCCESS);
  allow(granule(5));
  EXPECT_EQ(download(ints_at(granule(5)), 2), (std::vector{0, 1}));
  EXPECT_EQ(download(map_new(base_), 1), (std::vector{kPoisonedInt}));
  branch_on(ints_at(granule(5)) + 1);
  EXPECT_TRUE(is_clean());
  branch_on(ints_at(granule(5)) + 2);
  EXPECT_TRUE(has(Kind::uninitialized_read, "cuMemMap#4+8"));
}

TEST_F(VirtualMemory, UnmappingRacesWithUnfinishedWorkOnTheSameBytes) {
  int* first = map_new(granule(0));
  map_new(granule(1));
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  cudaMemsetAsync(first, 0, 4, stream);
  cuMemUnmap(granule(1), kGranule);
  EXPECT_TRUE(is_clean());
  cuMemUnmap(granule(0), kGranule);
  EXPECT_TRUE(found(Kind::data_race, "", "cuMemUnmap"));
}

TEST_F(VirtualMemory, AQueuedCopySurvivesAMappingInFrontOfItsOwn) {
  int* second = map_new(granule(1));
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  cudaLaunchHostFunc(
      stream, [](void*) {}, nullptr);
  cudaMemsetAsync(second, 0, 4, stream);
  map_new(granule(0));
  cudaStreamSynchronize(stream);
  EXPECT_EQ(download(second, 1), std::vector{0});
}

TEST_F(VirtualMemory, AReservationGrowsInPlace) {
  CUdeviceptr more = 0;
  EXPECT_EQ(cuMemAddressReserve(&more, kGranule, 0, base_ + kReserved, 0), CUDA_SUCCESS);
  ASSERT_EQ(more, base_ + kReserved);
  map_new(more - kGranule);
  store(map_new(more) - 1, 2);
  EXPECT_TRUE(is_clean());
  store(ints_at(more + kGranule));
  EXPECT_TRUE(found(Kind::out_of_bounds, "", "+4194304"));
  EXPECT_EQ(cuMemAddressReserve(&more, kGranule, 1 << 30, base_, 0), CUDA_SUCCESS);
  EXPECT_GT(more, base_ + kReserved);
  EXPECT_EQ(more % (1 << 30), 0);
}

TEST_F(VirtualMemory, BadArgumentsAreErrorsAndNoFindings) {
  CUdeviceptr address = 0;
  Handle handle = create(2);
  ASSERT_EQ(cuMemMap(base_, 2 * kGranule, 0, handle, 0), CUDA_SUCCESS);
  CUmemAllocationProp elsewhere = kOnDevice;
  elsewhere.location.id = 1;
  unsigned long long flags = 0;
  const CUresult results[] = {cuMemAddressReserve(&address, 0, 0, 0, 0),
                              cuMemAddressReserve(&address, kGranule - 1, 0, 0, 0),
                              cuMemAddressReserve(&address, kGranule, 3, 0, 0),
                              cuMemAddressReserve(&address, kGranule, 0, 0, 1),
                              cuMemAddressFree(base_, kGranule),
                              cuMemAddressFree(base_, kReserved),
                              cuMemCreate(&handle, 4096, &kOnDevice, 0),
                              cuMemRelease(0),
                              cuMemMap(granule(1), 2 * kGranule, 0, handle, 0),
                              cuMemMap(granule(4) + 4096, 2 * kGranule, 0, handle, 0),
                              cuMemMap(base_ + kReserved - kGranule, 2 * kGranule, 0, handle, 0),
                              allow(base_, kGranule),
                              allow(base_, 3 * kGranule),
                              cuMemSetAccess(base_, 2 * kGranule, nullptr, 1),
                              cuMemGetAccess(&flags, &kDevice, granule(2)),
                              cuMemRetainAllocationHandle(&handle, ints_at(granule(2))),
                              cuMemUnmap(base_, kGranule)};
  for (const CUresult& result : results) EXPECT_EQ(result, CUDA_ERROR_INVALID_VALUE) << "call " << &result - results;
  EXPECT_EQ(cuMemCreate(&handle, kGranule, &elsewhere, 0), CUDA_ERROR_INVALID_DEVICE);
  EXPECT_EQ(cuMemMap(granule(4), 3 * kGranule, 0, handle, 0), CUDA_ERROR_NOT_SUPPORTED);
  EXPECT_EQ(cuMemCreate(&handle, -kGranule, &kOnDevice, 0), CUDA_ERROR_OUT_OF_MEMORY);
  end_case();
  EXPECT_TRUE(is_clean());
}

TEST_F(VirtualMemory, CudaFreeDoesNotReleaseAMappingAndNeitherDoesAReset) {
  int* mapped = map_new(base_);
  cudaDeviceReset();
  store(mapped);
  EXPECT_TRUE(is_clean());
  EXPECT_EQ(cudaFree(mapped), cudaErrorInvalidValue);
  EXPECT_TRUE(found(Kind::cuda_error, "", "must be released with cuMemUnmap"));
}

TEST_F(VirtualMemory, WhatIsNotModelledIsRefusedByName) {
  const Handle handle = create(2);
  const auto expect_refusal = [&](CUresult result, const char* words) {
    EXPECT_EQ(result, CUDA_ERROR_NOT_SUPPORTED);
    EXPECT_NE(error().find(words), std::string::npos) << error();
    next_case();
  };
  cuMemMap(granule(0), 2 * kGranule, 0, handle, 0);
  cuMemMap(granule(2), 2 * kGranule, 0, handle, 0);
  expect_refusal(allow(base_, 4 * kGranule), "at two addresses");
  int descriptor = 0;
  expect_refusal(cuMemExportToShareableHandle(&descriptor, handle, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0),
                 "cuMemExportToShareableHandle");
}

}  // namespace
}  // namespace warpdiff::test
