"""What CuPy's and Numba's functions give in place of an array on a GPU."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from warpdiff import _engine, _memory


class DeviceArray(np.ndarray[Any, Any]):
    """A NumPy array, with the methods by which both libraries copy to and from the host."""

    def get(self, stream: object = None, order: Any = "C", out: Any = None, blocking: bool = True) -> Any:
        if out is None:
            return np.array(self, order=order)
        out[...] = self
        return out

    def copy_to_host(self, ary: Any = None, stream: object = 0) -> Any:
        return self.get(order="K", out=ary)

    def set(self, array: Any, stream: object = None) -> None:
        self[...] = array

    copy_to_device = set


def on_device(result: Any) -> Any:
    """CuPy gives an array of no dimensions where NumPy gives a number."""
    if isinstance(result, tuple):
        return tuple(map(on_device, result))
    return np.asarray(result).view(DeviceArray) if isinstance(result, (np.ndarray, np.generic)) else result


def copied_to_device(array: Any, dtype: Any = None, order: Any = "K") -> Any:
    return on_device(np.array(array, dtype, order=order))


def giving_device_arrays(function: Callable[..., Any], is_unwritten: bool = False) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        result = function(*arguments, **keywords)
        if is_unwritten and _engine.is_in_case():
            _memory.fill_with_poison(result)
        return on_device(result)

    return call
