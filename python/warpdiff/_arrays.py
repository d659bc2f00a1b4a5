"""What NumPy's arrays and PyTorch's tensors have in common: a type of element, and a place in the host's memory."""

import contextlib
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from warpdiff import _engine

Array = Any  # a numpy.ndarray or a torch.Tensor

# NumPy, ml_dtypes and PyTorch name their types alike. These are the engine's names for them.
ENGINE_TYPE_NAMES = {
    **{name: name for name in ("bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")},
    "float16": "half",
    "bfloat16": "bfloat16",
    "float32": "float",
    "float64": "double",
    "float8_e4m3fn": "fp8 e4m3",
    "float8_e5m2": "fp8 e5m2",
}


class ElementType(NamedTuple):
    dtype: Any
    scalar: int  # the engine's number for it
    size: int
    is_torch: bool


known_types: dict[Any, ElementType] = {}


def element_type(dtype: Any, use: str) -> ElementType:
    """`use` is such as 'the draw "x"'. It is for the error, if the engine has no such type."""
    with contextlib.suppress(KeyError, TypeError):
        return known_types[dtype]
    is_torch = "torch" in sys.modules and isinstance(dtype, sys.modules["torch"].dtype)
    try:
        exact = dtype if is_torch else np.dtype(dtype)
    except (TypeError, ValueError):
        exact = None
    name = "" if exact is None or dtype is None else str(exact).removeprefix("torch.")
    if name not in ENGINE_TYPE_NAMES:
        _engine.refuse(
            f"{use} cannot have the dtype {name or repr(dtype)}: use a NumPy or torch dtype among "
            + ", ".join(ENGINE_TYPE_NAMES)
        )
    known_types[dtype] = ElementType(exact, _engine.SCALARS[ENGINE_TYPE_NAMES[name]], exact.itemsize, is_torch)
    return known_types[dtype]


def is_tensor(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def is_array(value: object) -> bool:
    return isinstance(value, np.ndarray) or is_tensor(value)


def plain_torch() -> contextlib.AbstractContextManager[object]:
    """Within it, PyTorch sees its tensors as they are: on the host."""
    guard: contextlib.AbstractContextManager[object] = sys.modules["torch"]._C.DisableTorchFunction()
    return guard


def from_bytes(contents: bytearray, type: ElementType) -> Array:
    """An array of one dimension that owns its memory."""
    if not type.is_torch:
        return np.frombuffer(contents, type.dtype).copy()
    torch = sys.modules["torch"]
    with plain_torch():
        return torch.frombuffer(contents, dtype=type.dtype).clone() if contents else torch.empty(0, dtype=type.dtype)


Layout = tuple[Sequence[int], Sequence[int], int]  # a shape, its strides and an offset, all in elements


def with_layout(storage: Array, layout: Layout) -> Array:
    shape, strides, offset = layout
    if isinstance(storage, np.ndarray):
        size = storage.itemsize
        return np.ndarray(shape, storage.dtype, storage.view(np.uint8), offset * size, [one * size for one in strides])
    with plain_torch():
        return storage.set_(storage.untyped_storage(), offset, shape, strides)


class View(NamedTuple):
    """Where an array lies. Its storage is the allocation that it shares with its views."""

    owner: object  # keeps the storage alive
    storage: int
    storage_size: int
    first: int  # the address of element (0, 0, ...)
    low: int  # of its lowest byte
    high: int  # just past its highest byte
    version: int = 0  # changes when PyTorch writes to the storage
    is_writable: bool = True
    may_hold_pointers: bool = False
    layout: Layout | None = None  # within the storage; None if that cannot describe it, as with a negative stride
    element_size: int = 1

    def is_same(self, other: "View") -> bool:
        return (self.low, self.layout, self.element_size) == (other.low, other.layout, other.element_size)


def address_of(array: np.ndarray[Any, Any]) -> int:
    address: int = array.__array_interface__["data"][0]
    return address


def span_of(array: np.ndarray[Any, Any]) -> tuple[int, int]:
    first = address_of(array)
    if array.flags.c_contiguous or array.size == 0:
        return first, first + array.nbytes
    reaches = [(size - 1) * stride for size, stride in zip(array.shape, array.strides)]
    return first + sum(min(one, 0) for one in reaches), first + sum(max(one, 0) for one in reaches) + array.itemsize


def view_of_ndarray(array: np.ndarray[Any, Any]) -> View:
    root = array
    base: object = array.base
    while base is not None:  # as_strided puts an object that is no array into this chain
        root = base if isinstance(base, np.ndarray) else root
        base = getattr(base, "base", None)
    low, high = span_of(array)
    begin, end = (low, high) if root is array else span_of(root)
    if not begin <= low <= high <= end:
        begin, end = low, high
    is_of_words = array.dtype.kind in "iu" and array.itemsize == 8
    first, size = address_of(array), array.itemsize
    layout = None
    if all(step >= 0 and step % size == 0 for step in (*array.strides, first - begin)):
        layout = array.shape, tuple(stride // size for stride in array.strides), (first - begin) // size
    return View(root, begin, end - begin, first, low, high, 0, root.flags.writeable, is_of_words, layout, size)


def view_of_tensor(tensor: Any) -> View:
    torch = sys.modules["torch"]
    with plain_torch():
        if not tensor.is_cpu or tensor.layout is not torch.strided:
            _engine.refuse(f"unsupported: a kernel gets a {tensor.layout} tensor on the device {tensor.device}")
        storage = tensor.untyped_storage()
        begin, size, count = storage.data_ptr(), storage.nbytes(), tensor.numel()
        if count != 0 and not tensor.is_contiguous():
            count = 1 + sum((extent - 1) * stride for extent, stride in zip(tensor.shape, tensor.stride()))
        element_size = tensor.element_size()
        first = begin + min(tensor.storage_offset() * element_size, size)
        end = min(first + count * element_size, begin + size)
        version = 0 if tensor.is_inference() else tensor._version
        is_of_words = tensor.dtype in (torch.int64, torch.uint64)
        layout = tuple(tensor.shape), tensor.stride(), tensor.storage_offset()
        return View(storage, begin, size, first, first, end, version, True, is_of_words, layout, element_size)


def view_of(array: Array) -> View:
    return view_of_ndarray(array) if isinstance(array, np.ndarray) else view_of_tensor(array)
