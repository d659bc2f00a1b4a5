"""What Triton asks of a driver: a target to compile for, a way to load a kernel, and a launcher."""

import functools
import signal
from collections.abc import Iterator, Mapping
from typing import Any, NoReturn

import numpy as np
import triton
from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase
from triton.backends.nvidia.driver import ty_to_cpp
from triton.compiler import CompiledKernel
from triton.runtime.jit import JITFunction

from warpdiff import _device, _engine
from warpdiff._triton.launcher import ArrayArgument, Launcher, LoadedKernel, TensorMap


class DeviceProperties(Mapping[str, int]):
    NAMES = {
        "max_shared_mem": "shared_memory_per_block_optin",
        "max_num_regs": "regs_per_block",
        "multiprocessor_count": "multi_processor_count",
        "warpSize": "warp_size",
        "sm_clock_rate": "clock_rate",
        "mem_clock_rate": "memory_clock_rate",
        "mem_bus_width": "memory_bus_width",
        "max_threads_per_sm": "max_threads_per_multi_processor",
    }

    def __getitem__(self, name: str) -> int:
        return _device.attribute(self.NAMES[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self.NAMES)

    def __len__(self) -> int:
        return len(self.NAMES)


class Utilities:
    loading: Any = None  # the CompiledKernel whose cubin `load_binary` is about to get

    fill_tma_descriptor = fill_tma_descriptor_tiled = staticmethod(TensorMap)

    def get_device_properties(self, device: object = 0) -> DeviceProperties:
        return DeviceProperties()

    def load_binary(self, name: str, cubin: bytes, shared_bytes: int, device: int) -> tuple[Any, Any, int, int, int]:
        kernel = LoadedKernel(self.loading)
        registers, local_bytes, most_threads = _engine.resources_of(kernel.handle)
        return kernel, kernel, registers, local_bytes // 4, most_threads

    def unload_module(self, module: object) -> None:
        """A process keeps its kernels."""

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        _engine.refuse(f"unsupported: {name} of Triton's driver")


class Driver(DriverBase):
    utils = Utilities()
    launcher_cls = Launcher

    @classmethod
    def is_active(cls) -> bool:
        return True

    def map_python_to_cpp_type(self, type: str) -> Any:
        return ty_to_cpp(type)

    def get_current_target(self) -> Any:
        return GPUTarget("cuda", _device.architecture(), 32)

    def get_device_capability(self, device: object = 0) -> tuple[int, int]:
        return _device.capability()

    def get_current_device(self) -> int:
        return 0

    def set_current_device(self, device: object) -> None:
        """There is only one."""

    def get_current_stream(self, device: object = 0) -> int:
        return 0

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cuda", 0)

    def get_device_interface(self) -> Any:
        import torch

        return torch.cuda

    def get_benchmarker(self) -> Any:
        return self.get_empty_cache_for_benchmark

    def get_empty_cache_for_benchmark(self, *arguments: object, **keywords: object) -> NoReturn:
        _engine.refuse("unsupported: timing a kernel, as triton.testing.do_bench does")


def note_kernel_being_loaded() -> None:
    load = CompiledKernel._init_handles

    def init_handles(kernel: Any) -> None:
        if kernel.module is None:
            Utilities.loading = kernel
            load(kernel)

    CompiledKernel._init_handles = init_handles


def compile_outside_budget() -> None:
    compile = JITFunction._do_compile

    def do_compile(*arguments: Any, **keywords: Any) -> Any:
        # Ctrl-C reaches ptxas too, and its death would look like a fault of the kernel's.
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
        try:
            return _engine.while_compiling(functools.partial(compile, *arguments, **keywords))
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)

    JITFunction._do_compile = do_compile


def accept_numpy_arrays() -> None:
    launch = JITFunction.run

    def wrapped(value: object) -> object:
        return ArrayArgument(value) if isinstance(value, np.ndarray) else value

    def run(function: Any, *arguments: Any, **keywords: Any) -> Any:
        return launch(function, *map(wrapped, arguments), **{name: wrapped(one) for name, one in keywords.items()})

    JITFunction.run = run


def install() -> None:
    triton.runtime.driver._default = Driver()
    triton.runtime.driver.reset_active()
    note_kernel_being_loaded()
    compile_outside_budget()
    accept_numpy_arrays()
