"""Triton's kernels on NumPy's arrays, since a process that imports PyTorch takes seconds to start."""

import numpy as np
import triton
import triton.language as tl

import warpdiff


@triton.jit(do_not_specialize=["count", "extra"])
def increment(x, out, count, extra):
    index = tl.arange(0, 32)
    values = tl.load(x + index, mask=index < count + extra)  # overruns
    tl.store(out + index, values + 1, mask=index < count)


@warpdiff.target
def in_place(t):
    """Most of the block's threads repeat a load, and drop what they get."""
    x = t.array("x", (1, 32), np.int32, -9, 9)
    expected = x + 1
    increment[(1,)](x, x, len(x), 0)
    t.expect_equal("x", x, expected)


@warpdiff.target
def overlapping_views(t):
    x = t.array("x", (3, 32), np.int32, -9, 9)
    increment[(1,)](x[:-1], x[1:], len(x) - 1, 0)
    t.expect(True, "launched")


@warpdiff.target
def past_a_view(t):
    x = t.array("x", (2, 32), np.int32, -9, 9)
    increment[(1,)](x[:-1], np.zeros_like(x), len(x) - 1, 1)
    t.expect(True, "launched")


@triton.jit(do_not_specialize=["count"])
def total(x, out, count, HAS_OTHER: tl.constexpr):
    index = tl.arange(0, 32)
    if HAS_OTHER:
        values = tl.load(x + index, mask=index < count, other=0)
    else:
        values = tl.load(x + index, mask=index < count)  # undefined
    tl.store(out, tl.sum(values))


def check_total(t, has_other):
    x, out = t.array("x", (1, 32), np.int32, -9, 9), t.output("out", (), np.int32)
    total[(1,)](x, out, len(x), has_other)
    t.expect_equal("out", out, x.sum())


warpdiff.target(lambda t: check_total(t, False), name="without_other")


@triton.jit
def copy(x, out, count):
    index = tl.arange(0, 512)
    tl.store(out + index, tl.load(x + index, mask=index < count), mask=index < count)


def specialised(t):
    """Triton compiles other code for a count of 1, for multiples of 16, and for aligned pointers."""
    x = t.tensor("x", t.pick("count", [1, 16, 17]), np.int32, layouts=warpdiff.layouts.sliced)
    out = t.output("out", x.shape, np.int32)
    copy[(1,)](x, out, len(x))
    t.expect_equal("out", out, x)


@triton.autotune([triton.Config({"STEP": step}) for step in (2, 3, 4, 5)], key=[])
@triton.jit
def fill(out, STEP: tl.constexpr):
    tl.static_assert(STEP != 3)
    for first in range(0, 12 // STEP * STEP, STEP):
        for index in tl.static_range(STEP):
            tl.store(out + first + index, 1)


@warpdiff.target
def autotuned(t):
    out = t.output("out", 12, np.int32)
    fill[(1,)](out)
    t.expect_equal("out", out, [1] * 12)


@triton.jit
def product(a, b, out):
    square = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    tl.store(out + square, tl.dot(tl.load(a + square), tl.load(b + square)))


@warpdiff.target
def matrix_product(t):
    a, b = t.tensor("a", (64, 64), np.float16, -1, 1), t.tensor("b", (64, 64), np.float16, -1, 1)
    out = t.output("out", (64, 64), np.float32)
    product[(1,)](a, b, out)
    t.expect_near("out", out, a.astype(float) @ b.astype(float), abs=1e-3)


@triton.jit
def second_of(x):
    return tl.load(x + 1)  # in a helper


@triton.jit
def copy_second(x, out):
    tl.store(out, second_of(x))  # calls the helper


@warpdiff.target(checks_only=True)
def inlined(t):
    copy_second[(1,)](t.array("x", 1, np.int32), t.output("out", 1, np.int32))


@warpdiff.target
def correct(t):
    """In one target, since each has a process of its own."""
    in_place(t)
    check_total(t, True)
    specialised(t)
    matrix_product(t)
