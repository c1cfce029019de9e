"""Estimating a topology by neighbour joining.

dendropy and Biopython both offer it, but loop over pairs in Python. For 600 species they take 13 s
and over 50 s, and these array operations take 0.4 s. The time grows as the cube.
"""

from collections.abc import Sequence

import numpy as np

from phylocrf.data.alphabet import UNKNOWN
from phylocrf.data.tree import Tree

_MOST_DIFFERING = 0.7  # at 0.75, sequences are unrelated and their distance is infinite


def join_neighbours(species: Sequence[str], columns: np.ndarray, counts: np.ndarray) -> Tree:
    """From (species, columns) codes and each column's count. The lengths are left to be fitted."""
    distance = _distances(columns, counts)
    unjoined = list(range(len(species)))  # the node of each row of `distance`
    parent = [-1] * len(species)
    while len(unjoined) > 1:
        totals = distance.sum(axis=1)
        criterion = (len(unjoined) - 2) * distance - totals - totals[:, None]
        np.fill_diagonal(criterion, np.inf)
        first, second = sorted(np.unravel_index(criterion.argmin(), criterion.shape))
        new_node = len(parent)
        parent.append(-1)
        parent[unjoined[first]] = new_node
        parent[unjoined[second]] = new_node

        # The new node takes the first's row, and the second's is dropped.
        from_new_node = (distance[first] + distance[second] - distance[first, second]) / 2
        distance[first] = from_new_node
        distance[:, first] = from_new_node
        distance = np.delete(np.delete(distance, second, axis=0), second, axis=1)
        unjoined[first] = new_node
        del unjoined[second]
    names = (*species, *[""] * (len(parent) - len(species)))
    return Tree(names, np.array(parent), np.zeros(len(parent))).without_lengths()


def _distances(columns: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Jukes and Cantor's distance between each two rows. Rows that never align are far apart."""

    def count_both(is_set: np.ndarray) -> np.ndarray:
        """For each two rows, the number of columns in which both are set."""
        indicators = is_set.astype(np.float32)
        return indicators * counts @ indicators.T

    aligned = count_both(columns < UNKNOWN)
    identical = sum(count_both(columns == base) for base in range(4))
    differing = np.minimum((aligned - identical + 0.5) / (aligned + 1), _MOST_DIFFERING)
    distance = -0.75 * np.log1p(-4 / 3 * differing)
    np.fill_diagonal(distance, 0)
    return distance
