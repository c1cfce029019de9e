"""Labelled windows, ready for an objective."""

from collections.abc import Callable, Sequence
from dataclasses import is_dataclass
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from phylocrf.features.base import Truth
from phylocrf.features.composition import window_sums
from phylocrf.learning.objectives import Target
from phylocrf.learning.scorer import Prepared
from phylocrf.parallel import Cluster, Workers
from phylocrf.progress import track

_NEAR_GENES = 1000
BUDGET = 2 * 2**30  # bytes


class Example(NamedTuple):
    prepared: Prepared
    target: Target

    def truth(self, strand: int, per_strand: int) -> Truth:
        classes = self.target.classes
        if strand:
            own = (classes > per_strand) | (classes == 0)
            classes = np.where(own, np.maximum(classes - per_strand, 0), -1)[::-1]
        if len(self.prepared.inputs) > 1:
            # Far from genes the background is mostly repeats, against which any DNA looks genic.
            far = window_sums(self.target.classes > 0, -_NEAR_GENES, _NEAR_GENES + 1) == 0
            classes = np.where(far[:: -1 if strand else 1], -1, classes)
        first = sum(self.prepared.sites[:strand])
        sites = self.target.boundaries[first : first + self.prepared.sites[strand]] > 0
        return Truth(np.where(classes > per_strand, -1, classes), sites)


class Shelf(Sequence[Example]):
    """Examples made on demand. They are kept until they fill a budget, so memory is bounded."""

    def __init__(self, make: Callable[[Any], Example], pieces: Sequence[Any]) -> None:
        self._make, self._pieces = make, pieces
        self._kept: dict[int, Example] = {}
        self._room = BUDGET

    def __reduce__(self) -> tuple:
        return Shelf, (self._make, self._pieces)

    def __len__(self) -> int:
        return len(self._pieces)

    def __getitem__(self, number: int) -> Example:  # type: ignore[override]
        if number in self._kept:
            return self._kept[number]
        example = self._make(self._pieces[number])
        if self._room > 0:
            self._kept[number] = example
            self._room -= _size([example, getattr(example.target.free, "graph", ())])
        return example

    def stock(self, workers: Workers) -> None:
        """Fill the shelf on several threads. A cluster's workers fill their own as they go."""
        if not isinstance(workers, Cluster):
            numbers = takewhile(lambda _: self._room > 0, range(len(self)))
            for _ in track(workers.map(self.__getitem__, numbers), len(self), "Reading examples"):
                pass


def _size(value: object) -> int:
    if isinstance(value, dict | list | tuple):
        return sum(map(_size, value.values() if isinstance(value, dict) else value))
    return _size(vars(value)) if is_dataclass(value) else getattr(value, "nbytes", 0)


def allowed_classes(classes: np.ndarray, count: int) -> np.ndarray:
    return (np.arange(count, dtype=classes.dtype)[:, None] == classes) | (classes < 0)
