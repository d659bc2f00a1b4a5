"""The tool's other commands, with a .py file as their program."""

import json
import os
import subprocess

import pytest
from conftest import PROGRAMS, Tool

PROGRAM = PROGRAMS / "cuda_source.py"


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    tool = Tool(tmp_path_factory.mktemp("searched"))
    tool.reproducer = tool.fuzz("cuda_source.py", "scales", "stops_early").finding("stops_early", "mismatch")["input"]
    return tool


def test_replay_show_and_shrink(searched):
    assert searched.run("replay", PROGRAM, searched.reproducer).status == 1
    assert searched.run("replay", PROGRAM, searched.reproducer, "--target=scales").status == 0
    large = searched.write("large.json", '{"x": [1, 2, 3, 4], "factor": 2}')
    assert searched.run("shrink", PROGRAM, large, "--target=stops_early", "-o", "small").status == 1
    assert json.loads(searched.run("show", PROGRAM, "small", "--json").output)["x"] == [0]


def test_triage_and_report(searched):
    ran = searched.run("triage", PROGRAM, "--target=stops_early")
    assert ran.status == 1 and "logic-or-oracle" in ran.output, ran.errors
    assert searched.run("report", PROGRAM, "-o", "page.html").status == 0
    assert "factor * x[index]" in (searched.folder / "page.html").read_text()


def test_corpus_merge(searched):
    assert searched.run("corpus", "merge", PROGRAM, "--target=scales").status == 0
    assert searched.run("replay", PROGRAM, "corpus/scales").status == 0


def test_mutate(searched):
    ran = searched.run("mutate", PROGRAM, "--target=scales", "--cases=20", "--json")
    score = ran.targets["scales"]
    assert ran.status == 0 and score["mutants"] > 3 and score["killed"] > score["mutants"] / 2, ran.errors


def test_a_slurm_task_runs_the_file_with_the_same_python(tool):
    tool.write("bin/sbatch", "#!/bin/sh\necho 1\n").chmod(0o755)
    tool.environment["PATH"] = f"{tool.folder / 'bin'}:{os.environ['PATH']}"
    submitted = tool.run("slurm", PROGRAM, "--target=overruns", "--tasks=1", "--time=20")
    assert submitted.status == 0, submitted.errors
    bare = {"SLURM_ARRAY_TASK_ID": "0"}
    subprocess.run(["/bin/bash", "warpdiff-out/slurm/1/search.sh"], cwd=tool.folder, env=bare, timeout=200)
    assert list(tool.folder.glob("warpdiff-out/findings/overruns/out-of-bounds-*/input"))
