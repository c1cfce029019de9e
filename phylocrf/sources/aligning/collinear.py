"""Choosing among a relative's matches, so that each base of the target keeps at most one.

Matches that follow each other in both genomes form a chain. The best chain goes first: it takes
its bases, and its gaps are searched again with short seeds. Weaker chains get what is left. So an
ortholog among its neighbours beats a paralog or a repeat, even one that is more alike.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from phylocrf.data.alphabet import CODE_BITS, UNKNOWN
from phylocrf.io.fasta import Fasta
from phylocrf.jit import kernel
from phylocrf.sources.aligning.matches import Match, Strand
from phylocrf.sources.aligning.search import search_closely

_LONGEST_LINK = 30_000  # between neighbours in a chain, in either genome
_LONGEST_OVERLAP = 100  # of neighbours, as at a tandem repeat
_LINK_BASES_PER_POINT = 200  # what it costs that a link is longer in one genome
_LEAST_CHAIN_SCORE = 40
_LEAST_SCORE_TO_SEARCH = 500
_LEAST_UNMASKED = 50  # bases of a chain; with fewer it is taken for a repeat
_SHORTEST_GAP = 60  # that is given to a weaker match
_SHORTEST_SEARCH = 150  # in both genomes, not counting the target's masked bases
_FLANK = 1_000  # searched beyond the ends of a chain

_SPAN = np.dtype(
    [(name, np.int64) for name in ("start", "end", "relative_start", "relative_end", "score")]
)


def choose_matches(
    found: Iterable[Match], cells: np.ndarray, start: int, relative: Fasta
) -> list[Match]:
    """Some matches that do not overlap in the target, in its order.

    Those that were found lie within the target's `cells`, of which the first is at `start`.
    """
    choice = _Choice(cells, start, relative)
    for chain in find_chains(choice.related_parts(found)):
        choice.add_chain(chain)
    return sorted(choice.chosen, key=lambda match: match.start)


def find_chains(matches: Iterable[Match]) -> list[list[Match]]:
    """Put each match in one chain. The best chain comes first."""
    by_strand = defaultdict(list)
    for match in sorted(matches, key=lambda match: (match.start, match.relative_start)):
        by_strand[match.strand].append(match)
    chains = [chain for strand in sorted(by_strand) for chain in _chains_on(by_strand[strand])]
    return sorted(chains, key=_total_score, reverse=True)


def _chains_on(matches: Sequence[Match]) -> Iterator[list[Match]]:
    """The matches are on one strand, and sorted by their starts."""
    spans = [
        (match.start, match.end, match.relative_start, match.relative_end, match.score)
        for match in matches
    ]
    totals, previous = _link(np.array(spans, _SPAN))
    is_used = [False] * len(matches)
    for index in np.argsort(-totals, kind="stable").tolist():
        chain = []
        while index >= 0 and not is_used[index]:
            is_used[index] = True
            chain.append(matches[index])
            index = previous[index]
        if chain:
            yield chain[::-1]


@kernel
def _link(spans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The score of the best chain that ends with each match, and the match before it, or -1."""
    totals = np.zeros(len(spans), np.int64)
    previous = np.full(len(spans), -1)
    for index in range(len(spans)):
        span = spans[index]
        for earlier in range(index):
            in_target = span["start"] - spans[earlier]["end"]
            in_relative = span["relative_start"] - spans[earlier]["relative_end"]
            if min(in_target, in_relative) < -_LONGEST_OVERLAP:
                continue
            if max(in_target, in_relative) > _LONGEST_LINK:
                continue
            total = totals[earlier] - abs(in_target - in_relative) // _LINK_BASES_PER_POINT
            if total > totals[index]:
                totals[index] = total
                previous[index] = earlier
        totals[index] += span["score"]
    return totals, previous


def _total_score(matches: Iterable[Match]) -> int:
    return sum(match.score for match in matches)


class _Choice:
    """The matches that were chosen so far in one region, and the bases that they leave free."""

    def __init__(self, cells: np.ndarray, start: int, relative: Fasta) -> None:
        self.chosen: list[Match] = []
        self._start = start
        self._relative = relative
        self._bases = cells & CODE_BITS
        self._is_unmasked = cells < UNKNOWN  # nor N
        self._is_free = np.ones(len(cells), bool)

    def related_parts(self, matches: Iterable[Match]) -> list[Match]:
        return [
            part
            for match in matches
            for part in match.related_parts(
                self._bases[self._span(match.start, match.end)],
                match.strand.read(self._relative, match.relative_start, match.relative_end),
            )
        ]

    def add_chain(self, chain: Sequence[Match]) -> None:
        score = _total_score(chain)
        unmasked = self._count_unmasked((match.start, match.end) for match in chain)
        if score < _LEAST_CHAIN_SCORE or unmasked < _LEAST_UNMASKED:
            return
        if not self._take(chain) or score < _LEAST_SCORE_TO_SEARCH:
            return
        strand = chain[0].strand
        for left, right in pairwise(chain):
            self._search(strand, left.end, right.start, left.relative_end, right.relative_start)
        first = chain[0]
        last = chain[-1]
        self._search(
            strand,
            first.start - _FLANK,
            first.start,
            first.relative_start - _FLANK,
            first.relative_start,
        )
        self._search(
            strand, last.end, last.end + _FLANK, last.relative_end, last.relative_end + _FLANK
        )

    def _count_unmasked(self, stretches: Iterable[tuple[int, int]]) -> int:
        spans = (self._span(start, end) for start, end in stretches)
        return sum(int(np.count_nonzero(self._is_unmasked[span])) for span in spans)

    def _search(
        self, strand: Strand, start: int, end: int, relative_start: int, relative_end: int
    ) -> None:
        relative_start = max(relative_start, 0)
        relative_end = min(relative_end, self._relative.lengths[strand.sequence])
        if relative_end - relative_start < _SHORTEST_SEARCH:
            return
        stretches = self._free_stretches(start, end)
        if self._count_unmasked(stretches) < _SHORTEST_SEARCH:
            return
        start = stretches[0][0]
        end = stretches[-1][1]
        found = search_closely(
            self._bases[self._span(start, end)],
            strand.read(self._relative, relative_start, relative_end),
            strand=strand,
            start=start,
            relative_start=relative_start,
        )
        for chain in find_chains(self.related_parts(found))[:1]:
            self._take(chain)

    def _take(self, chain: Sequence[Match]) -> bool:
        """Choose the parts that are still free, and tell whether there were any."""
        count = len(self.chosen)
        # Both sides of a long deletion may claim a few bases of the relative, which would hide it.
        later = (match.after(earlier) for earlier, match in pairwise(chain))
        for match in filter(None, [chain[0], *later]):
            span = self._span(match.start, match.end)
            if self._is_free[span].all():
                self.chosen.append(match)
            else:
                parts = (
                    match.clipped(*free) for free in self._free_stretches(match.start, match.end)
                )
                self.chosen.extend(filter(None, parts))
            self._is_free[span] = False
        return len(self.chosen) > count

    def _free_stretches(self, start: int, end: int) -> list[tuple[int, int]]:
        start = max(start, self._start)
        if end - start < _SHORTEST_GAP:
            return []
        padded = np.concatenate([[False], self._is_free[self._span(start, end)], [False]])
        edges = (start + np.flatnonzero(padded[1:] != padded[:-1])).tolist()
        stretches = zip(edges[::2], edges[1::2], strict=True)
        return [(first, stop) for first, stop in stretches if stop - first >= _SHORTEST_GAP]

    def _span(self, start: int, end: int) -> slice:
        return slice(start - self._start, end - self._start)
