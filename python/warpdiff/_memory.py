"""Gives kernels the host's arrays.

An array's storage gets a copy on the device when a case first passes it to a kernel. Before each launch the copy takes
what the host has changed, and afterwards the host takes the copy. So the host always has the truth, and the copy adds
what only the simulator knows: which bytes are unwritten, and which came from a bad load.
"""

import ctypes
import weakref
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from warpdiff import _engine
from warpdiff._arrays import Array, View, view_of

# Compilers specialise on this alignment, so an address on the device keeps the host's remainder.
ALIGNMENT = 16

# Host code often writes these bytes itself. While one is the poison, memory that holds it may well have been written.
COMMON_BYTES = (0x00, 0xFF)


@dataclass
class Origin:
    """What the case knows of a storage that it has seen being made."""

    view: View
    name: str
    is_unwritten: bool


class DeviceCopy:
    def __init__(self, host: int, size: int, name: str) -> None:
        self.host = host
        self.size = size
        self.owners: list[object] = []  # while they live, no other array gets these addresses
        self.contents: bytes | None = None  # what the device holds, if that is known
        self.version = 0
        origin = origins.get(host)
        if origin is not None and origin.view.storage_size != size:
            origin = None
        self.name = origin.name if origin is not None and origin.name else name
        self.drawn = origin.view if origin is not None and origin.name else None  # its gaps hold poison
        self.lead = host % ALIGNMENT
        self.allocation = _engine.allocate(self.name, self.lead + size)
        if origin is not None and origin.is_unwritten:
            self.contents, self.version = bytes([_engine.poison()]) * size, origin.view.version

    def on_device(self, host: int) -> int:
        return self.allocation + self.lead + host - self.host

    def take_changes(self, version: int) -> None:
        is_unchanged = version == self.version and ctypes.string_at(self.host, self.size) == self.contents
        if self.size != 0 and (not is_unchanged or _engine.poison() in COMMON_BYTES):
            self.upload()
        self.version = version

    def upload(self) -> None:
        if self.drawn is not None and self.drawn.layout is not None:
            _engine.upload_elements(self.on_device(self.host), self.host, self.drawn.layout, self.drawn.element_size)
        else:
            _engine.upload(self.on_device(self.host), self.host, self.size)

    def is_drawn(self, view: View) -> bool:
        return self.drawn is not None and view.is_same(self.drawn)

    def limit_to(self, views: Sequence[tuple[str, View]]) -> None:
        """The next kernel may touch only what lies between the first and the last element of one of these views.

        If there is only one, it may not store between the elements either.
        """
        views = [(self.name if self.is_drawn(view) else name, view) for name, view in views]
        parts: list[tuple[int, int, str]] = []
        for name, view in sorted(views, key=lambda named: named[1].low):
            if parts and view.low < parts[-1][1]:
                parts[-1] = (parts[-1][0], max(parts[-1][1], view.high), parts[-1][2])
            else:
                parts.append((view.low, view.high, name))
        if len(parts) == 1 and parts[0][1] - parts[0][0] == self.size:
            parts = [(*parts[0][:2], self.name)] if self.lead != 0 else []
        bounds = [(self.on_device(low), high - low, name) for low, high, name in parts]
        _engine.set_bounds(self.allocation, self.lead + self.size, bounds)
        name, first = views[0]
        is_alone = all(view.is_same(first) for _, view in views) and (first.storage, self.lead) == (self.host, 0)
        if is_alone and first.layout is not None and first.layout[0] and first.high > first.low:
            name = name if parts else self.name
            _engine.add_tensor(name, self.allocation, self.size, first.layout, first.element_size)

    def give_back(self, view: View) -> None:
        if self.size != 0:
            _engine.download(self.host, self.on_device(self.host), self.size)
            self.contents = ctypes.string_at(self.host, self.size)
            if self.is_drawn(view):
                _engine.check_gaps(self.allocation, self.host)


# These two last for one case.
origins: dict[int, Origin] = {}  # by the storage's address
copies: dict[tuple[int, int], DeviceCopy] = {}  # by its address and its size

# PyTorch's storages whose addresses some code has asked for, and may have put into a table of pointers.
exposed: "weakref.WeakValueDictionary[int, Any]" = weakref.WeakValueDictionary()


def forget_case() -> None:
    origins.clear()
    copies.clear()


def name_array(array: Array, name: str) -> None:
    view = view_of(array)
    origins[view.storage] = Origin(view, name, is_unwritten=False)


def fill_with_poison(array: Array, name: str = "") -> None:
    """For an array that has just been made. Its whole storage then counts as unwritten."""
    view = view_of(array)
    if view.storage_size != 0:
        ctypes.memset(view.storage, _engine.poison_for_host(), view.storage_size)
        origins[view.storage] = Origin(view, name, is_unwritten=True)


def words_of(view: View) -> np.ndarray[Any, np.dtype[np.uint64]]:
    return np.frombuffer((ctypes.c_char * (view.high - view.low)).from_address(view.low), np.uint64)


def exposed_views() -> list[View]:
    ranges = [(storage, storage.data_ptr(), storage.nbytes()) for storage in exposed.values()]
    return [View(storage, begin, size, begin, begin, begin + size) for storage, begin, size in ranges if size != 0]


class LaunchMemory:
    """The memory of one launch. Within a `with` block, the device has it.

    `views` are the arguments that are arrays, with their parameters' names. An address from `data_ptr()` counts as its
    whole storage, if it is among `integers` or in one of those arrays.
    """

    def __init__(self, views: Sequence[tuple[str, View]], integers: Iterable[int] = ()) -> None:
        self.views = list(views)
        self.pointed_to: list[View] = []
        self.tables: list[tuple[Any, Any, Any]] = []  # an array's words, the places of its pointers, and those pointers
        large = [one for one in integers if 1 << 32 <= one < 1 << 63]
        if exposed and (large or any(view.may_hold_pointers for _, view in views)):
            self.follow_pointers(np.array(large, np.uint64))
        self.groups = [(self.copy_of(group), group) for group in self.group_by_storage()]

    def follow_pointers(self, integers: np.ndarray[Any, np.dtype[np.uint64]]) -> None:
        tables = {(view.low, view.high): view for _, view in self.views if view.may_hold_pointers}.values()
        candidates = exposed_views()
        for words in [integers, *(words_of(view) for view in tables if view.high > view.low)]:
            if words.size == 0 or words.max() < 1 << 20:
                continue
            is_pointer = np.zeros(words.shape, bool)
            for view in candidates:
                is_inside = (words >= view.low) & (words < view.high)
                if is_inside.any():
                    is_pointer |= is_inside
                    self.pointed_to.append(view)
            if words is not integers and is_pointer.any():
                self.tables.append((words, is_pointer, words[is_pointer]))
        self.views += [("pointed_to", view) for view in self.pointed_to]

    def group_by_storage(self) -> list[list[tuple[str, View]]]:
        """Storages overlap if one library has wrapped a part of another's array."""
        groups: list[list[tuple[str, View]]] = []
        end = 0
        for name, view in sorted(self.views, key=lambda named: named[1].storage):
            if view.storage >= end:
                groups.append([])
            groups[-1].append((name, view))
            end = max(end, view.storage + view.storage_size)
        # A device's addresses must not depend on the host's, so they are handed out in the order of the arguments.
        order = {id(view): index for index, (_, view) in enumerate(self.views)}
        return sorted(groups, key=lambda group: min(order[id(view)] for _, view in group))

    @staticmethod
    def copy_of(group: Sequence[tuple[str, View]]) -> DeviceCopy:
        name, first = group[0]
        size = max(view.storage + view.storage_size for _, view in group) - first.storage
        if size == 0:
            return DeviceCopy(first.storage, 0, name)
        copy = copies.get((first.storage, size))
        if copy is None:
            copy = copies[first.storage, size] = DeviceCopy(first.storage, size, name)
            copy.owners = [view.owner for _, view in group]
        return copy

    def address_of(self, view: View) -> int:
        """On the device, of the element (0, 0, ...) of one of the launch's views."""
        return next(copy for copy, group in self.groups if any(one is view for _, one in group)).on_device(view.first)

    def translated(self, integer: int) -> int:
        for view in self.pointed_to:
            if view.low <= integer < view.high:
                return self.address_of(view) + integer - view.first
        return integer

    def __enter__(self) -> None:
        for words, places, pointers in self.tables:
            words[places] = [self.translated(int(pointer)) for pointer in pointers]
        for copy, group in self.groups:
            copy.take_changes(max(view.version for _, view in group))
            copy.limit_to(group)

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            for copy, group in self.groups:
                if failure is None and any(view.is_writable for _, view in group):
                    copy.give_back(group[0][1])
        finally:
            _engine.forget_tensors()
            for words, places, pointers in self.tables:
                words[places] = pointers
