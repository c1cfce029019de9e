"""Explicit length distributions."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from phylocrf.crf.potentials import Potentials
from phylocrf.features import lookup
from phylocrf.features.base import Arrays, Feature, NotNegative, Parameter, Sample
from phylocrf.features.view import View

_POOLED_WEIGHT = 20  # a type's lengths are smoothed toward its state's as if by so many segments
_UNIFORM_SHARE = 0.005  # keeps every length possible


class _Spacing(NamedTuple):
    ratio: float  # of each knot's length to that of the one before
    scale: float  # of the prior


class _Knots(NamedTuple):
    """For each length from 1 on."""

    before: np.ndarray
    toward_next: np.ndarray  # from 0 to 1


_CURVES = {
    "coarse": _Spacing(2.0, 0.5),
    "medium": _Spacing(1.25, 0.15),
    "fine": _Spacing(1.06, 0.1),
}


@dataclass(frozen=True, eq=False)
class Lengths(Feature):
    """How each length departs from the geometric law that the transitions imply.

    The counted table is corrected by curves that are linear between knots on a log scale.
    """

    scale: NotNegative = 1.0
    counted: bool = True  # start from the lengths in the training data

    name = "lengths"
    needs_lengths = True
    per_strand = False
    scores_content = False
    scores_spacing = True

    @cached_property
    def _knots(self) -> dict[str, _Knots]:
        _, bound = self.setting.layout.duration_shape
        logs = np.log(np.arange(1, bound))
        places = {name: logs / np.log(spacing.ratio) for name, spacing in _CURVES.items()}
        return {name: _Knots(place.astype(np.uint16), place % 1) for name, place in places.items()}

    def parameters(self) -> dict[str, Parameter]:
        layout = self.setting.layout
        types, _ = layout.duration_shape
        curves = {}
        for name, knots in self._knots.items():
            heights = np.zeros((types, knots.before.max(initial=0) + 2))
            curves[name] = Parameter(heights, _CURVES[name].scale * self.scale)
        return curves | {
            "tail": Parameter(np.zeros(types), 0.5 * self.scale),
            "counted": Parameter(np.zeros(layout.duration_shape), 0),
            "counted_stay": Parameter(np.zeros(layout.transitions), 0),
            "weight": Parameter(np.ones(1), 0.2),
        }

    def count(self, sample: Sample) -> Arrays:
        if not self.counted:
            return {}
        layout = self.setting.layout
        counts = sample.label_counts
        table = np.zeros(layout.duration_shape)
        stays = np.zeros(layout.transitions)
        for row, (_, bound, tail, stay) in enumerate(layout.segment_types):
            types = zip(layout.segment_types, counts.lengths, strict=True)
            of_state = np.concatenate([lengths for other, lengths in types if other.tail == tail])
            if bound <= 1 or len(of_state) < 2:
                continue
            staying = (counts.uses[stay] + 0.5) / (counts.chances[stay] + 1)
            excess = of_state[of_state >= bound] - bound + 1
            # One imagined long segment keeps the tail open when the data have none.
            tail_mean = (excess.sum() + bound) / (len(excess) + 1)
            tail_share = (len(excess) + 1) / (len(of_state) + 2)
            slope = -1 / tail_mean
            stays[stay] = slope - np.log(staying)

            of_type = counts.lengths[row]
            density = len(of_type) * _density(of_type, bound)
            density += _POOLED_WEIGHT * _density(of_state, bound)
            density /= len(of_type) + _POOLED_WEIGHT
            density = (1 - _UNIFORM_SHARE) * density + _UNIFORM_SHARE / bound
            leaving = np.log1p(-staying)
            table[row, 1:bound] = np.log(density) - slope * np.arange(bound - 1) - leaving
            table[row, 0] = np.log(tail_share / tail_mean) - slope * (bound - 1) - leaving
        return {"counted": table, "counted_stay": stays}

    def prepare(self, view: View) -> None:
        return None

    def expand(self, weights: Arrays) -> Arrays:
        table = weights["weight"] * weights["counted"]
        table[:, 0] += weights["tail"]
        for name, (before, toward_next) in self._knots.items():
            table[:, 1:] += weights[name][:, before] * (1 - toward_next)
            table[:, 1:] += weights[name][:, before + 1] * toward_next
        return {"table": table, "stay": weights["weight"] * weights["counted_stay"]}

    def forward(self, tables: Arrays, inputs: None, potentials: Potentials) -> None:
        potentials.duration += tables["table"]
        potentials.transition += tables["stay"]

    def backward(
        self, tables: Arrays, inputs: None, gradient: Potentials, by_tables: Arrays
    ) -> None:
        by_tables["table"] += gradient.duration
        by_tables["stay"] += gradient.transition

    def contract(self, weights: Arrays, by_tables: Arrays) -> Arrays:
        table = by_tables["table"]
        by_weight = np.sum(table * weights["counted"]) + by_tables["stay"] @ weights["counted_stay"]
        by = {"weight": np.array([by_weight]), "tail": table[:, 0]}
        for name, (before, toward_next) in self._knots.items():
            by[name] = np.zeros(weights[name].shape)
            lookup.scatter_track(by[name], before, table[:, 1:] * (1 - toward_next))
            lookup.scatter_track(by[name], before + np.uint16(1), table[:, 1:] * toward_next)
        return by


def _density(lengths: np.ndarray, bound: int) -> np.ndarray:
    """A kernel estimate, on a log scale, of the probability of each length from 1 to bound - 1."""
    each = np.arange(1, bound)
    if not len(lengths):
        return np.zeros(len(each))
    logs = np.log(np.maximum(lengths, 1))
    spread = np.subtract(*np.quantile(logs, [0.75, 0.25])) / 1.34
    width = max(1.5 * spread * len(lengths) ** -0.2, 0.03)
    counts, edges = np.histogram(logs, 500)
    grid = np.linspace(0, np.log(bound), 1000)
    distance = (grid[:, None] - (edges[:-1] + edges[1:]) / 2) / width
    smooth = np.exp(-(distance**2) / 2) @ counts / (len(lengths) * width * np.sqrt(2 * np.pi))
    return np.interp(np.log(each), grid, smooth) / each
