"""Trainable edge potentials, one set for each label."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from phylocrf.data import checks
from phylocrf.data.errors import InputError
from phylocrf.data.tree import Tree
from phylocrf.phylo import substitution
from phylocrf.phylo.arrays import number_array, shaped_array
from phylocrf.phylo.pruning import MOST_STATES, Pruner
from phylocrf.phylo.substitution import RateMatrix

Weights = dict[str, np.ndarray]

MOST_CATEGORIES = 16
SHORTEST_BRANCH = 1e-9
SMALLEST_TRANSITION = 1e-30  # keeps the log of a transition probability finite
_UNKNOWN_BRANCH = 0.05  # the start for a branch with no length
_SHORTEST_START = 1e-5
_LARGEST_WEIGHT = 100.0  # weights are logarithms, and beyond this their products overflow
_SHAPE_STEP = 1e-5


class Edges(NamedTuple):
    """Potentials, or a gradient by them. A label's rate categories are mixed in equal parts.

    :param edge: (labels, categories, nodes, states, states), the parent's state by the node's.
    :param root: (labels, categories, states).
    """

    edge: np.ndarray
    root: np.ndarray

    def of_labels(self, labels: slice) -> Edges:
        """Return the potentials of some labels."""
        return Edges(self.edge[labels], self.root[labels])


@dataclass(frozen=True, eq=False, repr=False)
class TreePotentials:
    """The map from weights to edge potentials exp(R t) for each label, and back for gradients.

    Weights are a dict of arrays, all logarithms, that :meth:`initial` lays out. A step of training
    is::

        edges = model.expand(weights)
        log_partitions, by_edges = model.gradient(edges, columns, column_weights)
        by_weights = model.contract(weights, by_edges)

    :param tree: The tree. Its lengths, in substitutions per site, are where the weights start.
    :param species: The leaf that each row of the columns belongs to. It lists every leaf once.
    :param labels: How many sets of potentials there are.
    :param substitution: The family of the reversible rate matrices R: "jc69" (all rates equal),
        "gtr" (all free) or, for bases only, "k80" or "hky85".
    :param categories: How many categories of gamma-distributed rates, from 1 to 16.
    :param lengths: Whether the lengths t are "shared" by all labels, "scaled" by one factor for
        each label, or "free" for each label and branch.
    :param edges: "stochastic" for substitution matrices; "weighted" to raise each to a trained
        power; "free" to multiply each by any potential on the edge and on the node below it.
    :param states: How many values the character has: 4 for bases, 20 for amino acids.
    :raises InputError: If an argument is not one of these.
    """

    tree: Tree
    species: tuple[str, ...]
    labels: int = 1
    substitution: str = "gtr"
    categories: int = 1
    lengths: str = "free"
    edges: str = "stochastic"
    states: int = 4

    def __post_init__(self) -> None:
        checks.instance("tree", self.tree, Tree)
        object.__setattr__(self, "species", self.tree.ordered_leaves(self.species))
        checks.whole_number("labels", self.labels, 1, 100_000)
        checks.choice("substitution", self.substitution, substitution.FAMILIES)
        checks.whole_number("categories", self.categories, 1, MOST_CATEGORIES)
        checks.choice("lengths", self.lengths, ("shared", "scaled", "free"))
        checks.choice("edges", self.edges, ("stochastic", "weighted", "free"))
        checks.whole_number("states", self.states, 2, MOST_STATES)
        if self.states != 4 and self.substitution in substitution.FAMILIES_OF_BASES:
            raise InputError(f"{self.substitution} is a model of four bases; use jc69 or gtr")

    def __repr__(self) -> str:
        options = ("labels", "substitution", "categories", "lengths", "edges", "states")
        listed = ", ".join(f"{name}={getattr(self, name)!r}" for name in options)
        return f"TreePotentials({self.tree!r}, {listed})"

    def initial(self) -> Weights:
        """Return the weights that give the tree's lengths under equal rates.

        Which of these there are depends on the options:

        ================= ===============================
        lengths           (labels or 1, nodes)
        exchangeabilities (labels, free parameters)
        frequencies       (labels, states)
        gamma_shape       (labels, 1)
        speed             (labels, 1)
        power             (labels, nodes)
        edge              (labels, nodes, states, states)
        node              (labels, nodes, states)
        ================= ===============================
        """
        weights = {name: np.zeros(shape) for name, shape in self._shapes.items()}
        lengths = np.nan_to_num(self.tree.lengths, nan=_UNKNOWN_BRANCH)
        weights["lengths"][:] = np.log(np.maximum(lengths, _SHORTEST_START))
        return weights

    def rate_matrix(self, weights: Weights, label: int) -> RateMatrix:
        """Make one label's rate matrix.

        :param weights: Laid out as by :meth:`initial`.
        :param label: The label's number.
        :return: An object with `rates`, `frequencies` and `transitions(lengths)`.
        :raises InputError: If the weights do not fit the model, or there is no such label.
        """
        return self._rate_matrix(self._checked(weights), self._checked_label(label, self.labels))

    def branch_lengths(self, weights: Weights) -> np.ndarray:
        """Compute the length of the branch above each node.

        :param weights: Laid out as by :meth:`initial`.
        :return: (labels, nodes) lengths in substitutions per site.
        :raises InputError: If the weights do not fit the model.
        """
        return self._branch_lengths(self._checked(weights))

    def expand(self, weights: Weights) -> Edges:
        """Compute the potentials.

        :param weights: Laid out as by :meth:`initial`.
        :return: The potentials of every label.
        :raises InputError: If the weights do not fit the model.
        """
        weights = self._checked(weights)
        return self._reweighted(weights, self._stochastic(weights))

    def contract(self, weights: Weights, gradient: Edges) -> Weights:
        """Turn a gradient by the potentials into one by the weights.

        :param weights: Those that the potentials were expanded from.
        :param gradient: By the potentials, as from :meth:`gradient`.
        :return: The gradient, laid out like the weights.
        :raises InputError: If the weights or the gradient do not fit the model.
        """
        weights = self._checked(weights)
        gradient = self._checked_edges("gradient", gradient, self.labels)
        for array in gradient:
            number_array("gradient", array, array.shape)
        by_weights = {name: np.zeros(shape) for name, shape in self._shapes.items()}
        if self.edges != "stochastic":
            gradient = self._contract_reweighting(weights, gradient, by_weights)
        for label, lengths in enumerate(self._branch_lengths(weights)):
            self._contract_label(weights, label, lengths, gradient, by_weights)
        return by_weights

    def log_partitions(self, edges: Edges, columns: ArrayLike) -> np.ndarray:
        """Sum over the ancestors' states and the rate categories.

        :param edges: The potentials of all labels, or of some.
        :param columns: (species, columns) states. A number from `states` to 255 is missing.
        :return: (labels, columns) log Z; for substitution matrices, the log-likelihood.
        :raises InputError: If an array has the wrong shape, type or values.
        """
        return mix_categories(self._by_category(self._checked_edges("edges", edges), columns))

    def gradient(
        self, edges: Edges, columns: ArrayLike, weights: ArrayLike
    ) -> tuple[np.ndarray, Edges]:
        """Differentiate sum(weights * log Z) by the potentials.

        :param edges: The potentials of all labels, or of some.
        :param columns: (species, columns) states. A number from `states` to 255 is missing.
        :param weights: (labels, columns) numbers of either sign, such as each column's count.
        :return: (labels, columns) log Z, and the gradient.
        :raises InputError: If an array has the wrong shape, type or values.
        """
        edges = self._checked_edges("edges", edges)
        labels = len(edges.root)
        if self.categories == 1:
            found = self._pruner.gradient(*_by_model(edges), columns, weights)
            log_partitions = found.log_partitions
        else:
            by_category = self._by_category(edges, columns)
            log_partitions = mix_categories(by_category)
            weights = number_array("weights", weights, log_partitions.shape)
            shares = weights[:, None] * _category_posteriors(by_category)
            shares = shares.reshape(labels * self.categories, weights.shape[1])
            found = self._pruner.gradient(*_by_model(edges), columns, shares)
        by_edge = found.by_edge.reshape(edges.edge.shape)
        by_root = found.by_root.reshape(edges.root.shape)
        return log_partitions, Edges(by_edge, by_root)

    def ancestors(self, edges: Edges, columns: ArrayLike, label: int = 0) -> np.ndarray:
        """Compute the probability of each state at each node, given the column.

        :param edges: The potentials of all labels, or of some.
        :param columns: (species, columns) states. A number from `states` to 255 is missing.
        :param label: Which of those labels to assume.
        :return: (nodes, states, columns) probabilities.
        :raises InputError: If an array has the wrong shape, type or values, or there is no such
            label.
        """
        edges = self._checked_edges("edges", edges)
        label = self._checked_label(label, len(edges.root))
        edges = edges.of_labels(slice(label, label + 1))
        shares = _category_posteriors(self._by_category(edges, columns))[0]
        posteriors = np.zeros((len(self.tree), self.states, shares.shape[1]))
        # One category at a time, since each takes as much memory as the result.
        for share, edge, root in zip(shares, edges.edge[0], edges.root[0], strict=True):
            posteriors += share * self._pruner.posteriors(edge[None], root[None], columns)[0]
        return posteriors

    @cached_property
    def _pruner(self) -> Pruner:
        return Pruner(self.tree, self.species)

    @cached_property
    def _ties(self) -> np.ndarray:
        return substitution.exchangeability_ties(self.substitution, self.states)

    @cached_property
    def _shapes(self) -> dict[str, tuple[int, ...]]:
        nodes = len(self.tree)
        shapes: dict[str, tuple[int, ...]] = {}
        shapes["lengths"] = (self.labels if self.lengths == "free" else 1, nodes)
        if free_rates := int(self._ties.max()) + 1:
            shapes["exchangeabilities"] = (self.labels, free_rates)
        if self.substitution in substitution.FAMILIES_WITH_FREQUENCIES:
            shapes["frequencies"] = (self.labels, self.states)
        if self.categories > 1:
            shapes["gamma_shape"] = (self.labels, 1)
        if self.lengths == "scaled":
            shapes["speed"] = (self.labels, 1)
        if self.edges == "weighted":
            shapes["power"] = (self.labels, nodes)
        if self.edges == "free":
            shapes["edge"] = (self.labels, nodes, self.states, self.states)
            shapes["node"] = (self.labels, nodes, self.states)
        return shapes

    def _checked(self, weights: Any) -> Weights:
        """The weights that this model has. Others are passed over."""
        if not (isinstance(weights, Mapping) and self._shapes.keys() <= weights.keys()):
            raise checks.refuse("weights", f"a dict of {', '.join(self._shapes)}", weights)
        return {
            name: number_array(name, weights[name], shape, -_LARGEST_WEIGHT, _LARGEST_WEIGHT)
            for name, shape in self._shapes.items()
        }

    def _checked_edges(self, name: str, edges: Any, labels: int | str = "labels") -> Edges:
        """The values are left for the pruner to check."""
        checks.instance(name, edges, Edges)
        root = shaped_array(f"{name}.root", edges.root, (labels, self.categories, self.states))
        shape = len(root), self.categories, len(self.tree), self.states, self.states
        return Edges(shaped_array(f"{name}.edge", edges.edge, shape), root)

    @staticmethod
    def _checked_label(label: Any, labels: int) -> int:
        return checks.whole_number("label", label, 0, labels - 1)

    def _rate_matrix(self, weights: Weights, label: int) -> RateMatrix:
        log_rates = weights["exchangeabilities"][label] if "exchangeabilities" in weights else []
        odds = np.ones(self.states)
        if "frequencies" in weights:
            odds = np.exp(weights["frequencies"][label])
        # A fixed exchangeability is numbered -1, and so reads the 0 that is appended.
        return RateMatrix(np.exp(np.append(log_rates, 0)[self._ties]), odds / odds.sum())

    def _branch_lengths(self, weights: Weights) -> np.ndarray:
        log_speeds = weights.get("speed", np.zeros((self.labels, 1)))
        return np.exp(weights["lengths"] + log_speeds) + SHORTEST_BRANCH

    def _category_rates(self, weights: Weights, label: int, nudge: float = 0) -> np.ndarray:
        log_shape = weights["gamma_shape"][label, 0] if "gamma_shape" in weights else 0
        return substitution.gamma_rates(np.exp(log_shape + nudge), self.categories)

    def _stochastic(self, weights: Weights) -> Edges:
        edge = np.empty((self.labels, self.categories, len(self.tree), self.states, self.states))
        root = np.empty((self.labels, self.categories, self.states))
        for label, lengths in enumerate(self._branch_lengths(weights)):
            matrix = self._rate_matrix(weights, label)
            edge[label] = matrix.transitions(
                np.outer(self._category_rates(weights, label), lengths)
            )
            root[label] = matrix.frequencies
        return Edges(np.maximum(edge, SMALLEST_TRANSITION), root)

    def _reweighted(self, weights: Weights, stochastic: Edges) -> Edges:
        edge, root = stochastic
        if self.edges == "weighted":
            edge = edge ** np.exp(weights["power"])[:, None, :, None, None]
        if self.edges == "free":
            edge = edge * np.exp(weights["edge"] + weights["node"][:, :, None])[:, None]
            root = root * np.exp(weights["node"][:, None, -1])
        return Edges(edge, root)

    def _contract_reweighting(
        self, weights: Weights, gradient: Edges, by_weights: Weights
    ) -> Edges:
        """Fill the gradient by the powers or free potentials. Return that by the matrices."""
        stochastic = self._stochastic(weights)
        final = self._reweighted(weights, stochastic)
        by_log_edge = gradient.edge * final.edge
        by_log_root = gradient.root * final.root
        by_edge = by_log_edge / stochastic.edge
        if self.edges == "weighted":
            powers = np.exp(weights["power"])
            by_power = (by_log_edge * np.log(stochastic.edge)).sum(axis=(1, 3, 4))
            by_weights["power"] = by_power * powers
            by_edge *= powers[:, None, :, None, None]
        else:
            by_weights["edge"] = by_log_edge.sum(axis=1)
            by_weights["node"] = by_weights["edge"].sum(axis=2)
            by_weights["node"][:, -1] += by_log_root.sum(axis=1)
        return Edges(by_edge, by_log_root / stochastic.root)

    def _contract_label(
        self,
        weights: Weights,
        label: int,
        lengths: np.ndarray,
        gradient: Edges,
        by_weights: Weights,
    ) -> None:
        """Add the gradient by one label's lengths and rates, from that by its matrices."""
        matrix = self._rate_matrix(weights, label)
        category_rates = self._category_rates(weights, label)
        by_matrix = matrix.pull_back(np.outer(category_rates, lengths), gradient.edge[label])
        by_log_length = category_rates @ by_matrix.by_length * (lengths - SHORTEST_BRANCH)
        by_weights["lengths"][label if self.lengths == "free" else 0] += by_log_length
        if "speed" in by_weights:
            by_weights["speed"][label] = by_log_length.sum()
        if "exchangeabilities" in by_weights:
            by_log_rate = by_matrix.by_exchangeability * matrix.exchangeabilities
            is_free = self._ties != substitution.FIXED
            by_free = np.bincount(self._ties[is_free], by_log_rate[is_free])
            by_weights["exchangeabilities"][label] = by_free
        if "frequencies" in by_weights:
            by_frequency = by_matrix.by_frequency + gradient.root[label].sum(axis=0)
            mean = by_frequency @ matrix.frequencies
            by_weights["frequencies"][label] = matrix.frequencies * (by_frequency - mean)
        if "gamma_shape" in by_weights:
            # The quantiles of a gamma distribution have no closed derivative by its shape.
            above = self._category_rates(weights, label, _SHAPE_STEP)
            below = self._category_rates(weights, label, -_SHAPE_STEP)
            slopes = (above - below) / (2 * _SHAPE_STEP)
            by_weights["gamma_shape"][label] = slopes @ by_matrix.by_length @ lengths

    def _by_category(self, edges: Edges, columns: ArrayLike) -> np.ndarray:
        """(labels, categories, columns) log Z."""
        logs = self._pruner.log_partitions(*_by_model(edges), columns)
        return logs.reshape(len(edges.root), self.categories, logs.shape[1])


def mix_categories(logs: np.ndarray) -> np.ndarray:
    """From (labels, categories, columns) log Z, the log of the categories' mean."""
    if logs.shape[1] == 1:
        return logs[:, 0]
    largest = np.nan_to_num(logs.max(axis=1), neginf=0)
    with np.errstate(divide="ignore"):
        return largest + np.log(np.exp(logs - largest[:, None]).mean(axis=1))


def _category_posteriors(logs: np.ndarray) -> np.ndarray:
    mixed = np.nan_to_num(mix_categories(logs), neginf=0)
    return np.exp(logs - mixed[:, None]) / logs.shape[1]


def _by_model(edges: Edges) -> tuple[np.ndarray, np.ndarray]:
    """The pruner's `edge` and `root`: each category of each label is one of its models."""
    edge = edges.edge.reshape(-1, *edges.edge.shape[2:])
    root = edges.root.reshape(-1, edges.root.shape[2])
    return edge, root
