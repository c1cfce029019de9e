"""Gathering the rows of each transcript or alignment, whatever their order in the file."""

import sqlite3
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import chain, groupby, pairwise
from operator import attrgetter

from phylocrf.data.errors import PhyloCRFError
from phylocrf.io.evidence.file import EvidenceFile
from phylocrf.io.evidence.gff_rows import GffRow, Role

_BATCH = 256
_CACHE_KILOBYTES = 512
_STOP_CODON = 3  # bases by which a part may lie outside its parent


@dataclass
class Group:
    """One transcript or alignment. Its parts have one strand, and are in order of position."""

    parent: GffRow | None
    parts: list[GffRow] = field(default_factory=list)

    def having(self, *roles: Role) -> list[GffRow]:
        return [row for row in self.parts if row.role in roles]


class RowSorter:
    """Keeps rows in a temporary database, so that memory does not grow with the file."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._pending: list[GffRow] = []
        database.execute(f"PRAGMA cache_size = -{_CACHE_KILOBYTES}")
        database.execute(f"CREATE TABLE gff ({', '.join(GffRow._fields)})")

    def add(self, row: GffRow) -> None:
        self._pending.append(row)
        if len(self._pending) == _BATCH:
            self._write_pending()

    def by_owner(self) -> Iterator[Iterator[GffRow]]:
        """The rows of each owner on each sequence, from left to right."""
        self._write_pending()
        query = "SELECT * FROM gff ORDER BY sequence, owner, start, role"
        rows = map(GffRow._make, self._database.execute(query))
        return (owned for _, owned in groupby(rows, attrgetter("sequence", "owner")))

    def _write_pending(self) -> None:
        slots = ", ".join("?" * len(GffRow._fields))
        self._database.executemany(f"INSERT INTO gff VALUES ({slots})", self._pending)
        self._pending.clear()


@contextmanager
def open_sorter() -> Iterator[RowSorter]:
    try:
        # With no name, the database is a temporary file.
        with closing(sqlite3.connect("", check_same_thread=False)) as database:
            yield RowSorter(database)
    except sqlite3.OperationalError as error:
        problem = f"cannot sort the evidence in a temporary file ({error})"
        raise PhyloCRFError(f"{problem}; set TMPDIR to a folder with more room") from None


def split_into_groups(rows: Iterator[GffRow], file: EvidenceFile) -> Iterator[Group]:
    """Several transcripts may have one name, as in files that were concatenated."""
    first = next(rows)
    rows = chain([first], rows)
    # All of exonerate's rows on a sequence have one owner: take them a locus at a time.
    for locus in _loci(rows) if first.owner == first.source else [list(rows)]:
        for group in _by_parent(locus, file):
            yield from _by_strand_and_origin(group)


def _loci(rows: Iterable[GffRow]) -> Iterator[list[GffRow]]:
    """Cut after each cluster of overlapping parents."""
    locus: list[GffRow] = []
    reach = None
    for row in rows:
        if reach is not None and row.start >= reach:
            yield locus
            locus = []
            reach = None
        locus.append(row)
        if row.role == Role.PARENT:
            reach = max(reach or 0, row.end)
    yield locus


def _by_parent(rows: list[GffRow], file: EvidenceFile) -> list[Group]:
    has_match_parts = any(row.role == Role.MATCH_PART for row in rows)
    parent_roles = (Role.PARENT, Role.MATCH) if has_match_parts else (Role.PARENT,)
    parts = [row for row in rows if row.role not in parent_roles]
    parents = [row for row in rows if row.role in parent_roles]
    if len(parents) <= 1:
        return [Group(parents[0] if parents else None, parts)]

    parents.sort(key=_line_number)
    groups = [Group(parent) for parent in parents]
    orphans = Group(None)
    for part in parts:
        place = _find_parent(part, parents)
        (orphans if place is None else groups[place]).parts.append(part)
    for group in groups:
        _refuse_overlaps(group, file)
    return [*groups, orphans]


def _line_number(row: GffRow) -> int:
    return row.line_number


def _find_parent(part: GffRow, parents: list[GffRow]) -> int | None:
    """Of the parents that span a part, the last one before it in the file, or else the next."""
    after = bisect_left(parents, part.line_number, key=_line_number)
    for place in chain(reversed(range(after)), range(after, len(parents))):
        parent = parents[place]
        spans_it = parent.start - _STOP_CODON <= part.start and part.end <= parent.end + _STOP_CODON
        has_its_query = parent.query == part.query or not (parent.query and part.query)
        if spans_it and has_its_query and parent.strand * part.strand >= 0:
            return place
    return None


def _refuse_overlaps(group: Group, file: EvidenceFile) -> None:
    for role in (Role.CDS, Role.EXON):
        for left, right in pairwise(group.having(role)):
            # A ribosome that slips reads a base or two twice.
            if left.end - right.start > 2:
                file.line_number = right.line_number
                raise ValueError(
                    "overlapping transcripts share a name or have none, and their rows are mixed; "
                    "keep the rows in the order in which they were written, or give unique IDs"
                )


def _by_strand_and_origin(group: Group) -> Iterator[Group]:
    if len(group.parts) <= 1:
        yield group
        return
    # Rows with the same ID are a whole alignment, even where they also have a parent.
    identifiers = [row.identifier for row in group.having(Role.MATCH)]
    are_chained = len(set(identifiers)) < len(identifiers)
    alike: dict[tuple[object, ...], list[GffRow]] = defaultdict(list)
    for row in group.parts:
        is_match = row.role == Role.MATCH
        query = row.query if is_match else ""
        identifier = row.identifier if is_match and are_chained else ""
        gene = "" if group.parent else row.gene
        alike[row.strand, gene, query, identifier].append(row)
    for parts in alike.values():
        if group.parent:
            yield Group(group.parent, parts)
        else:
            yield from _cut_at_stops(parts)


def _cut_at_stops(parts: list[GffRow]) -> Iterator[Group]:
    """With no parent rows, only their stop codons part genes of one name.

    Some files have stray codon rows inside genes, so a stop counts only at the 3' end of a coding
    row, and where the next coding row begins with a whole codon.
    """
    is_forward = parts[0].strand >= 0
    stop_ends = {row.end if is_forward else row.start for row in parts if row.role == Role.STOP}
    coding = [row for row in parts if row.role == Role.CDS] if stop_ends else []
    cuts = []
    for left, right in pairwise(coding):
        # The stop codon may be inside the coding row, or follow it.
        ends = (left.end, left.end + 3) if is_forward else (right.start, right.start - 3)
        downstream = right if is_forward else left
        if not downstream.phase:
            cuts += [end for end in ends if end in stop_ends][:1]
    if not cuts:
        yield Group(None, parts)
        return
    for _, rows in groupby(parts, lambda row: bisect_left(cuts, row.end)):
        yield Group(None, list(rows))
