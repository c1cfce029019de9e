"""Checks on the arrays that reach the pruning kernels."""

import math
from typing import Any, NamedTuple

import numpy as np

from phylocrf.data.checks import refuse
from phylocrf.data.errors import InputError
from phylocrf.jit import lean_kernel

Shape = tuple[int | str, ...]  # an axis of any length is given by its name


class Extremes(NamedTuple):
    lowest: float
    highest: float  # infinite if any number is not finite
    least_positive: float


def number_array(
    name: str, value: Any, shape: Shape, least: float = -math.inf, most: float = math.inf
) -> np.ndarray:
    """`value` as contiguous float64, if it holds finite numbers in the range."""
    array = shaped_array(name, value, shape)
    check_range(name, array, least, most)
    return array


def shaped_array(name: str, value: Any, shape: Shape) -> np.ndarray:
    """`value` as contiguous float64, whatever its numbers are."""
    return _for_kernels(_array(name, value, "iuf", "numbers", shape), np.float64)


def check_range(name: str, array: np.ndarray, least: float, most: float) -> Extremes:
    found = Extremes(*_extremes(array.ravel()))
    if found.highest == math.inf:
        raise InputError(f"{name} must be finite, but has NaN or infinite values")
    if found.lowest < least or found.highest > most:
        raise InputError(f"the values of {name} must lie between {least:g} and {most:g}")
    return found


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


def _for_kernels(array: np.ndarray, dtype: type) -> np.ndarray:
    """A read-only or strided array would have the kernels compiled once more."""
    return array.astype(dtype, order="C", copy=not array.flags.writeable)


def state_codes(name: str, value: Any, species: int) -> np.ndarray:
    """`value` as contiguous (species, columns) bytes."""
    array = _array(name, value, "iu", "whole numbers", (species, "columns"))
    if array.dtype != np.uint8 and array.size and not 0 <= array.min() <= array.max() <= 255:
        raise InputError(f"the values of {name} must lie between 0 and 255")
    return _for_kernels(array, np.uint8)


def _array(name: str, value: Any, kinds: str, content: str, shape: Shape) -> np.ndarray:
    try:
        array = np.asarray(value)
    except (TypeError, ValueError):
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
