"""The splice junctions that a source of evidence has on one strand."""

from typing import NamedTuple

import numpy as np

from phylocrf.data.evidence import INTRON, Evidence
from phylocrf.data.grammar import Grammar
from phylocrf.jit import kernel


class SpliceJunctions(NamedTuple):
    """Distinct, and in order."""

    start: np.ndarray
    end: np.ndarray
    reads: np.ndarray

    @classmethod
    def of(cls, items: Evidence, flags: np.ndarray, grammar: Grammar) -> SpliceJunctions:
        """Only those that have splice sites, by the strand's `signal_flags`."""
        items = items.select(items.kind == INTRON)
        keys, which = np.unique(items.start * len(flags) + items.end, return_inverse=True)
        start, end = np.divmod(keys, len(flags))
        reads = np.bincount(which, items.score, len(keys))
        is_spliced = np.zeros(len(keys), bool)
        for donor, acceptor in grammar.splice_pairs:
            is_spliced |= flags[start] >> donor & flags[end] >> acceptor & 1 > 0
        return cls(start, end, reads).select(is_spliced & (reads > 0))

    def select(self, chosen: np.ndarray) -> SpliceJunctions:
        return SpliceJunctions(*(column[chosen] for column in self))

    def mirrored(self, length: int) -> SpliceJunctions:
        mirror = SpliceJunctions(length - self.end, length - self.start, self.reads)
        return mirror.select(np.lexsort([mirror.end, mirror.start]))

    def strongest(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """For each span, the most reads of any junction that overlaps it."""
        cuts = np.unique([self.start, self.end])
        first, last = np.searchsorted(cuts, [self.start, self.end]) + 1
        wanted = np.array([cuts.searchsorted(start, "right"), cuts.searchsorted(end) + 1])
        return _largest_over_spans(first, last, self.reads, len(cuts) + 1, wanted)

    def shares(self, within: int = 0) -> np.ndarray:
        """Each one's reads over those of the strongest that overlaps it, or comes so near."""
        return self.reads / self.strongest(self.start - within, self.end + within)


@kernel
def _largest_over_spans(
    first: np.ndarray, last: np.ndarray, values: np.ndarray, cells: int, wanted: np.ndarray
) -> np.ndarray:
    """Each value lies on the cells from `first` up to `last`. `wanted` is (2, spans) such cells."""
    on_cell = np.zeros(cells)
    for item in range(len(values)):
        for cell in range(first[item], last[item]):
            on_cell[cell] = max(on_cell[cell], values[item])
    largest = np.zeros(wanted.shape[1])
    for span in range(len(largest)):
        for cell in range(wanted[0, span], wanted[1, span]):
            largest[span] = max(largest[span], on_cell[cell])
    return largest
