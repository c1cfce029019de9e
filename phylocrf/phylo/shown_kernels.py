"""The loops of pruning over only the states that each column shows.

Every column has states of its own, so the loops cannot run along the columns. They run along the
models instead, whose potentials lie side by side, and so share the work of finding them.
"""

from math import log
from typing import NamedTuple

import numpy as np

from phylocrf.jit import fused, lean_kernel
from phylocrf.phylo.lanes import Lanes, add, divide, load, multiply, store
from phylocrf.phylo.pruning_kernels import Partitions, Traversal

LANES = 6  # models that go through the tree together; any other number goes one by one
TINY = 1e-300  # added to a divisor that is zero only if the dividend is


class Workspace(NamedTuple):
    """Room for one column. Its states are numbered by their places in `alphabet`.

    Here and in `Task`, arrays whose last axis is the lanes are flat.
    """

    alphabet: np.ndarray  # (most states,)
    place_of: np.ndarray  # (256,) for each code; the length of `alphabet` stands for missing
    has_data: np.ndarray  # (nodes,) whether any leaf below is observed
    partial: np.ndarray  # (nodes, most states, lanes)
    message: np.ndarray  # the same, by the parent's state

    @classmethod
    def allocate(cls, nodes: int, most_states: int, lanes: int) -> Workspace:
        return cls(
            alphabet=np.zeros(most_states, np.uint8),
            place_of=np.full(256, most_states, np.uint8),
            has_data=np.zeros(nodes, bool),
            partial=np.zeros(nodes * most_states * lanes),
            message=np.zeros(nodes * most_states * lanes),
        )


class Task(NamedTuple):
    """Everything that a pass over the columns reads and writes."""

    traversal: Traversal
    codes: np.ndarray  # (species, columns) uint8
    edge: np.ndarray  # (nodes, states, states, lanes)
    root: np.ndarray  # (lanes, states)
    zeros: Lanes
    tiny: Lanes
    workspace: Workspace
    partitions: Partitions


@lean_kernel
def prune(task: Task) -> None:
    """Fill the partitions."""
    for column in range(task.codes.shape[1]):
        size = _list_states(task, column)
        # The usual sizes get code of their own, in which the loops over states are unrolled.
        if size == 2:
            _ascend(task, column, 2)
        elif size == 3:
            _ascend(task, column, 3)
        else:
            _ascend(task, column, size)


@lean_kernel
def differentiate(
    task: Task, weights: np.ndarray, by_edge: np.ndarray, by_root: np.ndarray
) -> None:
    """Fill the partitions, and add to the derivatives of sum(weights * log Z)."""
    for column in range(task.codes.shape[1]):
        size = _list_states(task, column)
        _ascend(task, column, size)
        _descend(task, column, size, weights, by_edge, by_root)


@fused
def _list_states(task: Task, column: int) -> int:
    """Fill the alphabet with the first distinct states in the column's rows, and count them."""
    alphabet = task.workspace.alphabet
    place_of = task.workspace.place_of
    missing = len(alphabet)
    for state in alphabet:
        place_of[state] = missing
    size = 0
    for row in range(len(task.codes)):
        code = task.codes[row, column]
        if place_of[code] == missing and code < task.root.shape[1] and size < missing:
            place_of[code] = size
            alphabet[size] = code
            size += 1
    return size


@fused
def _ascend(task: Task, column: int, size: int) -> None:
    """partial[parent, i] = product over children of sum_j edge[child, i, j] partial[child, j]

    A subtree with no data sends no message.
    """
    alphabet, place_of, has_data, partial, messages = task.workspace
    traversal = task.traversal
    zeros = task.zeros
    states = task.root.shape[1]
    most = len(alphabet)
    root = len(has_data) - 1
    for node in range(root + 1):
        has_data[node] = False
    for node in range(root):
        parent = np.int64(np.uint32(traversal.parent[node]))
        is_leaf = traversal.row[node] >= 0
        code = task.codes[np.uint64(max(traversal.row[node], 0)), column]
        if is_leaf:
            has_data[node] = place_of[code] < size
        if has_data[node]:
            is_first = not has_data[parent]
            has_data[parent] = True
            for above in range(size):
                row = (node * states + alphabet[above]) * states
                if is_leaf:
                    message = load(task.edge, row + code, zeros)
                else:
                    message = zeros
                    for below in range(size):
                        edge = load(task.edge, row + alphabet[below], zeros)
                        inside = load(partial, node * most + below, zeros)
                        message = add(message, multiply(edge, inside))
                store(messages, node * most + above, message)
                if not is_first:
                    message = multiply(message, load(partial, parent * most + above, zeros))
                store(partial, parent * most + above, message)
        if traversal.rescales_parent[node] and has_data[parent]:
            of_parent = partial[parent * most * len(zeros) :]
            _rescale(of_parent, size, task.partitions.log_scales, column)

    for lane in range(len(zeros)):
        total = 0.0 if size else 1.0
        for state in range(size):
            cell = (root * most + state) * len(zeros) + lane
            if not has_data[root]:  # The tree is one leaf.
                partial[cell] = 1.0
            total += task.root[lane, alphabet[state]] * partial[cell]
        task.partitions.totals[lane, column] = total


@fused
def _rescale(partial: np.ndarray, size: int, log_scales: np.ndarray, column: int) -> None:
    """Bring back to 1 the sums of those models that have strayed far from it."""
    lanes = len(log_scales)
    for lane in range(lanes):
        total = 0.0
        for state in range(size):
            total += partial[state * lanes + lane]
        if not 1e-15 < total < 1e15 and total > 0:
            log_scales[lane, column] += log(total)
            for state in range(size):
                partial[state * lanes + lane] /= total


@fused
def _descend(
    task: Task,
    column: int,
    size: int,
    weights: np.ndarray,
    by_edge: np.ndarray,
    by_root: np.ndarray,
) -> None:
    """As in `pruning_kernels`. Each message gives way to the parent's posterior over it."""
    alphabet, _, has_data, partial, ratios = task.workspace
    traversal = task.traversal
    zeros = task.zeros
    states = task.root.shape[1]
    most = len(alphabet)
    root = len(has_data) - 1
    for lane in range(len(zeros)):
        total = task.partitions.totals[lane, column]
        share = weights[lane, column] / total if total > 0 else 0.0
        for state in range(size):
            cell = (root * most + state) * len(zeros) + lane
            by_root[lane, alphabet[state]] += share * partial[cell]
            partial[cell] *= share * task.root[lane, alphabet[state]]

    for node in range(root - 1, -1, -1):
        if not has_data[node]:
            continue
        parent = traversal.parent[node]
        for above in range(size):
            posterior = load(partial, parent * most + above, zeros)
            message = load(ratios, node * most + above, zeros)
            store(ratios, node * most + above, divide(posterior, add(message, task.tiny)))
        if traversal.row[node] >= 0:
            code = task.codes[traversal.row[node], column]
            for above in range(size):
                cell = (node * states + alphabet[above]) * states + code
                ratio = load(ratios, node * most + above, zeros)
                store(by_edge, cell, add(load(by_edge, cell, zeros), ratio))
            continue
        for below in range(size):
            inside = load(partial, node * most + below, zeros)
            outside = zeros
            for above in range(size):
                cell = (node * states + alphabet[above]) * states + alphabet[below]
                ratio = load(ratios, node * most + above, zeros)
                outside = add(outside, multiply(ratio, load(task.edge, cell, zeros)))
                store(by_edge, cell, add(load(by_edge, cell, zeros), multiply(ratio, inside)))
            store(partial, node * most + below, multiply(inside, outside))
