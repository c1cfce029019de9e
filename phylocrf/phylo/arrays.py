"""Checks on the arrays that reach the pruning kernels."""

import math
from typing import Any

import numpy as np

from phylocrf.data.checks import refuse
from phylocrf.data.errors import InputError

Shape = tuple[int | str, ...]  # an axis of any length is given by its name


def number_array(
    name: str, value: Any, shape: Shape, least: float = -math.inf, most: float = math.inf
) -> np.ndarray:
    """`value` as contiguous float64, if it holds finite numbers in the range."""
    array = np.require(_array(name, value, "iuf", "numbers", shape), float, ["C", "W"])
    if array.size:
        lowest = array.min()
        highest = array.max()
        if not (math.isfinite(lowest) and math.isfinite(highest)):
            raise InputError(f"{name} must be finite, but has NaN or infinite values")
        if lowest < least or highest > most:
            raise InputError(f"the values of {name} must lie between {least:g} and {most:g}")
    return array


def state_codes(name: str, value: Any, species: int) -> np.ndarray:
    """`value` as contiguous (species, columns) bytes."""
    array = _array(name, value, "iu", "whole numbers", (species, "columns"))
    if array.dtype != np.uint8 and array.size and not 0 <= array.min() <= array.max() <= 255:
        raise InputError(f"the values of {name} must lie between 0 and 255")
    return np.require(array, np.uint8, ["C", "W"])


def _array(name: str, value: Any, kinds: str, content: str, shape: Shape) -> np.ndarray:
    try:
        array = np.asarray(value)
    except (TypeError, ValueError):
        raise refuse(name, f"an array of {content}", value) from None
    if array.dtype.kind not in kinds:
        raise refuse(name, f"an array of {content}", value)
    fits = array.ndim == len(shape) and all(
        isinstance(wanted, str) or wanted == found
        for wanted, found in zip(shape, array.shape, strict=True)
    )
    if not fits:
        axes = ", ".join(map(str, shape))
        raise InputError(f"{name} must have the shape ({axes}), not {array.shape}")
    return array
