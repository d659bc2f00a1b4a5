// The driver's virtual memory management.
#include "memory_kit.hpp"

namespace probes {
namespace {

using Handle = CUmemGenericAllocationHandle;

constexpr size_t kGranule = 2 << 20;
constexpr CUmemLocation kGpu{CU_MEM_LOCATION_TYPE_DEVICE, 0};
constexpr CUmemLocation kOtherGpu{CU_MEM_LOCATION_TYPE_DEVICE, 99};
constexpr CUmemLocation kCpu{CU_MEM_LOCATION_TYPE_HOST, 0};

CUmemAllocationProp memory_on(CUmemLocation location, CUmemAllocationType type = CU_MEM_ALLOCATION_TYPE_PINNED) {
  return {type, CU_MEM_HANDLE_TYPE_NONE, location, nullptr, {}};
}

CUresult create(Handle* handle, size_t size, CUmemAllocationProp properties = memory_on(kGpu)) {
  return cuMemCreate(handle, size, &properties, 0);
}

CUresult allow(CUdeviceptr address, size_t size, int flags = 3, CUmemLocation location = kGpu) {
  const CUmemAccessDesc access{location, static_cast<CUmemAccess_flags>(flags)};
  return cuMemSetAccess(address, size, &access, 1);
}

std::string granularity(CUmemAllocationProp properties, int which = 0) {
  size_t bytes = 0;
  const CUresult result =
      cuMemGetAllocationGranularity(&bytes, &properties, static_cast<CUmemAllocationGranularity_flags>(which));
  return result == CUDA_SUCCESS ? std::to_string(bytes) : "error " + std::to_string(result);
}

std::string access_of(CUdeviceptr address, CUmemLocation location = kGpu) {
  unsigned long long flags = 0;
  const CUresult result = cuMemGetAccess(&flags, &location, address);
  return result == CUDA_SUCCESS ? std::to_string(flags) : "error " + std::to_string(result);
}

// Eight granules. The second and third are one mapping, and the fourth is another. Neither has access.
CUdeviceptr reserve_and_map(Handle* first) {
  CUdeviceptr base = 0;
  Handle second = 0;
  MUST(cuMemAddressReserve(&base, 8 * kGranule, 0, 0, 0));
  MUST(create(first, 2 * kGranule));
  MUST(create(&second, kGranule));
  MUST(cuMemMap(base + kGranule, 2 * kGranule, 0, *first, 0));
  MUST(cuMemMap(base + 3 * kGranule, kGranule, 0, second, 0));
  return base;
}

PROBE(reserve) {
  CUdeviceptr base = 0;
  CUdeviceptr more = 0;
  MUST(cuInit(0));
  ASK(cuMemAddressReserve(&base, 0, 0, 0, 0));
  ASK(cuMemAddressReserve(&base, 100, 0, 0, 0));
  ASK(cuMemAddressReserve(&base, 4096, 0, 0, 0));
  ASK(cuMemAddressReserve(&base, kGranule / 2, 0, 0, 0));
  ASK(cuMemAddressReserve(&base, 3 * kGranule / 2, 0, 0, 0));
  ASK(cuMemAddressReserve(&base, kGranule, 0, size_t{1} << 40 | 4096, 0));
  ASK(cuMemAddressReserve(&base, kGranule, 3, 0, 0));
  ASK(cuMemAddressReserve(&base, kGranule, 256, 0, 0));
  ASK(cuMemAddressReserve(&base, kGranule, 0, 100, 0));
  ASK(cuMemAddressReserve(&base, kGranule, 0, 0, 1));
  ASK(cuMemAddressReserve(&base, size_t{1} << 60, 0, 0, 0));
  ASK(cuMemAddressReserve(&base, size_t{1} << 35, 0, 0, 0));
  ASK(base % kGranule == 0);
  ASK(cuMemAddressReserve(&more, kGranule, 0, base, 0));
  ASK(more == base);
  ASK(cuMemAddressFree(base, kGranule));
  ASK(cuMemAddressFree(base + kGranule, kGranule));
  ASK(cuMemAddressFree(0, 0));
  ASK(cuMemAddressFree(base, size_t{1} << 35));
}

PROBE(physical_memory) {
  Handle handle = 0;
  MUST(cuInit(0));
  ASK(granularity(memory_on(kGpu)));
  ASK(granularity(memory_on(kGpu), 1));
  ASK(granularity(memory_on(kGpu), 2));
  ASK(granularity(memory_on(kOtherGpu)));
  ASK(granularity(CUmemAllocationProp{}));
  ASK(create(&handle, 0));
  ASK(create(&handle, 4096));
  ASK(create(&handle, size_t{1} << 41));
  ASK(create(&handle, kGranule, memory_on(kOtherGpu)));
  ASK(create(&handle, kGranule, memory_on(kGpu, CU_MEM_ALLOCATION_TYPE_INVALID)));
  CUmemAllocationProp properties = memory_on(kGpu);
  ASK(cuMemCreate(&handle, kGranule, &properties, 1));
  properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_WIN32;
  ASK(create(&handle, kGranule, properties));
  properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
  properties.allocFlags.compressionType = CU_MEM_ALLOCATION_COMP_GENERIC;
  ASK(cuMemCreate(&handle, kGranule, &properties, 0));
  ASK(cuMemGetAllocationPropertiesFromHandle(&properties, handle));
  ASK_NUMBER(properties.requestedHandleTypes);
  ASK_NUMBER(properties.allocFlags.compressionType);
  ASK(cuMemRelease(handle));
}

PROBE(mappings) {
  use_primary_context();
  Handle handle = 0;
  Handle retained = 0;
  const CUdeviceptr base = reserve_and_map(&handle);
  ASK(cuMemMap(base, 2 * kGranule, 0, handle, 0));
  ASK(cuMemMap(base + 4 * kGranule + 4096, 2 * kGranule, 0, handle, 0));
  ASK(cuMemMap(base + 4 * kGranule, 3 * kGranule, 0, handle, 0));
  ASK(cuMemMap(base + 4 * kGranule, kGranule, kGranule, handle, 0));
  ASK(cuMemMap(base + 4 * kGranule, kGranule, 0, handle, 0));
  ASK(cuMemMap(base + 4 * kGranule, 0, 0, handle, 0));
  ASK(cuMemMap(base + 7 * kGranule, 2 * kGranule, 0, handle, 0));
  ASK(cuMemRetainAllocationHandle(&retained, reinterpret_cast<void*>(base)));
  ASK(cuMemRetainAllocationHandle(&retained, reinterpret_cast<void*>(base + 2 * kGranule + 1)));
  ASK(retained == handle);
  ASK(access_of(base));
  ASK(access_of(base + kGranule + 1));
  ASK(allow(base, 3 * kGranule));
  ASK(allow(base + kGranule, kGranule));
  ASK(allow(base + kGranule, 2 * kGranule, 2));
  ASK(allow(base + kGranule, 2 * kGranule, 3, kOtherGpu));
  ASK(allow(base + kGranule, 2 * kGranule, 3, kCpu));
  ASK(allow(base + kGranule, 3 * kGranule, 1));
  ASK(access_of(base + 3 * kGranule));
  ASK(access_of(base + 3 * kGranule, kCpu));
  ASK(cuMemUnmap(base, kGranule));
  ASK(cuMemUnmap(base + kGranule, 0));
  ASK(cuMemUnmap(base + kGranule, kGranule));
  ASK(cuMemAddressFree(base, 8 * kGranule));
  ASK(cuMemUnmap(base + 3 * kGranule, 2 * kGranule));
  ASK(access_of(base + 3 * kGranule));
  ASK(cuMemUnmap(base, 3 * kGranule));
  ASK(access_of(base + kGranule));
}

void ask_about_address(const std::string& name, CUdeviceptr base, CUdeviceptr address) {
  for (const int number : {1, 2, 4, 8, 9, 12, 13, 14, 16, 17, 18})
    say(name + "." + std::to_string(number), pointer_attribute(static_cast<CUpointer_attribute>(number), address));
  for (const int number : {3, 11, 19})
    say(name + "." + std::to_string(number),
        pointer_attribute(static_cast<CUpointer_attribute>(number), address, base));
  CUdeviceptr first = base;
  size_t size = 0;
  say(name + ".range", cuMemGetAddressRange(&first, &size, address));
  say(name + ".first_and_size", (first == 0 ? "null" : std::to_string(first - base)) + " " + std::to_string(size));
  cudaPointerAttributes attributes{};
  say(name + ".runtime", cudaPointerGetAttributes(&attributes, reinterpret_cast<void*>(address)));
  say_number(name + ".type", attributes.type);
  say(name + ".has_device_pointer", attributes.devicePointer != nullptr);
}

PROBE(mapped_pointers) {
  use_primary_context();
  Handle handle = 0;
  const CUdeviceptr base = reserve_and_map(&handle);
  const CUdeviceptr seam = base + 3 * kGranule;
  ask_about_address("reserved", base, base + 8);
  ask_about_address("without_access", base, seam + 8);
  MUST(allow(base + kGranule, 3 * kGranule));
  ask_about_address("writable", base, seam + 8);
  ASK(cuMemsetD32(seam - 4, 0x01020304, 2));
  ASK(cuMemcpyDtoD(seam + 4, seam - 2, 4));
  ASK(contents(seam - 4, 12));
  const unsigned yes = 1;
  ASK(cuPointerSetAttribute(&yes, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, seam));
  MUST(allow(seam, kGranule, 1));
  ASK(pointer_attribute(CU_POINTER_ATTRIBUTE_ACCESS_FLAGS, seam));
}

}  // namespace
}  // namespace probes
