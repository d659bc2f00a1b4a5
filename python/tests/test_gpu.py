"""--device gpu. CTest gives these the fake GPU; without WARPDIFF_FAKE_GPU they use a real one."""

import ctypes
import os

import pytest
from conftest import line_of


@pytest.fixture
def gpu(tool):
    if fake := os.environ.get("WARPDIFF_FAKE_GPU"):
        tool.environment["LD_LIBRARY_PATH"] = fake
    else:
        try:
            ctypes.CDLL("libcuda.so.1")
        except OSError:
            pytest.skip("there is no GPU")
    tool.environment["WARPDIFF_DEVICE"] = "gpu"
    return tool


def test_cuda_source(gpu):
    ran = gpu.fuzz("cuda_source.py", "scales", "from_ptx", "overruns", "stops_early", "writes_gap")
    ran.assert_clean("scales", "from_ptx")
    assert ran.targets["scales"]["device"] == "gpu" and not ran.targets["scales"]["unchecked"]
    ran.finding("overruns", "out-of-bounds")
    ran.finding("stops_early", "mismatch")
    assert "out-of-bounds" in [finding["kind"] for finding in ran.targets["writes_gap"]["findings"]]


def test_triton(gpu):
    ran = gpu.fuzz("triton_kernels.py", "in_place", "past_a_view", "without_other", cases=25)
    ran.assert_clean("in_place")
    assert not ran.targets["in_place"]["unchecked"]
    assert ran.finding("past_a_view", "out-of-bounds")["line"] == line_of("triton_kernels.py", "# overruns")
    ran.finding("without_other", "uninitialized-read")


def test_torch(gpu):
    gpu.fuzz("torch_launchers.py", "correct", cases=20).assert_clean("correct")
