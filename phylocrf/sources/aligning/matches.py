"""Local alignments of the target with a relative, held as their runs without gaps."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phylocrf.data.alphabet import CODE_BITS, GAP, UNKNOWN, reverse_complement
from phylocrf.data.region import Region
from phylocrf.io.fasta import Fasta
from phylocrf.io.maf.projection import LONGEST_INDEL
from phylocrf.jit import inlined, kernel

# The columns of an array of runs.
IN_TARGET = 0
IN_RELATIVE = 1
LENGTH = 2

# CIGAR's operations, with the target as the query.
_PAIRED = 0
_ONLY_IN_TARGET = 1
_ONLY_IN_RELATIVE = 2


class Scores(NamedTuple):
    """What tells related sequence from the unrelated that an aligner forces together.

    An identical pair of bases scores 1, and any other -1.
    """

    gap_opening: int = 4
    gap_bases_per_point: int = 4
    dearest_gap: int = 20
    deepest_drop: int = 30
    least: int = 20
    longest_gap: int = LONGEST_INDEL


SCORES = Scores()


class Strand(NamedTuple):
    """One strand of one of a relative's sequences. Positions count along it, as in MAF."""

    sequence: str
    is_minus: bool

    def read(self, relative: Fasta, start: int, end: int) -> np.ndarray:
        """The codes of some of its bases."""
        if not self.is_minus:
            return relative.cells(Region(self.sequence, start, end)) & CODE_BITS
        length = relative.lengths[self.sequence]
        region = Region(self.sequence, length - end, length - start)
        return reverse_complement(relative.cells(region) & CODE_BITS)


class Match(NamedTuple):
    """The target's plus strand, aligned to a strand of a relative."""

    strand: Strand
    runs: np.ndarray  # (runs, 3), ascending in both genomes
    score: int = 0  # as `related_parts` found it, before any clipping

    @classmethod
    def from_cigar(
        cls, cigar: Sequence[Sequence[int]], strand: Strand, start: int, relative_start: int
    ) -> Match:
        """`cigar` holds lengths and operations, along the target's plus strand."""
        return cls(strand, _runs_of_cigar(np.array(cigar), start, relative_start))

    @property
    def start(self) -> int:
        return self.runs.item(0, IN_TARGET)

    @property
    def end(self) -> int:
        return self.runs.item(-1, IN_TARGET) + self.runs.item(-1, LENGTH)

    @property
    def relative_start(self) -> int:
        return self.runs.item(0, IN_RELATIVE)

    @property
    def relative_end(self) -> int:
        return self.runs.item(-1, IN_RELATIVE) + self.runs.item(-1, LENGTH)

    def clipped(self, start: int, end: int) -> Match | None:
        """The part between two positions of the target, if it has any pair of bases."""
        if start <= self.start and self.end <= end:
            return self
        runs = _clip(self.runs, start, end)
        return self._replace(runs=runs) if len(runs) else None

    def after(self, earlier: Match) -> Match | None:
        """The part that lies beyond an earlier match in the relative, if there is any."""
        if self.relative_start >= earlier.relative_end:
            return self
        # With the genomes exchanged, clipping works on the relative.
        exchanged = [IN_RELATIVE, IN_TARGET, LENGTH]
        runs = _clip(self.runs.take(exchanged, axis=1), earlier.relative_end, self.relative_end)
        return self._replace(runs=runs.take(exchanged, axis=1)) if len(runs) else None

    def rows(self, target: np.ndarray, relative: np.ndarray) -> np.ndarray:
        """(2, columns) cells with gaps, from just the cells that it spans in each genome."""
        self._check_spans(target, relative)
        return _rows(self.runs, target, relative)

    def related_parts(self, target: np.ndarray, relative: np.ndarray) -> list[Match]:
        """The stretches that score well, from just the codes that it spans in each genome."""
        self._check_spans(target, relative)
        parts = _related_parts(self.runs, target, relative, SCORES)
        return [
            Match(self.strand, _clip(self.runs, start, end), score) for start, end, score in parts
        ]

    def _check_spans(self, target: np.ndarray, relative: np.ndarray) -> None:
        assert len(target) == self.end - self.start
        assert len(relative) == self.relative_end - self.relative_start


@kernel
def _runs_of_cigar(cigar: np.ndarray, in_target: int, in_relative: int) -> np.ndarray:
    runs = np.empty((len(cigar), 3), np.int64)
    count = 0
    for length, operation in cigar:
        if operation == _PAIRED:
            runs[count, IN_TARGET] = in_target
            runs[count, IN_RELATIVE] = in_relative
            runs[count, LENGTH] = length
            count += 1
        if operation != _ONLY_IN_RELATIVE:
            in_target += length
        if operation != _ONLY_IN_TARGET:
            in_relative += length
    return runs[:count]


@kernel
def _clip(runs: np.ndarray, start: int, end: int) -> np.ndarray:
    first = max(int(np.searchsorted(runs[:, IN_TARGET], start)) - 1, 0)
    stop = max(int(np.searchsorted(runs[:, IN_TARGET], end)), first)
    clipped = np.empty((stop - first, 3), np.int64)
    count = 0
    for in_target, in_relative, length in runs[first:stop]:
        skipped = max(start - in_target, 0)
        kept = min(length, end - in_target) - skipped
        if kept > 0:
            clipped[count, IN_TARGET] = in_target + skipped
            clipped[count, IN_RELATIVE] = in_relative + skipped
            clipped[count, LENGTH] = kept
            count += 1
    return clipped[:count]


@kernel
def _rows(runs: np.ndarray, target: np.ndarray, relative: np.ndarray) -> np.ndarray:
    rows = np.full((2, len(target) + len(relative) - runs[:, LENGTH].sum()), GAP, np.uint8)
    column = 0
    target_used = 0
    relative_used = 0
    for in_target, in_relative, length in runs:
        while target_used < in_target - runs[0, IN_TARGET]:
            rows[0, column] = target[target_used]
            target_used += 1
            column += 1
        while relative_used < in_relative - runs[0, IN_RELATIVE]:
            rows[1, column] = relative[relative_used]
            relative_used += 1
            column += 1
        for step in range(length):
            rows[0, column + step] = target[target_used + step]
            rows[1, column + step] = relative[relative_used + step]
        target_used += length
        relative_used += length
        column += length
    return rows


@inlined
def _gap_cost(length: int, scores: Scores) -> int:
    if length == 0:
        return 0
    if length > scores.longest_gap:
        return scores.deepest_drop + 1
    return min(scores.gap_opening + length // scores.gap_bases_per_point, scores.dearest_gap)


@kernel
def _related_parts(
    runs: np.ndarray, target: np.ndarray, relative: np.ndarray, scores: Scores
) -> list[tuple[int, int, int]]:
    """Each part's start and end in the target, and its score.

    A part ends at its best score, once the score has fallen to nothing or too far below that.
    """
    parts = [(0, 0, 0)][:0]  # numba needs an item to infer a list's type.
    target_origin = runs[0, IN_TARGET]
    relative_origin = runs[0, IN_RELATIVE]
    target_reached = target_origin
    relative_reached = relative_origin
    start = target_origin
    best_end = start
    best = 0
    score = 0
    for in_target, in_relative, length in runs:
        score -= _gap_cost(in_target - target_reached, scores)
        score -= _gap_cost(in_relative - relative_reached, scores)
        for step in range(length):
            if score <= 0 or score < best - scores.deepest_drop:
                if best >= scores.least:
                    parts.append((start, best_end, best))
                start = in_target + step
                best = 0
                score = 0
            base = target[in_target - target_origin + step]
            other = relative[in_relative - relative_origin + step]
            score += 2 * ((base == other) & (base < UNKNOWN)) - 1
            if score > best:
                best = score
                best_end = in_target + step + 1
        target_reached = in_target + length
        relative_reached = in_relative + length
    if best >= scores.least:
        parts.append((start, best_end, best))
    return parts
