import numpy as np
from numba import cuda

import warpdiff


@cuda.jit
def add_one(x, out, extra):
    index = cuda.grid(1)
    if index < x.size + extra:
        out[min(index, x.size - 1)] = x[index] + 1


def check(t, extra):
    x = t.tensor("x", t.size("n", 1, 100), np.int32, -99, 99, warpdiff.layouts.stepped)
    out = cuda.device_array(x.shape, x.dtype)
    add_one[2, 64](x, out, extra)
    t.expect_equal("out", out.copy_to_host(), x + 1)


warpdiff.target(lambda t: check(t, 0), name="correct")
warpdiff.target(lambda t: check(t, 1), name="faulty")
