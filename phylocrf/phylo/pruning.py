"""Felsenstein pruning for any number of states, under any edge potentials, and its gradient."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from phylocrf.data import checks
from phylocrf.data.errors import InputError
from phylocrf.data.tree import Tree
from phylocrf.phylo import pruning_kernels
from phylocrf.phylo.arrays import Extremes, check_range, number_array, shaped_array, state_codes
from phylocrf.phylo.pruning_kernels import (
    Characters,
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
_SAME_STATES = np.zeros((0, 0), np.uint8)
_NO_POSTERIORS = np.zeros((0, 0, 0, 0))

_Chosen = slice | np.ndarray  # some of the columns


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

    @property
    def shape(self) -> tuple[int, int]:
        """(models, columns)"""
        return len(self.edge), self.columns.shape[1]

    def task(self, characters: Characters) -> Task:
        # The kernels are compiled once for each size of tile. Alphabets make no use of it, so they
        # share the version for bases.
        states = 4 if len(characters.alphabets) else characters.states
        tile_size = next(size for size in _TILE_SIZES if states % size == 0)
        shape = len(self.edge), characters.codes.shape[1]
        return Task(
            traversal=self.traversal,
            characters=characters,
            edge=self.edge,
            root=self.root,
            tile=(0.0,) * tile_size,
            workspace=Workspace.allocate(self.traversal, characters.states),
            partitions=Partitions(totals=np.zeros(shape), log_scales=np.zeros(shape)),
        )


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
        return self._run(problem, lambda task, _: pruning_kernels.prune(task))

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

    def _check(self, edge: ArrayLike, root: ArrayLike, columns: ArrayLike) -> _Problem:
        root = number_array("root", root, ("models", "states"), 0, LARGEST_POTENTIAL)
        models, states = root.shape
        checks.whole_number("the number of states", states, 1, MOST_STATES)
        shape = models, len(self.tree), states, states
        edge = shaped_array("edge", edge, shape)
        extremes = check_range("edge", edge, 0, LARGEST_POTENTIAL)
        columns = state_codes("columns", columns, len(self.species))
        interval = _edges_between_rescalings(extremes, states)
        if interval not in self._traversals:
            self._traversals[interval] = _lay_out(self.tree, self.species, interval)
        return _Problem(edge, root, columns, self._traversals[interval])

    def _differentiate(
        self, problem: _Problem, weights: np.ndarray, posteriors: np.ndarray
    ) -> PruningGradient:
        by_edge = np.zeros(problem.edge.shape)
        by_root = np.zeros(problem.root.shape)
        derivatives = Derivatives(by_edge, by_root, posteriors)

        def differentiate(task: Task, chosen: _Chosen) -> None:
            chosen_weights = np.ascontiguousarray(weights[:, chosen])
            pruning_kernels.differentiate(task, chosen_weights, derivatives)

        return PruningGradient(self._run(problem, differentiate), by_edge, by_root)

    def _run(self, problem: _Problem, kernel: Callable[[Task, _Chosen], None]) -> np.ndarray:
        """Run a kernel on each set of columns that have equally many states, and return log Z."""
        states = problem.root.shape[1]
        if not self.shown_states:
            task = problem.task(Characters(problem.columns, states, _SAME_STATES))
            kernel(task, slice(None))
            return _logs(task.partitions)
        places, alphabets, sizes = pruning_kernels.list_shown_states(
            problem.columns, states, self.shown_states
        )
        logs = np.zeros(problem.shape)
        for size in np.flatnonzero(np.bincount(sizes)[1:]) + 1:
            chosen = np.flatnonzero(sizes == size)
            chosen_alphabets = np.ascontiguousarray(alphabets.take(chosen, axis=0)[:, :size])
            task = problem.task(
                Characters(places.take(chosen, axis=1), int(size), chosen_alphabets)
            )
            kernel(task, chosen)
            logs[:, chosen] = _logs(task.partitions)
        return logs


def _logs(partitions: Partitions) -> np.ndarray:
    with np.errstate(divide="ignore"):
        logs = np.log(partitions.totals, out=partitions.totals)
    logs += partitions.log_scales
    return logs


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
