"""Makes each target of a test file a test: it replays the target's corpus, and then makes a short seeded search.

The tool runs the cases in processes of its own. pytest imports a file with targets only if it has other tests too,
since a file may need warpdiff's device even to be imported.
"""

import ast
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pytest

from warpdiff.__main__ import TOOL, tool_environment

# Each is an option, such as --warpdiff-cases, and a setting in pytest's file, such as warpdiff_cases.
SETTINGS = {
    "cases": ("200", "how many cases to search each target with; 0 only replays its corpus"),
    "time": ("", "how long to search each target, such as 30s, in place of a number of cases"),
    "seed": ("1", "the seed of the search"),
    "device": ("", "where kernels run: auto, gpu or sim"),
    "corpus": ("corpus", "the folder that has a folder of inputs for each target, below pytest's rootdir"),
    "out": ("warpdiff-out", "the output folder, below pytest's rootdir"),
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("warpdiff", "fuzzing GPU kernels")
    for name, (default, meaning) in SETTINGS.items():
        group.addoption(f"--warpdiff-{name}", help=f"{meaning} (default: {default})" if default else meaning)
        parser.addini(f"warpdiff_{name}", meaning, default=default)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "warpdiff: a target of warpdiff")


def setting(config: pytest.Config, name: str) -> str:
    return str(config.getoption(f"warpdiff_{name}") or config.getini(f"warpdiff_{name}"))


def run_tool(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    """The worker finds the modules that pytest would find."""
    environment = {**tool_environment(), "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    environment.pop("WARPDIFF_TARGET", None)
    return subprocess.run([TOOL, *arguments], env=environment, capture_output=True, text=True, errors="replace")


def shown(path: Path) -> Path:
    """As a report's commands should name it."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


class Source:
    """What a file's text tells of its targets."""

    def __init__(self, tree: ast.Module) -> None:
        self.tree = tree
        self.spellings: set[str] = set()  # of the decorator
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                self.spellings |= {f"{one.asname or one.name}.target" for one in node.names if one.name == "warpdiff"}
            elif isinstance(node, ast.ImportFrom) and node.module == "warpdiff":
                self.spellings |= {one.asname or "target" for one in node.names if one.name in ("target", "*")}

    def registers_target(self, code: ast.AST) -> bool:
        names = (node for node in ast.walk(code) if isinstance(node, (ast.Name, ast.Attribute)))
        return bool(self.spellings) and any(ast.unparse(name) in self.spellings for name in names)

    def definitions(self, are_targets: bool) -> list[str]:
        nodes = (node for node in ast.walk(self.tree) if isinstance(node, (ast.FunctionDef, ast.ClassDef)))
        return [node.name for node in nodes if any(map(self.registers_target, node.decorator_list)) == are_targets]


class TargetFailed(Exception):
    """Holds the tool's report."""


class TargetItem(pytest.Item):
    def run(self, command: str, *arguments: str | Path) -> None:
        device = setting(self.config, "device")
        options = ["--target", self.name, *(["--device", device] if device else [])]
        ran = run_tool(command, shown(self.path), *arguments, *options)
        if ran.returncode != 0:
            raise TargetFailed(ran.stdout if ran.returncode == 1 else ran.stdout + ran.stderr)
        self.add_report_section("call", f"warpdiff {command}", ran.stdout)

    def runtest(self) -> None:
        corpus = shown(self.config.rootpath / setting(self.config, "corpus"))
        has_corpus = any((corpus / self.name).glob("[!.]*"))
        cases, time = setting(self.config, "cases"), setting(self.config, "time")
        if self.config.getoption("warpdiff_cases") and not self.config.getoption("warpdiff_time"):
            time = ""
        if has_corpus:
            self.run("replay", corpus / self.name)
        if cases == "0" and not time:
            if not has_corpus:
                pytest.skip(f"{corpus / self.name} has no inputs")
            return
        # A search goes on from what its folder holds, so each seed and file has its own.
        seed = setting(self.config, "seed")
        out = shown(self.config.rootpath / setting(self.config, "out") / f"pytest-{self.path.stem}-{seed}")
        budget = ["--time", time] if time else ["--cases", cases]
        self.run("fuzz", *budget, "--seed", seed, "--out", out, *(["--corpus", str(corpus)] if has_corpus else []))

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, TargetFailed):
            return str(excinfo.value).rstrip()
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"warpdiff target {self.name}"


class TargetFile(pytest.Module):
    source: Source

    def targets(self) -> Iterator[TargetItem]:
        listed = run_tool("list", shown(self.path))
        if listed.returncode != 0:
            raise self.CollectError(listed.stderr)
        for name in listed.stdout.split():
            item = TargetItem.from_parent(self, name=name)
            item.add_marker("warpdiff")
            yield item

    def collect(self) -> Iterable[pytest.Item | pytest.Collector]:
        others = self.source.definitions(are_targets=False)
        has_tests = any(self.funcnamefilter(name) or self.classnamefilter(name) for name in others)
        targets = self.source.definitions(are_targets=True)
        tests = [test for test in super().collect() if test.name not in targets] if has_tests else []
        return [*tests, *self.targets()]


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makemodule(module_path: Path, parent: pytest.Collector) -> pytest.Module | None:
    text = module_path.read_bytes()
    try:
        source = Source(ast.parse(text)) if b"warpdiff" in text else None
    except SyntaxError:
        return None  # pytest will report it
    if source is None or not source.registers_target(source.tree):
        return None
    file = TargetFile.from_parent(parent, path=module_path)
    file.source = source
    return file
