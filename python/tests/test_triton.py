"""Triton, in its oldest and its newest supported version."""

import re
import shutil

import pytest
from conftest import PROGRAMS, line_of

PROGRAM = "triton_kernels.py"


@pytest.fixture(params=["oldest", "newest"])
def any_triton(tool, request):
    if request.param == "newest":
        tool.use_optional_packages()
    return tool


def test_correct_kernels_are_clean(any_triton):
    any_triton.fuzz(PROGRAM, "correct", cases=25).assert_clean("correct")


def test_faulty_kernels_are_found_at_their_lines(any_triton):
    ran = any_triton.fuzz(PROGRAM, "past_a_view", "without_other", "autotuned", "inlined")
    assert ran.finding("past_a_view", "out-of-bounds")["line"] == line_of(PROGRAM, "# overruns")
    assert ran.finding("without_other", "uninitialized-read")["line"] == line_of(PROGRAM, "# undefined")
    assert ran.finding("autotuned", "mismatch")["values"]["fill.config"].startswith("STEP=5")
    assert ran.finding("inlined", "out-of-bounds")["line"] == line_of(PROGRAM, "# in a helper")
    assert re.search(rf"inlined at \S+:{line_of(PROGRAM, '# calls the helper')}\n", ran.errors)


def test_views_of_one_array_share_memory(tool):
    tool.fuzz(PROGRAM, "overlapping_views").finding("overlapping_views", "data-race")


def test_sm_80(tool):
    tool.fuzz(PROGRAM, "matrix_product", cases=5, options=["--sim-arch=80"]).assert_clean("matrix_product")


def test_a_finding_names_this_copy_of_a_cached_kernel(tool):
    tool.fuzz(PROGRAM, "without_other")
    copy = shutil.copy(PROGRAMS / PROGRAM, tool.folder / "other.py")
    assert tool.fuzz(copy, "without_other").finding("without_other", "uninitialized-read")["file"] == "other.py"


def test_the_interpreter_is_refused(tool):
    tool.environment["TRITON_INTERPRET"] = "1"
    ran = tool.run("list", PROGRAMS / PROGRAM)
    assert ran.status == 2 and "TRITON_INTERPRET" in ran.errors
