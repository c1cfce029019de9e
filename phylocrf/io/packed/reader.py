"""Reading regions of a store."""

from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phylocrf.data.alphabet import CODE_BITS, UNALIGNED
from phylocrf.data.errors import InputError, some_of
from phylocrf.data.intervals import Intervals
from phylocrf.data.region import Region
from phylocrf.data.tree import Tree
from phylocrf.data.window import Window
from phylocrf.io.extras import require
from phylocrf.io.files import FilePath
from phylocrf.io.names import Names
from phylocrf.io.newick import parse_tree
from phylocrf.io.packed.layout import EXTRA_SHIFT, NOT_A_STORE, Contents
from phylocrf.io.packed.renaming import remaining_renames
from phylocrf.io.soft_mask import CaseCount

_SAMPLED_CHUNKS = 16


class _Placed(NamedTuple):
    region: Region
    first_column: int  # in the array


class _Columns(NamedTuple):
    first_column: int
    cells: np.ndarray


class Packed:
    """An alignment read from a store.

    Pickling it sends only the path, so workers read their own slices.
    """

    def __init__(self, path: FilePath, names: Names | None = None) -> None:
        self.path = Path(path).absolute()
        self._names = names or Names()
        contents = Contents.read(path)
        rename = remaining_renames(contents, self._names, path)
        self.species = tuple(map(rename, contents.species))
        self.lengths = {rename(name): length for name, length in contents.lengths.items()}
        self.covered = [Region(rename(name), start, end) for name, start, end in contents.covered]
        # Every renaming that these names have had.
        earlier = {old: rename(new) for old, new in (contents.renamed or {}).items()}
        self.renamed = {**self._names.renamed, **earlier}

        zarr = require("zarr", "pack")
        try:
            self._array = zarr.open_array(str(self.path), mode="r")
        except OSError, ValueError, LookupError, TypeError, AttributeError:
            raise InputError(NOT_A_STORE, path) from None
        if self._array.shape != contents.shape or self._array.dtype != np.uint8:
            raise InputError(NOT_A_STORE, path)
        first_columns = accumulate((region.length for region in self.covered), initial=0)
        self._index = Intervals(
            (placed.region, placed)
            for placed in map(_Placed, self.covered, first_columns, strict=False)
        )
        self._rows = {name: row for row, name in enumerate(self.species)}
        self._newick = contents.tree
        self._rename = rename
        self._is_mask_checked = contents.is_mask_checked
        self._latest = _Columns(0, np.zeros((0, 0), np.uint8))

    def __reduce__(self) -> tuple:
        return Packed, (self.path, self._names)

    def __repr__(self) -> str:
        return f"<Packed: {some_of(self.species)} from {self.path}>"

    @property
    def tree(self) -> Tree | None:
        """The tree that was stored with it, if any."""
        return parse_tree(self._newick, self._rename, self.path) if self._newick else None

    def fill(self, window: Window, offset: int, region: Region) -> None:
        """Write a region's columns into a window, from `offset` on."""
        for placed in self._index.overlapping(region):
            shared = region.clip(placed.region.start, placed.region.end)
            first_column = placed.first_column + shared.start - placed.region.start
            cells = self._read(first_column, shared.length)
            start = offset + shared.start - region.start
            span = slice(start, start + shared.length)
            if self._has_soft_mask:
                window.masked[span] = cells[0] > CODE_BITS
            for row, name in enumerate(window.species):
                if name not in self._rows:
                    continue
                row_cells = cells[self._rows[name]]
                np.bitwise_and(row_cells, CODE_BITS, out=window.bases[row, span])
                if row:
                    np.right_shift(row_cells, EXTRA_SHIFT, out=window.insertions[row, span])
        # An insertion lies between two positions, and the second is outside the region.
        window.insertions[:, offset + region.length - 1] = 0

    @cached_property
    def _has_soft_mask(self) -> bool:
        """Older stores are judged by a fixed sample, so that no region reads the whole store."""
        if self._is_mask_checked:
            return True
        width = self._array.chunks[1]
        chunk_starts = range(0, self._array.shape[1], width)
        step = -(-len(chunk_starts) // _SAMPLED_CHUNKS)
        cases = CaseCount()
        for start in chunk_starts[::step]:
            cases += CaseCount.of_cells(self._read_chunks(start, start + width)[0])
        return not cases.is_nearly_all_lower

    def _read(self, start: int, length: int) -> np.ndarray:
        """Whole chunks are read and the latest kept, since short contigs share them."""
        first, cells = self._latest
        end = start + length
        if start < first or end > first + cells.shape[1]:
            width = self._array.chunks[1]
            first = start - start % width
            cells = self._read_chunks(first, end + -end % width)
            self._latest = _Columns(first, cells)
        return cells[:, start - first : end - first]

    def _read_chunks(self, start: int, end: int) -> np.ndarray:
        try:
            cells = self._array[:, start:end]
        except Exception as error:  # Each codec has its own.
            raise InputError(f"the store is damaged ({error})", self.path) from None
        if (cells & CODE_BITS).max() > UNALIGNED:
            raise InputError("the store is damaged: a chunk is missing", self.path)
        return cells
