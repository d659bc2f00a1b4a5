"""Answers the questions of torch.cuda for warpdiff's device, and refuses what is not modelled."""

import contextlib
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any, NoReturn

import torch

from warpdiff import _device, _engine
from warpdiff._torch.placement import CUDA, place_named


def is_asked_by_torch() -> bool:
    """PyTorch's own code must go on as on a machine without a GPU, or it would use the real one."""
    return str(sys._getframe(2).f_globals.get("__name__")).startswith("torch.")


def is_available() -> bool:
    return not is_asked_by_torch()


def device_count() -> int:
    return 0 if is_asked_by_torch() else 1


def current_accelerator(check_available: bool = False) -> Any:
    return None if is_asked_by_torch() else torch.device("cuda")


def nothing(*arguments: object, **keywords: object) -> None:
    pass


def answer(value: Callable[[], object]) -> Callable[..., object]:
    return lambda *arguments, **keywords: value()


def replace(module: object, name: str, replacement: Any) -> None:
    """Each name gets an object of its own, since torch._dynamo fails to import if two functions are the same."""
    if isinstance(replacement, FunctionType):
        replacement = FunctionType(
            replacement.__code__, replacement.__globals__, name, replacement.__defaults__, replacement.__closure__
        )
    setattr(module, name, replacement)


class DefaultStream:
    """Each launch has finished when it returns, so there is nothing to wait for."""

    cuda_stream = 0
    device = CUDA
    synchronize = wait_event = wait_stream = nothing

    def query(self) -> bool:
        return True

    def record_event(self, event: "Event | None" = None) -> "Event":
        return event or Event()


class Event:
    __init__ = record = wait = synchronize = nothing

    def query(self) -> bool:
        return True

    def elapsed_time(self, other: object) -> NoReturn:
        _engine.refuse("unsupported: timing a kernel with torch.cuda.Event")


STREAM = DefaultStream()


def use_stream(stream: object) -> contextlib.AbstractContextManager[None]:
    if stream is not None and stream is not STREAM:
        _device.refuse_streams("a stream other than the current one")
    return contextlib.nullcontext()


class UseDevice(contextlib.nullcontext[None]):
    def __init__(self, device: Any) -> None:
        super().__init__()
        if device is not None and device != -1:
            place_named(device)


def refused_class(name: str) -> type:
    def refuse(*arguments: object, **keywords: object) -> NoReturn:
        _device.refuse_streams(f"torch.cuda.{name}")

    return type(name, (), {"__new__": refuse})


def refuse_real_gpu() -> NoReturn:
    caller = sys._getframe(1).f_code.co_name
    _engine.refuse(f"unsupported: PyTorch needs a real GPU for {caller}, and a target's tensors live on the host")


def refuse_autocast() -> None:
    """It would be ignored, and the reference and the kernel would get other dtypes than on a GPU."""
    initialise = torch.autocast.__init__
    enter = torch.autocast.__enter__

    def remember(self: Any, device_type: str, dtype: Any = None, enabled: bool = True, *rest: Any, **more: Any) -> None:
        self._warpdiff_is_refused = device_type == "cuda" and enabled
        initialise(self, device_type, dtype, enabled and device_type != "cuda", *rest, **more)

    def enter_unless_refused(self: Any) -> Any:
        if getattr(self, "_warpdiff_is_refused", False):
            _engine.refuse('unsupported: torch.autocast("cuda"); convert the tensors yourself')
        return enter(self)

    setattr(torch.autocast, "__init__", remember)
    setattr(torch.autocast, "__enter__", enter_unless_refused)


def install() -> None:
    properties = _device.Properties()
    replacements = {
        "is_available": is_available,
        "device_count": device_count,
        "current_device": answer(lambda: 0),
        "set_device": lambda device: nothing(UseDevice(device)),
        "device": UseDevice,
        "device_of": answer(contextlib.nullcontext),
        "get_device_capability": answer(_device.capability),
        "get_device_name": answer(lambda: properties.name),
        "get_device_properties": answer(lambda: properties),
        "mem_get_info": answer(lambda: (properties.total_memory, properties.total_memory)),
        "is_bf16_supported": answer(lambda: _device.architecture() >= 80),
        "current_stream": answer(lambda: STREAM),
        "default_stream": answer(lambda: STREAM),
        "is_current_stream_capturing": answer(lambda: False),
        "stream": use_stream,
        "set_stream": use_stream,
        "Event": Event,
        "_lazy_init": refuse_real_gpu,
        **{name: nothing for name in ("init", "synchronize", "empty_cache", "manual_seed", "manual_seed_all")},
        **{name: refused_class(name) for name in ("Stream", "ExternalStream", "CUDAGraph")},
    }
    for name, replacement in replacements.items():
        replace(torch.cuda, name, replacement)
    for name in ("is_available", "device_count", "current_stream", "set_stream", "synchronize", "empty_cache"):
        replace(torch.accelerator, name, replacements[name])
    replace(torch.accelerator, "current_accelerator", current_accelerator)
    replace(torch.accelerator, "current_device_index", answer(lambda: 0))
    replace(torch._C, "_cuda_getCurrentRawStream", answer(lambda: 0))
    for name in ("range_push", "range_pop", "mark"):
        replace(torch.cuda.nvtx, name, nothing)
    refuse_autocast()
