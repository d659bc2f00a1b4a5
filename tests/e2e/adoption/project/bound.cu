__device__ int bound(int value, int limit) { return value < limit ? value : limit; }
