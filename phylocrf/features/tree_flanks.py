"""The bases round each signal, on the tree."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phylocrf.crf.potentials import Potentials
from phylocrf.data.errors import InputError
from phylocrf.data.intervals import covered_positions
from phylocrf.features.base import Arrays
from phylocrf.features.tables import SiteWindows
from phylocrf.features.ties import Part
from phylocrf.features.tree_odds import Table, TreeFeature
from phylocrf.features.view import View
from phylocrf.jit import kernel
from phylocrf.phylo.columns import Columns

_NEGLIGIBLE = 1e-9
# Before training, each label's rate over the tree's own. The first label is the background.
_RATES = np.array([1.0, 0.05, 0.3, 0.6, 2.0])
_TRANSITION_RATES = np.array([3.0, 3.0, 3.0, 10.0, 3.0])
_IS_TRANSITION = np.array([0, 1, 0, 0, 1, 0])


class FlankInputs(NamedTuple):
    columns: Columns  # of the positions that lie in some site's window
    start: np.ndarray  # (sites,) where in those each site's window starts
    kind: np.ndarray


class _Windows(NamedTuple):
    """Each site's window, as the kernels take it."""

    columns: np.ndarray  # the distinct column at each position of any window
    start: np.ndarray  # (sites,) in `columns`
    first_row: np.ndarray  # (sites,) in the weights
    width: np.ndarray


@dataclass(frozen=True, eq=False)
class TreeFlanks(SiteWindows, TreeFeature):
    """Each column's log odds of a few labels against the background, from fixed to fast.

    Every offset round a site has a weight for each label. The far offsets, where those come out
    negative, are a control for how fast the whole region evolves.
    """

    name = "tree_flanks"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.windows:
            raise InputError("give the option windows")

    @property
    def branch_sharing(self) -> np.ndarray:
        return np.arange(len(_RATES))

    def declare(self) -> dict[str, Table]:
        label = np.arange(len(_RATES))[:, None]
        signal, offset = self.rows
        compared = np.arange(len(_RATES) - 1)
        place = offset - offset.min()
        # Pools do not straddle the site, on whose two sides the sequence differs in kind.
        pools = {width: offset // width - offset.min() // width for width in (4, 16)}
        weights = {
            "each": Part(0.06, (signal, place, compared)),
            "near": Part(0.04, (signal, pools[4], compared)),
            "far": Part(0.03, (signal, pools[16], compared)),
        }
        log_pairs = np.log(_TRANSITION_RATES)[:, None] * _IS_TRANSITION
        return {
            "weight": Table(np.zeros((len(signal), len(compared))), weights),
            "rate_pairs": Table(log_pairs, {"each": Part(0.3, (label, np.arange(6)))}),
            "rate_states": Table(
                np.zeros((len(label), 4)), {"each": Part(0.3, (label, np.arange(4)))}
            ),
            "rate_speed": Table(np.log(_RATES)[:, None], {"each": Part(0.3, (label,))}),
        }

    def prepare(self, view: View) -> FlankInputs:
        sites = view.candidates
        _, first_offset, width = self.spans[sites.kind].T
        positions, start = covered_positions(sites.position + first_offset, width)
        columns = Columns.of(view.window.bases.take(positions, axis=1))
        return FlankInputs(columns, start, sites.kind)

    def forward(self, tables: Arrays, inputs: FlankInputs, potentials: Potentials) -> None:
        odds = self._odds(tables, inputs)
        _weigh(self._windows(inputs), tables["weight"], odds, potentials.boundary)

    def backward(
        self, tables: Arrays, inputs: FlankInputs, gradient: Potentials, by_tables: Arrays
    ) -> None:
        odds = self._odds(tables, inputs)
        by_odds = np.zeros(odds.shape)
        windows = self._windows(inputs)
        _unweigh(windows, tables["weight"], odds, gradient.boundary, by_tables["weight"], by_odds)
        by_logs = np.vstack([-by_odds.sum(axis=1), by_odds.T])
        self.add_gradient(tables, inputs.columns.distinct, by_logs, by_tables)

    def _windows(self, inputs: FlankInputs) -> _Windows:
        first_row, _, width = self.spans.T.take(inputs.kind, axis=1)
        return _Windows(inputs.columns.index, inputs.start, first_row, width)

    def _odds(self, tables: Arrays, inputs: FlankInputs) -> np.ndarray:
        """(distinct columns, labels - 1)"""
        logs = self.log_likelihoods(tables, inputs.columns.distinct)
        return np.ascontiguousarray((logs[1:] - logs[0]).T)


@kernel
def _weigh(windows: _Windows, weight: np.ndarray, odds: np.ndarray, scores: np.ndarray) -> None:
    """scores[site] += the sum over its window's offsets and the labels of weight * odds"""
    for site in range(len(windows.start)):
        rows = weight[windows.first_row[site] :]
        columns = windows.columns[windows.start[site] :]
        total = 0.0
        for offset in range(windows.width[site]):
            for label in range(len(_RATES) - 1):
                total += rows[offset, label] * odds[columns[offset], label]
        scores[site] += total


@kernel
def _unweigh(
    windows: _Windows,
    weight: np.ndarray,
    odds: np.ndarray,
    by_scores: np.ndarray,
    by_weight: np.ndarray,
    by_odds: np.ndarray,
) -> None:
    for site in range(len(windows.start)):
        if abs(by_scores[site]) > _NEGLIGIBLE:
            for offset in range(windows.width[site]):
                row = windows.first_row[site] + offset
                column = windows.columns[windows.start[site] + offset]
                for label in range(len(_RATES) - 1):
                    by_weight[row, label] += by_scores[site] * odds[column, label]
                    by_odds[column, label] += by_scores[site] * weight[row, label]
