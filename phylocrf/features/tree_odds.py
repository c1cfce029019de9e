"""What the features that compare labels on the tree have in common.

An edge's potential is exp(R t). The rates R belong to a label, and the lengths t to the alignment,
so the weights serve any tree. On the training tree, each length also has a trained factor.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from phylocrf.data.tree import Tree
from phylocrf.features.base import INFORMANTS, Arrays, Feature, NotNegative, Parameter
from phylocrf.features.ties import Part, Ties
from phylocrf.phylo.clades import most_diverse
from phylocrf.phylo.pruning import Pruner
from phylocrf.phylo.substitution import RateMatrix

_SMALLEST_POTENTIAL = 1e-11
_LARGEST_LOG = 30.0


class Table(NamedTuple):
    """An array that a feature computes from its weights."""

    start: np.ndarray  # its values before training
    parts: Mapping[str, Part]  # what training adds to them


@dataclass(frozen=True, eq=False)
class TreeFeature(Feature):
    """log P(informants | target, label) for each of some labels, which a subclass compares.

    The tree is hung from the target, whose state is given. So a column with no informant has the
    probability 1 under every label, and one with only very close informants nearly that.
    """

    scale: NotNegative = 1.0  # multiplies the prior's width for every weight

    source = INFORMANTS
    needs_genes = True
    scores_content = False
    tree_weights = ("branches",)

    shown_states: ClassVar[int | None] = None  # as for `Pruner`
    most_species: ClassVar[int | None] = None  # of a larger tree, the most diverse are read

    def declare(self) -> dict[str, Table]:
        """The tables. Three of them hold the logarithms that make each label's rate matrix:

        - rate_pairs, (labels, pairs of states): the exchangeabilities
        - rate_states, (labels, states): the frequencies
        - rate_speed, (labels, 1): the changes for each unit of branch length
        """
        raise NotImplementedError

    @property
    def branch_sharing(self) -> np.ndarray:
        """(labels,) labels with the same number here have the same factors on the branches."""
        raise NotImplementedError

    @cached_property
    def species_rows(self) -> list[int]:
        """The rows of a window that the columns must have."""
        species = self.setting.species
        if self.most_species is None or len(species) <= self.most_species:
            return list(range(len(species)))
        chosen = most_diverse(self.setting.tree, self.setting.target, self.most_species)
        return [row for row, name in enumerate(species) if name in chosen]

    def parameters(self) -> dict[str, Parameter]:
        parameters = self._branch_ties.parameters(self.scale)
        for name, table in self._declared.items():
            parameters[name] = Parameter(table.start, 0)
            parameters |= self._ties[name].parameters(self.scale)
        return parameters

    def expand(self, weights: Arrays) -> Arrays:
        tables = self._tables(weights)
        edge = self._rate_matrix(tables).transitions(self._lengths(tables, weights))
        edge = np.maximum(edge, _SMALLEST_POTENTIAL, out=edge)
        others = {name: table for name, table in tables.items() if not name.startswith("rate_")}
        return others | {"edge": self._pruner.arranged(edge)}

    def contract(self, weights: Arrays, by_tables: Arrays) -> Arrays:
        tables = self._tables(weights)
        matrix = self._rate_matrix(tables)
        lengths = self._lengths(tables, weights)
        by_matrix = matrix.pull_back(lengths, np.ascontiguousarray(by_tables["edge"]))
        by_log_length = by_matrix.by_length * lengths
        by_log_frequency = by_matrix.by_frequency * matrix.frequencies
        by_log_total = by_log_frequency.sum(axis=1, keepdims=True)
        by_tables = by_tables | {
            "rate_pairs": by_matrix.by_exchangeability * matrix.exchangeabilities,
            "rate_states": by_log_frequency - by_log_total * matrix.frequencies,
            "rate_speed": by_log_length.sum(axis=1, keepdims=True),
        }
        by_weights = self._branch_ties.gradient(by_log_length)
        for name, ties in self._ties.items():
            by_weights |= ties.gradient(by_tables[name])
        return by_weights

    def branch_lengths(self, weights: Arrays) -> np.ndarray:
        """(labels, nodes) each label's trained lengths, on the model's tree as it is rooted."""
        tree = self.setting.tree
        turned = self._pruner.tree
        node_of = {split: node for node, split in enumerate(_splits(turned, self.setting.target))}
        nodes = [node_of.get(split, -1) for split in _splits(tree, self.setting.target)]
        factors = _exp(self._tables(weights)["rate_speed"] + self._branch_ties.table(weights))
        return tree.lengths * factors[:, nodes]

    def log_likelihoods(self, tables: Arrays, columns: np.ndarray) -> np.ndarray:
        """(labels, columns) from (species, columns) states."""
        return self._pruner.log_partitions(tables["edge"], self._root, columns)

    def add_gradient(
        self, tables: Arrays, columns: np.ndarray, by_logs: np.ndarray, by_tables: Arrays
    ) -> None:
        """Carry a gradient by `log_likelihoods` back to the edges."""
        if not np.isfinite(by_logs).all():
            raise FloatingPointError("the gradient is not finite")
        found = self._pruner.gradient(tables["edge"], self._root, columns, by_logs)
        by_tables["edge"] += found.by_edge

    @cached_property
    def _declared(self) -> dict[str, Table]:
        return self.declare()

    @cached_property
    def _ties(self) -> dict[str, Ties]:
        return {
            name: Ties(start.shape, {f"{name}_{key}": part for key, part in parts.items()})
            for name, (start, parts) in self._declared.items()
        }

    @cached_property
    def _branch_ties(self) -> Ties:
        sharing = self.branch_sharing[:, None]
        nodes = np.arange(len(self._pruner.tree))
        return Ties((len(sharing), len(nodes)), {"branches": Part(0.15, (sharing, nodes))})

    @cached_property
    def _pruner(self) -> Pruner:
        tree = self.setting.tree.rooted_at(self.setting.target)
        species = [self.setting.species[row] for row in self.species_rows]
        return Pruner(tree.keep(species), species, self.shown_states)

    @cached_property
    def _root(self) -> np.ndarray:
        return np.ones(self._declared["rate_states"].start.shape)

    def _tables(self, weights: Arrays) -> Arrays:
        return {name: weights[name] + ties.table(weights) for name, ties in self._ties.items()}

    def _rate_matrix(self, tables: Arrays) -> RateMatrix:
        odds = _exp(tables["rate_states"])
        return RateMatrix(_exp(tables["rate_pairs"]), odds / odds.sum(axis=1, keepdims=True))

    def _lengths(self, tables: Arrays, weights: Arrays) -> np.ndarray:
        """(labels, nodes)"""
        factors = _exp(tables["rate_speed"] + self._branch_ties.table(weights))
        return self._pruner.tree.lengths * factors


def _splits(tree: Tree, target: str) -> list[frozenset[str]]:
    """For each node, the leaves that its branch parts from the target."""
    below: list[frozenset[str]] = []
    for name, children in zip(tree.names, tree.children, strict=True):
        below.append(frozenset().union(*(below[child] for child in children)) or frozenset([name]))
    return [below[-1] - leaves if target in leaves else leaves for leaves in below]


def _exp(logs: np.ndarray) -> np.ndarray:
    if not np.abs(logs).max() < _LARGEST_LOG:
        raise FloatingPointError("the rates on the tree diverged")
    return np.exp(logs)
