"""Runs the kernels of numba-cuda on warpdiff's device. Numba compiles them to PTX as it always does."""

import functools
import re
import sys
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

from warpdiff import _device, _engine
from warpdiff._arrays import is_tensor, plain_torch
from warpdiff._device_array import copied_to_device, giving_device_arrays
from warpdiff._kernels import Kernel, checked_view


def current_device() -> SimpleNamespace:
    return SimpleNamespace(
        id=0,
        compute_capability=_device.capability(),
        WARP_SIZE=32,
        MAX_THREADS_PER_BLOCK=_device.attribute("max_threads_per_block"),
        MAX_SHARED_MEMORY_PER_BLOCK=_device.attribute("shared_memory_per_block"),
    )


def plain_argument(value: Any) -> Any:
    if is_tensor(value):
        checked_view(value, "of a Numba kernel")
        with plain_torch():
            return value.detach().numpy()
    return np.asarray(value) if isinstance(value, np.ndarray) else value


def parameters_for(name: str, type: Any, value: Any) -> Iterator[tuple[str, Any]]:
    """What Numba's own launch passes for one argument."""
    types = sys.modules["numba.cuda"].types
    if isinstance(type, types.Array):
        for part in (None, None, value.size, value.itemsize, value, *value.shape, *value.strides):
            yield name, part
    elif isinstance(type, types.BaseTuple):
        for index, (its_type, element) in enumerate(zip(type, value)):
            yield from parameters_for(f"{name}[{index}]", its_type, element)
    elif isinstance(type, types.Complex):
        yield from parameters_for(name, type.underlying_float, value.real)
        yield from parameters_for(name, type.underlying_float, value.imag)
    elif isinstance(type, (types.Integer, types.Float, types.Boolean)):
        yield name, np.dtype(type.name).type(value)
    else:
        _engine.refuse(f"unsupported: the argument {name} of a Numba kernel has the type {type}")


@functools.cache
def loaded(compiled: Any) -> Kernel:
    if compiled.debug:
        _engine.refuse("unsupported: a Numba kernel with debug=True, which hands its exceptions to the host")
    # Numba's own name for it is long, and has a hash of Numba's settings.
    function = re.sub(r"\W", "_", compiled.py_func.__name__, flags=re.ASCII)
    name = f"_Z{len(function)}{function}v"

    def load() -> int:
        ptx = _engine.while_compiling(lambda: compiled._codelibrary.get_asm_str(cc=_device.capability()))
        module = _engine.load_module(ptx.replace(compiled.entry_name, name).encode(), "")
        return _engine.kernels_in(module)[name]

    return Kernel(name, load)


def compiled_for(dispatcher: Any, arguments: list[Any]) -> Any:
    types = tuple(dispatcher.typeof_pyval(argument) for argument in arguments)
    if types in dispatcher.overloads:
        return dispatcher.overloads[types]
    if dispatcher._can_compile:
        return _engine.while_compiling(lambda: dispatcher.compile(types))
    signatures = [compiled.signature for compiled in dispatcher.overloads.values()]
    best = dispatcher.typingctx.resolve_overload(dispatcher.py_func, signatures, types, {}, allow_ambiguous=False)
    if best is None:
        raise TypeError(f"No matching definition for argument type(s) {', '.join(map(str, types))}")
    return dispatcher.overloads[best.args]


def configure(dispatcher: Any, griddim: Any, blockdim: Any, stream: Any = 0, sharedmem: int = 0) -> Callable[..., None]:
    if stream:
        _device.refuse_streams("a launch on a stream of its own")

    def launch(*given: Any) -> None:
        arguments = [plain_argument(argument) for argument in given]
        compiled = compiled_for(dispatcher, arguments)
        described = zip(dispatcher.py_func.__code__.co_varnames, compiled.argument_types, arguments)
        parameters = [parameter for one in described for parameter in parameters_for(*one)]
        loaded(compiled).launch(
            griddim,
            blockdim,
            [value for _, value in parameters],
            shared_bytes=sharedmem,
            cooperative=bool(compiled.cooperative),
            names=[name for name, _ in parameters],
        )

    return launch


def launch_for_all(for_all: Any, *arguments: Any) -> None:
    block = for_all.thread_per_block or _device.attribute("max_threads_per_block") // 4
    if for_all.ntasks != 0:
        configure(for_all.dispatcher, -(-for_all.ntasks // block), block, for_all.stream, for_all.sharedmem)(*arguments)


def add_line_information(dispatcher_class: Any) -> None:
    initialise = dispatcher_class.__init__

    def with_lines(dispatcher: Any, function: Any, targetoptions: dict[str, Any], *rest: Any, **more: Any) -> None:
        initialise(dispatcher, function, {**targetoptions, "lineinfo": not targetoptions.get("debug")}, *rest, **more)

    dispatcher_class.__init__ = with_lines
    dispatcher_class.enable_caching = lambda dispatcher: None  # its cache holds cubins


def install() -> None:
    cuda = sys.modules["numba.cuda"]
    if getattr(cuda, "implementation", None) != "NVIDIA" or not hasattr(cuda, "types"):
        _engine.refuse("unsupported: this numba.cuda; install numba-cuda 0.30 or later, and do not use its simulator")
    dispatcher = sys.modules["numba.cuda.dispatcher"]
    for module in (cuda, dispatcher, sys.modules["numba.cuda.compiler"]):
        setattr(module, "get_current_device", current_device)
    sys.modules["numba.cuda.codegen"].CUDACodeLibrary._ensure_cc = lambda library, cc: cc or _device.capability()
    dispatcher._Kernel.bind = lambda kernel: None
    dispatcher.CUDADispatcher.configure = configure
    dispatcher.ForAll.__call__ = launch_for_all
    add_line_information(dispatcher.CUDADispatcher)
    empty = giving_device_arrays(np.empty, is_unwritten=True)
    replacements = {
        "is_available": lambda: True,
        "synchronize": lambda: None,
        "default_stream": lambda: 0,
        "stream": lambda: _device.refuse_streams("numba.cuda.stream"),
        "to_device": lambda array, stream=0: copied_to_device(array),
        "as_cuda_array": lambda array, sync=True: plain_argument(array),
        "device_array": lambda shape, dtype=np.float64, order="C", stream=0: empty(shape, dtype, order),
        "device_array_like": lambda array, stream=0: giving_device_arrays(np.empty_like, is_unwritten=True)(array),
    }
    for name, replacement in replacements.items():
        setattr(cuda, name, replacement)
