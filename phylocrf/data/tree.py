"""Rooted trees as flat arrays."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from phylocrf.data import checks
from phylocrf.data.errors import InputError, nearest, some_of


@dataclass(frozen=True, eq=False, repr=False)
class Tree:
    """A rooted tree. Children are numbered before their parent, so the root is the last node.

    Trees usually come from :func:`read_tree` or :func:`parse_tree`. `len` counts the nodes.

    :param names: The name of each node. An inner node's may be empty; the leaves' are distinct.
    :param parent: The number of each node's parent, and -1 for the root.
    :param lengths: The length of the branch above each node, or NaN where it is not known.
    :raises InputError: If the three do not describe such a tree, or a length is negative or
        infinite.
    """

    names: tuple[str, ...]
    parent: np.ndarray
    lengths: np.ndarray

    def __post_init__(self) -> None:
        names = _names("names", self.names)
        if not names:
            raise InputError("a tree needs at least one node")
        parent = _node_array("parent", self.parent, "iu", len(names)).astype(np.int64)
        lengths = _node_array("lengths", self.lengths, "iuf", len(names)).astype(float)
        parent.flags.writeable = False  # Kernels follow it unchecked.
        object.__setattr__(self, "names", names)
        object.__setattr__(self, "parent", parent)
        object.__setattr__(self, "lengths", lengths)

        follows_child = (parent > np.arange(len(names))) & (parent < len(names))
        if parent[-1] != -1 or not follows_child[:-1].all():
            raise InputError("each node of a tree must come before its parent, and the root last")
        if np.isinf(lengths).any():
            raise InputError("a branch length is infinite")
        if (lengths < 0).any():
            raise InputError("a branch length is negative")
        leaves = Counter(name for node, name in enumerate(names) if not self.children[node])
        if "" in leaves:
            raise InputError("a leaf of the tree has no name")
        if repeated := [name for name, count in leaves.items() if count > 1]:
            raise InputError(f"leaves are repeated: {some_of(repeated)}")

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        size = f"total length {self.total_length:.4g}" if self.has_lengths else "lengths missing"
        return f"Tree({len(self.leaves)} leaves: {some_of(self.leaves, 3)}; {size})"

    @classmethod
    def lone(cls, name: str) -> Tree:
        """Make the tree of a target with no informants.

        :param name: The name of its only node.
        :return: The tree.
        :raises InputError: If the name is empty or not text.
        """
        return cls((name,), np.array([-1]), np.zeros(1))

    @cached_property
    def children(self) -> list[list[int]]:
        """The children of each node."""
        children: list[list[int]] = [[] for _ in self.names]
        for node, parent in enumerate(self.parent[:-1].tolist()):
            children[parent].append(node)
        return children

    @cached_property
    def leaves(self) -> dict[str, int]:
        """The node of each leaf, by name."""
        return {name: node for node, name in enumerate(self.names) if not self.children[node]}

    @property
    def has_lengths(self) -> bool:
        """Whether every branch has a length."""
        return not np.isnan(self.lengths[:-1]).any()

    @property
    def total_length(self) -> float:
        """The sum of the branch lengths, or NaN if any is missing."""
        return float(self.lengths[:-1].sum())

    def has_shape_of(self, other: Tree) -> bool:
        """Compare two trees, whatever their lengths.

        :param other: Another tree.
        :return: Whether they have the same nodes, in the same order and with the same parents.
        :raises InputError: If that is not a tree.
        """
        checks.instance("other", other, Tree)
        return self.names == other.names and np.array_equal(self.parent, other.parent)

    def leaf(self, name: str) -> int:
        """Find a leaf.

        :param name: The leaf's name.
        :return: Its node.
        :raises InputError: If there is no such leaf.
        """
        if checks.instance("the name of a leaf", name, str) not in self.leaves:
            suggestions = nearest(name, self.leaves)
            raise InputError(f"{name} is not a leaf of the tree; the nearest names: {suggestions}")
        return self.leaves[name]

    def species(self, target: str) -> tuple[str, ...]:
        """List the leaves in the order of a window's rows.

        :param target: The leaf that comes first. The others keep the tree's order.
        :return: Their names.
        :raises InputError: If the target is not a leaf.
        """
        self.leaf(target)
        return (target, *(name for name in self.leaves if name != target))

    def ordered_leaves(self, species: Sequence[str]) -> tuple[str, ...]:
        """Check an order of the leaves.

        :param species: The name of every leaf, once.
        :return: The same names.
        :raises InputError: If a leaf is missing or repeated, or a name is not a leaf's.
        """
        names = _names("species", species)
        if sorted(names) != sorted(self.leaves):
            raise InputError(
                f"species must list each leaf of the tree once: {some_of(self.leaves)}"
            )
        return names

    def with_lengths(self, lengths: ArrayLike) -> Tree:
        """Replace the branch lengths.

        :param lengths: One for each node, the root included; NaN where it is not known.
        :return: A new tree.
        :raises InputError: If there are too few or too many, or one is negative or infinite.
        """
        return Tree(self.names, self.parent, _node_array("lengths", lengths, "iuf", len(self)))

    def without_lengths(self) -> Tree:
        """Return the bare topology."""
        return self.with_lengths(np.append(np.full(len(self) - 1, np.nan), 0))

    def keep(self, species: Collection[str]) -> Tree:
        """Drop the other leaves, and merge the two branches at any node left with one child.

        :param species: The names to keep. Those that are not leaves are passed over.
        :return: A new tree.
        :raises InputError: If no leaf would be left.
        """
        wanted = set(_names("species", species))
        if wanted.isdisjoint(self.leaves):
            raise InputError(
                f"none of the species is in the tree, which has {some_of(self.leaves)}"
            )
        lengths = self.lengths.copy()
        parent = np.full(len(self), -1)
        kept_below: dict[int, int] = {}  # the highest node that is kept in each subtree
        for node, children in enumerate(self.children):
            survivors = [kept_below[child] for child in children if child in kept_below]
            if len(survivors) == 1:
                kept_below[node] = survivors[0]
                lengths[survivors[0]] += lengths[node]
            elif survivors or (not children and self.names[node] in wanted):
                kept_below[node] = node
                parent[survivors] = node
        kept = sorted(set(kept_below.values()))
        lengths[kept[-1]] = 0
        return Tree(
            names=tuple(self.names[node] for node in kept),
            parent=np.append(np.searchsorted(kept, parent[kept[:-1]]), -1),
            lengths=lengths[kept],
        )

    def resolved(self) -> Tree:
        """Return the same tree with its polytomies resolved by branches of length zero."""
        names: list[str] = []
        parent: list[int] = []
        lengths: list[float] = []

        def add_node(children: list[int]) -> int:
            for child in children:
                parent[child] = len(names)
            names.append("")
            parent.append(-1)
            lengths.append(0.0)
            return len(names) - 1

        new_number: dict[int, int] = {}
        for node, children in enumerate(self.children):
            top = add_node([new_number[child] for child in children[:2]])
            for child in children[2:]:
                top = add_node([top, new_number[child]])
            new_number[node] = top
            names[top] = self.names[node]
            lengths[top] = self.lengths[node]
        return Tree(tuple(names), np.array(parent), np.array(lengths))

    def rooted_at(self, leaf: str) -> Tree:
        """Hang the tree from one of its leaves, which keeps the distances between all leaves.

        :param leaf: The leaf's name.
        :return: A tree whose root has two children: the rest, and that leaf at a distance of 0.
        :raises InputError: If there is no such leaf.
        """
        lineage = self.path_to_root(self.leaf(leaf))
        order = [*sorted(set(range(len(self))) - set(lineage)), lineage[0], *lineage[:0:-1]]
        root = len(self)
        parent = np.append(self.parent, -1)
        lengths = np.append(self.lengths, 0)
        parent[lineage] = [root, root, *lineage[1:-1]][: len(lineage)]
        lengths[lineage] = [0, *self.lengths[lineage[:-1]]]
        renumbered = np.argsort([*order, root])
        turned = Tree(
            names=(*(self.names[node] for node in order), ""),
            parent=np.append(renumbered[parent[order]], -1),
            lengths=np.append(lengths[order], 0),
        )
        return turned.keep(self.leaves)

    def path_to_root(self, node: int) -> list[int]:
        """List a node and its ancestors.

        :param node: The node's number.
        :return: The nodes from it to the root.
        :raises InputError: If there is no such node.
        """
        path = [checks.whole_number("node", node, 0, len(self) - 1)]
        while self.parent[path[-1]] >= 0:
            path.append(int(self.parent[path[-1]]))
        return path

    def distances_from(self, leaf: str) -> np.ndarray:
        """Measure the path from a leaf to every node.

        :param leaf: The leaf's name.
        :return: (nodes,) sums of branch lengths; NaN where one is missing.
        :raises InputError: If there is no such leaf.
        """
        lineage = self.path_to_root(self.leaf(leaf))
        distance = np.full(len(self), np.nan)
        distance[lineage] = np.cumsum([0, *self.lengths[lineage[:-1]]])
        for node in sorted(set(range(len(self))) - set(lineage), reverse=True):
            distance[node] = distance[self.parent[node]] + self.lengths[node]
        return distance


def _names(argument: str, value: Any) -> tuple[str, ...]:
    is_list = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    if is_list and getattr(value, "ndim", 1) == 1:
        names = tuple(value)
        if all(isinstance(name, str) for name in names):
            return names
    raise checks.refuse(argument, "a list of names", value)


def _node_array(argument: str, value: Any, kinds: str, nodes: int) -> np.ndarray:
    with suppress(TypeError, ValueError):  # numpy's complaints about ragged lists
        array = np.asarray(value)
        if array.dtype.kind in kinds and array.shape == (nodes,):
            return array
    raise checks.refuse(argument, f"one number for each of the {nodes} nodes", value)
