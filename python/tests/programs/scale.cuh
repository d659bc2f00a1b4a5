template <class T>
__global__ void scale(const T* x, T* out, T factor, int count, int extra) {
  const int index = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (index < count + extra) out[index] = factor * x[index];
}
