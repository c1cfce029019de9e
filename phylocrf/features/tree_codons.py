"""The codons of a whole exon on the tree, mixed over classes of rate."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phylocrf.crf.potentials import Potentials
from phylocrf.data.genetic_code import NO_CODON
from phylocrf.features.base import Arrays
from phylocrf.features.codons import NONSENSE, SYNONYMOUS, codon_changes
from phylocrf.features.exon_codons import DELETED, INDEL
from phylocrf.features.rate_mixture import Mixture, mixture_tables
from phylocrf.features.tables import unless
from phylocrf.features.ties import Part
from phylocrf.features.tree_odds import Table, TreeFeature
from phylocrf.features.view import View
from phylocrf.jit import kernel
from phylocrf.phylo.columns import Columns

_NEGLIGIBLE = 1e-7  # as the derivative by an exon's score
_EXON_TYPES = 4
# Before training, for three classes of coding exon and three of other sequence: the rate of a
# change of amino acid over that of a silent one, and the latter over the tree's own.
_OMEGA = np.array([0.03, 0.15, 0.5, 1, 1, 1])
_SILENT_RATE = np.array([0.8, 1, 1, 0.15, 0.6, 1.3])
_IS_CODING = _OMEGA < 1
# The power of omega for each kind of change: same, silent, conservative, neutral, radical, stop.
_SEVERITY = np.array([0, 0, 0.7, 1, 1.3, 1.5])
_STOP_RATE = 0.05  # in coding sequence, on top of that
_TRANSITION_RATE = 3.0
_FURTHER_BASE_RATE = 0.02
_STATES = DELETED  # the codons, and indels by how far they shift the frame
_INDEL_RATE = 0.5  # of each of those three, over that of a transversion
_SHIFT_RATE = 0.02  # in coding sequence, on top of that
_INDEL_FREQUENCY = 20.0  # over a codon's; with less, an indel would soon be undone


class CodonInputs(NamedTuple):
    columns: Columns  # of `View.exon_codons`
    first: np.ndarray  # (exons,) each has the columns from `first` up to `end`
    end: np.ndarray
    exon_type: np.ndarray


@dataclass(frozen=True, eq=False)
class TreeCodons(TreeFeature):
    """A codon's rate of change depends on the bases that change, and on the two amino acids."""

    name = "tree_codons"
    needs_lengths = True
    lists_segments = True
    # All 64 codons at every ancestor would cost 4,096 products an edge. A column seldom shows more
    # than three, and leaves with more than this many count as unobserved.
    shown_states = 8
    most_species = 32  # Each branch has its own matrices, of 200 kB.

    @property
    def branch_sharing(self) -> np.ndarray:
        return _IS_CODING.astype(int)

    def declare(self) -> dict[str, Table]:
        label = np.arange(len(_OMEGA))[:, None]
        pairs = self._exchangeabilities(label)
        odds = np.where(np.arange(_STATES) < NO_CODON, 1, _INDEL_FREQUENCY)
        # The speeds undo the scaling of each matrix to one change for each unit of length.
        one, other = np.triu_indices(_STATES, 1)
        flow = 2 * np.exp(pairs.start) @ (odds[one] * odds[other]) / odds.sum()
        speed = (_SILENT_RATE * flow / (2 + _TRANSITION_RATE))[:, None]
        return mixture_tables(_EXON_TYPES, np.ones((2, 3)), weight=1.0, temper=0.15) | {
            "rate_pairs": pairs,
            "rate_states": Table(np.tile(np.log(odds), (len(label), 1)), {}),
            "rate_speed": Table(np.log(speed), {"each": Part(0.4, (label,))}),
        }

    def typical_lengths(self, weights: Arrays) -> dict[str, np.ndarray]:
        """The trained lengths, in changes for each base, of the middle class of each kind."""
        lengths = self.branch_lengths(weights) / 3
        return {"coding": lengths[_IS_CODING][1], "other": lengths[~_IS_CODING][1]}

    def prepare(self, view: View) -> CodonInputs:
        codons = view.exon_codons
        sites = view.candidates
        opener, closer = sites.kind[sites.exons.T]
        exon_type = 2 * sites.grammar.is_start[opener] + sites.grammar.is_stop[closer]
        columns = Columns.of_codons(codons.codes[self.species_rows], missing=_STATES)
        return CodonInputs(columns, codons.first, codons.end, exon_type)

    def forward(self, tables: Arrays, inputs: CodonInputs, potentials: Potentials) -> None:
        potentials.segment[: len(inputs.first)] += self._mixture(tables, inputs).scores

    def backward(
        self, tables: Arrays, inputs: CodonInputs, gradient: Potentials, by_tables: Arrays
    ) -> None:
        # Most candidates are so unlikely that their codons need not be pruned again.
        exons = np.flatnonzero(np.abs(gradient.segment[: len(inputs.first)]) > _NEGLIGIBLE)
        inputs = _only(inputs, exons)
        by_sums = self._mixture(tables, inputs).backward(gradient.segment[exons], by_tables)
        by_logs = np.zeros((len(_OMEGA), inputs.columns.distinct.shape[1]))
        by_sums = by_sums.reshape(len(exons), len(_OMEGA))
        _spread_over_exons(by_sums, inputs.columns.index, inputs.first, inputs.end, by_logs)
        self.add_gradient(tables, inputs.columns.distinct, by_logs, by_tables)

    def _mixture(self, tables: Arrays, inputs: CodonInputs) -> Mixture:
        logs = self.log_likelihoods(tables, inputs.columns.distinct)
        sums = _sum_over_exons(logs, inputs.columns.index, inputs.first, inputs.end)
        return Mixture.of(tables, inputs.exon_type, sums.reshape(len(sums), 2, len(_OMEGA) // 2))

    def _exchangeabilities(self, label: np.ndarray) -> Table:
        code = self.setting.grammar.code
        one, other = np.triu_indices(_STATES, 1)
        indel = other - INDEL  # negative for two codons
        is_indel = indel >= 0
        # Any codon stands in for an indel, since those pairs read nothing that follows from it.
        one = one % NO_CODON
        other = other % NO_CODON
        bases = np.indices((4, 4, 4)).reshape(3, NO_CODON)
        differences = bases[:, one] ^ bases[:, other]
        further_bases = unless(is_indel, np.count_nonzero(differences, axis=0) - 1)
        transitions = np.count_nonzero(differences == 2, axis=0)  # A to G, or C to T
        kind = unless(is_indel, codon_changes(code)[one, other])
        is_coding = _IS_CODING[:, None]
        log_omega = np.log(_OMEGA[:, None])
        of_codons = (
            further_bases * np.log(_FURTHER_BASE_RATE)
            + transitions * np.log(_TRANSITION_RATE)
            + _SEVERITY[kind] * log_omega
            + (is_coding & (kind == NONSENSE)) * np.log(_STOP_RATE)
        )
        of_indels = (
            np.log(_INDEL_RATE / _INDEL_FREQUENCY)
            + log_omega
            + (is_coding & (indel > 0)) * np.log(_SHIFT_RATE)
        )
        _, acid = np.unique(list(code.amino_acids), return_inverse=True)
        acids = np.sort([acid[one], acid[other]], axis=0)
        place = unless(further_bases != 0, differences.argmax(axis=0))
        parts = {
            "bases": Part(0.4, (is_coding, further_bases, transitions)),
            "places": Part(0.2, (is_coding, place, differences.max(axis=0))),
            "omega": Part(0.4, (label, unless(kind <= SYNONYMOUS))),
            "kinds": Part(0.3, (label, kind)),
            "acids": Part(0.3, (unless(is_indel | ~is_coding), *acids)),
            "indels": Part(0.8, (label, np.minimum(indel, 1))),
        }
        return Table(np.where(is_indel, of_indels, of_codons), parts)


def _only(inputs: CodonInputs, exons: np.ndarray) -> CodonInputs:
    """The inputs of some exons. All other codons read the first of the columns that are left."""
    distinct = inputs.columns.distinct
    index = inputs.columns.index
    first = inputs.first[exons]
    end = inputs.end[exons]
    edges = len(index) + 1
    depth = np.cumsum(np.bincount(first, minlength=edges) - np.bincount(end, minlength=edges))
    is_used = np.zeros(distinct.shape[1], bool)
    is_used[index[depth[:-1] > 0]] = True
    is_used[:1] = True
    renumbered = np.where(is_used, is_used.cumsum() - 1, 0).astype(np.uint32)
    columns = Columns(distinct.compress(is_used, axis=1), renumbered[index])
    return CodonInputs(columns, first, end, inputs.exon_type[exons])


@kernel
def _sum_over_exons(
    logs: np.ndarray, index: np.ndarray, first: np.ndarray, end: np.ndarray
) -> np.ndarray:
    """(exons, labels) from (labels, distinct columns)."""
    sums = np.empty((len(first), len(logs)))
    before = np.zeros(len(index) + 1)
    for label in range(len(logs)):
        total = 0.0
        for codon in range(len(index)):
            total += logs[label, index[codon]]
            before[codon + 1] = total
        for exon in range(len(first)):
            sums[exon, label] = before[end[exon]] - before[first[exon]]
    return sums


@kernel
def _spread_over_exons(
    by_sums: np.ndarray, index: np.ndarray, first: np.ndarray, end: np.ndarray, by_logs: np.ndarray
) -> None:
    for label in range(len(by_logs)):
        steps = np.zeros(len(index) + 1)
        for exon in range(len(first)):
            steps[first[exon]] += by_sums[exon, label]
            steps[end[exon]] -= by_sums[exon, label]
        level = 0.0
        for codon in range(len(index)):
            level += steps[codon]
            by_logs[label, index[codon]] += level
