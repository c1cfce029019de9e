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
_LONGEST_SLIP = 4  # bases that a ribosome reads twice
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


def split_into_groups(owned: Iterator[GffRow], file: EvidenceFile) -> Iterator[Group]:
    """Several transcripts may have one name, as in files that were concatenated."""
    first = next(owned)
    if first.is_unnamed:
        # These may be all of a sequence's rows, so they are never in memory at once.
        yield from _by_parent(chain([first], owned), {Role.PARENT}, file)
        return

    rows = [first, *owned]
    has_match_parts = any(row.role == Role.MATCH_PART for row in rows)
    parent_roles = {Role.PARENT, Role.MATCH} if has_match_parts else {Role.PARENT}
    parents = [row for row in rows if row.role in parent_roles]
    if len(parents) > 1:
        groups: Iterable[Group] = _by_parent(rows, parent_roles, file)
    else:
        parts = [row for row in rows if row.role not in parent_roles]
        groups = [Group(parents[0] if parents else None, parts)]
    for group in groups:
        yield from _by_strand_and_origin(group, file)


def _by_parent(
    rows: Iterable[GffRow], parent_roles: set[Role], file: EvidenceFile
) -> Iterator[Group]:
    for locus in _loci(rows, parent_roles):
        parents = sorted((row for row in locus if row.role in parent_roles), key=_line_number)
        groups = [Group(parent) for parent in parents]
        orphans = Group(None)
        for part in (row for row in locus if row.role not in parent_roles):
            place = _find_parent(part, parents)
            (orphans if place is None else groups[place]).parts.append(part)
        for group in groups:
            _refuse_overlaps(group, file, are_copies_allowed=len(groups) == 1)
        yield from groups
        yield orphans


def _loci(rows: Iterable[GffRow], parent_roles: set[Role]) -> Iterator[list[GffRow]]:
    """Cut after each cluster of overlapping parents."""
    locus: list[GffRow] = []
    reach = None
    for row in rows:
        if reach is not None and row.start >= reach + _STOP_CODON:
            yield locus
            locus = []
            reach = None
        locus.append(row)
        if row.role in parent_roles:
            reach = max(reach or 0, row.end)
    yield locus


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


def _refuse_overlaps(group: Group, file: EvidenceFile, are_copies_allowed: bool) -> None:
    for role in (Role.CDS, Role.EXON):
        for left, right in pairwise(group.having(role)):
            is_copy = are_copies_allowed and left.span == right.span
            if left.end - right.start > _LONGEST_SLIP and not is_copy:
                file.line_number = right.line_number
                raise ValueError(
                    "overlapping transcripts share a name or have none, and their rows are mixed; "
                    "keep the rows in the order in which they were written, or give unique IDs"
                )


def _by_strand_and_origin(group: Group, file: EvidenceFile) -> Iterator[Group]:
    if len(group.parts) <= 1:
        yield group
        return
    for chained in _by_identifier(group):
        alike: dict[tuple[int, str, str], list[GffRow]] = defaultdict(list)
        for row in chained:
            gene = "" if group.parent else row.gene
            query = row.query if row.role == Role.MATCH else ""
            alike[row.strand, gene, query].append(row)
        for parts in alike.values():
            if group.parent:
                yield Group(group.parent, parts)
            else:
                _refuse_overlaps(Group(None, parts), file, are_copies_allowed=True)
                yield from _cut_at_stops(parts)


def _by_identifier(group: Group) -> list[list[GffRow]]:
    """GFF3 lets one parent have several CDS or matches, each of several rows with one ID."""
    rows = group.having(Role.CDS) or group.having(Role.MATCH)
    identifiers = {row.identifier for row in rows}
    if not 1 < len(identifiers) < len(rows):
        return [group.parts]
    chains = defaultdict(list)
    for row in rows:
        chains[row.identifier].append(row)
    # The other rows go with the first chain, to be counted. A stop codon might not be its own.
    others = [row for row in group.parts if row.role not in (rows[0].role, Role.STOP)]
    chains[rows[0].identifier] = sorted(
        chains[rows[0].identifier] + others, key=attrgetter("start")
    )
    return list(chains.values())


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
        ends = (
            (left.end, left.end + _STOP_CODON)
            if is_forward
            else (right.start, right.start - _STOP_CODON)
        )
        downstream = right if is_forward else left
        if not downstream.phase:
            cuts += [end for end in ends if end in stop_ends][:1]
    if not cuts:
        yield Group(None, parts)
        return
    for _, rows in groupby(parts, lambda row: bisect_left(cuts, row.end)):
        yield Group(None, list(rows))
