"""A Triton kernel, its launcher, and a target that compares it with PyTorch. Try `warpdiff fuzz softmax.py`."""

import torch
import triton
import triton.language as tl

import warpdiff


@triton.jit
def softmax_kernel(x, out, row_stride, columns, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    column = tl.arange(0, BLOCK)
    values = tl.load(x + row * row_stride + column, mask=column < columns, other=-float("inf"))
    powers = tl.exp(values - tl.max(values, 0))
    tl.store(out + row * columns + column, powers / tl.sum(powers, 0), mask=column < columns)


def softmax(x):
    rows, columns = x.shape
    out = torch.empty((rows, columns), dtype=x.dtype, device=x.device)
    softmax_kernel[(rows,)](x, out, x.stride(0), columns, BLOCK=triton.next_power_of_2(columns))
    return out


@warpdiff.target
def softmax_rows(t: warpdiff.Case) -> None:
    rows, columns = t.size("rows", 1, 64), t.size("columns", 1, 2000)
    x = t.tensor("x", (rows, columns), torch.float32, -20, 20, warpdiff.layouts.padded)
    t.expect_near("out", softmax(x), torch.softmax(x.double(), 1), rel=1e-4, abs=1e-30)
