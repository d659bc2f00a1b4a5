"""What a target gets."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from warpdiff import _engine, _memory
from warpdiff._arrays import Array, ElementType, Layout, element_type, from_bytes, with_layout
from warpdiff._comparisons import Comparisons
from warpdiff._draws import Draws, RangeOptions, ranged_draw, whole_number
from warpdiff.layouts import Layouts, broadcast, contiguous

if TYPE_CHECKING:
    from typing_extensions import Unpack

Shape = int | Iterable[int]


def draw_layout(name: str, shape: Shape, allowed: Layouts, type: ElementType) -> tuple[Layout, int]:
    """Also returns how many elements its storage has."""
    if not isinstance(allowed, Layouts):
        _engine.refuse(f'the tensor "{name}" needs some of warpdiff.layouts, not {allowed!r}')
    extents = [whole_number(name, extent) for extent in (shape if isinstance(shape, Iterable) else [shape])]
    return _engine.draw_layout(name, extents, allowed, type.size)


class Case(Draws, Comparisons):
    """One run of a target.

    A failed comparison or assumption ends it with an exception that is no `Exception`, so do not catch `BaseException`.
    """

    def tensor(
        self,
        name: str,
        shape: Shape,
        dtype: Any,
        low: float | None = None,
        high: float | None = None,
        layouts: Layouts = contiguous,
        **options: "Unpack[RangeOptions]",
    ) -> Array:
        """A torch tensor for a torch dtype, and a NumPy array for any other.

        The search varies its strides and offset among `layouts`. The gaps between its elements hold poison.
        """
        draw, type = ranged_draw(name, dtype, low, high, options)
        layout, _ = draw_layout(name, shape, layouts, type)
        tensor = with_layout(from_bytes(draw.tensor(layout), type), layout)
        _memory.name_array(tensor, name)
        return tensor

    def output_tensor(self, name: str, shape: Shape, dtype: Any, layouts: Layouts = contiguous) -> Array:
        """A tensor that holds poison, and counts as unwritten. Its layout is drawn, and is never broadcast."""
        type = element_type(dtype, f'the output "{name}"')
        layout, size = draw_layout(name, shape, layouts.without(broadcast), type)
        tensor = with_layout(from_bytes(bytearray(size * type.size), type), layout)
        _memory.fill_with_poison(tensor, name)
        return tensor

    output = output_tensor
