#include "table.cuh"

__constant__ int primes[4] = {2, 3, 5, 7};
__managed__ int lookups;

__device__ int prime_at(int index) { return doubled(primes[index]) / 2; }

__device__ int counted_prime_at(int index) {
  atomicAdd(&lookups, 1);
  return prime_at(index);
}
