// Each kernel takes the amounts by which its accesses go too far. A target draws a `fault` that picks one of them, or
// leaves all at zero.
#include <cooperative_groups.h>
#include <cuda.h>
#include <cuda_fp16.h>
#include <mma.h>

#include <cuda/ptx>
#include <numeric>

#include <warpdiff/warpdiff.hpp>

namespace {

namespace cg = cooperative_groups;
namespace ptx = cuda::ptx;
using warpdiff::Case;

struct Faults {
  int which = -1;

  __host__ __device__ int operator[](int fault) const { return which == fault ? 1 : 0; }
};

// In elements. Only the simulator finds an access that strays into another shared variable, and ptxas decides their
// order.
constexpr int kPastAllVariables = 1024;

template <int kCount>
Faults draw_fault(Case& t) {
  return {kCount == 0 ? -1 : t.value<int>("fault", 0, kCount - 1)};
}

template <class... Parameters, class... Arguments>
void launch_clusters(Case& t, void (*kernel)(Parameters...), dim3 grid, dim3 cluster, Arguments... arguments) {
  cudaLaunchAttribute attribute{};
  attribute.id = cudaLaunchAttributeClusterDimension;
  attribute.val.clusterDim = {cluster.x, cluster.y, cluster.z};
  const cudaLaunchConfig_t config{grid, dim3(32), 0, nullptr, &attribute, 1};
  t.expect_success(cudaLaunchKernelEx(&config, kernel, arguments...), "launch");
}

__device__ unsigned shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

__device__ void set_up_mbarrier(std::uint64_t* mbarrier, unsigned bytes) {
  if (threadIdx.x == 0) {
    ptx::mbarrier_init(mbarrier, 1);
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, mbarrier, bytes);
    ptx::fence_proxy_async();
  }
  cg::this_cluster().sync();
}

__device__ void wait_at(std::uint64_t* mbarrier) {
  while (!ptx::mbarrier_try_wait_parity(ptx::sem_acquire, ptx::scope_cluster, mbarrier, 0)) continue;
}

// Each block tells the next one of its cluster where that cluster lies.
__global__ void pass_on(Faults faults, unsigned* out) {
  __shared__ unsigned places[1];
  const cg::cluster_group cluster = cg::this_cluster();
  const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const unsigned next = (cluster.block_rank() + 1) % cluster.num_blocks();
  const bool is_last = block + 1 == gridDim.x * gridDim.y * gridDim.z;
  if (threadIdx.x == 0) places[0] = 1000 * cg::this_grid().cluster_rank() + block;
  cluster.sync();
  if (faults[2] != 0 && is_last) __trap();
  unsigned seen = *cluster.map_shared_rank(places + (is_last ? faults[0] : 0), next);             // past the variable
  if (faults[1] != 0 && is_last) seen += *cluster.map_shared_rank(places, cluster.num_blocks());  // past the cluster
  cluster.sync();
  if (threadIdx.x == 0) out[block] = seen;
}

template <int kFaults>
void clusters_of_any_shape(Case& t) {
  const Faults faults = draw_fault<kFaults>(t);
  const bool is_fixed = kFaults != 0;
  const auto extent = [&](const char* name, unsigned most) { return t.value<unsigned>(name, is_fixed ? 2 : 1, most); };
  const dim3 cluster(extent("width", 2), extent("height", 2), extent("depth", 2));
  const dim3 count(extent("across", is_fixed ? 2 : 3), extent("down", 2), extent("deep", 2));
  const dim3 grid(count.x * cluster.x, count.y * cluster.y, count.z * cluster.z);
  const auto linear = [](dim3 in, unsigned x, unsigned y, unsigned z) { return (z * in.y + y) * in.x + x; };
  std::vector<unsigned> expected(grid.x * grid.y * grid.z);
  for (unsigned block = 0; block < expected.size(); ++block) {
    const dim3 at(block % grid.x, block / grid.x % grid.y, block / grid.x / grid.y);
    const dim3 outer(at.x / cluster.x, at.y / cluster.y, at.z / cluster.z);
    const unsigned next = linear(cluster, at.x % cluster.x, at.y % cluster.y, at.z % cluster.z) + 1;
    expected[block] =
        1000 * linear(count, outer.x, outer.y, outer.z) +
        linear(grid, outer.x * cluster.x + next % cluster.x, outer.y * cluster.y + next / cluster.x % cluster.y,
               outer.z * cluster.z + next / cluster.x / cluster.y % cluster.z);
  }
  const auto out = t.output<unsigned>("out", expected.size());
  launch_clusters(t, pass_on, grid, cluster, faults, out.data());
  t.expect_equal(out, expected);
}

// The two blocks of a column swap their numbers through global memory. Only their cluster keeps both resident, and the
// kernel never looks at it.
__global__ void swap_in_column(Faults faults, unsigned* sent, unsigned* out) {
  if (threadIdx.x != 0) return;
  const unsigned own = blockIdx.y * gridDim.x + blockIdx.x;
  const unsigned other = (1 - blockIdx.y) * gridDim.x + blockIdx.x;
  atomicExch(sent + own, own + 1);
  unsigned received = 0;
  while (received == 0) received = atomicAdd(sent + other, 0);
  out[own + faults[0]] = received - 1;
}

template <int kFaults>
void clusters_that_wait(Case& t) {
  const Faults faults = draw_fault<kFaults>(t);
  const unsigned columns = t.value<unsigned>("columns", 1, 5);
  std::vector<unsigned> expected(2 * columns);
  for (unsigned block = 0; block < 2 * columns; ++block) expected[block] = (block + columns) % (2 * columns);
  const auto sent = t.upload("sent", std::vector<unsigned>(expected.size()));
  const auto out = t.output<unsigned>("out", expected.size());
  launch_clusters(t, swap_in_column, dim3(columns, 2), dim3(1, 2), faults, sent.data(), out.data());
  t.expect_equal(out, expected);
}

constexpr int kWords = 128;

// The first block of each pair fetches a tile for both, and each then sends it out. The second also sends the first a
// word.
__global__ void __cluster_dims__(2) copy_in_bulk(Faults faults, const int* in, int* out) {
  __shared__ __align__(16) int tile[kWords];
  __shared__ __align__(16) int word[4];
  __shared__ std::uint64_t full;
  const cg::cluster_group cluster = cg::this_cluster();
  set_up_mbarrier(&full, sizeof tile + (cluster.block_rank() == 0 ? sizeof(int) : 0));
  if (threadIdx.x == 0 && cluster.block_rank() == 0) {
    const int* from = in + blockIdx.x / 2 * kWords + 4 * faults[0];
    const std::uint16_t blocks = 3 + 4 * faults[2];
    ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, tile + 4 * faults[1], from, sizeof tile, &full, blocks);
  } else if (threadIdx.x == 0) {
    ptx::st_async(cluster.map_shared_rank(word + kPastAllVariables * faults[3], 0), 7,
                  cluster.map_shared_rank(&full, 0));
  }
  wait_at(&full);
  if (threadIdx.x == 0) {
    ptx::cp_async_bulk(ptx::space_global, ptx::space_shared, out + blockIdx.x * kWords + 4 * faults[4], tile,
                       sizeof tile);
    ptx::cp_async_bulk_commit_group();
    ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
  }
  cluster.sync();
}

template <int kFaults>
void bulk_copies(Case& t) {
  const Faults faults = draw_fault<kFaults>(t);
  const int pairs = t.value<int>("pairs", 1, kFaults != 0 ? 1 : 3);
  const auto values = t.array<int>("in", pairs * kWords);
  std::vector<int> expected;
  for (int word = 0; word < 2 * pairs * kWords; ++word)
    expected.push_back(values[word / (2 * kWords) * kWords + word % kWords]);
  const auto in = t.upload("in", values);
  const auto out = t.output<int>("out", expected.size());
  copy_in_bulk<<<2 * pairs, 32>>>(faults, in.data(), out.data());
  t.expect_equal(out, expected);
}

constexpr int kBoxRows = 4;
constexpr int kBoxColumns = 8;

// The boxes start one row and four columns before the source, and the last ones reach past its end.
__device__ void shift_box(Faults faults, const CUtensorMap* from, const CUtensorMap* to) {
  __shared__ __align__(128) int boxes[2 * kBoxRows * kBoxColumns - 4];
  __shared__ std::uint64_t full;
  int* box = boxes + kBoxRows * kBoxColumns * faults[2];
  set_up_mbarrier(&full, sizeof(int) * kBoxRows * kBoxColumns);
  if (threadIdx.x != 0) return;
  const int target[2]{static_cast<int>(blockIdx.x * kBoxColumns), static_cast<int>(blockIdx.y * kBoxRows)};
  const int source[2]{target[0] - 4, target[1] - 1};
  asm volatile("prefetch.tensormap [%0];" ::"l"(from));
  ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, box, from, source, &full);
  wait_at(&full);
  ptx::cp_async_bulk_tensor(ptx::space_global, ptx::space_shared, to, target, boxes);
  ptx::cp_async_bulk_commit_group();
  ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
}

__global__ void shift(Faults faults, const __grid_constant__ CUtensorMap from, const __grid_constant__ CUtensorMap to) {
  shift_box(faults, &from, &to);
}

__global__ void shift_with_stored_maps(const CUtensorMap* maps) {
  for (const CUtensorMap* map : {maps, maps + 1})
    ptx::fence_proxy_tensormap_generic(ptx::sem_acquire, ptx::scope_sys, map, ptx::n32_t<128>());
  shift_box({}, maps, maps + 1);
}

CUtensorMap map_of(Case& t, const int* data, int rows, int columns) {
  const cuuint64_t sizes[]{static_cast<cuuint64_t>(columns), static_cast<cuuint64_t>(rows)};
  const cuuint64_t stride = (columns + 3) / 4 * 16;
  const cuuint32_t box[]{kBoxColumns, kBoxRows};
  const cuuint32_t steps[]{1, 1};
  CUtensorMap map;
  const CUresult status =
      cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, const_cast<int*>(data), sizes, &stride, box, steps,
                             CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                             CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  t.expect(status == CUDA_SUCCESS, "the map is valid");
  return map;
}

template <int kFaults, bool kStoresMaps = false>
void tensor_copies(Case& t) {
  const Faults faults = draw_fault<kFaults>(t);
  const int rows = t.value<int>("rows", 1, kFaults != 0 ? 1 : 10);
  const int columns = 4 * t.value<int>("quarter", 1, kFaults != 0 ? 1 : 5);
  const auto values = t.array<int>("in", rows * columns);
  std::vector<int> expected(values.size());
  for (int at = columns; at < rows * columns; ++at) expected[at] = at % columns >= 4 ? values[at - columns - 4] : 0;
  const auto in = t.upload("in", values);
  const auto out = t.output<int>("out", expected.size());
  const std::vector maps{map_of(t, in.data(), rows + faults[0], columns),
                         map_of(t, out.data(), rows + faults[1], columns)};
  const dim3 grid((columns + kBoxColumns - 1) / kBoxColumns, (rows + kBoxRows - 1) / kBoxRows);
  if constexpr (kStoresMaps) {
    const auto stored = t.upload("maps", maps);
    shift_with_stored_maps<<<grid, 32>>>(stored.data());
    t.expect_equal(out, expected);
  } else {
    shift<<<grid, 32>>>(faults, maps[0], maps[1]);
    t.expect_equal(out, expected);
  }
}

// The output ends with its only row, which need not be a multiple of 16 bytes.
void short_row(Case& t) {
  draw_fault<1>(t);
  const int size = t.value<int>("size", 1, kBoxColumns);
  const auto in = t.upload("in", std::vector<int>(kBoxColumns));
  const auto out = t.output<int>("out", size);
  shift<<<1, 32>>>({}, map_of(t, in.data(), 1, kBoxColumns), map_of(t, out.data(), 1, size));
  t.expect_equal(out, std::vector<int>(size));
}

// Takes a 16 by 16 tile through cp.async, ldmatrix, stmatrix and wmma, and multiplies it by ones. Only `bytes` of it
// are in memory, and the rest counts as zeros.
__global__ void sum_rows(Faults faults, const half* in, int bytes, float* out) {
  __shared__ __align__(32) half first[256];
  __shared__ __align__(32) half second[256];
  const int at = 8 * threadIdx.x;
  const int size = min(max(bytes + faults[0] * 2 - 2 * at, 0), 16);
  asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2; cp.async.wait_all;" ::"r"(
                   shared_address(first + at + kPastAllVariables * faults[1])),
               "l"(in + at), "r"(size)
               : "memory");
  __syncwarp();
  unsigned r[4];
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
               : "r"(shared_address(first + at + kPastAllVariables * faults[2]))
               : "memory");
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                   shared_address(second + at + kPastAllVariables * faults[3])),
               "r"(r[0]), "r"(r[1]), "r"(r[2]), "r"(r[3])
               : "memory");
  __syncwarp();
  namespace wmma = nvcuda::wmma;
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> ones;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums;
  wmma::load_matrix_sync(a, second + kPastAllVariables * faults[4], 16);
  wmma::fill_fragment(ones, __float2half(1));
  wmma::fill_fragment(sums, 0);
  wmma::mma_sync(sums, a, ones, sums);
  wmma::store_matrix_sync(out, sums, 16 + 4 * faults[5], wmma::mem_row_major);
}

template <int kFaults>
void matrix_loads(Case& t) {
  const Faults faults = draw_fault<kFaults>(t);
  const int count = t.value<int>("count", 1, kFaults != 0 ? 1 : 256);
  std::vector<float> expected(256);
  for (int at = 0; at < 256; ++at) expected[at] = static_cast<float>(std::clamp(count - at / 16 * 16, 0, 16));
  const auto in = t.upload("in", std::vector(count, __float2half(1)));
  const auto out = t.output<float>("out", expected.size());
  sum_rows<<<1, 32>>>(faults, in.data(), 2 * count, out.data());
  t.expect_equal(out, expected);
}

// A 64 by 16 matrix that is all `value`, times its own first eight rows. The blocks of a pair run the same product.
__global__ void __launch_bounds__(256, 1) __cluster_dims__(2) multiply(Faults faults, float value, float* out) {
  __shared__ __align__(128) half tile[64 * 16];
  for (int at = threadIdx.x; at < 64 * 16; at += blockDim.x) tile[at] = __float2half(value);
  ptx::fence_proxy_async();
  __syncthreads();
  if (threadIdx.x >= 128) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
    return;
  }
  const auto descriptor = [&](int start) {
    return std::uint64_t{256 / 16} << 32 | 128 / 16 << 16 | (shared_address(tile + start) & 0x3ffff) / 16;
  };
  float d[4]{};
  asm volatile(
      "wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5, 1, 1, 1, "
      "0, 0;"
      "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "l"(descriptor(128 * faults[0])), "l"(descriptor(0))
      : "memory");
  out[blockIdx.x * 128 + threadIdx.x] = d[0] + d[1] + d[2] + d[3];
}

template <int kFaults>
void warpgroup_products(Case& t) {
  const Faults faults = draw_fault<kFaults>(t);
  const int value = t.value<int>("value", 1, 9);
  const auto out = t.output<float>("out", 256);
  multiply<<<2, 256>>>(faults, static_cast<float>(value), out.data());
  t.expect_equal(out, std::vector(256, static_cast<float>(64 * value * value)));
}

void clusters(Case& t) { clusters_of_any_shape<0>(t); }
void faulty_clusters(Case& t) { clusters_of_any_shape<3>(t); }
void waiting_clusters(Case& t) { clusters_that_wait<0>(t); }
void faulty_waiting_clusters(Case& t) { clusters_that_wait<1>(t); }
void bulk(Case& t) { bulk_copies<0>(t); }
void faulty_bulk(Case& t) { bulk_copies<5>(t); }
void tensors(Case& t) { tensor_copies<0>(t); }
void faulty_tensors(Case& t) { tensor_copies<3>(t); }
void stored_tensor_maps(Case& t) { tensor_copies<0, true>(t); }
void matrices(Case& t) { matrix_loads<0>(t); }
void faulty_matrices(Case& t) { matrix_loads<6>(t); }
void warpgroups(Case& t) { warpgroup_products<0>(t); }
void faulty_warpgroups(Case& t) { warpgroup_products<1>(t); }

}  // namespace

WARPDIFF_TARGET(clusters);
WARPDIFF_TARGET(faulty_clusters);
WARPDIFF_TARGET(waiting_clusters);
WARPDIFF_TARGET(faulty_waiting_clusters);
WARPDIFF_TARGET(bulk);
WARPDIFF_TARGET(faulty_bulk);
WARPDIFF_TARGET(tensors);
WARPDIFF_TARGET(faulty_tensors);
WARPDIFF_TARGET(short_row);
WARPDIFF_TARGET(stored_tensor_maps);
WARPDIFF_TARGET(matrices);
WARPDIFF_TARGET(faulty_matrices);
WARPDIFF_TARGET(warpgroups);
WARPDIFF_TARGET(faulty_warpgroups);
