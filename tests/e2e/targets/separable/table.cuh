#pragma once

extern __constant__ int primes[4];
extern __managed__ int lookups;

__device__ int prime_at(int index);
__device__ int counted_prime_at(int index);

// Both units define it.
template <class T>
__device__ __noinline__ T doubled(T number) {
  return 2 * number;
}
