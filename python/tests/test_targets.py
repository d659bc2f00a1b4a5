"""Draws, comparisons, exceptions, and what is refused."""

import os
import signal
import subprocess
import time

import pytest
from conftest import PROGRAMS, TOOL, line_of


def test_draws_and_comparisons_that_hold_are_clean(tool):
    ran = tool.fuzz("plain.py", "draws_keep_to_their_domains", "comparisons_that_hold", cases=200)
    assert ran.status == 0, ran.errors
    ran.assert_clean("draws_keep_to_their_domains", "comparisons_that_hold")


def test_a_mismatch_is_shrunk_and_has_coordinates(tool):
    ran = tool.fuzz("plain.py", "wrong_element", "ignores_strides", cases=1000)
    finding = ran.finding("wrong_element", "mismatch")
    assert finding["message"].startswith("out[2, 3] is 1, expected 0")
    assert (finding["values"]["rows"], finding["values"]["columns"]) == (3, 4)
    assert ran.finding("ignores_strides", "mismatch")["values"]["x.layout"]["strides"] == [3, 1]


def test_a_target_cannot_hide_a_failure_and_starts_from_its_example(tool):
    ran = tool.fuzz("plain.py", "swallows_exceptions", "has_example")
    ran.finding("swallows_exceptions", "mismatch")
    assert ran.finding("has_example", "mismatch")["values"] == {"word": "needle"}


def test_an_exception_is_a_host_crash_with_its_traceback(tool):
    ran = tool.fuzz("plain.py", "raises")
    finding = ran.finding("raises", "host-crash")
    assert (ran.status, finding["line"], finding["values"]) == (1, line_of("plain.py", "# raises"), {"index": 5})
    assert "IndexError: list index out of range" in finding["message"]
    assert "#0 lookup at" in ran.errors and "#1 raises at" in ran.errors


def test_a_crash_and_a_hang_name_python_lines(tool):
    ran = tool.fuzz("plain.py", "crashes", "hangs", options=["--timeout=2", "--shrink-time=20"])
    crash = ran.finding("crashes", "host-crash")
    assert (crash["line"], crash["values"]) == (line_of("plain.py", "string_at"), {"n": 4})
    ran.finding("hangs", "hang")
    assert "#0 hangs at" in ran.errors


def test_a_failure_that_needs_earlier_calls_replays(tool):
    finding = tool.fuzz("plain.py", "keeps_state").finding("keeps_state", "mismatch")
    assert tool.run("replay", PROGRAMS / "plain.py", finding["input"]).status == 1


def target(body):
    return f"import numpy as np, warpdiff\n@warpdiff.target\ndef one(t):\n    {body}\n"


@pytest.mark.parametrize(
    "text, cause",
    [
        ("import warpdiff", "has no targets"),
        ("import not_installed", "No module named 'not_installed'"),
        ("def broken(:", "SyntaxError"),
        ("import warpdiff\nwarpdiff.target(lambda: 0, name='one')", "must take one argument"),
        ("import warpdiff\nwarpdiff.Module('').kernel('k')[1, 1]()", "outside a target"),
        (target("import not_installed"), "a package is missing"),
        (target("t.tensor('x', (2,), np.complex64)"), "cannot have the dtype complex64"),
        (target("t.value('x', np.int8, 0, 300)"), "cannot hold 300"),
        (target("t.size('n', 9, 1)"), "impossible range"),
        (target("t.tensor('x', (-1, 2), np.int8)"), "negative size"),
    ],
)
def test_a_mistake_is_status_2_with_its_cause(tool, text, cause):
    ran = tool.run("fuzz", tool.write("mine.py", text), "--cases=30")
    assert ran.status == 2 and cause in ran.errors, ran.errors


def test_an_unsupported_triton_is_refused(tool):
    tool.write("triton/__init__.py", "__version__ = '3.1.0'")
    ran = tool.run("list", tool.write("mine.py", "import triton"))
    assert ran.status == 2 and "unsupported: Triton 3.1.0" in ran.errors


@pytest.mark.parametrize("python, cause", [("./missing", "is not a program"), ("false", "cannot import the warpdiff")])
def test_a_bad_interpreter_is_named(tool, python, cause):
    tool.environment["WARPDIFF_PYTHON"] = python
    ran = tool.run("list", PROGRAMS / "plain.py")
    assert ran.status == 2 and cause in ran.errors


def test_a_file_in_a_package_imports_its_neighbours(tool):
    tool.write("pack/__init__.py", "")
    tool.write("pack/sizes.py", "LARGEST = 9")
    program = tool.write("pack/mine.py", "from .sizes import LARGEST\n" + target("pass"))
    assert tool.run("list", program).output == "one\n"


def test_ctrl_c_ends_a_search_with_its_summary(tool):
    command = [*TOOL, "fuzz", PROGRAMS / "plain.py", "--target=draws_keep_to_their_domains"]
    options = {"cwd": tool.folder, "env": tool.environment, "stdout": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen(command, text=True, **options) as search:
        while search.poll() is None and not list(tool.folder.glob("warpdiff-out/corpus/*/*")):
            time.sleep(0.05)
        time.sleep(1)
        os.killpg(search.pid, signal.SIGINT)  # as a terminal does
        output = search.communicate(timeout=60)[0]
    assert search.returncode == 0 and "(sim): clean" in output
