"""Explicit length distributions."""

from dataclasses import dataclass

import numpy as np

from phylocrf.caching import cached_property
from phylocrf.crf.potentials import Potentials
from phylocrf.features.base import Arrays, Feature, Parameter, Sample
from phylocrf.features.view import View

_SPACINGS = {"coarse": (2.0, 0.5), "medium": (1.25, 0.15), "fine": (1.06, 0.1)}  # ratio, scale


@dataclass(frozen=True, eq=False)
class Lengths(Feature):
    """How each length departs from the geometric law that the transitions imply.

    The counted table is corrected by curves that are linear between knots on a log scale.
    """

    scale: float = 1.0

    name = "lengths"
    needs_lengths = True
    per_strand = False

    @cached_property
    def _knots(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """For each length from 1 on, the knot before it and how far it is toward the next."""
        logs = np.log(np.arange(1, self.setting.layout.duration_shape[1]))
        places = {name: logs / np.log(ratio) for name, (ratio, _) in _SPACINGS.items()}
        return {name: (place.astype(int), place % 1) for name, place in places.items()}

    def parameters(self) -> dict[str, Parameter]:
        layout = self.setting.layout
        types = layout.duration_shape[0]
        curves = {
            name: Parameter(
                np.zeros((types, knot.max(initial=0) + 2)), _SPACINGS[name][1] * self.scale
            )
            for name, (knot, _) in self._knots.items()
        }
        return curves | {
            "tail": Parameter(np.zeros(types), 0.5 * self.scale),
            "counted": Parameter(np.zeros(layout.duration_shape), 0),
            "counted_stay": Parameter(np.zeros(layout.transitions), 0),
            "weight": Parameter(np.ones(1), 0.2),
        }

    def count(self, sample: Sample) -> Arrays:
        layout, label_counts = self.setting.layout, sample.label_counts
        table, stays = np.zeros(layout.duration_shape), np.zeros(layout.transitions)
        for row, kind in enumerate(layout.segment_types):
            kin = [n for n, other in enumerate(layout.segment_types) if other.tail == kind.tail]
            lengths = np.concatenate([label_counts.lengths[n] for n in kin])
            if kind.bound <= 1 or len(lengths) < 2:
                continue
            stay = (label_counts.uses[kind.stay] + 0.5) / (label_counts.chances[kind.stay] + 1)
            excess = lengths[lengths >= kind.bound] - kind.bound + 1
            # One imagined long segment keeps the tail open when the data have none.
            tail_mean = (excess.sum() + kind.bound) / (len(excess) + 1)
            tail_share = (len(excess) + 1) / (len(lengths) + 2)
            slope = -1 / tail_mean
            stays[kind.stay] = slope - np.log(stay)

            each = np.arange(1, kind.bound)
            pooled = _density(lengths, kind.bound)
            own = label_counts.lengths[row]
            density = (len(own) * _density(own, kind.bound) + 20 * pooled) / (len(own) + 20)
            density = 0.995 * density + 0.005 / kind.bound
            table[row, each] = np.log(density) - slope * (each - 1) - np.log1p(-stay)
            table[row, 0] = (
                np.log(tail_share / tail_mean) - slope * (kind.bound - 1) - np.log1p(-stay)
            )
        return {"counted": table, "counted_stay": stays}

    def prepare(self, view: View) -> None:
        return None

    def expand(self, weights: Arrays) -> Arrays:
        table = weights["weight"] * weights["counted"]
        table[:, 0] += weights["tail"]
        for name, (knot, part) in self._knots.items():
            table[:, 1:] += weights[name][:, knot] * (1 - part) + weights[name][:, knot + 1] * part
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
        for name, (knot, part) in self._knots.items():
            size = weights[name].shape[1]
            by[name] = np.array(
                [
                    np.bincount(knot, row * (1 - part), size)
                    + np.bincount(knot + 1, row * part, size)
                    for row in table[:, 1:]
                ]
            )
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
