"""Where a tensor seems to be.

Every tensor is really on the host. To the user's code it is on cuda:0, unless that code has asked for the CPU. A move
between the two copies, as it does on a machine with a GPU. A storage that is not on the GPU is marked, so the tensors
that PyTorch's C++ code makes, such as gradients, are on the GPU.
"""

import contextlib
import enum
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.utils._device
from torch import Tensor

from warpdiff import _engine, _memory

CUDA = torch.device("cuda", 0)
CPU = torch.device("cpu")

Arguments = tuple[Any, ...]
Keywords = dict[str, Any]


class Place(enum.IntEnum):
    """The result of an operation has the highest place among its operands."""

    UNNAMED = 0  # made without naming a device: kernels accept it, but a move to the GPU copies it
    HOST = 1
    GPU = 2


has_marked_any = False


def place_of(tensor: Tensor) -> Place:
    if not has_marked_any or tensor.layout is not torch.strided:
        return Place.GPU
    place: Place = getattr(tensor.untyped_storage(), "_warpdiff_place", Place.GPU)
    return place


def tensors_in(values: Any) -> Iterator[Tensor]:
    if isinstance(values, Tensor):
        yield values
    elif isinstance(values, (tuple, list)) and len(values) <= 1024:
        for value in values:
            yield from tensors_in(value)


def mark(results: Any, place: Place) -> None:
    global has_marked_any
    for tensor in tensors_in(results) if place is not Place.GPU else ():
        if tensor.layout is torch.strided:
            setattr(tensor.untyped_storage(), "_warpdiff_place", place)
            has_marked_any = True


def place_named(device: Any) -> Place | None:
    """None for a device of another kind, such as meta."""
    named = torch.device("cuda", device) if isinstance(device, int) else torch.device(device)
    if named.type == "cuda" and named.index not in (None, 0):
        _engine.refuse(f"unsupported: the device {named}, since a case has one GPU")
    return {"cuda": Place.GPU, "cpu": Place.HOST}.get(named.type)


def default_place() -> Place | None:
    chosen = torch.utils._device.CURRENT_DEVICE
    return Place.UNNAMED if chosen is None else place_named(chosen)


def moved(result: Tensor, source: Any, place: Place) -> Tensor:
    """`result` is what PyTorch made of `source` on the host, and may share its memory."""
    if not isinstance(source, Tensor):
        result = result.clone() if place is Place.GPU and not result.requires_grad else result
    elif place_of(source) is not place and result.untyped_storage() is source.untyped_storage():
        result = result.clone()
    mark(result, place)
    return result


def to(function: Any, arguments: Arguments, keywords: Keywords) -> Any:
    tensor, rest = arguments[0], list(arguments[1:])
    device = keywords.get("device")
    place = place_of(tensor)
    if rest and isinstance(rest[0], Tensor):
        place = place_of(rest[0])
    elif rest and isinstance(rest[0], (str, int, torch.device)):
        device = rest[0]
    if device is not None:
        named = place_named(device)
        if named is None:
            return function(*arguments, **keywords)
        place = named
        if "device" in keywords:
            keywords = {**keywords, "device": CPU}
        else:
            rest[0] = CPU
    return moved(function(tensor, *rest, **keywords), tensor, place)


def move_to(place: Place) -> Callable[[Any, Arguments, Keywords], Any]:
    def move(function: Any, arguments: Arguments, keywords: Keywords) -> Tensor:
        device = keywords.get("device", arguments[1] if len(arguments) > 1 else None)
        if device is not None and place is Place.GPU:
            place_named(device)  # which refuses a second GPU
        return moved(arguments[0].to(CPU), arguments[0], place)

    return move


def if_on_gpu(answer: object) -> Callable[[Any, Arguments, Keywords], Any]:
    def ask(function: Any, arguments: Arguments, keywords: Keywords) -> Any:
        return answer if arguments[0].is_cpu and place_of(arguments[0]) is not Place.HOST else function(*arguments)

    return ask


def data_ptr(function: Any, arguments: Arguments, keywords: Keywords) -> Any:
    storage = arguments[0].untyped_storage()
    _memory.exposed[storage.data_ptr()] = storage
    return function(*arguments)


def getter(name: str) -> Any:
    return getattr(Tensor, name).__get__


SPECIAL_FUNCTIONS: dict[Any, Callable[[Any, Arguments, Keywords], Any]] = {
    getter("device"): if_on_gpu(CUDA),
    getter("is_cuda"): if_on_gpu(True),
    getter("is_cpu"): if_on_gpu(False),
    Tensor.get_device: if_on_gpu(0),
    Tensor.data_ptr: data_ptr,
    Tensor.to: to,
    Tensor.type_as: to,
    Tensor.cuda: move_to(Place.GPU),
    Tensor.cpu: move_to(Place.HOST),
    Tensor.pin_memory: lambda function, arguments, keywords: moved(arguments[0].clone(), arguments[0], Place.UNNAMED),
    Tensor.record_stream: lambda function, arguments, keywords: None,
}
CONSTRUCTORS = frozenset([*torch.utils._device._device_constructors(), torch.normal, torch.randint])
CONVERSIONS = frozenset([torch.as_tensor, torch.asarray])
UNWRITTEN = frozenset(
    [torch.empty, torch.empty_like, torch.empty_strided, torch.empty_permuted]
) | {Tensor.new_empty, Tensor.new_empty_strided}


def call(function: Any, arguments: Arguments, keywords: Keywords) -> Any:
    place = None
    if keywords.get("device") is not None:
        place = place_named(keywords["device"])
    elif function in CONSTRUCTORS and not (arguments and isinstance(arguments[0], Tensor)):
        place = default_place()
    if place is not None:
        keywords = {**keywords, "device": CPU}
    if keywords.get("pin_memory"):
        keywords, place = {**keywords, "pin_memory": False}, Place.UNNAMED
    result = function(*arguments, **keywords)
    if place is not None and function in CONVERSIONS and arguments:
        return moved(result, arguments[0], place)
    if place is None and has_marked_any and isinstance(result, (Tensor, tuple, list)):
        place = max(map(place_of, tensors_in((arguments, tuple(keywords.values())))), default=None)
    if place is not None and "out" not in keywords:
        mark(result, place)
    if function in UNWRITTEN and result.is_cpu and result.layout is torch.strided and _engine.is_in_case():
        _memory.fill_with_poison(result)
    return result


class SeemsOnGpu(torch.overrides.TorchFunctionMode):
    def __torch_function__(
        self, function: Any, types: Any, arguments: Arguments = (), keywords: Keywords | None = None
    ) -> Any:
        return SPECIAL_FUNCTIONS.get(function, call)(function, arguments, keywords or {})


def seeming_on_gpu() -> contextlib.AbstractContextManager[object]:
    """For the user's code that PyTorch calls back. PyTorch switches a mode off while one of its functions runs."""
    is_on = any(isinstance(mode, SeemsOnGpu) for mode in torch.overrides._get_current_function_mode_stack())
    return contextlib.nullcontext() if is_on else SeemsOnGpu()


def check_argument(tensor: Tensor, name: str) -> None:
    """For a tensor that is passed to a kernel."""
    with torch._C.DisableTorchFunction():
        place = place_of(tensor) if tensor.numel() != 0 else Place.GPU
    if place is Place.HOST:
        raise ValueError(f"the pointer argument {name} is a CPU tensor, which a kernel cannot access")
    if place is Place.UNNAMED:
        _engine.note_unchecked(
            "host-tensor", 'a kernel got a tensor that was made without device="cuda", which a real launch refuses'
        )


def install() -> None:
    from_numpy = torch.from_numpy

    def from_numpy_without_device(array: Any) -> Tensor:
        tensor = from_numpy(array)
        with torch._C.DisableTorchFunction():
            mark(tensor, Place.UNNAMED)
        return tensor

    setattr(torch, "from_numpy", from_numpy_without_device)
    SeemsOnGpu().__enter__()
