"""Boundary classifiers whose scores enter through a learnt piecewise-linear function."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Annotated, Any, NamedTuple

import numpy as np
from click import FloatRange, IntRange

from phylocrf.crf.potentials import Potentials
from phylocrf.features.base import INFORMANTS, Arrays, Feature, Parameter, Sample
from phylocrf.features.pairs import BoundaryClassifiers
from phylocrf.features.view import View

_MOST_VIEWS = 400


class _Sites(NamedTuple):
    windows: Any  # what the classifiers read
    classified: np.ndarray  # the numbers of the sites whose signal has a classifier
    signal: np.ndarray  # of each of those
    site_count: int


class _Places(NamedTuple):
    """Where scores lie among the control points."""

    below: np.ndarray  # the control point at or below each
    share_above: np.ndarray  # how far each is toward the next


@dataclass(frozen=True, eq=False)
class MappedClassifiers(Feature):
    """The classifiers of `boundary_classifiers`, each followed by its own function.

    A signal's control points are evenly spaced from its lowest score in training to its highest.
    The CRF learns the function's value at each. It is linear between them and level beyond.
    """

    windows: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    penalty: Annotated[float, FloatRange(min=0)] = BoundaryClassifiers.penalty
    control_points: Annotated[int, IntRange(2, 1000)] = 10
    weight: float = 1.0  # the function's slope, at the start
    scale: float = 1.0

    name = "mapped_classifiers"
    source = INFORMANTS
    needs_genes = True
    fits_one_tree = True
    fits_one_target = True

    @cached_property
    def _classifiers(self) -> BoundaryClassifiers:
        return BoundaryClassifiers(self.setting, windows=self.windows, penalty=self.penalty)

    @cached_property
    def _signals(self) -> np.ndarray:
        """Those that have a window."""
        signal, _ = self._classifiers.rows
        return np.unique(signal)

    def parameters(self) -> dict[str, Parameter]:
        signals = len(self._signals)
        return {
            "counted": Parameter(np.zeros(self._classifiers.shape), 0),
            "lowest": Parameter(np.zeros(signals), 0),
            "spacing": Parameter(np.ones(signals), 0),
            "values": Parameter(np.zeros((signals, self.control_points)), self.scale),
        }

    def prepare(self, view: View) -> _Sites:
        kind = view.candidates.kind
        classified = np.flatnonzero(np.isin(kind, self._signals))
        signal = np.searchsorted(self._signals, kind[classified])
        return _Sites(self._classifiers.prepare(view), classified, signal, len(kind))

    def count(self, sample: Sample) -> Arrays:
        views = list(islice(sample.views, _MOST_VIEWS))
        windows = [(sites.windows, truth) for sites, truth in views]
        counted = self._classifiers.count(Sample(windows, sample.label_counts))["counted"]
        # A site with no informant scores 0, so that is always within the range.
        lowest = np.zeros(len(self._signals))
        highest = np.zeros(len(self._signals))
        for sites, _ in views:
            scores = self._classify(counted, sites)
            np.minimum.at(lowest, sites.signal, scores)
            np.maximum.at(highest, sites.signal, scores)
        spacing = np.where(highest > lowest, highest - lowest, 1) / (self.control_points - 1)
        points = lowest[:, None] + spacing[:, None] * np.arange(self.control_points)
        values = self.weight * points
        return {"counted": counted, "lowest": lowest, "spacing": spacing, "values": values}

    def forward(self, tables: Arrays, inputs: _Sites, potentials: Potentials) -> None:
        below, share_above = self._places(tables, inputs)
        value_below = tables["values"][inputs.signal, below]
        value_above = tables["values"][inputs.signal, below + 1]
        mapped = value_below + share_above * (value_above - value_below)
        potentials.boundary[inputs.classified] += mapped

    def backward(
        self, tables: Arrays, inputs: _Sites, gradient: Potentials, by_tables: Arrays
    ) -> None:
        below, share_above = self._places(tables, inputs)
        by_site = gradient.boundary[inputs.classified]
        np.add.at(by_tables["values"], (inputs.signal, below), by_site * (1 - share_above))
        np.add.at(by_tables["values"], (inputs.signal, below + 1), by_site * share_above)

    def _classify(self, counted: np.ndarray, sites: _Sites) -> np.ndarray:
        scores = Potentials.of_sites(sites.site_count)
        self._classifiers.forward({"table": counted}, sites.windows, scores)
        return scores.boundary[sites.classified]

    def _places(self, tables: Arrays, sites: _Sites) -> _Places:
        scores = self._classify(tables["counted"], sites)
        place = (scores - tables["lowest"][sites.signal]) / tables["spacing"][sites.signal]
        place = np.clip(place, 0, self.control_points - 1)
        below = np.minimum(place.astype(int), self.control_points - 2)
        return _Places(below, place - below)
