"""A table that is a sum of parts, in each of which many cells share a weight."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from phylocrf.features import lookup
from phylocrf.features.base import Arrays, Parameter


class Part(NamedTuple):
    """Cells that agree on all `keys` share a weight. A cell with a negative key has none."""

    scale: float
    keys: Sequence[Any]  # integer arrays that broadcast to the table's shape


class _Tie(NamedTuple):
    """A part, spelt out."""

    scale: float
    weights: int  # how many it has
    cells: np.ndarray  # (1, cells) the number of each cell's weight, from 1; 0 is no weight


class Ties:
    """The map from the weights of some parts to their table, and back for gradients."""

    def __init__(self, shape: tuple[int, ...], parts: Mapping[str, Part]) -> None:
        self._shape = shape
        self._ties = {name: self._spell_out(part) for name, part in parts.items()}

    def parameters(self, scale: float | np.ndarray) -> dict[str, Parameter]:
        """`scale` multiplies the width of the prior, in all cells or in each."""
        parameters = {}
        for name, tie in self._ties.items():
            widths = np.max(scale)
            if np.ptp(scale):
                widths = np.full(1 + tie.weights, widths)
                np.minimum.at(widths, tie.cells[0], np.broadcast_to(scale, self._shape).ravel())
                widths = widths[1:]
            parameters[name] = Parameter(np.zeros(tie.weights), tie.scale * widths)
        return parameters

    def table(self, weights: Arrays) -> np.ndarray:
        table = np.zeros(self._shape)
        for name, tie in self._ties.items():
            lookup.gather_slots(np.append(0, weights[name])[None], tie.cells, table.reshape(-1))
        return table

    def gradient(self, by_table: np.ndarray) -> Arrays:
        by_weights = {}
        for name, tie in self._ties.items():
            sums = np.zeros((1, 1 + tie.weights))
            lookup.scatter_slots(sums, tie.cells, by_table.ravel())
            by_weights[name] = sums[0, 1:]
        return by_weights

    def _spell_out(self, part: Part) -> _Tie:
        number = np.zeros((), np.intp)
        excluded = np.zeros((), bool)
        for key in map(np.asarray, part.keys):
            number = number * (key.max() + 1) + key
            excluded = excluded | (key < 0)
        number = np.where(excluded, 0, number + 1)
        in_use = np.bincount(number.ravel()) > 0
        in_use[0] = False
        renumbered = in_use.cumsum(dtype=np.uint32)[number]
        cells = np.broadcast_to(renumbered, self._shape).flatten()[None]
        return _Tie(part.scale, int(in_use.sum()), cells)
