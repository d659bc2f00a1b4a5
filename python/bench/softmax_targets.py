"""The softmax example, for both sides of the benchmark. Run as a script, it is Hypothesis over Triton's interpreter."""

import sys
import time
from pathlib import Path

import numpy as np
import torch

import warpdiff

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "examples"))
from softmax import softmax  # noqa: E402

# The least and the most rows, and the same for columns.
SIZES = {"ranges": ((1, 64), (1, 2000)), "small": ((8, 8), (781, 781)), "large": ((64, 64), (2000, 2000))}


def add_target(name, rows, columns):
    @warpdiff.target(name=name)
    def body(t):
        x = t.tensor("x", (t.size("rows", *rows), t.size("columns", *columns)), torch.float32, -20, 20)
        t.expect_near("out", softmax(x), torch.softmax(x.double(), 1), rel=1e-4, abs=1e-30)


def run_hypothesis(name, seconds):
    """Prints the cases a second."""
    from hypothesis import HealthCheck, given, settings, strategies
    from hypothesis.extra.numpy import arrays

    shapes = strategies.tuples(*(strategies.integers(*ends) for ends in SIZES[name]))
    cases = 0

    @settings(max_examples=30, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    @given(arrays(np.float32, shapes, elements=strategies.floats(-20, 20, width=32)))
    def check(array):
        nonlocal cases
        cases += 1
        x = torch.from_numpy(array)
        assert torch.allclose(softmax(x).double(), torch.softmax(x.double(), 1), rtol=1e-4, atol=1e-30)

    softmax(torch.zeros(1, 1))  # warpdiff's compiling does not count either
    start = time.monotonic()
    while time.monotonic() - start < seconds:
        check()
    print(cases / (time.monotonic() - start))


for size_name, size in SIZES.items():
    add_target(size_name, *size)

if __name__ == "__main__":
    run_hypothesis(sys.argv[1], float(sys.argv[2]))
