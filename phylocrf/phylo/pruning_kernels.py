"""The loops of Felsenstein pruning. `pruning.py` explains the sum and checks the arguments.

Columns are taken in blocks. A block holds one row of `BLOCK` numbers for each state, laid end to
end, so that every innermost loop runs along the columns and vectorises.
"""

from math import log
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.tuple import tuple_setitem

from phylocrf.jit import inlined, lean_kernel

BLOCK = 256  # columns
_CACHE_LINE = 64  # bytes
_TINY = 1e-300  # added to a divisor that is zero only if the dividend is

# Sums over states go a few states at a time. The length of a tuple is known to the compiler, which
# unrolls the loops over it and keeps its items in registers.
Tile = tuple[float, ...]


class Traversal(NamedTuple):
    """A tree laid out for the kernels. Each array has an entry for each node, in post-order."""

    parent: np.ndarray
    row: np.ndarray  # a leaf's row in the columns; -1 for an inner node
    slot: np.ndarray  # which block holds the node's partial sums; the leaves share block 0
    is_first_child: np.ndarray
    rescales_parent: np.ndarray  # whether the parent is rescaled after this node's message


class Derivatives(NamedTuple):
    """What the downward pass fills."""

    by_edge: np.ndarray  # (models, nodes, states, states)
    by_root: np.ndarray  # (models, states)
    posteriors: np.ndarray  # (models, nodes, states, columns); empty if they are not wanted


class Partitions(NamedTuple):
    """Z = totals * exp(log_scales). Both are (models, columns), and start as zeros."""

    totals: np.ndarray
    log_scales: np.ndarray


class Workspace(NamedTuple):
    """Room for one block of columns."""

    partial: np.ndarray  # (slots, states * BLOCK)
    ratio: np.ndarray  # (states * BLOCK,)
    message: np.ndarray  # (BLOCK,)

    @classmethod
    def allocate(cls, traversal: Traversal, states: int) -> Workspace:
        block_size = states * BLOCK
        slots = int(traversal.slot[-1]) + 1  # The root's is the last.
        blocks = _aligned((slots + 2) * block_size).reshape(-1, block_size)
        return cls(
            partial=blocks[:slots],
            ratio=blocks[slots],
            message=blocks[slots + 1, :BLOCK],
        )


def _aligned(size: int) -> np.ndarray:
    """Floats that start on a cache line. Vectors that straddle two slow pruning by a quarter."""
    spare = np.empty(size + _CACHE_LINE // 8)
    skipped = -spare.ctypes.data % _CACHE_LINE // 8
    return spare[skipped : skipped + size]


class Task(NamedTuple):
    """Everything that a pass over the columns reads and writes."""

    traversal: Traversal
    codes: np.ndarray  # (species, columns) uint8; a code that is no state is missing
    edge: np.ndarray  # (models, nodes, states, states)
    root: np.ndarray  # (models, states)
    tile: Tile  # zeros; their number divides that of the states
    workspace: Workspace
    partitions: Partitions


@lean_kernel
def prune(task: Task) -> None:
    """Fill the partitions."""
    for start in range(0, task.codes.shape[1], BLOCK):
        for model in range(len(task.edge)):
            _ascend(task, model, start)


@lean_kernel
def differentiate(task: Task, weights: np.ndarray, derivatives: Derivatives) -> None:
    """Fill the partitions, and add to the derivatives of sum(weights * log Z)."""
    for start in range(0, task.codes.shape[1], BLOCK):
        for model in range(len(task.edge)):
            _ascend(task, model, start)
            _descend(task, model, start, weights[model, start : start + BLOCK], derivatives)


@lean_kernel
def _ascend(task: Task, model: int, start: int) -> None:
    """partial[parent, i] = product over children of sum_j edge[child, i, j] partial[child, j]"""
    traversal = task.traversal
    workspace = task.workspace
    end = min(start + BLOCK, task.codes.shape[1])
    message = workspace.message[: end - start]
    for node in range(len(traversal.parent)):
        below = workspace.partial[traversal.slot[node]]
        if traversal.row[node] >= 0:
            _observe(task.codes[traversal.row[node], start:end], below)
        if traversal.parent[node] < 0:
            _sum_root(task.root[model], below, task.partitions.totals[model, start:end])
            break
        above = workspace.partial[traversal.slot[traversal.parent[node]]]
        edge = task.edge[model, node]
        is_first = traversal.is_first_child[node]
        _send(edge, below, above, task.tile, is_first, message)
        if traversal.rescales_parent[node]:
            _rescale(above, task.partitions.log_scales[model, start:end], message)


@lean_kernel
def _descend(
    task: Task, model: int, start: int, weights: np.ndarray, derivatives: Derivatives
) -> None:
    """Going down, each node's partial sums give way to its posterior times the column's weight:

    ratio[i]         = posterior[parent, i] / sum_j edge[i, j] partial[j]
    d / d edge[i, j] = ratio[i] partial[j]
    posterior[j]     = partial[j] sum_i ratio[i] edge[i, j]
    """
    traversal = task.traversal
    workspace = task.workspace
    ratio = workspace.ratio
    width = len(weights)
    end = start + width
    message = workspace.message[:width]
    for node in range(len(traversal.parent) - 1, -1, -1):
        below = workspace.partial[traversal.slot[node]]
        is_leaf = traversal.row[node] >= 0
        if is_leaf:
            _observe(task.codes[traversal.row[node], start:end], below)
        if traversal.parent[node] < 0:
            totals = task.partitions.totals[model, start:end]
            for column in range(width):
                share = weights[column] / totals[column]
                message[column] = share if totals[column] > 0 else 0.0
            _split_root(task.root[model], message, below, derivatives.by_root[model])
        else:
            above = workspace.partial[traversal.slot[traversal.parent[node]]]
            edge = task.edge[model, node]
            by_edge = derivatives.by_edge[model, node]
            _split(edge, below, above, task.tile, width, ratio, by_edge)
            if len(derivatives.posteriors) or not is_leaf:
                _send(edge.T, ratio, below, task.tile, False, message)
        if len(derivatives.posteriors):
            for state in range(task.root.shape[1]):
                posterior = derivatives.posteriors[model, node, state, start:end]
                for column in range(width):
                    posterior[column] = below[state * BLOCK + column]


@inlined
def _row(block: np.ndarray, state: int) -> np.ndarray:
    return block[state * BLOCK : (state + 1) * BLOCK]


@lean_kernel
def _observe(codes: np.ndarray, partial: np.ndarray) -> None:
    """A leaf's partial sums: 1 for the state that it shows, or for all if it is missing."""
    states = np.uint8(len(partial) // BLOCK)
    for state in range(states):
        row = _row(partial, state)
        wanted = np.uint8(state)
        for column in range(len(codes)):
            row[column] = 1.0 if (codes[column] == wanted) | (codes[column] >= states) else 0.0


@inlined
def _tile_sum(potentials: np.ndarray, below: np.ndarray, tile: Tile, column: int) -> float:
    """sum_j potentials[j] below[j, column] over one tile of states"""
    total = potentials[0] * below[column]
    for state in range(1, len(tile)):
        total += potentials[state] * below[state * BLOCK + column]
    return total


@inlined
def _write_message(
    potentials: np.ndarray, below: np.ndarray, tile: Tile, message: np.ndarray
) -> None:
    """message[column] = sum_j potentials[j] below[j, column]"""
    for column in range(len(message)):
        message[column] = _tile_sum(potentials, below, tile, column)
    for first in range(len(tile), len(potentials), len(tile)):
        tile_potentials = potentials[first:]
        tile_below = below[first * BLOCK :]
        for column in range(len(message)):
            message[column] += _tile_sum(tile_potentials, tile_below, tile, column)


@lean_kernel
def _send(
    edge: np.ndarray,
    below: np.ndarray,
    above: np.ndarray,
    tile: Tile,
    is_first: bool,
    message: np.ndarray,
) -> None:
    """Multiply `above` by the message of `below` along an edge. The first message replaces it.

    `message` is room for one number for each column.
    """
    for state in range(len(edge)):
        potentials = edge[state]
        row = _row(above, state)[: len(message)]
        if is_first:
            _write_message(potentials, below, tile, row)
        elif len(edge) == len(tile):  # The message need not leave the registers.
            for column in range(len(row)):
                row[column] *= _tile_sum(potentials, below, tile, column)
        else:
            _write_message(potentials, below, tile, message)
            for column in range(len(row)):
                row[column] *= message[column]


@lean_kernel
def _split(
    edge: np.ndarray,
    below: np.ndarray,
    above: np.ndarray,
    tile: Tile,
    width: int,
    ratio: np.ndarray,
    by_edge: np.ndarray,
) -> None:
    """Fill `ratio`, and add to the edge's gradient."""
    for state in range(len(edge)):
        potentials = edge[state]
        posterior = _row(above, state)
        ratios = _row(ratio, state)[:width]
        if len(edge) == len(tile):
            sums = tile
            for column in range(width):
                share = posterior[column] / (_tile_sum(potentials, below, tile, column) + _TINY)
                sums = _add_to_tile(sums, share, below, column)
                ratios[column] = share
            _store_tile(sums, by_edge[state])
            continue
        _write_message(potentials, below, tile, ratios)
        for column in range(width):
            ratios[column] = posterior[column] / (ratios[column] + _TINY)
        for first in range(0, len(edge), len(tile)):
            tile_below = below[first * BLOCK :]
            sums = tile
            for column in range(width):
                sums = _add_to_tile(sums, ratios[column], tile_below, column)
            _store_tile(sums, by_edge[state, first:])


@lean_kernel
def _add_to_tile(sums: Tile, factor: float, below: np.ndarray, column: int) -> Tile:
    """sums[j] + factor * below[j, column]"""
    for state in range(len(sums)):
        total = sums[state] + factor * below[state * BLOCK + column]
        sums = tuple_setitem(sums, state, total)  # type: ignore[call-arg]
    return sums


@inlined
def _store_tile(sums: Tile, totals: np.ndarray) -> None:
    for state in range(len(sums)):
        totals[state] += sums[state]


@lean_kernel
def _rescale(partial: np.ndarray, log_scales: np.ndarray, totals: np.ndarray) -> None:
    """Bring back to 1 the sums of those columns that have strayed far from it."""
    states = len(partial) // BLOCK
    for column in range(len(log_scales)):
        totals[column] = partial[column]
    for state in range(1, states):
        row = _row(partial, state)
        for column in range(len(log_scales)):
            totals[column] += row[column]
    for column in range(len(log_scales)):
        total = totals[column]
        if not 1e-15 < total < 1e15 and total > 0:
            log_scales[column] += log(total)
            for state in range(states):
                partial[state * BLOCK + column] /= total


@lean_kernel
def _sum_root(root: np.ndarray, partial: np.ndarray, totals: np.ndarray) -> None:
    for state in range(len(partial) // BLOCK):
        row = _row(partial, state)
        potential = root[state]
        for column in range(len(totals)):
            totals[column] += potential * row[column]


@lean_kernel
def _split_root(
    root: np.ndarray, shares: np.ndarray, partial: np.ndarray, by_root: np.ndarray
) -> None:
    """Add to the root's gradient, and turn its partial sums into weighted posteriors.

    `shares` is each column's weight over its total.
    """
    for state in range(len(partial) // BLOCK):
        row = _row(partial, state)
        potential = root[state]
        total = 0.0
        for column in range(len(shares)):
            total += row[column] * shares[column]
            row[column] *= shares[column] * potential
        by_root[state] += total
