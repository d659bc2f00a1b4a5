"""The decorator that registers a target."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, overload

if TYPE_CHECKING:
    from warpdiff._case import Case  # noqa: F401

Body = Callable[["Case"], object]
Example = Mapping[str, object] | str


@dataclass(frozen=True)
class Target:
    name: str
    body: Body
    checks_only: bool
    examples: Sequence[Example]


registered: list[Target] = []


@overload
def target(body: Body, *, name: str = ..., checks_only: bool = ..., examples: Sequence[Example] = ...) -> Body: ...


@overload
def target(*, name: str = ..., checks_only: bool = ..., examples: Sequence[Example] = ...) -> Callable[[Body], Body]:
    ...


def target(
    body: Body | None = None, *, name: str = "", checks_only: bool = False, examples: Sequence[Example] = ()
) -> Body | Callable[[Body], Body]:
    """Registers a function of one `Case` as a target.

    `name` replaces the function's name. With `checks_only`, the target compares nothing on purpose, and wants only
    warpdiff's checks, such as those for bounds and races. The search starts from `examples`, each of which gives values
    by the names of their draws.
    """

    def register(function: Body) -> Body:
        if not callable(function):
            raise TypeError(f"warpdiff.target takes a function, not {function!r}: give a name as name=...")
        registered.append(Target(name or getattr(function, "__name__", ""), function, checks_only, examples))
        return function

    return register if body is None else register(body)
