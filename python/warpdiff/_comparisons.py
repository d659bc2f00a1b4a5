"""The comparisons of a Case."""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from warpdiff import _engine
from warpdiff._arrays import address_of, element_type, is_tensor, plain_torch


class Tolerance(NamedTuple):
    """Two numbers agree if |actual - expected| <= abs + rel * |expected|, or if they are at most `ulps` steps apart.

    Finite numbers that do not agree still pass if the normalised mean squared error of all is at most `nmse`.
    """

    abs: float = 0
    rel: float = 0
    ulps: float = 0
    nmse: float = 0


class Side(NamedTuple):
    """Values in row-major order, without gaps."""

    owner: object
    for_engine: tuple[int, int, Sequence[int]]


def side_of(name: str, values: Any) -> Side:
    """An array that is in that order already is not copied, so the engine still knows which kernel wrote what."""
    use = f'the comparison "{name}"'
    if values is None:
        raise TypeError(f"{use} got None in place of values")
    if is_tensor(values):
        with plain_torch():
            tensor = values.detach().resolve_neg().contiguous()
            if not tensor.is_cpu:
                _engine.refuse(f"{use} got a tensor on the device {tensor.device}")
            return Side(tensor, (element_type(tensor.dtype, use).scalar, tensor.data_ptr(), tuple(tensor.shape)))
    if isinstance(values, (str, bytes, bytearray)):
        text = np.frombuffer(values.encode() if isinstance(values, str) else values, np.uint8)
        scalar = _engine.SCALARS["text" if isinstance(values, str) else "uint8"]
        return Side(text, (scalar, address_of(text), text.shape))
    try:
        array = np.asarray(values, order="C")
    except ValueError as failure:
        _engine.refuse(f"{use} needs numbers in the shape of an array: {failure}")
    return Side(array, (element_type(array.dtype, use).scalar, address_of(array), array.shape))


def sides_of_one_type(name: str, actual: Any, expected: Any) -> tuple[Side, Side]:
    """A list or a Python number has no type of its own, and takes that of the other side."""
    if isinstance(expected, (list, tuple, int, float)) and isinstance(actual, np.ndarray):
        expected = np.asarray(expected, actual.dtype)
    elif isinstance(expected, (list, tuple, int, float)) and is_tensor(actual):
        expected = actual.new_tensor(expected)
    sides = side_of(name, actual), side_of(name, expected)
    if sides[0].for_engine[0] != sides[1].for_engine[0]:
        _engine.refuse(f'the two sides of the comparison "{name}" must have one dtype')
    return sides


def usual_tolerance(dtype: Any) -> Tolerance:
    """What torch.testing.assert_close allows for results of that type. For fp8 it is one step of the type."""
    tolerance = Tolerance(*_engine.usual_tolerance(element_type(dtype, "a tolerance").scalar))
    if not any(tolerance):
        _engine.refuse(f"only floats have a usual tolerance, and {dtype} is none: use expect_equal")
    return tolerance


def tolerance_from(plain: Any, exact: Any, sum_of_terms: float, factor: float = 4, sum_dtype: Any = None) -> Tolerance:
    """Allows `factor` times the error of `plain`, a reference in the kernel's own precision, against `exact`.

    It also allows for one rounding of `sum_of_terms`: the largest sum of the terms' magnitudes in any result, or 0 if
    nothing can cancel.
    """
    sides = side_of("plain", plain), side_of("exact", exact)
    if sum_dtype is None:
        sum_dtype = np.float64 if sides[0].for_engine[0] == _engine.SCALARS["double"] else np.float32
    sum_type = element_type(sum_dtype, "a sum").scalar
    arrays = sides[0].for_engine, sides[1].for_engine
    return Tolerance(*_engine.tolerance_from(*arrays, float(sum_of_terms), sum_type, float(factor)))


class Comparisons:
    """Each takes a name, the actual values and the expected values. A failure ends the case.

    Values are NumPy arrays, torch tensors, numbers or lists of numbers, and the two sides need not be of one kind.
    """

    def expect(self, holds: object, what: str) -> None:
        """Unless `what` is a literal, the finding is identified by the line of this call."""
        caller = sys._getframe(1)
        _engine.expect(bool(holds), what, caller.f_code.co_filename, caller.f_lineno)

    def expect_equal(self, name: str, actual: Any, expected: Any) -> None:
        """Compares by value, so the dtypes may differ. NaN equals NaN."""
        sides = side_of(name, actual), side_of(name, expected)
        _engine.expect_equal(name, sides[0].for_engine, sides[1].for_engine)

    def expect_near(
        self,
        name: str,
        actual: Any,
        expected: Any,
        tolerance: Any = None,
        *,
        abs: float = 0,
        rel: float = 0,
        ulps: float = 0,
        nmse: float = 0,
    ) -> None:
        """The keywords are those of a Tolerance.

        In their place, `tolerance` may be a Tolerance, or an array with the absolute error that each element may have.
        """
        sides = side_of(name, actual), side_of(name, expected)
        parts = Tolerance(abs, rel, ulps, nmse)
        if tolerance is not None and any(parts):
            _engine.refuse(f'the comparison "{name}" has two tolerances')
        if tolerance is None or isinstance(tolerance, Tolerance):
            numbers = [float(part) for part in tolerance or parts]
            _engine.expect_near(name, sides[0].for_engine, sides[1].for_engine, numbers)
        else:
            bounds = side_of(name, tolerance)
            _engine.expect_within(name, sides[0].for_engine, sides[1].for_engine, bounds.for_engine)

    def expect_same_bits(self, name: str, actual: Any, expected: Any) -> None:
        """Compares bit patterns, so -0 differs from 0, and one NaN from another."""
        sides = sides_of_one_type(name, actual, expected)
        _engine.expect_same_bits(name, sides[0].for_engine, sides[1].for_engine)

    def expect_same_elements(self, name: str, actual: Any, expected: Any) -> None:
        """The elements are equal, in any order."""
        sides = sides_of_one_type(name, actual, expected)
        _engine.expect_same_elements(name, sides[0].for_engine, sides[1].for_engine)
