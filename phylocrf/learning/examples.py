"""Labelled windows, ready for an objective."""

from collections.abc import Callable, Sequence
from dataclasses import is_dataclass
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from phylocrf.crf.potentials import Decoder
from phylocrf.data.layout import BACKGROUND, DONT_CARE
from phylocrf.features.base import Truth
from phylocrf.features.composition import window_sums
from phylocrf.features.view import View
from phylocrf.learning.objectives import TrainingLabels
from phylocrf.learning.scorer import Prepared, Scorer
from phylocrf.parallel import Cluster, Workers
from phylocrf.progress import track

EXAMPLE_LENGTH = 40_000
BUDGET = 1500 * 2**20  # bytes
_NEAR_GENES = 1000


class Example(NamedTuple):
    prepared: Prepared
    labels: TrainingLabels
    weight: float = 1.0  # multiplies its loss

    def truth(self, strand: int, per_strand: int) -> Truth:
        """The reference as one view sees it."""
        has_genes = len(self.prepared.inputs) > 1
        classes = classes_on_strand(self.labels.classes, strand, per_strand, near_genes=has_genes)
        first = sum(self.prepared.sites[:strand])
        verdicts = self.labels.boundaries[first : first + self.prepared.sites[strand]]
        return Truth(classes, verdicts > 0)


def classes_on_strand(
    classes: np.ndarray, strand: int, per_strand: int, *, near_genes: bool
) -> np.ndarray:
    """From 5' to 3', with the other strand's classes left open."""
    if near_genes and len(classes):
        # Far from genes the background is mostly repeats, against which any DNA looks genic.
        is_far = window_sums(classes > BACKGROUND, -_NEAR_GENES, _NEAR_GENES + 1) == 0
        classes = np.where(is_far, DONT_CARE, classes)
    if not strand:
        return np.where(classes > per_strand, DONT_CARE, classes)
    on_strand = np.where(classes > per_strand, classes - per_strand, DONT_CARE)
    return np.where(classes == BACKGROUND, BACKGROUND, on_strand)[::-1]


def allowed_classes(classes: np.ndarray, count: int) -> np.ndarray:
    """(count, positions) flags."""
    return (np.arange(count, dtype=classes.dtype)[:, None] == classes) | (classes == DONT_CARE)


def label_example(
    scorer: Scorer,
    views: Sequence[View],
    decoder: Decoder,
    classes: np.ndarray,
    boundaries: np.ndarray,
    allowed: np.ndarray | None = None,
) -> Example:
    """`classes` and `boundaries` are the reference's, as `TrainingLabels` describes them.

    `allowed` is for a reference that accepts further labelings.
    """
    if allowed is None:
        allowed = allowed_classes(
            classes, 1 + (len(scorer.setting.layout.classes) - 1) * len(views)
        )
    clamped = decoder.given(allowed)
    prepared = scorer.prepare(views)
    return Example(
        prepared, TrainingLabels(decoder, clamped, classes[: prepared.length], boundaries)
    )


class ExampleCache(Sequence[Example]):
    """Examples made on demand. They are kept until they fill a budget, so memory is bounded."""

    def __init__(self, make: Callable[[Any], Example], pieces: Sequence[Any]) -> None:
        self._make = make
        self._pieces = pieces
        self._kept: dict[int, Example] = {}
        self._room = BUDGET

    def __reduce__(self) -> tuple:
        return ExampleCache, (self._make, self._pieces)

    def __len__(self) -> int:
        return len(self._pieces)

    def __getitem__(self, number: int) -> Example:  # type: ignore[override]
        if number in self._kept:
            return self._kept[number]
        example = self._make(self._pieces[number])
        if self._room > 0:
            self._kept[number] = example
            self._room -= _size([example, getattr(example.labels.free, "graph", ())])
        return example

    def filled(self, workers: Workers) -> ExampleCache:
        """Make the examples on several threads. A cluster's workers make their own as they go."""
        if not isinstance(workers, Cluster):
            numbers = takewhile(lambda _: self._room > 0, range(len(self)))
            for _ in track(workers.map(self.__getitem__, numbers), len(self), "Reading examples"):
                pass
        return self


def _size(value: object) -> int:
    """The bytes of all the arrays in a value."""
    if isinstance(value, dict):
        return sum(map(_size, value.values()))
    if isinstance(value, list | tuple):
        return sum(map(_size, value))
    return _size(vars(value)) if is_dataclass(value) else getattr(value, "nbytes", 0)
