"""NVRTC, PTX, CuPy and Numba."""

from conftest import line_of


def test_correct_kernels_are_clean(tool):
    tool.fuzz("cuda_source.py", "scales", "uses_stride", "from_ptx").assert_clean("scales", "uses_stride", "from_ptx")


def test_faulty_kernels_and_launches_are_found(tool):
    ran = tool.fuzz("cuda_source.py", "overruns", "stops_early", "too_large_block", "wrong_argument")
    overrun = ran.finding("overruns", "out-of-bounds")
    assert overrun["file"].endswith("scale.cuh") and overrun["line"] == 4
    assert "nothing wrote that element" in ran.finding("stops_early", "mismatch")["message"]
    ran.finding("too_large_block", "invalid-launch")
    assert "parameter 4 of scale<float> is no float" in ran.finding("wrong_argument", "host-crash")["message"]


def test_a_store_between_the_rows_of_a_tensor_is_found(tool):
    findings = tool.fuzz("cuda_source.py", "writes_gap").targets["writes_gap"]["findings"]
    messages = [finding["message"] for finding in findings]
    assert any("the gap after out[0, 0]" in message for message in messages), messages


def test_source_that_does_not_compile_is_status_2(tool):
    ran = tool.fuzz("cuda_source.py", "does_not_compile")
    assert ran.status == 2 and '"undeclared" is undefined' in ran.errors


def test_cupy(tool):
    tool.use_optional_packages()
    ran = tool.fuzz("with_cupy.py")
    ran.assert_clean("correct")
    assert "the poison of unwritten memory" in ran.finding("faulty", "mismatch")["message"]


def test_numba(tool):
    ran = tool.fuzz("with_numba.py")
    ran.assert_clean("correct")
    overrun = ran.targets["faulty"]["findings"][0]
    assert (overrun["kind"], overrun["line"]) == ("out-of-bounds", line_of("with_numba.py", "x[index] + 1"))
