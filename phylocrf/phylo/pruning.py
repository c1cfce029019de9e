"""Felsenstein pruning for any number of states, under any edge potentials, and its gradient."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from phylocrf.data import checks
from phylocrf.data.errors import InputError
from phylocrf.data.tree import Tree
from phylocrf.phylo import pruning_kernels, shown_kernels
from phylocrf.phylo.arrays import Extremes, check_range, number_array, shaped_array, state_codes
from phylocrf.phylo.pruning_kernels import (
    Derivatives,
    Partitions,
    Task,
    Traversal,
    Workspace,
)

MOST_STATES = 255  # codes are bytes, and one value must be left for missing data
LARGEST_POTENTIAL = 1e100

# Up to twice this many orders of magnitude pile up between rescalings, and fit in a float64.
_DECADES_BETWEEN_RESCALINGS = 140
_MOST_EDGES_BETWEEN_RESCALINGS = 12
_TILE_SIZES = (4, 3, 2, 1)
_NO_POSTERIORS = np.zeros((0, 0, 0, 0))


class PruningGradient(NamedTuple):
    """What :meth:`Pruner.gradient` returns.

    :param log_partitions: (models, columns) log Z.
    :param by_edge: The derivative by each edge potential, in the shape of `edge`.
    :param by_root: The derivative by each root potential, in the shape of `root`.
    """

    log_partitions: np.ndarray
    by_edge: np.ndarray
    by_root: np.ndarray


class _Problem(NamedTuple):
    """Arguments that have passed the checks."""

    edge: np.ndarray
    root: np.ndarray
    columns: np.ndarray
    traversal: Traversal
    partitions: Partitions  # for the kernels to fill

    @property
    def shape(self) -> tuple[int, int]:
        """(models, columns)"""
        return len(self.edge), self.columns.shape[1]

    def task(self) -> Task:
        # The kernels are compiled once for each size of tile.
        states = self.root.shape[1]
        tile_size = next(size for size in _TILE_SIZES if states % size == 0)
        return Task(
            traversal=self.traversal,
            codes=self.columns,
            edge=self.edge,
            root=self.root,
            tile=(0.0,) * tile_size,
            workspace=Workspace.allocate(self.traversal, states),
            partitions=self.partitions,
        )

    def shown_tasks(self, most_states: int) -> Iterator[tuple[slice, shown_kernels.Task]]:
        """Each is for the models that go through the tree together."""
        lanes = shown_kernels.LANES if len(self.edge) % shown_kernels.LANES == 0 else 1
        workspace = shown_kernels.Workspace.allocate(self.edge.shape[1], most_states, lanes)
        for first in range(0, len(self.edge), lanes):
            models = slice(first, first + lanes)
            task = shown_kernels.Task(
                traversal=self.traversal,
                codes=self.columns,
                edge=_models_last(self.edge[models]).ravel(),
                root=self.root[models],
                zeros=(0.0,) * lanes,
                tiny=(shown_kernels.TINY,) * lanes,
                workspace=workspace,
                partitions=Partitions(*(array[models] for array in self.partitions)),
            )
            yield models, task

    def log_partitions(self) -> np.ndarray:
        """After the kernels have run."""
        totals, log_scales = self.partitions
        with np.errstate(divide="ignore"):
            logs = np.log(totals, out=totals)
        logs += log_scales
        return logs


class Pruner:
    """Sums over the unobserved states of a tree's nodes, for many columns at once::

        Z(column) = sum over states x of  root[x_root] * product over nodes of
                    edge[node, x_parent, x_node]

    The states may be bases, amino acids, codons or any other character with up to 255 values. If
    the edges are substitution matrices and the root is a distribution, Z is the likelihood.

    Every method takes these arrays:

    - `edge`, (models, nodes, states, states): the potential on the branch above each node, by the
      parent's state and then the node's. The entry of the root is not used.
    - `root`, (models, states): the potential on the root's state.
    - `columns`, (species, columns) whole numbers: the state of each leaf. Any number from `states`
      to 255 means that it is missing.

    Potentials are numbers from 0 to 1e100. Each model is applied to every column.

    :param tree: The topology. Its branch lengths are not used.
    :param species: The leaf that each row of the columns belongs to. It lists every leaf once.
    :param shown_states: By default every node ranges over all states, which takes states²
        products on each edge. For large alphabets, give a number: the nodes then range only over
        the states that the column shows, up to that many, in the order of the rows. Leaves with
        further states count as missing, and subtrees with no observed leaf are left out.
    :raises InputError: If the species are not the tree's leaves.
    """

    def __init__(self, tree: Tree, species: Sequence[str], shown_states: int | None = None) -> None:
        self.tree = checks.instance("tree", tree, Tree)
        self.species = tree.ordered_leaves(species)
        if shown_states is not None:
            shown_states = checks.whole_number("shown_states", shown_states, 1, MOST_STATES)
        self.shown_states = shown_states
        self._traversals: dict[int, Traversal] = {}

    def __repr__(self) -> str:
        return f"Pruner({self.tree!r}, shown_states={self.shown_states})"

    def log_partitions(self, edge: ArrayLike, root: ArrayLike, columns: ArrayLike) -> np.ndarray:
        """Compute log Z.

        :param edge: (models, nodes, states, states) potentials.
        :param root: (models, states) potentials.
        :param columns: (species, columns) states.
        :return: (models, columns) log Z, which is -inf for an impossible column.
        :raises InputError: If an array has the wrong shape, type or values.
        """
        problem = self._check(edge, root, columns)
        if self.shown_states:
            for _, task in problem.shown_tasks(self.shown_states):
                shown_kernels.prune(task)
        else:
            pruning_kernels.prune(problem.task())
        return problem.log_partitions()

    def gradient(
        self, edge: ArrayLike, root: ArrayLike, columns: ArrayLike, weights: ArrayLike
    ) -> PruningGradient:
        """Differentiate sum(weights * log Z) by the potentials.

        :param edge: (models, nodes, states, states) potentials.
        :param root: (models, states) potentials.
        :param columns: (species, columns) states.
        :param weights: (models, columns) numbers of either sign, such as each column's count.
        :return: log Z and the derivatives, which are exact for every positive potential.
            Impossible columns add nothing to them.
        :raises InputError: If an array has the wrong shape, type or values.
        """
        problem = self._check(edge, root, columns)
        weights = number_array("weights", weights, problem.shape)
        return self._differentiate(problem, weights, _NO_POSTERIORS)

    def posteriors(self, edge: ArrayLike, root: ArrayLike, columns: ArrayLike) -> np.ndarray:
        """Compute the probability of each state at each node, given the column.

        :param edge: (models, nodes, states, states) potentials.
        :param root: (models, states) potentials.
        :param columns: (species, columns) states.
        :return: (models, nodes, states, columns) probabilities; zeros for an impossible column.
        :raises InputError: If an array has the wrong shape, type or values, or if the pruner was
            made with `shown_states`.
        """
        if self.shown_states:
            raise InputError("posteriors need a pruner over all states, with no shown_states")
        problem = self._check(edge, root, columns)
        posteriors = np.zeros((*problem.edge.shape[:3], problem.columns.shape[1]))
        self._differentiate(problem, np.ones(problem.shape), posteriors)
        return posteriors

    def arranged(self, edge: np.ndarray) -> np.ndarray:
        """The same potentials, in the order in memory that spares every call a copy."""
        return np.moveaxis(_models_last(edge), -1, 0) if self.shown_states else edge

    def _check(self, edge: ArrayLike, root: ArrayLike, columns: ArrayLike) -> _Problem:
        root = number_array("root", root, ("models", "states"), 0, LARGEST_POTENTIAL)
        models, states = root.shape
        checks.whole_number("the number of states", states, 1, MOST_STATES)
        shape = models, len(self.tree), states, states
        edge = shaped_array("edge", edge, shape, order="K" if self.shown_states else "C")
        extremes = check_range("edge", edge, 0, LARGEST_POTENTIAL)
        columns = state_codes("columns", columns, len(self.species))
        interval = _edges_between_rescalings(extremes, states)
        if interval not in self._traversals:
            self._traversals[interval] = _lay_out(self.tree, self.species, interval)
        partitions = Partitions(*np.zeros((2, models, columns.shape[1])))
        return _Problem(edge, root, columns, self._traversals[interval], partitions)

    def _differentiate(
        self, problem: _Problem, weights: np.ndarray, posteriors: np.ndarray
    ) -> PruningGradient:
        by_edge = np.zeros_like(problem.edge)
        by_root = np.zeros(problem.root.shape)
        if self.shown_states:
            for models, task in problem.shown_tasks(self.shown_states):
                by_lanes = _models_last(by_edge[models])
                shown_kernels.differentiate(
                    task, weights[models], by_lanes.ravel(), by_root[models]
                )
                if not np.may_share_memory(by_lanes, by_edge):
                    by_edge[models] = np.moveaxis(by_lanes, -1, 0)
        else:
            derivatives = Derivatives(by_edge, by_root, posteriors)
            pruning_kernels.differentiate(problem.task(), weights, derivatives)
        return PruningGradient(problem.log_partitions(), by_edge, by_root)


def _models_last(edge: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.moveaxis(edge, 0, -1))


def _edges_between_rescalings(potentials: Extremes, states: int) -> int:
    """The farther the potentials are from 1, the sooner their products overflow or vanish."""
    smallest_message = min(potentials.least_positive, 0.1)
    largest_message = max(potentials.highest, 1) * states
    decades = max(-math.log10(smallest_message), math.log10(largest_message))
    return int(min(max(_DECADES_BETWEEN_RESCALINGS // decades, 1), _MOST_EDGES_BETWEEN_RESCALINGS))


def _lay_out(tree: Tree, species: Sequence[str], edges_between_rescalings: int) -> Traversal:
    row = np.full(len(tree), -1)
    row[[tree.leaves[name] for name in species]] = range(len(species))
    is_inner = row < 0
    is_first_child = np.zeros(len(tree), bool)
    rescales_parent = np.zeros(len(tree), bool)
    unscaled_edges = np.zeros(len(tree), int)
    for node, parent in enumerate(tree.parent[:-1]):
        is_first_child[node] = tree.children[parent][0] == node
        unscaled_edges[parent] += unscaled_edges[node] + 1
        if unscaled_edges[parent] >= edges_between_rescalings:
            rescales_parent[node] = True
            unscaled_edges[parent] = 0
    return Traversal(
        parent=tree.parent.astype(np.int64),
        row=row,
        slot=np.cumsum(is_inner) * is_inner,
        is_first_child=is_first_child,
        rescales_parent=rescales_parent,
    )
