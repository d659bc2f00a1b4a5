"""CUDA C++ and PTX, launched on NumPy's arrays."""

from pathlib import Path

import numpy as np

import warpdiff
from warpdiff import layouts

scale = warpdiff.Module(Path(__file__).with_name("scale.cuh")).kernel("scale<float>")

module = warpdiff.Module("""
__device__ int shift;
__global__ void set_shift(int value) { shift = value; }
__global__ void fill_rows(int* out, int stride, int columns) {
  if (threadIdx.x < columns) out[blockIdx.x * stride + threadIdx.x] = shift;
}""")
set_shift, fill_rows = module.kernel("set_shift"), module.kernel("fill_rows")

store = warpdiff.Module("""
.version 8.0
.target sm_80
.address_size 64
.entry store(.param .u64 to, .param .f64 value) {
  .reg .b64 %to, %value;
  ld.param.u64 %to, [to];
  ld.param.b64 %value, [value];
  st.global.b64 [%to], %value;
}""").kernel("store")


def check_scale(t, extra):
    x, factor = t.array("x", (1, 300), np.float32, -9, 9), t.value("factor", np.float32, -2, 2)
    out = t.output("out", x.shape, np.float32)
    scale[(len(x) + 63) // 64, 64](x, out, factor, len(x), extra)
    t.expect_equal("out", out, factor * x)


def check_rows(t, uses_stride):
    out = t.output_tensor("out", (t.size("rows", 1, 4), t.size("columns", 1, 9)), np.int32, layouts.padded)
    set_shift[1, 1](7)
    fill_rows[len(out), 32](out, out.strides[0] // 4 if uses_stride else out.shape[1], out.shape[1])
    t.expect_equal("out", out, np.full(out.shape, 7))


warpdiff.target(lambda t: check_scale(t, 0), name="scales")
warpdiff.target(lambda t: check_scale(t, 1), name="overruns")
warpdiff.target(lambda t: check_scale(t, -1), name="stops_early")
warpdiff.target(lambda t: check_rows(t, True), name="uses_stride")
warpdiff.target(lambda t: check_rows(t, False), name="writes_gap")


@warpdiff.target
def from_ptx(t):
    out, value = np.zeros(3), t.value("value", float)
    store[1, 1](out[1:], value)
    t.expect_equal("out", out, [0, value, 0])


@warpdiff.target
def too_large_block(t):
    store[1, 2000](np.zeros(1), 1.0)


@warpdiff.target
def wrong_argument(t):
    scale[1, 1](None, None, 1.0, 2.5, 0)


@warpdiff.target
def does_not_compile(t):
    warpdiff.Module("__global__ void broken() { undeclared(); }").kernel("broken")[1, 1]()
