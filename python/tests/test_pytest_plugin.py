"""Targets as pytest's tests."""

import subprocess
import sys

TARGETS = r"""
import warpdiff

launch = warpdiff.Module(".version 8.0\n.target sm_80\n.entry nothing() { ret; }").kernel("nothing")[1, 1]

@warpdiff.target
def test_holds(t):
    launch()
    t.expect(t.value("n", 0, 99) < 100, "in range")

@warpdiff.target
def rare(t):
    launch()
    t.expect(t.value("n", 0, 10**12) != 123456789, "not that number")

@warpdiff.target
def fails(t):
    t.expect_equal("small", t.value("n", 0, 99) < 7, True)
"""


def run_pytest(tool, *arguments):
    command = [sys.executable, "-m", "pytest", "-v", "-p", "no:cacheprovider", *arguments]
    return subprocess.run(command, cwd=tool.folder, env=tool.environment, capture_output=True, text=True).stdout


def test_targets_are_tests_and_a_failure_shows_the_report(tool):
    tool.write("test_mine.py", TARGETS + "\ndef test_plain(): pass\n")
    output = run_pytest(tool, "--warpdiff-cases=30")
    assert "1 failed, 3 passed" in output and "test_mine.py::fails FAILED" in output, output
    assert "n = 7" in output and "replay: warpdiff replay test_mine.py warpdiff-out/" in output


def test_the_corpus_is_replayed(tool):
    tool.write("test_mine.py", TARGETS)
    tool.write("corpus/rare/known.json", '{"n": 123456789}')
    output = run_pytest(tool, "--warpdiff-cases=0")
    assert "1 failed, 2 skipped" in output and "not that number" in output, output


def test_a_file_that_cannot_be_imported_is_an_error(tool):
    tool.write("test_mine.py", "import not_installed\n" + TARGETS)
    output = run_pytest(tool)
    assert "1 error" in output and "No module named 'not_installed'" in output, output
