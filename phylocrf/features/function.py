"""Turning a plain function of the window into a feature."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from phylocrf.crf.potentials import Potentials
from phylocrf.data import checks
from phylocrf.data.errors import InputError
from phylocrf.data.window import Window
from phylocrf.features.base import Arrays, Feature, Parameter
from phylocrf.features.view import View

_LARGEST_VALUE = 1e15  # its square and its sums must still fit the 32-bit floats of content


def feature(function: Callable[[Window], np.ndarray]) -> type[Feature]:
    """Make a feature of a function. Each class of positions learns one weight for it.

    Use it as a decorator. Recipes know the feature by the function's name or, if a built-in
    feature has that name, by `user:` and the name.

    :param function: Takes a `Window`, read from 5' to 3', and returns a finite number for each
        of its positions.
    :return: A subclass of `Feature`, whose option `scale` is the width of its weights' prior.
    :raises InputError: If `function` is not a function with a name. Training and prediction
        raise it if the function returns anything but one finite number for each position.
    """
    if not (callable(function) and getattr(function, "__name__", "").isidentifier()):
        raise checks.refuse("a feature", "a function with a name, as def makes", function)

    @dataclass(frozen=True, eq=False)
    class Weighted(Feature):
        # Under the function's own module and name, cluster workers can find the class.
        __module__ = function.__module__
        __qualname__ = getattr(function, "__qualname__", function.__name__)

        scale: float = 0.05

        name = function.__name__

        def parameters(self) -> dict[str, Parameter]:
            scored_classes = len(self.setting.layout.classes) - 1
            return {"weight": Parameter(np.zeros(scored_classes), self.scale)}

        def prepare(self, view: View) -> np.ndarray:
            return _checked_values(function.__name__, function(view.window), len(view))

        def forward(self, tables: Arrays, inputs: np.ndarray, potentials: Potentials) -> None:
            potentials.content[1:] += np.outer(tables["weight"], inputs)

        def backward(
            self, tables: Arrays, inputs: np.ndarray, gradient: Potentials, by_tables: Arrays
        ) -> None:
            by_tables["weight"] += gradient.content[1:] @ inputs

    return Weighted


def _checked_values(name: str, returned: Any, length: int) -> np.ndarray:
    what = f"the result of the feature {name}"
    try:
        values = np.asarray(returned)
    except ValueError:
        raise checks.refuse(what, "an array of numbers", returned) from None
    if values.dtype.kind not in "biuf":
        raise checks.refuse(what, "an array of real numbers", returned)
    if values.size != length or length not in values.shape:
        raise InputError(
            f"{what} has the shape {values.shape}."
            f" It must have one number for each of the window's {length:,} positions"
        )
    if np.ma.is_masked(returned):
        raise InputError(f"{what} has masked values; fill them in")
    values = values.astype(float).reshape(length)
    unusable = np.flatnonzero(~(np.abs(values) <= _LARGEST_VALUE))
    if len(unusable):
        raise InputError(
            f"{what} is NaN, infinite or beyond {_LARGEST_VALUE:g}"
            f" at {len(unusable):,} of the window's {length:,} positions."
            " Positions with an unknown base or with no informant need a number too"
        )
    return values.astype(np.float32)
