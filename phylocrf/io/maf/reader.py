"""Reading MAF files, in any order of blocks, into something that can be sliced.

One pass checks the text and spools the encoded blocks; memory holds only an index of them. So a
bad file fails before any long work, and pipes and unsorted files need no special case.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

import numpy as np

from phylocrf.data.errors import InputError, nearest, some_of
from phylocrf.data.region import Region, merge_regions
from phylocrf.data.window import Window
from phylocrf.io.files import FilePath
from phylocrf.io.maf import rows as maf_rows
from phylocrf.io.maf.blocks import COLUMNS, SIZE, SPECIES, START, Blocks, encode_blocks
from phylocrf.io.maf.projection import LONGEST_INDEL, project
from phylocrf.io.maf.text import Piece, read_pieces
from phylocrf.io.names import Names
from phylocrf.io.spool import Spool
from phylocrf.parallel import Workers

MOST_SPECIES = 10_000
_MOST_TRIMMED = 0.004  # of the blocks
_PAGE_BITS = 15  # consecutive blocks that start within the same 2**15 bases share an index entry
_SMALL_HOLE = 100_000  # unaligned stretches up to this long stay inside a covered region


class _Page(NamedTuple):
    start: int
    end: int
    header_offset: int
    header_count: int
    cell_offset: int
    cell_count: int


@dataclass
class Tally:
    """What a pass over the alignment found and left out."""

    blocks: int = 0
    without_target: int = 0
    flipped: int = 0
    repeated_rows: int = 0
    trimmed: int = 0  # blocks in which an informant has fewer bases than its size field says
    size_errors: tuple[InputError, ...] = ()
    bases: Counter[str] = field(default_factory=Counter)  # of each species, in the blocks used
    ignored: Counter[str] = field(default_factory=Counter)  # rows of each other species

    def add(self, other: "Tally") -> None:
        for name, value in vars(other).items():
            setattr(self, name, getattr(self, name) + value)

    def __str__(self) -> str:
        remarks = {
            "had no target": self.without_target,
            "had the target on the minus strand": self.flipped,
            "had informant rows shorter than their size field": self.trimmed,
            "repeated informant rows were dropped": self.repeated_rows,
        }
        parts = [f"{self.blocks:,} blocks of {len(self.bases)} species"]
        parts += [f"{count:,} {remark}" for remark, count in remarks.items() if count]
        if self.ignored:
            parts.append(f"not in the tree, so ignored: {some_of(sorted(self.ignored))}")
        return "; ".join(parts)


class Maf:
    """An alignment projected onto its target.

    `species` lists the genomes to keep. Without it all are kept, and names split at the first dot.
    """

    def __init__(
        self,
        paths: Iterable[FilePath],
        target: str,
        species: Sequence[str] | None = None,
        *,
        names: Names | None = None,
        sequences: Collection[str] | None = None,
        threads: int | None = None,
    ) -> None:
        self.paths = list(paths)
        self.lengths: dict[str, int] = {}
        self.tally = Tally()
        self._names, self._wanted, self._open_ended = names or Names(), sequences, species is None
        self._numbers = {
            name: n for n, name in enumerate(dict.fromkeys([target, *(species or ())]))
        }
        self._resolved: dict[int, tuple[str, str]] = {}
        self._spool = Spool()
        pages: dict[str, list[_Page]] = defaultdict(list)
        pieces = chain.from_iterable(map(read_pieces, self.paths))
        with Workers(1 if self._open_ended else threads) as workers:
            for tally, found in workers.map(self._store, pieces):
                self.tally.add(tally)
                for sequence, page in found:
                    pages[sequence].append(page)
        # Tools that slice an alignment trim a few blocks and leave the informants' sizes stale.
        # The target's positions do not depend on those, but many would mean a corrupt file.
        if self.tally.trimmed > _MOST_TRIMMED * self.tally.blocks:
            raise self.tally.size_errors[0]
        self._index = {name: _PageIndex(found) for name, found in pages.items()}
        self._require_target(target)

    @property
    def species(self) -> tuple[str, ...]:
        """The genomes that have any base in a block with the target, which comes first."""
        target, *informants = self._numbers
        if self._open_ended:  # The order of the files must not matter.
            informants.sort()
        return tuple(name for name in (target, *informants) if self.tally.bases[name])

    @property
    def covered(self) -> list[Region]:
        spans = (
            Region(name, page.start, page.end)
            for name, index in self._index.items()
            for page in index.pages
        )
        return merge_regions(spans, within=_SMALL_HOLE)

    def fill(self, window: Window, offset: int, region: Region) -> None:
        """Write a region's columns into a window, from `offset` on."""
        if region.sequence not in self._index:
            return
        pages = self._index[region.sequence].near(region)
        if not pages:
            return
        headers = np.empty((sum(page.header_count for page in pages), COLUMNS + 1), np.int64)
        cells = np.empty(sum(page.cell_count for page in pages), np.uint8)
        header = cell = 0
        for page in pages:
            self._spool.read_into(headers[header : header + page.header_count], page.header_offset)
            self._spool.read_cells(cells[cell : cell + page.cell_count], page.cell_offset)
            header, cell = header + page.header_count, cell + page.cell_count
        place = {name: row for row, name in enumerate(window.species)}
        rows = np.array([place.get(name, -1) for name in self._numbers])
        project(headers, cells, rows, window, offset - region.start, (region.start, region.end))

    def _store(self, piece: Piece) -> tuple[Tally, list[tuple[str, _Page]]]:
        rows = maf_rows.find_rows(*piece)
        if not len(rows):
            return Tally(), []
        _, examples, source = np.unique(rows[:, maf_rows.HASH], True, True)
        facts = rows[examples][:, [maf_rows.HASH, maf_rows.NAME, maf_rows.NAME_END]].tolist()
        resolved = [self._resolved.get(own[0]) or self._resolve(piece, *own) for own in facts]
        species = np.array([self._numbers.get(name, -1) for name, _ in resolved])[source]
        is_target = species == 0
        self._record_lengths(piece, rows[is_target], [resolved[n][1] for n in source[is_target]])

        block = rows[:, maf_rows.BLOCK]
        has_target = np.bincount(block, is_target) > 0
        tally = Tally(blocks=int(np.count_nonzero(np.bincount(block))))
        tally.without_target = tally.blocks - int(has_target.sum())
        if len(short := rows[rows[:, maf_rows.LOST] > 0]):
            if len(fatal := rows[is_target & (rows[:, maf_rows.LOST] > 0)]):
                raise maf_rows.size_error(fatal[0], piece.path, piece.lines_before)
            tally.trimmed = len(np.unique(short[:, maf_rows.BLOCK]))
            tally.size_errors = (maf_rows.size_error(short[0], piece.path, piece.lines_before),)
        tally.flipped = int(rows[is_target, maf_rows.MINUS].sum())
        tally.ignored.update(resolved[n][0] for n in source[species < 0].tolist())
        sizes = np.bincount(species + 1, rows[:, maf_rows.SIZE] * has_target[block])[1:]
        tally.bases.update(dict(zip(self._numbers, map(int, sizes), strict=False)))

        if self._wanted is not None:
            wanted = np.array([sequence in self._wanted for _, sequence in resolved])
            species[is_target & ~wanted[source]] = -1
        blocks, tally.repeated_rows = encode_blocks(piece.text, rows, species)
        pages = self._paginate(blocks, source[blocks.origin])
        return tally, [(resolved[number][1], page) for number, page in pages]

    def _resolve(self, piece: Piece, digest: int, start: int, end: int) -> tuple[str, str]:
        """The species and sequence that a row names."""
        name = piece.text[start:end].tobytes().decode(errors="replace")
        known = self._resolved[digest] = self._names.split(name, self._numbers)
        if self._open_ended:
            self._numbers.setdefault(known[0], len(self._numbers))
        if len(self._numbers) > MOST_SPECIES:
            raise InputError(f"there are over {MOST_SPECIES:,} species", piece.path)
        return known

    def _record_lengths(self, piece: Piece, rows: np.ndarray, sequences: list[str]) -> None:
        facts = rows[:, [maf_rows.SOURCE_SIZE, maf_rows.LINE]].tolist()
        for sequence, (length, line) in zip(sequences, facts, strict=True):
            if self.lengths.setdefault(sequence, length) != length:
                problem = f"{sequence} has two lengths, {length} and {self.lengths[sequence]}"
                raise InputError(problem, piece.path, piece.lines_before + line + 1)

    def _paginate(self, blocks: Blocks, source: np.ndarray) -> list[tuple[int, _Page]]:
        headers = blocks.headers
        if not len(headers):
            return []
        leads = np.flatnonzero(headers[:, SPECIES] == 0)
        starts, sequence = headers[leads, START], source[leads]
        is_first = (np.diff(sequence, prepend=-1) | np.diff(starts >> _PAGE_BITS, prepend=-1)) != 0
        first = np.flatnonzero(is_first)
        cell_counts = np.add.reduceat(headers[:, COLUMNS], leads[first])
        table = np.column_stack(
            [
                np.minimum.reduceat(starts, first),
                np.maximum.reduceat(starts + headers[leads, SIZE], first),
                self._spool.append(headers) + leads[first] * headers.strides[0],
                np.diff(leads[first], append=len(headers)),
                self._spool.append_cells(blocks.cells) + cell_counts.cumsum() - cell_counts,
                cell_counts,
            ]
        )
        return list(zip(sequence[first].tolist(), map(_Page._make, table.tolist()), strict=True))

    def _require_target(self, target: str) -> None:
        where = some_of(map(str, self.paths), 2)
        if not self.tally.blocks:
            raise InputError("no alignment block was found; expected MAF or aligned FASTA", where)
        if not self.lengths:
            found = {species for species, _ in self._resolved.values()}
            raise InputError(
                f"no row belongs to the target {target}; the nearest names in the alignment are"
                f" {nearest(target, found)} (--rename maps names)",
                where,
            )


class _PageIndex:
    def __init__(self, pages: list[_Page]) -> None:
        self.pages = sorted(pages)
        self._widest = max(page.end - page.start for page in pages)

    def near(self, region: Region) -> list[_Page]:
        """The pages that overlap a region or could join an indel to it."""
        start, end = region.start - LONGEST_INDEL, region.end + LONGEST_INDEL
        first = bisect_left(self.pages, (start - self._widest,))
        return [
            page for page in self.pages[first : bisect_left(self.pages, (end,))] if page.end > start
        ]
