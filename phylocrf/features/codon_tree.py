"""Whole codons on the tree."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from phylocrf.crf.potentials import Potentials
from phylocrf.data.genetic_code import NO_CODON, codon_numbers
from phylocrf.features import lookup
from phylocrf.features.base import INFORMANTS, Arrays, Feature, Parameter
from phylocrf.features.codons import MIDDLE_OF_CODON, NONSENSE, codon_changes
from phylocrf.features.view import View
from phylocrf.phylo.columns import Columns, number_keys
from phylocrf.phylo.pruning import Pruner

# All 64 codons at every ancestor would cost 4,096 products an edge. A column seldom shows more
# than three, and leaves with more than this many count as unobserved.
_SHOWN_CODONS = 8
_NEGLIGIBLE_WEIGHT = 1e-9
_ROOT = np.ones((1, NO_CODON))
_CODON_BASES = np.indices((4, 4, 4)).reshape(3, NO_CODON)
_BASES_APART = (_CODON_BASES[:, :, None] != _CODON_BASES[:, None]).sum(axis=0)  # (codons, codons)


class CodonColumns(NamedTuple):
    codons: Columns  # the codon centred on each position
    neutral: np.ndarray  # (distinct columns,) log Z under neutral potentials


@dataclass(frozen=True, eq=False)
class CodonTree(Feature):
    """log Z under free codon potentials, less log Z under neutral ones, at a codon's middle base.

    An edge from codon a to codon b has the potential

        change[a, b] * branch[node, the number of bases in which a and b differ]

    Both sets start as the neutral chance of that many changes on each branch. The codon potentials
    then learn a factor for each kind of change, each pair of amino acids, and each branch.
    """

    scale: float = 1.0

    name = "codon_tree"
    source = INFORMANTS
    needs_genes = True
    fits_one_tree = True

    def parameters(self) -> dict[str, Parameter]:
        return {
            "kinds": Parameter(np.zeros(NONSENSE + 1), 0.1 * self.scale),
            "acids": Parameter(np.zeros(self._ties["acids"].max() + 1), 0.03 * self.scale),
            "branches": Parameter(np.zeros(self._neutral_branches.shape), 0.05 * self.scale),
        }

    def prepare(self, view: View) -> CodonColumns:
        codons = _codon_columns(view.columns)
        neutral_edge = self._neutral_branches.take(_BASES_APART, axis=1)[None]
        neutral = self._pruner.log_partitions(neutral_edge, _ROOT, codons.distinct)[0]
        return CodonColumns(codons, neutral.astype(np.float32))

    def expand(self, weights: Arrays) -> Arrays:
        """The logs of the factors. Weight 0 of each tie stands for no change, and is held at 0."""
        change = np.zeros((NO_CODON, NO_CODON))
        for name, ties in self._ties.items():
            change += np.append(0, weights[name][1:])[ties]
        return {"change": change, "branch": weights["branches"] * self._branch_units}

    def forward(self, tables: Arrays, inputs: CodonColumns, potentials: Potentials) -> None:
        coding = self._pruner.log_partitions(self._edge(tables), _ROOT, inputs.codons.distinct)
        scores = potentials.content[MIDDLE_OF_CODON]
        log_odds = (coding - inputs.neutral).astype(scores.dtype)
        lookup.gather_track(log_odds, inputs.codons.index, scores)

    def backward(
        self, tables: Arrays, inputs: CodonColumns, gradient: Potentials, by_tables: Arrays
    ) -> None:
        weights = np.zeros((1, len(inputs.neutral)))
        lookup.scatter_track(weights, inputs.codons.index, gradient.content[MIDDLE_OF_CODON])
        used = np.flatnonzero(np.abs(weights[0]) >= _NEGLIGIBLE_WEIGHT)
        codons = inputs.codons.distinct.take(used, axis=1)
        edge = self._edge(tables)
        by_log_edge = self._pruner.gradient(edge, _ROOT, codons, weights[:, used]).by_edge[0]
        by_log_edge *= edge[0]
        by_tables["change"] += by_log_edge.sum(axis=0)
        for changes in range(4):
            by_tables["branch"][:, changes] += by_log_edge[:, changes == _BASES_APART].sum(axis=1)

    def contract(self, weights: Arrays, by_tables: Arrays) -> Arrays:
        by_weights = {"branches": by_tables["branch"] * self._branch_units}
        for name, ties in self._ties.items():
            by_change = by_tables["change"] * (ties > 0)
            by_weights[name] = np.bincount(ties.ravel(), by_change.ravel(), len(weights[name]))
        return by_weights

    def _edge(self, tables: Arrays) -> np.ndarray:
        """(1, nodes, codons, codons) potentials."""
        branches = self._neutral_branches * np.exp(tables["branch"])
        edge = branches.take(_BASES_APART, axis=1)
        edge *= np.exp(tables["change"])
        return edge[None]

    @cached_property
    def _pruner(self) -> Pruner:
        return Pruner(self.setting.tree, self.setting.species, shown_states=_SHOWN_CODONS)

    @cached_property
    def _neutral_branches(self) -> np.ndarray:
        """(nodes, 4) Jukes and Cantor's chance of a given codon that is 0 to 3 bases away."""
        lengths = np.maximum(self.setting.tree.lengths, 1e-4)[:, None]
        changed = -np.expm1(-4 / 3 * lengths) / 4
        changes = np.arange(4)
        return changed**changes * (1 - 3 * changed) ** (3 - changes)

    @cached_property
    def _branch_units(self) -> np.ndarray:
        """The weight of no change counts in proportion to the chance of some change."""
        units = np.ones(self._neutral_branches.shape)
        units[:, 0] = 1 - self._neutral_branches[:, 0]
        return units

    @cached_property
    def _ties(self) -> dict[str, np.ndarray]:
        """For each table of weights, which of them each pair of codons reads."""
        code = self.setting.layout.code
        assert code
        _, acid = np.unique(list(code.amino_acids), return_inverse=True)
        lower = np.minimum.outer(acid, acid)
        higher = np.maximum.outer(acid, acid)
        acid_pair = higher * (higher + 1) // 2 + lower + 1
        # An unchanged codon's potential is left to the branch, so that it scales with the length.
        return {"kinds": codon_changes(code)[:-1, :-1], "acids": acid_pair * (_BASES_APART > 0)}


def _codon_columns(bases: Columns) -> Columns:
    """The distinct runs of three columns. Where the target has no codon, no species has one."""
    index = np.pad(bases.index, 1, mode="edge").astype(np.uint64)
    half = np.uint64(32)
    pairs, _ = number_keys(index[:-2] << half | index[1:-1])
    triples, first = number_keys(pairs.astype(np.uint64) << half | index[2:])
    places = (index[first + offset].astype(np.intp) for offset in range(3))
    codons = codon_numbers(*(bases.distinct.take(place, axis=1) for place in places))
    codons[:, codons[0] == NO_CODON] = NO_CODON
    return Columns(codons, triples)
