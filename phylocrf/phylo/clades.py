"""Sorting any number of informants into a few groups, from the nearest to the farthest.

A *side clade* is a subtree that branches off the lineage from the target to the root. Features
that compare whole codons and signals with the target read one consensus row for each group of side
clades. Their cost and their number of weights then do not grow with the tree, and a bush of
near-identical genomes counts only once.
"""

from collections.abc import Sequence

import numpy as np

from phylocrf.data.tree import Tree

_NEAR = 1e-3  # distances below this are all alike
_LIKE_REMOTENESS = 1.0  # groups closer than this in log distance can stand in for each other


def group_informants(tree: Tree, target: str, most: int) -> list[list[str]]:
    """Take the side clades, and merge those at like distances until at most `most` are left."""
    distance = _leaf_distances(tree, target)
    groups = sorted(_side_clades(tree, target), key=lambda group: _remoteness(group, distance))
    remoteness = [_remoteness(group, distance) for group in groups]
    while len(groups) > most:
        nearer = int(np.diff(remoteness).argmin())
        groups[nearer] += groups.pop(nearer + 1)
        remoteness[nearer : nearer + 2] = [_remoteness(groups[nearer], distance)]
    return _nearest_first(groups, distance)


def match_groups(
    tree: Tree, target: str, old_tree: Tree, old_target: str, old_groups: Sequence[Sequence[str]]
) -> list[list[str]]:
    """Put each side clade in the place of the old group that was about as far from its target."""
    if target == old_target and tree.names == old_tree.names:
        return [list(group) for group in old_groups]
    distance = _leaf_distances(tree, target)
    old_distance = _leaf_distances(old_tree, old_target)
    old_remoteness = np.array([_remoteness(group, old_distance) for group in old_groups])
    groups: list[list[str]] = [[] for _ in old_groups]
    for clade in _side_clades(tree, target):
        groups[np.abs(old_remoteness - _remoteness(clade, distance)).argmin()] += clade

    # The weights expect a row in every place, so a group at a like distance is split to fill one.
    for place, wanted in enumerate(old_remoteness):
        if groups[place]:
            continue
        misfits = [
            abs(wanted - _remoteness(group, distance)) if len(group) > 1 else np.inf
            for group in groups
        ]
        donor = int(np.argmin(misfits))
        if misfits[donor] < _LIKE_REMOTENESS:
            groups[place], groups[donor] = _halves(tree, groups[donor])
    return _nearest_first(groups, distance)


def most_diverse(tree: Tree, target: str, count: int) -> set[str]:
    """The target, and then each time the leaf that is farthest from all that are chosen."""
    chosen = {target}
    nearest = _leaf_distances(tree, target)
    while len(chosen) < min(count, len(nearest)):
        farthest = max((name for name in nearest if name not in chosen), key=nearest.__getitem__)
        chosen.add(farthest)
        for name, distance in _leaf_distances(tree, farthest).items():
            nearest[name] = min(nearest[name], distance)
    return chosen


def _halves(tree: Tree, group: Sequence[str]) -> tuple[list[str], list[str]]:
    """The members that are nearer to the first than to the one farthest from it, and the rest."""
    from_first = _leaf_distances(tree, group[0])
    from_farthest = _leaf_distances(tree, max(group, key=from_first.__getitem__))
    near = [name for name in group if from_first[name] <= from_farthest[name]]
    far = [name for name in group if from_first[name] > from_farthest[name]]
    return near, far


def _nearest_first(groups: list[list[str]], distance: dict[str, float]) -> list[list[str]]:
    return [sorted(group, key=distance.__getitem__) for group in groups]


def _leaf_distances(tree: Tree, leaf: str) -> dict[str, float]:
    distance = tree.distances_from(leaf)
    return {name: distance[node] for name, node in tree.leaves.items()}


def _remoteness(group: Sequence[str], distance: dict[str, float]) -> float:
    """The log of the members' mean distance. An empty group is infinitely far away."""
    if not group:
        return np.inf
    return np.log(np.mean([distance[name] for name in group]) + _NEAR)


def _side_clades(tree: Tree, target: str) -> list[list[str]]:
    lineage = set(tree.path_to_root(tree.leaf(target)))
    leaves_below: dict[int, list[str]] = {}
    for node, children in enumerate(tree.children):
        if node in lineage:
            continue
        if children:
            leaves_below[node] = [name for child in children for name in leaves_below.pop(child)]
        else:
            leaves_below[node] = [tree.names[node]]
    return list(leaves_below.values())
