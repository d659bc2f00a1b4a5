"""What a target gets."""

import math
from collections.abc import Sequence
from typing import Any

from warpdiff import _memory
from warpdiff._arrays import Array, element_type, from_bytes
from warpdiff._comparisons import Comparisons
from warpdiff._draws import Draws


class Case(Draws, Comparisons):
    """One run of a target.

    A failed comparison or assumption ends it with an exception that is no `Exception`, so do not catch `BaseException`.
    """

    def tensor(self, name: str, shape: Sequence[int], dtype: Any, low: Any = None, high: Any = None) -> Array:
        return self.array(name, math.prod(shape), dtype, low, high).reshape(shape)

    def output(self, name: str, shape: Sequence[int], dtype: Any) -> Array:
        type = element_type(dtype, name)
        array = from_bytes(bytearray(math.prod(shape) * type.size), type).reshape(shape)
        _memory.fill_with_poison(array, name)
        return array
