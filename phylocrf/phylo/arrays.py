"""Checks on the arrays that reach the pruning kernels."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np

from phylocrf.data.checks import refuse
from phylocrf.data.errors import InputError
from phylocrf.jit import lean_kernel

Shape = tuple[int | str, ...]  # an axis of any length is given by its name
Order = Literal["C", "K"]  # of an array in memory, as numpy names it

_MANY = 10_000  # numbers; numpy's vector loops are then worth their overhead


class Extremes(NamedTuple):
    lowest: float
    highest: float  # not finite if any number is NaN
    least_positive: float


def number_array(
    name: str, value: Any, shape: Shape, least: float = -math.inf, most: float = math.inf
) -> np.ndarray:
    """`value` as contiguous float64, if it holds finite numbers in the range."""
    array = shaped_array(name, value, shape)
    check_range(name, array, least, most)
    return array


def shaped_array(name: str, value: Any, shape: Shape, order: Order = "C") -> np.ndarray:
    """`value` as float64, whatever its numbers are. It is contiguous unless the order is "K"."""
    return _for_kernels(_array(name, value, "iuf", "numbers", shape), np.float64, order)


def check_range(name: str, array: np.ndarray, least: float, most: float) -> Extremes:
    found = _find_extremes(array.ravel("K"))
    if not (found.lowest > -math.inf and found.highest < math.inf):
        raise InputError(f"{name} must be finite, but has NaN or infinite values")
    if found.lowest < least or found.highest > most:
        raise InputError(f"the values of {name} must lie between {least:g} and {most:g}")
    return found


def _find_extremes(numbers: np.ndarray) -> Extremes:
    if len(numbers) > _MANY and (lowest := numbers.min()) > 0:
        return Extremes(lowest, numbers.max(), least_positive=lowest)
    return Extremes(*_extremes(numbers))


@lean_kernel
def _extremes(numbers: np.ndarray) -> tuple[float, float, float]:
    """Training checks small arrays so often that numpy's reductions would slow it down."""
    lowest = math.inf
    highest = -math.inf
    least_positive = math.inf
    for number in numbers:
        if not math.isfinite(number):
            return lowest, math.inf, least_positive
        if number < lowest:
            lowest = number
        if number > highest:
            highest = number
        if 0 < number < least_positive:
            least_positive = number
    return lowest, highest, least_positive


def _for_kernels(array: np.ndarray, dtype: type, order: Order = "C") -> np.ndarray:
    """A read-only or strided array would have the kernels compiled once more."""
    return array.astype(dtype, order=order, copy=not array.flags.writeable)


def state_codes(name: str, value: Any, species: int) -> np.ndarray:
    """`value` as contiguous (species, columns) bytes."""
    array = _array(name, value, "iu", "whole numbers", (species, "columns"))
    if array.dtype != np.uint8 and array.size and not 0 <= array.min() <= array.max() <= 255:
        raise InputError(f"the values of {name} must lie between 0 and 255")
    return _for_kernels(array, np.uint8)


def _array(name: str, value: Any, kinds: str, content: str, shape: Shape) -> np.ndarray:
    try:
        array = np.asarray(value)
    except TypeError, ValueError:
        raise refuse(name, f"an array of {content}", value) from None
    if array.dtype.kind not in kinds:
        raise refuse(name, f"an array of {content}", value)
    if array.shape != shape and not _fits(array.shape, shape):
        axes = ", ".join(map(str, shape))
        raise InputError(f"{name} must have the shape ({axes}), not {array.shape}")
    return array


def _fits(found: tuple[int, ...], wanted: Shape) -> bool:
    return len(found) == len(wanted) and all(
        isinstance(axis, str) or axis == length for length, axis in zip(found, wanted, strict=True)
    )
