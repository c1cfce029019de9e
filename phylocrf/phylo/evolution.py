"""Evolving a sequence outward from one leaf. Under a reversible model the root does not matter."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from phylocrf.data.tree import Tree

# From a sequence, its mutated copy and the generator, to the copy with some changes undone.
Selection = Callable[[np.ndarray, np.ndarray, np.random.Generator], np.ndarray]


class _Step(NamedTuple):
    """A branch, crossed away from the leaf."""

    source: int
    destination: int
    branch: int  # whichever of the two is the child


def evolve(
    tree: Tree,
    target: str,
    bases: np.ndarray,
    labels: np.ndarray,
    transitions: np.ndarray,
    random: np.random.Generator,
    select: Selection | None = None,
) -> np.ndarray:
    """(species, positions) codes in the order of `tree.species(target)`.

    `transitions` is (labels, nodes, 4, 4): the substitution matrix of the branch above each node.
    """
    sequences = {tree.leaf(target): bases}
    first_row = 4 * labels.astype(np.intp)
    thresholds = transitions.cumsum(axis=-1)[..., :3].astype(np.float32)
    for step in _outward_steps(tree, target):
        source = sequences[step.source]
        dice = random.random(len(bases), np.float32)
        row = first_row + source
        # The new base is the number of its row's thresholds that the die reaches.
        mutated = np.zeros(len(bases), np.uint8)
        for threshold in thresholds[:, step.branch].reshape(-1, 3).T:
            mutated += dice >= threshold.take(row)
        sequences[step.destination] = select(source, mutated, random) if select else mutated
    return np.array([sequences[tree.leaves[name]] for name in tree.species(target)])


def sides(tree: Tree, target: str) -> np.ndarray:
    """(nodes, species) whether each species lies below each node."""
    below = np.zeros((len(tree), len(tree.leaves)), bool)
    for row, name in enumerate(tree.species(target)):
        below[tree.leaves[name], row] = True
    for node, parent in enumerate(tree.parent[:-1]):
        below[parent] |= below[node]
    return below


def _outward_steps(tree: Tree, leaf: str) -> Iterator[_Step]:
    """Up the leaf's lineage to the root, and then down every other branch."""
    lineage = tree.path_to_root(tree.leaf(leaf))
    for node in lineage[:-1]:
        yield _Step(source=node, destination=int(tree.parent[node]), branch=node)
    for node in sorted(set(range(len(tree))) - set(lineage), reverse=True):
        yield _Step(source=int(tree.parent[node]), destination=node, branch=node)
