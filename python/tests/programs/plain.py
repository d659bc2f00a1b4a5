"""Targets that test no kernel."""

import ctypes
import enum

import ml_dtypes
import numpy as np

import warpdiff
from warpdiff import layouts

# A target that never launches is not clean.
launch = warpdiff.Module(".version 8.0\n.target sm_80\n.entry nothing() { ret; }").kernel("nothing")[1, 1]


class Colour(enum.Enum):
    RED = 1
    BLUE = 2


@warpdiff.target
def draws_keep_to_their_domains(t):
    launch()
    t.expect(3 <= t.value("int", 3, 9) <= 9 and isinstance(t.value("flag", bool), bool), "int")
    t.expect(t.value("large", np.uint64, 2**64 - 9, 2**64 - 1) >= 2**64 - 9, "large")
    special = t.value("special", np.float32, -1, 1, specials=[np.inf], least_magnitude=0.5)
    t.expect(special == np.inf or 0.5 <= abs(special) <= 1, "special")
    t.expect(t.size("size", 1, 99, multiple_of=8) % 8 == 0, "size")
    t.expect(t.pick("option", [Colour.RED, len, (1, 2), None]) in (Colour.RED, len, (1, 2), None), "pick")
    t.expect(len(t.bytes("bytes", 5)) == 5 and len(t.string("text", (2, 4))) in (2, 3, 4), "sizes")
    t.expect(set(t.string("letters", range(0, 9, 2), "ab")) <= set("ab"), "alphabet")
    keys = t.array("keys", (0, 20), np.int16, -50, 50, sorted=True, distinct=True)
    t.expect(keys.dtype == np.int16 and (np.diff(keys) > 0).all(), "order")
    t.expect([len(row) for row in t.arrays("rows", 2, 3, np.uint8)] == [3, 3], "rows")
    dtype = t.pick("dtype", [np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, np.int8, np.float64])
    x = t.tensor("x", (t.size("m", 0, 4), 3), dtype, 1, 4, layouts.any)
    t.expect(x.dtype == dtype and x.shape[1] == 3 and ((1 <= x) & (x <= 4)).all(), "tensor")


@warpdiff.target
def comparisons_that_hold(t):
    launch()
    x = t.array("x", (1, 9), np.float32, 1, 100)
    t.expect_equal("other type", x, x.astype(np.float64))
    t.expect_equal("number", len(x), np.int8(len(x)))
    t.expect_near("relative", x, x * 1.001, rel=0.01)
    t.expect_near("bounds", x, x + 0.25, np.full(len(x), 0.5))
    t.expect_near("usual", x, x, warpdiff.usual_tolerance(x.dtype))
    t.expect_near("from a reference", x / 3, x / np.float64(3), warpdiff.tolerance_from(x / 3, x / np.float64(3), 0))
    t.expect_same_elements("any order", x[::-1], x)
    t.expect_same_bits("bits", x, list(x))


@warpdiff.target
def wrong_element(t):
    x = t.tensor("x", (t.size("rows", 1, 9), t.size("columns", 1, 9)), np.int32, 0, 99)
    wrong = x.copy()
    wrong[2:, 3:] += 1
    t.expect_equal("out", wrong, x)


@warpdiff.target
def ignores_strides(t):
    x = t.tensor("x", (2, 2), np.int32, 0, 99, layouts.padded)
    t.expect_equal("out", np.lib.stride_tricks.as_strided(x, strides=(8, 4)), x)


@warpdiff.target
def swallows_exceptions(t):
    try:
        t.expect_same_bits("zero", np.float32(0), np.float32(-0.0))
    except BaseException:
        pass


@warpdiff.target(examples=[{"word": "needle"}])
def has_example(t):
    t.expect(hash(t.string("word", 6)) != hash("needle"), "no needle")


def lookup(index):
    return [0, 0, 0, 0, 0][index]  # raises


@warpdiff.target
def raises(t):
    t.expect_equal("item", lookup(t.value("index", 0, 1000)), 0)


@warpdiff.target
def crashes(t):
    if t.value("n", 0, 9) > 3:
        ctypes.string_at(8)
    t.expect(True, "alive")


@warpdiff.target
def hangs(t):
    while True:  # for ever
        pass


total = 0


@warpdiff.target
def keeps_state(t):
    global total
    total += t.value("step", 1, 1)
    t.expect(total < 3, "few calls")
