import cupy
import numpy as np

import warpdiff

twice = cupy.RawKernel(
    """extern "C" __global__ void twice(const int* x, int* out, int count) {
      if (threadIdx.x < count) out[threadIdx.x] = 2 * x[threadIdx.x];
    }""",
    "twice",
)


def check(t, missing):
    on_host = t.array("x", (1, 64), np.int32, -99, 99)
    x = cupy.asarray(on_host)
    out = cupy.empty_like(x)
    twice((1,), (64,), (x, out, len(x) - missing))
    cupy.cuda.Stream.null.synchronize()
    t.expect_equal("out", out.get(), 2 * on_host)


warpdiff.target(lambda t: check(t, 0), name="correct")
warpdiff.target(lambda t: check(t, 1), name="faulty")
