"""Runs CuPy's RawKernel and RawModule on warpdiff's device. NumPy does the work of CuPy's functions on arrays."""

import contextlib
import os
from collections.abc import Sequence
from typing import Any, NoReturn

import cupy
import numpy as np

from warpdiff import _device, _engine
from warpdiff._device_array import DeviceArray, copied_to_device, giving_device_arrays
from warpdiff._kernels import Module

# CuPy widens a Python number, and passes its bytes whatever the parameter's type is.
NUMPY_TYPES: dict[type, Any] = {bool: np.bool_, int: np.int64, float: np.float64, complex: np.complex128}


def as_cupy_passes(value: Any, size: int) -> Any:
    value = NUMPY_TYPES[type(value)](value) if type(value) in NUMPY_TYPES else value
    if isinstance(value, np.ndarray) and value.size == 1 and value.dtype.names and not isinstance(value, DeviceArray):
        return value.tobytes()  # a struct
    return value.tobytes()[:size] if isinstance(value, np.generic) else value


def module_of(code: str, options: Sequence[str], backend: str, name: str, **others: Any) -> Module:
    for option, value in {**others, "backend": backend != "nvrtc"}.items():
        if value and option != "enable_cooperative_groups":
            _engine.refuse(f"unsupported: CuPy's option {option}")
    headers = os.path.join(os.path.dirname(cupy.__file__), "_core", "include")
    return Module(code, [*options, "-ftz=true", f"-I{headers}"], name=name)  # CuPy always flushes denormals


class Launchable:
    def __init__(self, module: Module, name: str, is_cooperative: bool) -> None:
        self.name = name
        self.enable_cooperative_groups = is_cooperative
        self._kernel = module.kernel(name)

    @property
    def max_dynamic_shared_size_bytes(self) -> int:
        return self._kernel.max_dynamic_shared_bytes or _device.attribute("shared_memory_per_block")

    @max_dynamic_shared_size_bytes.setter
    def max_dynamic_shared_size_bytes(self, size: int) -> None:
        self._kernel.max_dynamic_shared_bytes = size

    def compile(self, log_stream: object = None) -> None:
        """The first launch compiles."""

    def __call__(self, grid: Any, block: Any, args: Sequence[Any], *, shared_mem: int = 0, stream: Any = None) -> None:
        if stream not in (None, NULL_STREAM):
            _device.refuse_streams("a launch on a stream of its own")
        sizes = [size for size, _ in self._kernel.parameters()]
        passed = [*map(as_cupy_passes, args, sizes), *args[len(sizes):]]
        self._kernel.launch(grid, block, passed, shared_bytes=shared_mem, cooperative=self.enable_cooperative_groups)

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        _engine.refuse(f"unsupported: {name} of a CuPy kernel")


class RawKernel(Launchable):
    def __init__(
        self, code: str, name: str, options: Sequence[str] = (), backend: str = "nvrtc", **others: Any
    ) -> None:
        self.code, self.options, self.backend = code, options, backend
        module = module_of(code, options, backend, f"{name}.cu", **others)
        super().__init__(module, name, bool(others.get("enable_cooperative_groups")))


class RawModule:
    def __init__(
        self,
        *,
        code: str = "",
        options: Sequence[str] = (),
        backend: str = "nvrtc",
        name_expressions: Sequence[str] | None = None,
        **others: Any,
    ) -> None:
        self.code, self.options, self.name_expressions = code, options, name_expressions
        self._module = module_of(code, options, backend, "RawModule.cu", **others)
        self._is_cooperative = bool(others.get("enable_cooperative_groups"))

    def compile(self, log_stream: object = None) -> None:
        """The first launch compiles."""

    def get_function(self, name: str) -> Launchable:
        return Launchable(self._module, name, self._is_cooperative)

    def get_global(self, name: str) -> NoReturn:
        _engine.refuse("unsupported: RawModule.get_global")


class Stream(contextlib.nullcontext[None]):
    """Only CuPy's null stream. Each launch has finished when it returns."""

    null: "Stream"
    ptr = 0

    def __init__(self, null: bool = False, **options: object) -> None:
        super().__init__()
        if not null:
            _device.refuse_streams("cupy.cuda.Stream")

    def synchronize(self) -> None:
        pass


NULL_STREAM = Stream.null = Stream(null=True)


class Device(contextlib.nullcontext[None]):
    id = 0

    def __init__(self, device: int | None = None) -> None:
        super().__init__()
        if device not in (None, 0):
            _engine.refuse(f"unsupported: the device {device}, since a case has one GPU")

    @property
    def compute_capability(self) -> str:
        return str(_device.architecture())

    def use(self) -> None:
        pass

    synchronize = use


def refused(name: str) -> type:
    """A file may make such a kernel, as long as no target calls it."""

    def call(*arguments: object, **keywords: object) -> NoReturn:
        _engine.refuse(f"unsupported: cupy.{name}, whose source CuPy writes itself")

    return type(name, (), {"__init__": lambda *arguments, **keywords: None, "__call__": call})


def asarray(array: Any, dtype: Any = None, order: Any = None, **options: object) -> Any:
    if isinstance(array, DeviceArray):
        return np.asanyarray(array, dtype, order)
    return copied_to_device(array, dtype, order or "K")


def install() -> None:
    for name, function in list(vars(cupy).items()):
        twin = vars(np).get(name)
        if isinstance(twin, np.ufunc):
            setattr(cupy, name, twin)
        elif callable(twin) and twin is not function and not isinstance(twin, type) and not name.startswith("_"):
            setattr(cupy, name, giving_device_arrays(twin, is_unwritten=name in ("empty", "empty_like")))
    cupy.ndarray = np.ndarray
    cupy.asarray = cupy.asanyarray = asarray
    cupy.asnumpy = lambda array, stream=None, order="C", out=None: DeviceArray.get(array, stream, order, out)
    cupy.RawKernel, cupy.RawModule = RawKernel, RawModule
    cupy.ElementwiseKernel, cupy.ReductionKernel = refused("ElementwiseKernel"), refused("ReductionKernel")
    cupy.cuda.Stream, cupy.cuda.Device = Stream, Device
    cupy.cuda.get_current_stream = lambda device=-1: NULL_STREAM
    cupy.cuda.runtime.deviceSynchronize = NULL_STREAM.synchronize
    cupy.is_available = cupy.cuda.is_available = lambda: True
    cupy.cuda.runtime.getDeviceCount = lambda: 1
