"""The draws of a Case, apart from tensors. Ranges are inclusive."""

import builtins
import enum
import numbers
import operator
import re
import struct
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar

from warpdiff import _engine, _memory
from warpdiff._arrays import Array, ElementType, element_type, from_bytes

if TYPE_CHECKING:
    from typing_extensions import Unpack

Option = TypeVar("Option")
Size = int | tuple[int, int] | range  # an exact count, the least and the most, or a range whose step is a multiple

TEXT = _engine.SCALARS["text"]


def whole_number(name: str, number: Any) -> int:
    if not hasattr(number, "__index__") or not -(1 << 63) <= operator.index(number) < 1 << 63:
        _engine.refuse(f'the draw "{name}" needs a whole number of at most 63 bits for a size, not {number!r}')
    return operator.index(number)


def size_range(name: str, size: Size) -> tuple[int, int, int]:
    if isinstance(size, range):
        if size.step < 1 or size.start % size.step != 0:
            _engine.refuse(f'the draw "{name}" has the sizes {size}, which are not the multiples of one number')
        return size.start, size.stop - 1, size.step
    ends = size if isinstance(size, (tuple, list)) else (size, size)
    if len(ends) != 2:
        _engine.refuse(f'the draw "{name}" needs a count, or the least and the most, not {size!r}')
    return whole_number(name, ends[0]), whole_number(name, ends[1]), 1


def plain_number(name: str, number: Any) -> float:
    if isinstance(number, numbers.Integral):
        return int(number)
    if not hasattr(number, "__float__"):
        _engine.refuse(f'the draw "{name}" needs a number for its range, not {number!r}')
    return float(number)


class RangeOptions(TypedDict, total=False):
    """What any draw of numbers may have besides its range."""

    specials: Iterable[float]  # values outside the range that may be drawn too
    denormals: bool  # False leaves out denormal floats, but not zero
    least_magnitude: float  # leaves out every float that is nearer to zero, and zero itself


def ranged_draw(name: str, dtype: Any, low: Any, high: Any, options: RangeOptions) -> tuple[_engine.Draw, ElementType]:
    type = element_type(dtype, f'the draw "{name}"')
    for unknown in options.keys() - RangeOptions.__optional_keys__:
        _engine.refuse(f'the draw "{name}" has no option {unknown}')
    draw = _engine.Draw(name, type.scalar)
    specials = [plain_number(name, one) for one in options.get("specials", ())]
    if low is not None or high is not None or specials:
        draw.set_range(plain_number(name, low), plain_number(name, high), specials)
    if not options.get("denormals", True) or options.get("least_magnitude"):
        draw.set_least_magnitude(not options.get("denormals", True), float(options.get("least_magnitude", 0)))
    return draw, type


def saved_form(option: object) -> tuple[int, builtins.bytes]:
    """What a saved input holds of an option, so that it still finds the option when others are added."""
    if isinstance(option, enum.Enum):
        return TEXT, option.name.encode()
    if isinstance(option, bool):
        return _engine.SCALARS["bool"], builtins.bytes([option])
    if isinstance(option, numbers.Integral) and -(1 << 63) <= int(option) < 1 << 63:
        return _engine.SCALARS["int64"], struct.pack("q", option)
    if isinstance(option, float):
        return _engine.SCALARS["double"], struct.pack("d", option)
    text = option if isinstance(option, str) else getattr(option, "__name__", None) or repr(option)
    return TEXT, re.sub(r" at 0x[0-9a-f]+", "", str(text)).encode()


def pick(name: str, options: Iterable[Option]) -> Option:
    listed = list(options)
    return listed[_engine.draw_pick(name, [saved_form(option) for option in listed])]


class Draws:
    def __init__(self) -> None:
        self._tokens: list[builtins.bytes] = []

    def value(
        self, name: str, dtype: Any = None, low: Any = None, high: Any = None, **options: "Unpack[RangeOptions]"
    ) -> Any:
        """A Python int, float or bool that the dtype can hold: in the range, or one of `specials`.

        `t.value("k", 1, 9)` takes its type, int or float, from the range.
        """
        if isinstance(dtype, numbers.Real):
            dtype, low, high = None, dtype, high if low is None else low
        if dtype is None:
            dtype = int if isinstance(low, numbers.Integral) and isinstance(high, numbers.Integral) else float
        return ranged_draw(name, dtype, low, high, options)[0].value()

    def size(self, name: str, low: Size, high: int | None = None, *, multiple_of: int = 1) -> int:
        """A count: mostly small, often next to a round number, sometimes the largest."""
        least, most, step = size_range(name, low if high is None else (whole_number(name, low), high))
        return _engine.draw_size(name, least, most, step * whole_number(name, multiple_of))

    def pick(self, name: str, options: Iterable[Option]) -> Option:
        """One of the options, which may be any objects. The first is the simplest."""
        return pick(name, options)

    def array(
        self,
        name: str,
        size: Size,
        dtype: Any,
        low: float | None = None,
        high: float | None = None,
        *,
        sorted: bool = False,
        distinct: bool = False,
        **options: "Unpack[RangeOptions]",
    ) -> Array:
        """An array of one dimension, whose size is drawn with it. A torch dtype gives a tensor."""
        draw, type = ranged_draw(name, dtype, low, high, options)
        draw.set_order(sorted, distinct)
        array = from_bytes(draw.array(*size_range(name, size)), type)
        _memory.name_array(array, name)
        return array

    def arrays(
        self,
        name: str,
        count: Size,
        size: Size,
        dtype: Any,
        low: float | None = None,
        high: float | None = None,
        **options: "Unpack[RangeOptions]",
    ) -> list[Array]:
        """`count` arrays, each with a size of its own."""
        draw, type = ranged_draw(name, dtype, low, high, options)
        return [from_bytes(row, type) for row in draw.arrays(*size_range(name, count), *size_range(name, size))]

    def bytes(self, name: str, size: Size) -> builtins.bytes:
        draw = _engine.Draw(name, _engine.SCALARS["uint8"])
        draw.set_tokens(self._tokens)
        return builtins.bytes(draw.array(*size_range(name, size)))

    def string(self, name: str, size: Size, alphabet: str | None = None) -> str:
        """Of any Unicode characters, or of those in an alphabet of ASCII characters."""
        draw = _engine.Draw(name, _engine.SCALARS["character"] if alphabet is None else TEXT)
        if alphabet is not None:
            if not alphabet.isascii():
                _engine.refuse(f'the alphabet of the draw "{name}" may have only ASCII characters')
            draw.set_alphabet(alphabet.encode())
        draw.set_tokens(self._tokens)
        return draw.array(*size_range(name, size)).decode()

    def dictionary(self, tokens: Sequence[str | builtins.bytes]) -> None:
        """Tokens that the search writes into the strings and bytes that are drawn after this call."""
        self._tokens = [token.encode() if isinstance(token, str) else token for token in tokens]

    def assume(self, holds: object) -> None:
        """Discards the case unless `holds`."""
        if not holds:
            _engine.discard()
