"""Launches a compiled kernel, with the parameters that Triton's own launcher would give it."""

import ctypes
import inspect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from triton.backends.nvidia.driver import make_tensordesc_arg
from triton.runtime import _allocation

from warpdiff import _device, _engine
from warpdiff._arrays import View, address_of, is_array
from warpdiff._kernels import checked_view
from warpdiff._memory import LaunchMemory
from warpdiff._triton.ptx import adapted_ptx

DEFAULT_SHARED_BYTES = 48 << 10
LARGEST_PORTABLE_CLUSTER = 8

# Later versions of Triton pass a context too, which the function does not use.
DESCRIPTOR_CONTEXT = (None,) * (len(inspect.signature(make_tensordesc_arg).parameters) - 2)


class ArrayArgument:
    """A NumPy array, with what Triton looks for in a tensor."""

    def __init__(self, array: np.ndarray[Any, Any]) -> None:
        self.base = array
        self.dtype = array.dtype.name

    def data_ptr(self) -> int:
        return address_of(self.base)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.base, name)


@dataclass
class TensorMap:
    """A tensor descriptor for TMA. It is encoded once its tensor has an address on the device."""

    host_address: int
    swizzle: int
    element_size: int
    element_type: int
    box: Sequence[int]
    shape: Sequence[int]
    strides: Sequence[int]
    padding: int

    def encode(self, address: int) -> bytes:
        strides = [self.element_size * stride for stride in self.strides[-2::-1]]
        encoded = _engine.encode_tensor_map(
            self.element_type, address, self.shape[::-1], strides, self.box[::-1], self.swizzle, self.padding == 1
        )
        if encoded is None:
            raise RuntimeError(f"CUDA refuses a tensor map of the shape {self.shape} with the strides {self.strides}")
        return encoded


class Parameter(NamedTuple):
    name: str
    value: View | bytes | int
    tensor_map: TensorMap | None = None  # of the view


class LoadedKernel:
    def __init__(self, compiled: Any) -> None:
        metadata = compiled.metadata
        if metadata.profile_scratch_size != 0 or getattr(metadata, "instrumentation_mode", ""):
            _engine.refuse(f"unsupported: {compiled.name} is compiled with Triton's own instrumentation")
        ptx, self.has_masked_loads = _engine.while_compiling(lambda: adapted_ptx(compiled))
        self.handle = _engine.kernels_in(_engine.load_module(compiled.kernel, ptx))[compiled.name]
        self.sizes = [size for size, _ in _engine.parameters_of(self.handle)]
        shared_bytes = metadata.shared if metadata.shared > DEFAULT_SHARED_BYTES else 0
        _engine.allow_resources(self.handle, shared_bytes, metadata.num_ctas > LARGEST_PORTABLE_CLUSTER)


def pointer(name: str, value: Any) -> Parameter:
    if value is None or isinstance(value, int):
        return Parameter(name, value or 0)
    while not is_array(value):  # triton.reinterpret wraps a tensor too
        if not hasattr(value, "base"):
            _engine.refuse(f"unsupported: the argument {name} is a {type(value).__name__}, and no tensor or array")
        value = value.base
    return Parameter(name, checked_view(value, name))


def float_bits(type: str, value: float) -> bytes:
    if type == "fp16":
        return np.float16(value).tobytes()
    if type == "fp64":
        return bytes(ctypes.c_double(value))
    single = bytes(ctypes.c_float(value))
    return single[2:] if type == "bf16" else single


def masked_value() -> int:
    """Memory that holds what a masked load without `other` gives.

    A GPU's result must be that of the cubin, which gives zero. The cross-check on the simulator then finds the bug.
    """
    address = _engine.allocate("(masked out, and the load has no `other`)", 8)
    if not _engine.is_simulated():
        zeros = ctypes.c_uint64(0)
        _engine.upload(address, ctypes.addressof(zeros), 8)
    return address


class Launcher:
    def __init__(self, source: Any, metadata: Any) -> None:
        self.signature = [(str(name), type) for name, type in source.signature.items()]
        self.metadata = metadata

    def parameters_for(self, name: str, type: Any, value: Any, descriptors: Iterator[Any]) -> Iterator[Parameter]:
        if isinstance(type, tuple):
            for index, (its_type, element) in enumerate(zip(type, value)):
                yield from self.parameters_for(f"{name}[{index}]", its_type, element, descriptors)
        elif type.startswith("*"):
            yield pointer(name, value)
        elif type.startswith("tensordesc"):
            first, *rest = make_tensordesc_arg(value, next(descriptors, None), *DESCRIPTOR_CONTEXT)
            yield pointer(name, value.base)._replace(tensor_map=first if isinstance(first, TensorMap) else None)
            yield from (Parameter(name, int(number)) for number in rest)
        elif type.startswith(("fp", "bf", "f32")):
            yield Parameter(name, float_bits(type, value))
        elif type != "constexpr":
            yield Parameter(name, int(value))

    def scratch(self, blocks: int) -> Any:
        """The memory for the tensor descriptors that a kernel makes itself."""
        if self.metadata.global_scratch_size == 0:
            return None
        size = blocks * self.metadata.global_scratch_size
        return _allocation._allocator.get()(size, self.metadata.global_scratch_align, 0)

    def __call__(self, x: int, y: int, z: int, stream: object, kernel: LoadedKernel, *rest: Any) -> None:
        _, launch_metadata, on_enter, on_exit, *arguments = rest
        metadata = self.metadata
        if stream:
            _device.refuse_streams("a launch on a stream of its own")
        grid = [ctypes.c_uint(extent).value for extent in (x * metadata.num_ctas, y, z)]
        descriptors = iter(getattr(metadata, "tensordesc_meta", None) or ())
        parameters = [
            parameter
            for (name, type), value in zip(self.signature, arguments)
            for parameter in self.parameters_for(name, type, value, descriptors)
        ]
        if on_enter is not None:
            on_enter(launch_metadata)
        if x * y * z > 0:
            parameters.append(pointer("scratch", self.scratch(x * y * z * metadata.num_ctas)))
            # In place of the profiler's memory.
            parameters.append(Parameter("", masked_value() if kernel.has_masked_loads else 0))
            self.launch(kernel, grid, parameters)
        if on_exit is not None:
            on_exit(launch_metadata)

    def launch(self, kernel: LoadedKernel, grid: Sequence[int], parameters: Sequence[Parameter]) -> None:
        metadata = self.metadata
        if len(parameters) != len(kernel.sizes):
            _engine.refuse(f"unsupported: {metadata.name} has {len(kernel.sizes)} parameters, not {len(parameters)}")
        if metadata.launch_pdl:
            _engine.note_unchecked("dependent-launch", "a kernel with launch_pdl started only after the one before it")
        memory = LaunchMemory(
            [(name, value) for name, value, _ in parameters if isinstance(value, View)],
            [value for _, value, _ in parameters[:-1] if isinstance(value, int)],
        )
        packed = []
        for (_, value, tensor_map), size in zip(parameters, kernel.sizes):
            if isinstance(value, bytes):
                packed.append(value.ljust(size, b"\0"))
                continue
            number = memory.address_of(value) if isinstance(value, View) else memory.translated(value)
            packed.append(tensor_map.encode(number) if tensor_map else (number % 256**size).to_bytes(size, "little"))
        block = (32 * metadata.num_warps, 1, 1)
        cluster = (metadata.num_ctas, 1, 1) if metadata.num_ctas != 1 else None
        with memory:
            _engine.launch(
                kernel.handle, grid, block, metadata.shared, cluster, bool(metadata.launch_cooperative_grid), packed
            )
