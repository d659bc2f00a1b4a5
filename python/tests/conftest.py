"""Runs the installed tool on the files in programs/, as a user would."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"
TOOL = [sys.executable, "-m", "warpdiff"]

# Where scripts/test puts CuPy and the newest Triton.
OPTIONAL_PACKAGES = Path(sys.prefix, "optional")


@dataclass
class Ran:
    status: int
    output: str
    errors: str

    @cached_property
    def targets(self):
        return {target["name"]: target for target in json.loads(self.output)["targets"]}

    def finding(self, target, kind):
        findings = self.targets[target]["findings"]
        assert [finding["kind"] for finding in findings] == [kind], self.errors
        return findings[0]

    def assert_clean(self, *targets):
        for name in targets:
            target = self.targets[name]
            assert target["cases"] > 0 and target["status"] == "clean", self.errors


class Tool:
    def __init__(self, folder):
        self.folder = folder
        self.environment = {**os.environ, "WARPDIFF_DEVICE": "sim", "PYTHONDONTWRITEBYTECODE": "1"}

    def run(self, *arguments):
        command = [*TOOL, *map(str, arguments)]
        ran = subprocess.run(command, cwd=self.folder, env=self.environment, capture_output=True, text=True)
        return Ran(ran.returncode, ran.stdout, ran.stderr)

    def fuzz(self, program, *targets, cases=50, options=()):
        chosen = [f"--target={target}" for target in targets]
        return self.run("fuzz", PROGRAMS / program, "--json", "--seed=1", f"--cases={cases}", *chosen, *options)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def use_optional_packages(self):
        paths = [str(OPTIONAL_PACKAGES), self.environment.get("PYTHONPATH")]
        self.environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))


@pytest.fixture
def tool(tmp_path):
    return Tool(tmp_path)


def line_of(program, text):
    """The number of the one line that has the text."""
    (number,) = [index + 1 for index, line in enumerate((PROGRAMS / program).read_text().split("\n")) if text in line]
    return number
