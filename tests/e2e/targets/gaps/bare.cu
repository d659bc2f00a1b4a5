// Compiled once without -lineinfo, and once without PTX.
__global__ void KERNEL(int* out) { *out = 1; }

void LAUNCH(int* out) { KERNEL<<<1, 1>>>(out); }
