"""The gain and loss of signals and of whole exons, on the tree."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from phylocrf.crf.potentials import Potentials
from phylocrf.features.base import Arrays
from phylocrf.features.fates import FATES, exon_fates
from phylocrf.features.rate_mixture import FALSE, Mixture, mixture_tables
from phylocrf.features.ties import Part
from phylocrf.features.tree_odds import Table, TreeFeature
from phylocrf.features.view import View
from phylocrf.phylo.columns import Columns

_CLASSES = 2
_PAIRS = FATES * (FATES - 1) // 2
_EXON_LENGTHS = np.array([45, 120, 360])  # where one group of exons gives way to the next


class FateInputs(NamedTuple):
    columns: Columns
    group: np.ndarray  # (items,)


@dataclass(frozen=True, eq=False)
class Survival(TreeFeature):
    """Each group has two labels for its true items, slow and fast, and two for the false."""

    shares: ClassVar[np.ndarray] = np.array([[0.8, 0.2], [0.3, 0.7]])

    @property
    def start_rates(self) -> np.ndarray:
        """(groups, 2, classes) the changes of fate for each substitution, before training."""
        raise NotImplementedError

    def scored(self, potentials: Potentials) -> np.ndarray:
        raise NotImplementedError

    @property
    def branch_sharing(self) -> np.ndarray:
        _, truth, _ = self._axes
        return truth[:, 0]

    def declare(self) -> dict[str, Table]:
        group, truth, rate_class = self._axes

        def parts(scale: float, *keys: np.ndarray) -> dict[str, Part]:
            return {
                "all": Part(scale, (truth, rate_class, *keys)),
                "each": Part(scale * 0.6, (group, truth, rate_class, *keys)),
            }

        return mixture_tables(len(self.start_rates), self.shares, weight=0.5, temper=0.8) | {
            "rate_pairs": Table(np.zeros((len(group), _PAIRS)), parts(0.6, np.arange(_PAIRS))),
            "rate_states": Table(np.zeros((len(group), FATES)), parts(0.6, np.arange(FATES))),
            "rate_speed": Table(np.log(self.start_rates).reshape(-1, 1), parts(0.6)),
        }

    def forward(self, tables: Arrays, inputs: FateInputs, potentials: Potentials) -> None:
        self.scored(potentials)[: len(inputs.group)] += self._mixture(tables, inputs).scores

    def backward(
        self, tables: Arrays, inputs: FateInputs, gradient: Potentials, by_tables: Arrays
    ) -> None:
        by_scores = self.scored(gradient)[: len(inputs.group)]
        by_items = self._mixture(tables, inputs).backward(by_scores, by_tables)
        distinct = inputs.columns.distinct
        by_logs = np.zeros((*self.start_rates.shape, distinct.shape[1]))
        np.add.at(np.moveaxis(by_logs, -1, 1), (inputs.group, inputs.columns.index), by_items)
        by_logs = by_logs.reshape(self.start_rates.size, distinct.shape[1])
        self.add_gradient(tables, distinct, by_logs, by_tables)

    def _mixture(self, tables: Arrays, inputs: FateInputs) -> Mixture:
        logs = self.log_likelihoods(tables, inputs.columns.distinct)
        logs = logs.reshape(*self.start_rates.shape, logs.shape[1])
        return Mixture.of(tables, inputs.group, logs[inputs.group, ..., inputs.columns.index])

    @cached_property
    def _axes(self) -> np.ndarray:
        """(3, labels, 1) each label's group, truth and class."""
        return np.indices(self.start_rates.shape).reshape(3, -1, 1)


@dataclass(frozen=True, eq=False)
class TreeSignals(Survival):
    """Whether each species has the signal, by its kind."""

    name = "tree_signals"

    @cached_property
    def start_rates(self) -> np.ndarray:
        return np.tile([[0.05, 0.6], [0.8, 3.0]], (len(self.setting.grammar.signals), 1, 1))

    def scored(self, potentials: Potentials) -> np.ndarray:
        return potentials.boundary

    def prepare(self, view: View) -> FateInputs:
        # An edge's fates are all missing, so it scores 0 in any group.
        group = np.minimum(view.candidates.kind, len(self.start_rates) - 1)
        return FateInputs(Columns.of(view.signal_fates), group)


@dataclass(frozen=True, eq=False)
class TreeExons(Survival):
    """Whether each species has the whole exon, by its length and whether it ends its gene."""

    name = "tree_exons"
    needs_lengths = True
    lists_segments = True

    @cached_property
    def start_rates(self) -> np.ndarray:
        rates = np.tile([[0.1, 1.0], [1.5, 5.0]], (2, len(_EXON_LENGTHS) + 1, 1, 1))
        # The longer an open frame that nothing maintains, the sooner it breaks.
        rates[:, :, FALSE] *= 1.4 ** np.arange(len(_EXON_LENGTHS) + 1)[:, None]
        return rates.reshape(-1, 2, _CLASSES)

    def scored(self, potentials: Potentials) -> np.ndarray:
        return potentials.segment

    def prepare(self, view: View) -> FateInputs:
        sites = view.candidates
        opener, closer = sites.kind[sites.exons.T]
        start, end = sites.position[sites.exons.T]
        is_outer = sites.grammar.is_start[opener] | sites.grammar.is_stop[closer]
        group = is_outer * (len(_EXON_LENGTHS) + 1) + np.searchsorted(_EXON_LENGTHS, end - start)
        return FateInputs(Columns.of(exon_fates(sites, view.signal_fates, view.exon_codons)), group)
