// FAULTY ON PURPOSE. The results are staged through shared memory.
#include "kernels/tag_tw_faulty.cuh"

namespace faulty {
namespace {

constexpr int kBlock = 256;
constexpr std::size_t kRecordBytes = 8;

__global__ void unpack_records(const std::uint8_t* records, unsigned count, std::uint8_t* tags, std::uint32_t* tw) {
  __shared__ std::uint8_t staged_tags[kBlock];
  __shared__ std::uint32_t staged_tw[kBlock];
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) {
    const std::uint8_t* b = records + kRecordBytes * threadIdx.x;  // FAULT: every block reads the first block's records
    staged_tags[threadIdx.x] = (b[3] >> 3 & 8) | (b[7] >> 4 & 4) | (b[5] & 3);
    staged_tw[threadIdx.x] = std::uint32_t{b[5]} << 24 | b[4] << 16 | b[1] << 8 | b[0];
    __syncthreads();  // FAULT: threads past the end skip it
  }
  tags[index] = staged_tags[threadIdx.x];  // FAULT: outside the bounds test
  tw[index] = staged_tw[threadIdx.x];      // FAULT: outside the bounds test
}

}  // namespace

void unpack_tag_tw_reported(const std::uint8_t* records, int count, std::uint8_t* tags, std::uint32_t* tw) {
  unpack_records<<<(count + kBlock - 1) / kBlock, kBlock>>>(records, count, tags, tw);
}

}  // namespace faulty
