// libcu++ and cooperative groups. Plain accesses are ordered only by what each kernel is named for.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include <algorithm>
#include <array>
#include <cuda/atomic>
#include <cuda/barrier>
#include <numeric>

#include "checking.cuh"

namespace {

using namespace checking;
namespace cg = cooperative_groups;
using Numbers = DeviceArray<int>;
using DeviceAtomic = cuda::atomic_ref<int, cuda::thread_scope_device>;

constexpr int kThreads = 96;

int blocks_for(int size) { return (size + kThreads - 1) / kThreads; }
int sum_of(const std::vector<int>& numbers) { return std::accumulate(numbers.begin(), numbers.end(), 0); }

__device__ int global_index() { return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); }

// The thread that arrives last reads what all the others wrote.
__global__ void sum_by_last_arrival(const int* in, int size, int* doubled, int* arrivals, int* sum) {
  const int index = global_index();
  if (index >= size) return;
  doubled[index] = 2 * in[index];
  if (DeviceAtomic(*arrivals).fetch_add(1, cuda::memory_order_acq_rel) != size - 1) return;
  int total = 0;
  for (int at = 0; at < size; ++at) total += doubled[at];
  *sum = total;
}

void check_atomics(int size) {
  const std::vector<int> host = random_numbers(size, 1000);
  const Numbers in(host);
  const Numbers doubled(size);
  const Numbers arrivals(std::vector{0});
  const Numbers sum(1);
  sum_by_last_arrival<<<blocks_for(size), kThreads>>>(in.data(), size, doubled.data(), arrivals.data(), sum.data());
  require(sum.starts_with({2 * sum_of(host)}), "the sum");
}

__global__ void sum_under_lock(const int* in, int size, int* lock, int* sum) {
  const int index = global_index();
  if (index >= size) return;
  const DeviceAtomic is_taken(*lock);
  while (is_taken.exchange(1, cuda::memory_order_acquire) != 0) {
  }
  *sum += in[index];
  is_taken.store(0, cuda::memory_order_release);
}

void check_lock(int size) {
  const std::vector<int> host = random_numbers(size, 1000);
  const Numbers in(host);
  const Numbers lock(std::vector{0});
  const Numbers sum(std::vector{0});
  sum_under_lock<<<blocks_for(size), kThreads>>>(in.data(), size, lock.data(), sum.data());
  require(sum.starts_with({sum_of(host)}), "the sum");
}

// Each block turns its tile by one place a round.
__global__ void rotate_tiles(int* numbers, int rounds) {
  using Barrier = cuda::barrier<cuda::thread_scope_block>;
  __shared__ int tile[kThreads];
  alignas(Barrier) __shared__ char storage[sizeof(Barrier)];
  auto* barrier = reinterpret_cast<Barrier*>(storage);
  if (threadIdx.x == 0) init(barrier, kThreads);
  __syncthreads();
  int held = numbers[global_index()];
  for (int round = 0; round < rounds; ++round) {
    tile[threadIdx.x] = held;
    barrier->arrive_and_wait();
    held = tile[(threadIdx.x + 1) % kThreads];
    barrier->wait(barrier->arrive());
  }
  numbers[global_index()] = held;
}

void check_barrier(int size) {
  constexpr int kRounds = 5;
  std::vector<int> host = random_numbers(blocks_for(size) * kThreads, 1000);
  const Numbers device(host);
  rotate_tiles<<<blocks_for(size), kThreads>>>(device.data(), kRounds);
  for (auto tile = host.begin(); tile != host.end(); tile += kThreads)
    std::rotate(tile, tile + kRounds, tile + kThreads);
  require(device.starts_with(host), "the rotation");
}

// Once by fixed tiles, and once by the groups that a branch leaves.
__global__ void sum_by_groups(const int* in, int size, int* sums) {
  const int index = global_index();
  const auto tile = cg::tiled_partition<16>(cg::this_thread_block());
  const int of_tile = cg::reduce(tile, index < size ? in[index] : 0, cg::plus<int>());
  if (tile.thread_rank() == 0) atomicAdd(&sums[0], of_tile);
  if (index >= size || in[index] % 3 != 0) return;
  const cg::coalesced_group active = cg::coalesced_threads();
  const int of_active = cg::reduce(active, in[index], cg::plus<int>());
  if (active.thread_rank() == 0) atomicAdd(&sums[1], of_active);
}

void check_tiles(int size) {
  const std::vector<int> host = random_numbers(size, 1000);
  const Numbers in(host);
  const Numbers sums(std::vector{0, 0});
  sum_by_groups<<<blocks_for(size), kThreads>>>(in.data(), size, sums.data());
  std::vector<int> multiples;
  std::copy_if(host.begin(), host.end(), std::back_inserter(multiples), IsMultipleOfThree{});
  require(sums.starts_with({sum_of(host), sum_of(multiples)}), "the sums");
}

// Each step reads what other blocks wrote in the one before.
__global__ void scan_in_steps(int* numbers, int* spare, int size) {
  const cg::grid_group grid = cg::this_grid();
  const int stride = static_cast<int>(grid.size());
  for (int distance = 1; distance < size; distance *= 2) {
    for (int at = global_index(); at < size; at += stride)
      spare[at] = numbers[at] + (at >= distance ? numbers[at - distance] : 0);
    grid.sync();
    for (int at = global_index(); at < size; at += stride) numbers[at] = spare[at];
    grid.sync();
  }
}

void check_grid_sync(int size) {
  constexpr int kBlocks = 3;
  std::vector<int> host = random_numbers(size, 1000);
  const Numbers device(host);
  const Numbers spare(size);
  int* numbers_data = device.data();
  int* spare_data = spare.data();
  std::array<void*, 3> arguments{&numbers_data, &spare_data, &size};
  require_success(cudaLaunchCooperativeKernel(scan_in_steps, kBlocks, kThreads, arguments.data()));
  std::partial_sum(host.begin(), host.end(), host.begin());
  require(device.starts_with(host), "the sums");
}

}  // namespace

int main(int argc, char** argv) {
  return run(argc, argv, {1, 33, 1000},
             {{"atomics", check_atomics},
              {"lock", check_lock},
              {"barrier", check_barrier},
              {"tiles", check_tiles},
              {"grid_sync", check_grid_sync}});
}
