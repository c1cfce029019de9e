"""Checks on the arrays that callers pass. The kernels check no index and no value."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from phylocrf.data.checks import refuse
from phylocrf.data.errors import InputError

LARGEST_INDEX = int(np.iinfo(np.int32).max)
LARGEST_SCORE = 1e9
LARGEST_TOTAL = 1e11  # beyond this, a 64-bit sum of scores is rounded by more than 1e-5

Shape = tuple[int | None, ...]  # None stands for any size


class ScoreError(InputError, FloatingPointError):
    """Scores that define no distribution: NaN, too large, or with no possible labeling."""


def numbers(name: str, given: Any, shape: Shape) -> np.ndarray:
    """An array of 32-bit or 64-bit floats. One that is so already is not copied."""
    array = _array(name, given, "numbers", kinds="biuf")
    require_shape(name, array, shape)
    return array if array.dtype in (np.float32, np.float64) else array.astype(float)


def whole_numbers(
    name: str, given: Any, shape: Shape, least: int = 0, most: int = LARGEST_INDEX
) -> np.ndarray:
    """An array of signed integers from `least` to `most`."""
    array = _array(name, given, "whole numbers", kinds="iu")
    require_shape(name, array, shape)
    if array.size and not (least <= array.min() and array.max() <= most):
        stray = array[(array < least) | (array > most)][0]
        raise InputError(f"{name} must hold numbers from {least:,} to {most:,}, not {stray:,}")
    return array if array.dtype in (np.int32, np.int64) else array.astype(np.int64)


def flags(name: str, given: Any, shape: Shape) -> np.ndarray:
    """An array of booleans, for which 0 and 1 may stand."""
    array = _array(name, given, "true and false", kinds="biuf")
    require_shape(name, array, shape)
    if array.dtype != bool and not ((array == 0) | (array == 1)).all():
        raise InputError(f"{name} must hold only true and false, or 1 and 0")
    return array.astype(bool, copy=False)


def items(name: str, given: Any) -> list[Any]:
    """The members of a list, a string or the like."""
    is_scalar_array = isinstance(given, np.ndarray) and not given.ndim
    if not isinstance(given, Iterable) or is_scalar_array:
        raise refuse(name, "a list", given)
    return given.tolist() if isinstance(given, np.ndarray) else list(given)


def ordered_items(name: str, given: Any) -> list[Any]:
    """As `items`, where the order has a meaning."""
    if isinstance(given, set | frozenset | Mapping):
        raise refuse(name, "a list, in order", given)
    return items(name, given)


def frozen_copy(array: np.ndarray) -> np.ndarray:
    """A copy that nobody can change after it has been checked."""
    copy = array.copy()
    copy.flags.writeable = False
    return copy


def require_generator(random: Any) -> None:
    if not isinstance(random, np.random.Generator | np.random.RandomState):
        raise refuse("random", "a generator, such as numpy.random.default_rng(seed)", random)


def require_shape(name: str, array: np.ndarray, shape: Shape) -> None:
    if array.ndim == len(shape) and all(
        wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=True)
    ):
        return
    sizes = ", ".join("any" if size is None else str(size) for size in shape)
    comma = "," if len(shape) == 1 else ""
    raise InputError(f"{name} must have the shape ({sizes}{comma}), not {array.shape}")


def require_scores(name: str, scores: np.ndarray) -> None:
    """A score may be as low as -inf, which forbids, but neither NaN nor huge."""
    if scores.size and not scores.max() <= LARGEST_SCORE:
        cell = np.argwhere(~(scores <= LARGEST_SCORE))[0].tolist()
        raise ScoreError(
            f"{name}{cell} is {scores[tuple(cell)]:g};"
            f" a score must be a number of at most {LARGEST_SCORE:g}, or -inf to forbid"
        )


def require_path(score: float) -> None:
    """Refuse to describe a distribution whose log Z, or best score, is this."""
    if score == -np.inf:
        raise ScoreError("no labeling is possible: each breaks a rule or has a score of -inf")
    if not abs(score) <= LARGEST_TOTAL:
        raise ScoreError(f"labelings score about {score:g}, where rounding cannot tell them apart")


def _array(name: str, given: Any, contents: str, kinds: str) -> np.ndarray:
    try:
        array = np.asarray(given)
    except ValueError:
        raise refuse(name, f"an array of {contents}, with rows of one length", given) from None
    if not array.size and array.dtype.kind not in kinds:  # An empty list has no type of its own.
        return np.zeros(array.shape, int)
    if array.dtype.kind not in kinds or (array is not given and np.ma.is_masked(given)):
        raise refuse(name, f"an array of {contents}", given)
    return array
