"""Recognising concatenated files that have nothing but coding rows to show it.

When each part numbers its genes from 1, an ID comes back after other genes, as in g1 g2 g1 g2.
The rows of a file that is sorted by position also resume after those of other genes, but most
often in the middle of a codon.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from phylocrf.data.gene import CODON_LENGTH
from phylocrf.io.annotation.rows import CodingRow, Key, RowsOfId

# Two partial genes can complete each other's codon by chance. Of true introns, over half do.
_MOST_SPLIT_CODONS = 0.1


class _Run(NamedTuple):
    """Coding rows of one ID that follow each other in the file."""

    start: int
    end: int
    coding_length: int


class _Resumption(NamedTuple):
    """Two runs of one ID that are neighbours on the sequence."""

    sequence: str
    left: _Run
    right: _Run
    splits_codon: bool


def ids_restart(groups: Mapping[Key, RowsOfId]) -> bool:
    """Whether an ID that comes back later in the file names another transcript."""
    rows_by_id: dict[tuple[str, str], list[CodingRow]] = defaultdict(list)
    for key, group in groups.items():
        rows_by_id[key.sequence, key.name] += group.coding
    resumptions = sorted(
        resumption
        for (sequence, _), rows in rows_by_id.items()
        for resumption in _resumptions(sequence, rows)
    )
    split_codons = sum(resumption.splits_codon for resumption in resumptions)
    if split_codons > _MOST_SPLIT_CODONS * len(resumptions):
        return False
    return any(_alternate(first, second) for first, second in pairwise(resumptions))


def _resumptions(sequence: str, rows: list[CodingRow]) -> Iterator[_Resumption]:
    rows_by_run = defaultdict(list)
    for row in rows:
        rows_by_run[row.run].append(row)
    if len(rows_by_run) < 2:
        return
    runs = sorted(
        _Run(
            start=min(row.start for row in run),
            end=max(row.end for row in run),
            coding_length=sum(row.end - row.start for row in run),
        )
        for run in rows_by_run.values()
    )
    is_whole = sum(run.coding_length for run in runs) % CODON_LENGTH == 0
    coding_length = 0
    for left, right in pairwise(runs):
        coding_length += left.coding_length
        splits_codon = is_whole and coding_length % CODON_LENGTH != 0
        yield _Resumption(sequence, left, right, splits_codon)


def _alternate(first: _Resumption, second: _Resumption) -> bool:
    """Whether two IDs take turns along the sequence, which neither isoforms nor nested genes do."""
    runs = (first.left, second.left, first.right, second.right)
    lie_apart = all(left.end <= right.start for left, right in pairwise(runs))
    return first.sequence == second.sequence and lie_apart
