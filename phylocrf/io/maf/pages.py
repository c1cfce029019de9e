"""Encoded blocks in scratch space, with an index of where they lie on the target."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from phylocrf.data.region import Region
from phylocrf.io.maf.blocks import HEADER, TARGET, WIDEST_BLOCK, Blocks
from phylocrf.io.spool import Spool
from phylocrf.jit import kernel

_BIN = 2**15  # bases
_WIDEST_PAGE = _BIN + WIDEST_BLOCK


class Page(NamedTuple):
    """Consecutive blocks of a file that start in the same bin of one target sequence."""

    start: int
    end: int
    header_offset: int
    header_count: int
    cell_offset: int
    cell_count: int
    is_orderly: int  # whether each block starts at or after the end of the one before


class Pages:
    """Any thread may `write`. One thread then calls `index`, after which any may read."""

    def __init__(self) -> None:
        self._spool = Spool()
        self._pages: dict[str, list[Page]] = {}

    def write(self, blocks: Blocks, sequences: np.ndarray) -> list[tuple[int, Page]]:
        """Store blocks. `sequences` numbers each row's sequence, and each page comes with that."""
        headers = blocks.headers
        if not len(headers):
            return []
        target_rows = np.flatnonzero(headers["species"] == TARGET)
        sequences = sequences[target_rows]
        starts = headers["start"][target_rows]
        ends = starts + headers["bases"][target_rows]

        opens_page = np.diff(sequences, prepend=-1) != 0
        opens_page |= np.diff(starts // _BIN, prepend=-1) != 0
        first_blocks = np.flatnonzero(opens_page)
        first_headers = target_rows[first_blocks]
        cell_counts = np.add.reduceat(headers["columns"], first_headers, dtype=np.int64)
        follows_on = opens_page | (starts >= np.roll(ends, 1))
        fields = {
            "start": np.minimum.reduceat(starts, first_blocks),
            "end": np.maximum.reduceat(ends, first_blocks),
            "header_offset": self._spool.append(headers) + first_headers * HEADER.itemsize,
            "header_count": np.diff(first_headers, append=len(headers)),
            "cell_offset": (
                self._spool.append_cells(blocks.cells) + cell_counts.cumsum() - cell_counts
            ),
            "cell_count": cell_counts,
            "is_orderly": np.logical_and.reduceat(follows_on, first_blocks),
        }
        pages = map(Page, *(fields[name].tolist() for name in Page._fields), strict=True)
        return list(zip(sequences[first_blocks].tolist(), pages, strict=True))

    def index(self, written: Iterable[tuple[str, Page]]) -> None:
        by_sequence = defaultdict(list)
        for sequence, page in written:
            by_sequence[sequence].append(page)
        self._pages = {sequence: sorted(pages) for sequence, pages in by_sequence.items()}

    def spans(self) -> Iterator[Region]:
        for sequence, pages in self._pages.items():
            for page in pages:
                yield Region(sequence, page.start, page.end)

    def overlapping(self, region: Region) -> list[Page]:
        pages = self._pages.get(region.sequence, [])
        first = bisect_left(pages, (region.start - _WIDEST_PAGE,))
        stop = bisect_left(pages, (region.end,))
        return [page for page in pages[first:stop] if page.end > region.start]

    def read_headers(self, pages: Sequence[Page]) -> np.ndarray:
        headers = np.empty(sum(page.header_count for page in pages), HEADER)
        filled = 0
        for page in pages:
            self._spool.read_into(headers[filled : filled + page.header_count], page.header_offset)
            filled += page.header_count
        return headers

    def read_cells(self, pages: Sequence[Page]) -> np.ndarray:
        cells = np.empty(sum(page.cell_count for page in pages), np.uint8)
        filled = 0
        for page in pages:
            self._spool.read_cells(cells[filled : filled + page.cell_count], page.cell_offset)
            filled += page.cell_count
        return cells

    def count_overlaps(self, species_count: int) -> np.ndarray:
        """For each species, the target bases of its blocks that an earlier block of it has too."""
        overlaps = np.zeros(species_count, np.int64)
        for pages in self._pages.values():
            are_apart = all(page.end <= later.start for page, later in pairwise(pages))
            if are_apart and all(page.is_orderly for page in pages):
                continue
            reach = np.zeros(species_count, np.int64)
            for _, same_bin in groupby(pages, key=lambda page: page.start // _BIN):
                headers = self.read_headers(list(same_bin))
                target_rows = np.flatnonzero(headers["species"] == TARGET)
                by_start = target_rows[np.argsort(headers["start"][target_rows])]
                _add_overlaps(headers, by_start, reach, overlaps)
        return overlaps


@kernel
def _add_overlaps(
    headers: np.ndarray, target_rows: np.ndarray, reach: np.ndarray, overlaps: np.ndarray
) -> None:
    """`reach` holds, for each species, the farthest end of its blocks so far."""
    for target_row in target_rows:
        start = headers[target_row]["start"]
        end = start + headers[target_row]["bases"]
        for row in range(target_row, len(headers)):
            species = headers[row]["species"]
            if species == TARGET and row > target_row:
                break
            overlaps[species] += max(min(reach[species], end) - start, 0)
            reach[species] = max(reach[species], end)
