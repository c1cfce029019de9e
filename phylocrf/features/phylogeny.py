"""Alignment columns on the tree, with the ancestors summed out."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phylocrf.crf.potentials import Potentials
from phylocrf.data import checks
from phylocrf.data.alphabet import UNKNOWN, kmer_codes
from phylocrf.data.errors import InputError
from phylocrf.features import lookup
from phylocrf.features.base import INFORMANTS, Arrays, Feature, Parameter, Sample
from phylocrf.features.view import View
from phylocrf.phylo.columns import ColumnCounts, Columns, number_keys, pool_columns
from phylocrf.phylo.fitting import fit_labels
from phylocrf.phylo.potentials import Edges, TreePotentials

_MOST_TO_FIT = 2_000_000  # the generative fit stops reading at this many columns, or distinct cells
_SCALES = {"edge": 0.05, "node": 0.05}
_USUAL_SCALE = 0.2
_TARGET_CODES = UNKNOWN + 1


@dataclass(frozen=True, eq=False)
class ContextColumns:
    """The distinct columns, grouped by context.

    Each group starts with one column for each code of the target, with no informant.
    """

    columns: np.ndarray  # (species, columns)
    cuts: np.ndarray  # (contexts + 1,) where each group starts
    index: np.ndarray  # (positions,) each position's column

    @property
    def target_only(self) -> np.ndarray:
        """For each column, the one with the same context and target base, and no informant."""
        return np.repeat(self.cuts[:-1], np.diff(self.cuts)) + self.columns[0]


class _Context(NamedTuple):
    labels: slice
    columns: slice
    edges: Edges


@dataclass(frozen=True, eq=False)
class Phylogeny(Feature):
    """log Z(column) - log Z(target alone) under each class's potentials, less the background's.

    For substitution matrices this is log P(informants | target, class), so the target's own
    composition is not counted twice.
    """

    substitution: str = "gtr"
    categories: int = 1
    lengths: str = "free"
    edges: str = "stochastic"
    context: int = 0  # each choice of this many preceding target bases has its own potentials
    weight: float = 1.0
    scale: float = 1.0

    name = "phylogeny"
    source = INFORMANTS
    fits_one_tree = True

    def __post_init__(self) -> None:
        checks.whole_number("context", self.context, 0, 2)

    @cached_property
    def model(self) -> TreePotentials:
        """Its labels are the classes, for each context in turn."""
        return TreePotentials(
            self.setting.tree,
            self.setting.species,
            labels=self._classes * 4**self.context,
            substitution=self.substitution,
            categories=self.categories,
            lengths=self.lengths,
            edges=self.edges,
        )

    def parameters(self) -> dict[str, Parameter]:
        parameters = {
            name: Parameter(start, _SCALES.get(name, _USUAL_SCALE) * self.scale)
            for name, start in self.model.initial().items()
        }
        parameters["weight"] = Parameter(np.full(1, self.weight), 0.3 * self.weight)
        return parameters

    def prepare(self, view: View) -> ContextColumns:
        if not self.context:
            return _without_context(view.columns)
        contexts = 4**self.context
        ending_here = kmer_codes(view.target, self.context, self.context - 1)
        return _group_by_context(view.columns, np.roll(ending_here, 1) % contexts, contexts)

    def count(self, sample: Sample) -> Arrays:
        pooled = ColumnCounts(
            np.zeros((len(self.setting.species), 0), np.uint8), np.zeros((self.model.labels, 0))
        )
        for inputs, truth in sample.views:
            pooled = pool_columns([pooled, self._count_view(inputs, truth.classes)])
            if max(pooled.columns.size, pooled.counts.sum()) > _MOST_TO_FIT:
                break
        return fit_labels(self.model, pooled.columns, pooled.counts)

    def expand(self, weights: Arrays) -> Arrays:
        try:
            edges = self.model.expand(weights)
        except InputError as error:
            raise FloatingPointError(f"the weights of the phylogeny diverged: {error}") from None
        return {"weight": weights["weight"], "edge": edges.edge, "root": edges.root}

    def forward(self, tables: Arrays, inputs: ContextColumns, potentials: Potentials) -> None:
        log_partitions = [
            self.model.log_partitions(context.edges, inputs.columns[:, context.columns])
            for context in self._contexts(tables, inputs)
        ]
        scores = potentials.content[1:]
        weighted = _log_odds(log_partitions, inputs) * tables["weight"]
        lookup.gather_track(weighted.astype(scores.dtype), inputs.index, scores)

    def backward(
        self, tables: Arrays, inputs: ContextColumns, gradient: Potentials, by_tables: Arrays
    ) -> None:
        width = inputs.columns.shape[1]
        by_odds = np.zeros((len(gradient.content) - 1, width))
        lookup.scatter_track(by_odds, inputs.index, gradient.content[1:])
        if not np.isfinite(by_odds).all():
            raise FloatingPointError("the gradient is not finite")
        target_only = inputs.target_only
        by_classes = by_odds - [np.bincount(target_only, row, width) for row in by_odds]
        by_background = -by_classes.sum(axis=0)
        by_logs = np.vstack([by_background, by_classes]) * tables["weight"]

        log_partitions = []
        for labels, columns, edges in self._contexts(tables, inputs):
            logs, by_edges = self.model.gradient(
                edges, inputs.columns[:, columns], by_logs[:, columns]
            )
            log_partitions.append(logs)
            by_tables["edge"][labels] += by_edges.edge
            by_tables["root"][labels] += by_edges.root
        by_tables["weight"] += np.sum(by_odds * _log_odds(log_partitions, inputs))

    def contract(self, weights: Arrays, by_tables: Arrays) -> Arrays:
        by_weights = self.model.contract(weights, Edges(by_tables["edge"], by_tables["root"]))
        return by_weights | {"weight": by_tables["weight"]}

    @property
    def _classes(self) -> int:
        return len(self.setting.layout.classes)

    def _count_view(self, inputs: ContextColumns, classes: np.ndarray) -> ColumnCounts:
        is_known = classes >= 0
        column = inputs.index[is_known]
        context = np.searchsorted(inputs.cuts, column, "right") - 1
        label = context * self._classes + classes[is_known]
        width = inputs.columns.shape[1]
        counts = np.bincount(label * width + column, minlength=self.model.labels * width)
        return ColumnCounts(inputs.columns, counts.reshape(-1, width))

    def _contexts(self, tables: Arrays, inputs: ContextColumns) -> list[_Context]:
        edges = Edges(tables["edge"], tables["root"])
        contexts = []
        for number, (first, last) in enumerate(pairwise(inputs.cuts)):
            labels = slice(number * self._classes, (number + 1) * self._classes)
            contexts.append(_Context(labels, slice(first, last), edges.of_labels(labels)))
        return contexts


def _target_only_columns(species: int) -> np.ndarray:
    columns = np.full((species, _TARGET_CODES), UNKNOWN, np.uint8)
    columns[0] = range(_TARGET_CODES)
    return columns


def _without_context(found: Columns) -> ContextColumns:
    columns = np.hstack([_target_only_columns(len(found.distinct)), found.distinct])
    cuts = np.array([0, columns.shape[1]])
    return ContextColumns(columns, cuts, found.index + np.uint32(_TARGET_CODES))


def _group_by_context(found: Columns, context: np.ndarray, contexts: int) -> ContextColumns:
    """`context` gives each position's."""
    pair, first = number_keys(found.index.astype(np.uint64) * np.uint64(contexts) + context)
    target_only = np.tile(_target_only_columns(len(found.distinct)), contexts)
    columns = np.hstack([target_only, found.distinct.take(found.index[first], axis=1)])
    groups = np.append(np.repeat(range(contexts), _TARGET_CODES), context[first])
    order = groups.argsort(kind="stable")
    place_of_pair = order.argsort()[target_only.shape[1] :].astype(np.uint32)
    return ContextColumns(
        columns=columns.take(order, axis=1),
        cuts=np.append(0, np.bincount(groups).cumsum()),
        index=place_of_pair[pair],
    )


def _log_odds(log_partitions: list[np.ndarray], inputs: ContextColumns) -> np.ndarray:
    """(classes - 1, columns) the feature's value, from each context's (classes, columns) log Z."""
    odds = np.hstack([logs[1:] - logs[0] for logs in log_partitions])
    return odds - odds.take(inputs.target_only, axis=1)
