"""One row for each group of informants, by majority vote."""

from collections.abc import Sequence

import numpy as np

from phylocrf.data.alphabet import GAP, UNALIGNED, A, C, G, T
from phylocrf.data.window import Window
from phylocrf.jit import kernel

_BLOCK = 4096
_MOST_VOTERS = 127  # votes are counted in bytes


def consensus(window: Window, groups: Sequence[Sequence[str]]) -> Window:
    """The target, and one row for each group: the majority of its aligned members."""
    group_names = (f"clade {number}" for number in range(len(groups)))
    result = Window.blank((window.species[0], *group_names), len(window))
    result.bases[0] = window.target
    result.masked[:] = window.masked
    row_of = {name: row for row, name in enumerate(window.species)}
    bases = np.ascontiguousarray(window.bases)
    insertions = np.ascontiguousarray(window.insertions)
    for number, group in enumerate(groups, 1):
        voters = np.array([row_of[name] for name in group if name in row_of], np.int64)
        voters = voters[:_MOST_VOTERS]
        _vote_bases(bases, voters, result.bases[number])
        _vote_insertions(bases, insertions, voters, result.insertions[number])
    return result


@kernel
def _vote_bases(bases: np.ndarray, voters: np.ndarray, result: np.ndarray) -> None:
    """A tie goes to the code of the earliest voter, which treats both strands alike."""
    votes = np.empty(_BLOCK, np.uint8)
    priority = np.empty(_BLOCK, np.uint8)  # of the earliest voter for a code
    leading_votes = np.empty(_BLOCK, np.uint8)
    leading_priority = np.empty(_BLOCK, np.uint8)
    for start in range(0, len(result), _BLOCK):
        winner = result[start : start + _BLOCK]
        leading_votes[:] = 0
        leading_priority[:] = 0
        for code in (A, C, G, T, GAP):
            votes[:] = 0
            priority[:] = 0
            wanted = np.uint8(code)
            for voter in range(len(voters)):
                cells = bases[voters[voter], start:]
                voter_priority = np.uint8(len(voters) - voter)
                for column in range(len(winner)):
                    agrees = np.uint8(cells[column] == wanted)
                    votes[column] += agrees
                    priority[column] = max(priority[column], np.uint8(agrees * voter_priority))
            # Bit masks stand for the branches, which without AVX-512 would not vectorise.
            for column in range(len(winner)):
                count = votes[column]
                rank = priority[column]
                leader_count = leading_votes[column]
                leader_rank = leading_priority[column]
                wins = (count > leader_count) | ((count == leader_count) & (rank > leader_rank))
                mask = np.uint8(255 * wins)
                winner[column] ^= (winner[column] ^ wanted) & mask
                leading_priority[column] ^= (leader_rank ^ rank) & mask
                leading_votes[column] = max(count, leader_count)


@kernel
def _vote_insertions(
    bases: np.ndarray, insertions: np.ndarray, voters: np.ndarray, result: np.ndarray
) -> None:
    """Keep an insertion that most members aligned on both sides have, at its shortest."""
    majority = np.empty(_BLOCK, np.int8)  # the votes for an insertion, less those against
    # One less than the shortest, so that no insertion wraps round to 255 and loses every minimum.
    below_shortest = np.empty(_BLOCK, np.uint8)
    for start in range(0, len(result) - 1, _BLOCK):
        chosen = result[start : min(start + _BLOCK, len(result) - 1)]
        majority[:] = 0
        below_shortest[:] = 255
        for row in voters:
            left = bases[row, start:]
            right = bases[row, start + 1 :]
            sizes = insertions[row, start:]
            for column in range(len(chosen)):
                is_aligned = (left[column] != UNALIGNED) & (right[column] != UNALIGNED)
                majority[column] += 2 * (sizes[column] > 0) - is_aligned
                below_shortest[column] = min(below_shortest[column], np.uint8(sizes[column] - 1))
        for column in range(len(chosen)):
            shortest = np.uint8(below_shortest[column] + 1)
            chosen[column] = shortest if majority[column] > 0 else np.uint8(0)
