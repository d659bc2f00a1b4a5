"""Adapts PyTorch, Triton, CuPy and Numba to warpdiff's device, each as soon as the user's code has imported it.

Only a worker does this, so importing warpdiff changes no other process.
"""

import importlib
import importlib.abc
import importlib.util
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from warpdiff import _engine

# The module that adapts each library. It has a function `install`.
ADAPTERS = {
    "torch": "warpdiff._torch",
    "triton": "warpdiff._triton",
    "cupy": "warpdiff._cupy",
    "numba.cuda": "warpdiff._numba",
}

# Adapters add to these.
before_cases: list[Callable[[], object]] = []  # slow work that the forks of this process need not repeat
before_each_case: list[Callable[[], object]] = []


def adapt(library: str) -> None:
    package = sys.modules[library.partition(".")[0]]
    _engine.add_folder_of_host_packages(str(Path(package.__path__[0]).parent))
    importlib.import_module(ADAPTERS[library]).install()


class AdaptingLoader(importlib.abc.Loader):
    def __init__(self, library: str, loader: importlib.abc.Loader) -> None:
        self.library = library
        self.loader = loader

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return self.loader.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        if module.__spec__ is not None and module.__spec__.loader is self:
            module.__loader__ = module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        adapt(self.library)


class AdaptingFinder(importlib.abc.MetaPathFinder):
    def __init__(self) -> None:
        self.searching: set[str] = set()

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in ADAPTERS or name in self.searching:
            return None
        self.searching.add(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.searching.remove(name)
        if spec is not None and spec.loader is not None:
            spec.loader = AdaptingLoader(name, spec.loader)
        return spec


def install() -> None:
    _engine.add_folder_of_host_packages(str(Path(sys.prefix, "lib")))
    for library in ADAPTERS:
        if library in sys.modules:
            adapt(library)
    sys.meta_path.insert(0, AdaptingFinder())


def prepare_for_cases() -> None:
    for prepare in before_cases:
        prepare()


def begin_case() -> None:
    for begin in before_each_case:
        begin()
