"""Finding a row's transcript or gene among the rows that have its ID."""

from collections.abc import Mapping, Sequence

from phylocrf.data.intervals import Intervals
from phylocrf.data.region import Region
from phylocrf.io.annotation.rows import CodingRow, Key, ParentRow

_NO_STRAND = (".", "?")  # as on the parents of trans-spliced genes


class Parents:
    """Transcript rows or gene rows, by ID and position."""

    def __init__(self, rows: Mapping[Key, Sequence[ParentRow]]) -> None:
        self._rows = rows
        self._indices: dict[Key, Intervals[ParentRow]] = {}

    def named(self, key: Key) -> Sequence[ParentRow]:
        """The rows with this ID on this strand, or else with no strand."""
        if key in self._rows:
            return self._rows[key]
        for strand in _NO_STRAND:
            if rows := self._rows.get(Key(key.sequence, strand, key.name)):
                return rows
        return ()

    def overlapping(self, key: Key, start: int, end: int) -> list[ParentRow]:
        """Those of `named` that overlap a span."""
        rows = self.named(key)
        if len(rows) < 2:
            return [row for row in rows if row.start < end and start < row.end]
        if key not in self._indices:
            self._indices[key] = Intervals((Region("", row.start, row.end), row) for row in rows)
        return self._indices[key].overlapping(Region("", start, end))

    def around(self, key: Key, row: CodingRow) -> list[ParentRow]:
        """The rows that a coding row may belong to: those that overlap it and agree in the gene."""
        gene = row.identifiers.gene_id
        parents = self.overlapping(key, row.start, row.end)
        if len(parents) < 2:
            return parents
        parents = [parent for parent in parents if gene in parent.genes] or parents
        holding = [
            parent for parent in parents if parent.start <= row.start < row.end <= parent.end
        ]
        return holding or parents


def last_above(rows: Sequence[ParentRow], line: int) -> ParentRow:
    """The last of the rows that stands above a line of the file, or else the first below it."""
    return min(rows, key=lambda row: (row.line > line, abs(row.line - line)))
