// A thread reads its record with one load and shares nothing, so it needs neither shared memory nor a barrier.
#include "kernels/tag_tw.cuh"

namespace {

constexpr int kBlock = 256;

__global__ void unpack_records(const uint2* __restrict__ records, unsigned count, std::uint8_t* __restrict__ tags,
                               std::uint32_t* __restrict__ tw) {
  const unsigned index = blockIdx.x * kBlock + threadIdx.x;
  if (index >= count) return;
  const uint2 record = records[index];  // x holds bytes 0 to 3, y bytes 4 to 7
  tags[index] = (record.x >> 27 & 8) | (record.y >> 28 & 4) | (record.y >> 8 & 3);
  tw[index] = __byte_perm(record.x, record.y, 0x5410);
}

}  // namespace

void unpack_tag_tw(const std::uint8_t* records, int count, std::uint8_t* tags, std::uint32_t* tw) {
  if (count <= 0) return;
  unpack_records<<<(count + kBlock - 1) / kBlock, kBlock>>>(reinterpret_cast<const uint2*>(records), count, tags, tw);
}
