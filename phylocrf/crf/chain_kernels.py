"""The recurrences of a linear chain.

Allowed steps are listed as runs of neighbouring cells in the transition matrix, so a sparse
syntax costs only its steps and a dense one vectorises. The scaled kernels work on probabilities
and give up if one becomes too small to trust. The others work on logarithms.

The kernels share these arguments:

    usual        (before, after) the value of each step
    matrix       a copy of `usual`, changed at each site and then restored
    site_values  (sites,)
    site         the first site of the block or, going backward, the first beyond it
    start        the block's first position
    few          With few states the loops cost more than the arithmetic. This tuple then has an
                 entry for each state, so the compiler knows their number, and the matrix is
                 treated as dense. Otherwise it is empty.
"""

from math import exp, inf, log1p
from typing import NamedTuple

import numpy as np

from phylocrf.jit import inlined, lean_kernel

TINY = 1e-100
_FAINT = -40.0  # a term this far below the largest changes no sum
_MULTIPLY, _ADD, _RESTORE = range(3)
_SOURCE, _FIRST, _END = range(3)  # the columns of `Steps.runs`
_BEFORE, _AFTER = range(2)  # the columns of `Steps.cells`


class Steps(NamedTuple):
    """A chain's syntax and sites, indexed for the kernels."""

    runs: np.ndarray  # (runs, 3) uint32: a state, and the first and the end of a run of successors
    emits: np.ndarray  # (states,) uint32
    sources: np.ndarray  # each state's predecessors, from sources_from[state] on
    sources_from: np.ndarray
    # Sites change one transition on the step into one position.
    site_position: np.ndarray  # sorted, with a sentinel after the last
    site_transition: np.ndarray
    cells: np.ndarray  # (steps, 2) the cells of each transition, from cells_from[transition] on
    cells_from: np.ndarray


@inlined
def _apply_sites(
    steps: Steps,
    site: int,
    position: int,
    site_values: np.ndarray,
    usual: np.ndarray,
    matrix: np.ndarray,
    mode: int,
) -> int:
    """Multiply, add or restore the sites at a position; return the next site."""
    while steps.site_position[site] == position:
        transition = steps.site_transition[site]
        for cell in range(steps.cells_from[transition], steps.cells_from[transition + 1]):
            before = steps.cells[cell, _BEFORE]
            after = steps.cells[cell, _AFTER]
            if mode == _MULTIPLY:
                matrix[before, after] *= site_values[site]
            elif mode == _ADD:
                matrix[before, after] += site_values[site]
            else:
                matrix[before, after] = usual[before, after]
        site += 1
    return site


@inlined
def _rewind(steps: Steps, site: int, position: int) -> int:
    """Go back to the first site that is not before a position."""
    while site and steps.site_position[site - 1] >= position:
        site -= 1
    return site


@lean_kernel
def scaled_forward(
    steps: Steps,
    usual: np.ndarray,
    matrix: np.ndarray,
    site_values: np.ndarray,
    site: int,
    start: int,
    few: tuple,
    emission: np.ndarray,
    before: np.ndarray,
    alpha: np.ndarray,
    scales: np.ndarray,
) -> bool:
    """Fill in one block of `alpha`, each row divided by its sum. Return whether to trust it.

    `before` is the row before the block or, at the start, flags for the first states.
    """
    states = len(few) if len(few) else len(before)
    smallest = 1.0
    for offset in range(len(alpha)):
        position = start + offset
        row = alpha[offset]
        previous = alpha[offset - 1] if offset else before
        _apply_sites(steps, site, position, site_values, usual, matrix, _MULTIPLY)
        for state in range(states):
            arriving = 0.0
            for source in range(len(few)):
                arriving += previous[source] * matrix[source, state]
            row[state] = arriving if position else previous[state]
        for run in range(len(steps.runs) if position and not len(few) else 0):
            source = steps.runs[run, _SOURCE]
            mass = previous[source]
            factors = matrix[source]
            first = np.uint64(steps.runs[run, _FIRST])
            for state in range(first, np.uint64(steps.runs[run, _END])):
                row[state] += mass * factors[state]
        site = _apply_sites(steps, site, position, site_values, usual, matrix, _RESTORE)
        total = 0.0
        for state in range(states):
            row[state] *= emission[steps.emits[state], offset]
            total += row[state]
        scales[offset] = total
        inverse = 1.0 / total
        for state in range(states):
            row[state] *= inverse
            smallest = min(smallest, row[state] if row[state] > 0 else 1.0)
        if not 0 < total < inf:
            return False
    return smallest > TINY


@lean_kernel
def scaled_backward(
    steps: Steps,
    usual: np.ndarray,
    matrix: np.ndarray,
    site_values: np.ndarray,
    site: int,
    start: int,
    few: tuple,
    emission: np.ndarray,
    alpha: np.ndarray,
    scales: np.ndarray,
    beta: np.ndarray,
    ahead: np.ndarray,
    by_step: np.ndarray,
    by_site: np.ndarray,
    by_content: np.ndarray,
) -> None:
    """Add one block's marginals, from its end. `beta` carries over, and `ahead` is scratch."""
    states = len(few) if len(few) else len(beta)
    for offset in range(emission.shape[1] - 1, -1, -1):
        position = np.uint64(start + offset)
        row = alpha[position]
        inverse = 1.0 / scales[position]
        for state in range(states):
            emitted = steps.emits[state]
            by_content[emitted, position] += row[state] * beta[state]
            # An unreachable state's beta could overflow.
            ahead[state] = beta[state] * emission[emitted, offset] * inverse if row[state] else 0.0
            beta[state] = 0.0
        if position == 0:
            break
        site = _rewind(steps, site, start + offset)
        end_site = _apply_sites(steps, site, start + offset, site_values, usual, matrix, _MULTIPLY)
        previous = alpha[position - np.uint64(1)]
        for run in range(len(few) if len(few) else len(steps.runs)):
            source = np.uint32(run) if len(few) else steps.runs[run, _SOURCE]
            first = 0 if len(few) else np.int64(steps.runs[run, _FIRST])
            end = states if len(few) else np.int64(steps.runs[run, _END])
            mass = previous[source]
            factors = matrix[source]
            counts = by_step[source]
            total = 0.0
            for state in range(np.uint64(first), np.uint64(end)):
                flow = factors[state] * ahead[state]
                total += flow
                counts[state] += mass * flow
            beta[source] += total
        for site_here in range(site, end_site):
            transition = steps.site_transition[site_here]
            for cell in range(steps.cells_from[transition], steps.cells_from[transition + 1]):
                before = steps.cells[cell, _BEFORE]
                after = steps.cells[cell, _AFTER]
                by_site[site_here] += previous[before] * matrix[before, after] * ahead[after]
        _apply_sites(steps, site, start + offset, site_values, usual, matrix, _RESTORE)


@lean_kernel
def viterbi(
    steps: Steps,
    usual: np.ndarray,
    matrix: np.ndarray,
    site_values: np.ndarray,
    site: int,
    start: int,
    few: tuple,
    content: np.ndarray,
    best: np.ndarray,
    offers: np.ndarray,
    came_from: np.ndarray,
    pointers: np.ndarray,
) -> None:
    """Fill in one block of `pointers`. `best` carries over; `offers` and `came_from` are scratch.

    `came_from` holds states as floats, so that it fits the same vectors as the scores.
    """
    states = len(few) if len(few) else len(best)
    for offset in range(len(pointers)):
        position = start + offset
        _apply_sites(steps, site, position, site_values, usual, matrix, _ADD)
        for state in range(states):
            top = -inf
            chosen = 0
            for source in range(len(few)):
                offered = best[source] + matrix[source, state]
                chosen = source if offered > top else chosen
                top = max(top, offered)
            offers[state] = top if position else best[state]
            came_from[state] = chosen
        for run in range(len(steps.runs) if position and not len(few) else 0):
            source = steps.runs[run, _SOURCE]
            source_score = best[source]
            step_scores = matrix[source]
            source_as_float = np.float64(source)
            first = np.uint64(steps.runs[run, _FIRST])
            for state in range(first, np.uint64(steps.runs[run, _END])):
                held = offers[state]
                offered = source_score + step_scores[state]
                pointer = came_from[state]
                offers[state] = offered if offered > held else held
                came_from[state] = source_as_float if offered > held else pointer
        site = _apply_sites(steps, site, position, site_values, usual, matrix, _RESTORE)
        for state in range(states):
            best[state] = offers[state] + content[steps.emits[state], offset]
            pointers[offset, state] = np.int32(came_from[state])


@lean_kernel
def follow_pointers(pointers: np.ndarray, path: np.ndarray) -> None:
    """Fill in `path` from its last entry."""
    state = path[-1]
    for position in range(len(path) - 1, 0, -1):
        state = pointers[np.uint64(position), state]
        path[position - 1] = state


@lean_kernel
def log_forward(
    steps: Steps,
    usual: np.ndarray,
    matrix: np.ndarray,
    site_values: np.ndarray,
    site: int,
    start: int,
    content: np.ndarray,
    before: np.ndarray,
    alpha: np.ndarray,
) -> None:
    """Like `scaled_forward`, on logarithms."""
    for offset in range(len(alpha)):
        position = start + offset
        row = alpha[offset]
        previous = alpha[offset - 1] if offset else before
        for state in range(len(row)):
            row[state] = -inf if position else previous[state]
        _apply_sites(steps, site, position, site_values, usual, matrix, _ADD)
        for run in range(len(steps.runs) if position else 0):
            source = steps.runs[run, _SOURCE]
            for state in range(steps.runs[run, _FIRST], steps.runs[run, _END]):
                offered = previous[source] + matrix[source, state]
                high = max(row[state], offered)
                low = min(row[state], offered)
                row[state] = high + log1p(exp(low - high)) if low > high + _FAINT else high
        site = _apply_sites(steps, site, position, site_values, usual, matrix, _RESTORE)
        for state in range(len(row)):
            row[state] += content[steps.emits[state], offset]


@inlined
def _sources_of(steps: Steps, state: int) -> np.ndarray:
    return steps.sources[steps.sources_from[state] : steps.sources_from[state + 1]]


@inlined
def _weigh_sources(
    sources: np.ndarray, previous: np.ndarray, matrix: np.ndarray, state: int, odds: np.ndarray
) -> float:
    """Given a state, the one before has odds exp(alpha + transition). Return their sum."""
    top = -inf
    for source in sources:
        odds[source] = previous[source] + matrix[source, state]
        top = max(top, odds[source])
    total = 0.0
    for source in sources:
        odds[source] = exp(odds[source] - top)
        total += odds[source]
    return total


@lean_kernel
def log_backward(
    steps: Steps,
    usual: np.ndarray,
    matrix: np.ndarray,
    site_values: np.ndarray,
    alpha: np.ndarray,
    odds: np.ndarray,
    posterior: np.ndarray,
    by_step: np.ndarray,
    by_site: np.ndarray,
) -> None:
    """Hand the last row of `posterior` back, position by position. `odds` is scratch."""
    site = len(steps.site_position) - 1
    for position in range(len(alpha) - 1, 0, -1):
        site = _rewind(steps, site, position)
        end_site = _apply_sites(steps, site, position, site_values, usual, matrix, _ADD)
        for state in range(len(odds)):
            if posterior[position, state] == 0:
                continue
            sources = _sources_of(steps, state)
            total = _weigh_sources(sources, alpha[position - 1], matrix, state, odds)
            share = posterior[position, state] / total
            for source in sources:
                posterior[position - 1, source] += share * odds[source]
                by_step[source, state] += share * odds[source]
            for site_here in range(site, end_site):
                transition = steps.site_transition[site_here]
                for cell in range(steps.cells_from[transition], steps.cells_from[transition + 1]):
                    if steps.cells[cell, _AFTER] == state:
                        by_site[site_here] += share * odds[steps.cells[cell, _BEFORE]]
        _apply_sites(steps, site, position, site_values, usual, matrix, _RESTORE)


@lean_kernel
def sample_backward(
    steps: Steps,
    usual: np.ndarray,
    matrix: np.ndarray,
    site_values: np.ndarray,
    alpha: np.ndarray,
    dice: np.ndarray,
    odds: np.ndarray,
    path: np.ndarray,
) -> None:
    """Draw `path` from its last entry back, with a die for each position. `odds` is scratch."""
    site = len(steps.site_position) - 1
    for position in range(len(alpha) - 1, 0, -1):
        site = _rewind(steps, site, position)
        _apply_sites(steps, site, position, site_values, usual, matrix, _ADD)
        state = path[position]
        sources = _sources_of(steps, state)
        left = dice[position] * _weigh_sources(sources, alpha[position - 1], matrix, state, odds)
        chosen = 0
        for source in sources:
            chosen = source if left >= 0 and odds[source] > 0 else chosen
            left -= odds[source]
        path[position - 1] = chosen
        _apply_sites(steps, site, position, site_values, usual, matrix, _RESTORE)
