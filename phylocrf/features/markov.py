"""Interpolated Markov models of one order for coding sequence and of another for the rest."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
from click import FloatRange, IntRange

from phylocrf.crf.potentials import Potentials
from phylocrf.features import lookup
from phylocrf.features.base import Arrays, Feature, Parameter, Sample
from phylocrf.features.kmers import LONGEST_KMER, markov_logs, tally_classes
from phylocrf.features.view import View

Order = Annotated[int, IntRange(0, LONGEST_KMER - 1)]


@dataclass(frozen=True, eq=False)
class InterpolatedMarkov(Feature):
    """log P(base | those before, class), less the background's, times a weight for each class.

    The models are counted and then stay as they are.
    """

    coding_order: Order = 8
    noncoding_order: Order = 4
    # A context that was seen this often counts as much as the shorter one. With less, long
    # contexts learn the training genes by heart, and the weights then trust them too much.
    smoothing: Annotated[float, FloatRange(min=0, min_open=True)] = 4000.0
    weight: float = 1.0

    name = "interpolated_markov"
    needs_genes = True

    @cached_property
    def _orders(self) -> list[int]:
        """Of each class."""
        return [
            self.coding_order if name.startswith("codon") else self.noncoding_order
            for name in self.setting.layout.classes
        ]

    @property
    def _k(self) -> int:
        return max(self._orders) + 1

    def parameters(self) -> dict[str, Parameter]:
        scored_classes = len(self._orders) - 1
        return {
            "counted": Parameter(np.zeros((scored_classes, 4**self._k + 1)), 0),
            "weight": Parameter(np.full(scored_classes, self.weight), 0.3 * self.weight),
        }

    def prepare(self, view: View) -> np.ndarray:
        return view.kmers(self._k)

    def count(self, sample: Sample) -> Arrays:
        counts = np.zeros((len(self._orders), 4**self._k + 1))
        for kmers, truth in sample.views:
            tally_classes(counts, truth.classes, kmers)
        logs = np.zeros(counts.shape)  # The last code is for unknown bases, which score nothing.
        for row, order in enumerate(self._orders):
            by_suffix = counts[row, :-1].reshape(-1, 4 ** (order + 1))
            suffix_logs = markov_logs(by_suffix.sum(axis=0), self.smoothing)
            logs[row, :-1] = np.tile(suffix_logs, len(by_suffix))
        return {"counted": logs[1:] - logs[0]}

    def forward(self, tables: Arrays, inputs: np.ndarray, potentials: Potentials) -> None:
        potentials.content[1:] += tables["weight"][:, None] * _log_odds(tables, inputs)

    def backward(
        self, tables: Arrays, inputs: np.ndarray, gradient: Potentials, by_tables: Arrays
    ) -> None:
        by_tables["weight"] += np.einsum(
            "cp,cp->c", gradient.content[1:], _log_odds(tables, inputs)
        )


def _log_odds(tables: Arrays, kmers: np.ndarray) -> np.ndarray:
    """The weights multiply what is looked up: the table is far larger than a window."""
    odds = np.zeros((len(tables["counted"]), len(kmers)))
    lookup.gather_track(tables["counted"], kmers, odds)
    return odds
