"""CUDA C++ and PTX, compiled and launched from Python."""

import ctypes
import operator
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from warpdiff import _engine, _nvrtc
from warpdiff._arrays import Array, View, is_array, is_tensor, view_of
from warpdiff._memory import LaunchMemory

Dimensions = int | Sequence[int]


def checked_view(array: Array, name: str) -> View:
    if is_tensor(array):
        from warpdiff._torch import placement

        placement.check_argument(array, name)
    return view_of(array)


def three_dimensions(extents: Dimensions) -> list[int]:
    listed = list(extents) if isinstance(extents, Sequence) else [extents]
    if not 1 <= len(listed) <= 3:
        raise ValueError(f"a grid or a block has one to three dimensions, not {extents}")
    return [ctypes.c_uint(operator.index(extent)).value for extent in listed] + [1] * (3 - len(listed))


def scalar_bits(value: Any, size: int, is_float: bool, name: str) -> bytes:
    """A Python number takes the parameter's type. Anything else must have the parameter's size."""
    if isinstance(value, (np.generic, bytes, ctypes.Structure, ctypes._SimpleCData)):
        bits = value.tobytes() if isinstance(value, np.generic) else bytes(value)
        if len(bits) != size:
            raise TypeError(f"{name} has {size} bytes, and got a {type(value).__name__} of {len(bits)}")
        return bits
    if isinstance(value, (int, float)) and is_float:
        return bytes(ctypes.c_float(value) if size == 4 else ctypes.c_double(value))
    if value is None or isinstance(value, int):
        if not -(256**size) // 2 <= (value or 0) < 256**size:
            raise OverflowError(f"{name} has {size} bytes, and cannot hold {value}")
        return int((value or 0) % 256**size).to_bytes(size, "little")
    raise TypeError(f"{name} is {'a float' if is_float else 'no float'}, and cannot take a {type(value).__name__}")


class Kernel:
    """A kernel of a Module. `kernel[grid, block](x, y, n)` launches it, as does `kernel[grid, block, shared_bytes]`.

    An argument is an array or a tensor for a pointer, None for a null pointer, a Python or NumPy number, or the bytes
    of a struct. When the launch returns, the arrays hold its results.
    """

    def __init__(self, name: str, load: Callable[[], int]) -> None:
        self.name = name
        self._load = load
        self._handle = 0
        self._parameters: list[tuple[int, bool]] = []
        self._allowed_shared_bytes = 0
        self.max_dynamic_shared_bytes = 0
        """Raises the limit of 48 KiB, as cudaFuncSetAttribute does."""

    def __getitem__(self, configuration: tuple[Any, ...]) -> Callable[..., None]:
        if not isinstance(configuration, tuple) or len(configuration) not in (2, 3):
            raise TypeError("a launch is written kernel[grid, block](...), or kernel[grid, block, shared_bytes](...)")
        grid, block, shared_bytes = (*configuration, 0)[:3]
        return lambda *arguments: self.launch(grid, block, arguments, shared_bytes=shared_bytes)

    def parameters(self) -> list[tuple[int, bool]]:
        """The size of each, and whether it is a float. The first call compiles the module."""
        if self._handle == 0:
            handle = self._load()
            self._handle, self._parameters = handle, _engine.parameters_of(handle)
        return self._parameters

    def launch(
        self,
        grid: Dimensions,
        block: Dimensions,
        arguments: Sequence[Any],
        *,
        shared_bytes: int = 0,
        cluster: Dimensions | None = None,
        cooperative: bool = False,
        names: Sequence[str] = (),
    ) -> None:
        """`names` are what reports call the arguments that were not drawn."""
        parameters = self.parameters()
        if len(arguments) != len(parameters):
            raise TypeError(f"{self.name} takes {len(parameters)} arguments, and got {len(arguments)}")
        if self._allowed_shared_bytes != self.max_dynamic_shared_bytes:
            _engine.allow_resources(self._handle, self.max_dynamic_shared_bytes, False)
            self._allowed_shared_bytes = self.max_dynamic_shared_bytes
        names = names or [f"argument{index + 1}" for index in range(len(arguments))]
        views = {index: checked_view(one, names[index]) for index, one in enumerate(arguments) if is_array(one)}
        memory = LaunchMemory(
            [(names[index], view) for index, view in views.items()], [one for one in arguments if isinstance(one, int)]
        )
        packed = []
        for index, (value, (size, is_float)) in enumerate(zip(arguments, parameters)):
            name = f"parameter {index + 1} of {self.name}"
            if index in views and (size != 8 or is_float):
                raise TypeError(f"{name} is no pointer, and got an array")
            if index in views or isinstance(value, int):
                value = memory.address_of(views[index]) if index in views else memory.translated(value)
            packed.append(scalar_bits(value, size, is_float, name))
        clusters = None if cluster is None else three_dimensions(cluster)
        shape = three_dimensions(grid), three_dimensions(block)
        with memory:
            _engine.launch(self._handle, *shape, ctypes.c_uint(shared_bytes).value, clusters, cooperative, packed)


class Code:
    """One compilation has all the kernels that have been asked for so far, so that they share the code's variables."""

    def __init__(self, source: str, options: Sequence[str], name: str) -> None:
        self.source = source
        self.options = options
        self.name = name
        self.kernels: dict[str, Kernel] = {}
        self.handles: dict[str, int] = {}

    def kernel(self, name: str) -> Kernel:
        if name not in self.kernels:
            self.kernels[name] = Kernel(name, lambda: self.load(name))
        return self.kernels[name]

    def load(self, name: str) -> int:
        if name not in self.handles:
            if re.search(r"^\s*\.version\s+\d", self.source, re.MULTILINE):
                self.handles = _engine.kernels_in(_engine.load_module(self.source.encode(), ""))
            else:
                image, symbols = _nvrtc.compile_kernels(self.name, self.source, self.options, list(self.kernels))
                loaded = _engine.kernels_in(_engine.load_module(image, ""))
                self.handles = {one: loaded[symbol] for one, symbol in zip(self.kernels, symbols) if symbol in loaded}
        if name not in self.handles:
            _engine.refuse(f"{self.name} has no kernel {name}; it has {', '.join(self.handles) or 'none'}")
        return self.handles[name]


# A target may make its module again in every case.
codes: dict[tuple[str, tuple[str, ...], str], Code] = {}


class Module:
    """CUDA C++ or PTX, as text or as the Path of a file. `module.kernel(name)` gives one of its kernels.

    NVRTC compiles it with `options` when a case first launches that kernel, so a module may be made at import.
    Reports call the text `name`.
    """

    def __init__(self, source: str | os.PathLike[str], options: Sequence[str] = (), *, name: str = "") -> None:
        options = [options] if isinstance(options, str) else list(options)
        if not isinstance(source, str) or re.fullmatch(r"[^\n;{]+\.(cu|ptx)", source):
            path = Path(source).absolute()
            if not path.is_file():
                _engine.refuse(f"cannot read {path}: it is not a file")
            source, name, options = path.read_text(), name or str(path), [*options, f"-I{path.parent}"]
        key = (source, tuple(options), name or "source.cu")
        if key not in codes:
            codes[key] = Code(*key)
        self._code = codes[key]

    def kernel(self, name: str) -> Kernel:
        """`name` is as C++ would write it, such as "scan<float, 4>"."""
        return self._code.kernel(name)
