"""The tables of BLAST, DIAMOND and MMseqs2. The genome may be the query or the subject."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from phylocrf.data.evidence import CODING, NO_FRAME, TRANSCRIBED
from phylocrf.io.annotation import whole_number
from phylocrf.io.evidence.file import EvidenceFile, read_score, require_columns, split_columns
from phylocrf.io.evidence.intervals import Interval, frame_of
from phylocrf.io.regions import is_header

_NUMBER = r"[-+]?[\d.]+([eE][-+]?\d+)?"
fits = re.compile(rf"(\S+\s+){{2}}{_NUMBER}(\s+\d+){{7}}(\s+{_NUMBER}){{2}}(\s|$)").match

# What each column is called by the programs, with the preferred column first.
_SPELLINGS = {
    "query": ("query id", "qseqid", "query acc.ver", "qaccver", "query acc.", "qacc", "query"),
    "subject": (
        *("subject id", "sseqid", "subject acc.ver", "saccver", "subject acc.", "sacc"),
        "target",
    ),
    "query_start": ("q. start", "qstart", "query start", "start of alignment in query"),
    "query_end": ("q. end", "qend", "query end", "end of alignment in query"),
    "subject_start": (
        *("s. start", "sstart", "subject start", "start of alignment in subject"),
        "tstart",
    ),
    "subject_end": ("s. end", "send", "subject end", "end of alignment in subject", "tend"),
    "score": ("bit score", "bitscore", "bits", "score", "raw score"),
}
_TRANSLATED_RATIO = 1.7  # between the 1 base and the 3 bases for each letter of the other side


class _Columns(NamedTuple):
    """Where each value stands. The defaults are those of the 12 standard columns."""

    width: int = 12
    query: int = 0
    subject: int = 1
    query_start: int = 6
    query_end: int = 7
    subject_start: int = 8
    subject_end: int = 9
    score: int | None = 11


class _Side(NamedTuple):
    sequence: str
    first: int  # 1-based; greater than `last` on the minus strand
    last: int

    @property
    def start(self) -> int:
        return min(self.first, self.last) - 1

    @property
    def end(self) -> int:
        return max(self.first, self.last)

    @property
    def length(self) -> int:
        return abs(self.last - self.first) + 1


class _Hit(NamedTuple):
    query: _Side
    subject: _Side
    score: float

    @property
    def translated_side(self) -> _Side | None:
        """The DNA, if the other side is protein."""
        if self.query.length > _TRANSLATED_RATIO * self.subject.length:
            return self.query
        if self.subject.length > _TRANSLATED_RATIO * self.query.length:
            return self.subject
        return None


def names_columns(line: str) -> bool:
    """Whether a line is `# Fields:`, or a title row with the programs' names for the columns."""
    if line.startswith("# Fields:"):
        return True
    return "qstart" in line and not line.startswith("# ") and "qstart" in _column_names(line)


def read_blast(file: EvidenceFile) -> Iterator[Interval]:
    has_nucleotide_hits = False
    for hit in _hits(file):
        side = hit.translated_side
        if side is None:
            has_nucleotide_hits = True
            continue
        strand = 1 if side.first < side.last else -1
        frame = frame_of((side.start, side.end), strand, phase=0)
        file.tally.records["protein hits"] += 1
        yield Interval(side.sequence, side.start, side.end, strand, CODING, frame, hit.score)
    if has_nucleotide_hits:
        yield from _nucleotide_hits(file)


def _nucleotide_hits(file: EvidenceFile) -> Iterator[Interval]:
    is_genome_the_query = _is_genome_the_query(file)
    for hit in _hits(file):
        if hit.translated_side:
            continue
        side, other = (hit.query, hit.subject) if is_genome_the_query else (hit.subject, hit.query)
        if not file.reference.has(side.sequence) and file.reference.has(other.sequence):
            side = other
        file.tally.records["nucleotide hits"] += 1
        yield Interval(side.sequence, side.start, side.end, 0, TRANSCRIBED, NO_FRAME, hit.score)


def _is_genome_the_query(file: EvidenceFile) -> bool:
    """The genome is the side that has its names or, failing that, the longer sequences."""
    lead_in_names = 0
    query_reach = 0
    subject_reach = 0
    for query, subject, _ in _hits(file):
        lead_in_names += file.reference.has(query.sequence) - file.reference.has(subject.sequence)
        query_reach = max(query_reach, query.end)
        subject_reach = max(subject_reach, subject.end)
    return lead_in_names > 0 if lead_in_names else query_reach > subject_reach


def _hits(file: EvidenceFile) -> Iterator[_Hit]:
    columns = _Columns()
    for line in file.lines():
        if names_columns(line):
            columns = _find_columns(_column_names(line))
        elif not is_header(line) and line not in file.titles:
            yield _read_hit(split_columns(line), columns)


def _read_hit(fields: list[str], columns: _Columns) -> _Hit:
    require_columns(fields, columns.width, "this table")
    query = _Side(
        fields[columns.query],
        first=whole_number(fields[columns.query_start]),
        last=whole_number(fields[columns.query_end]),
    )
    subject = _Side(
        fields[columns.subject],
        first=whole_number(fields[columns.subject_start]),
        last=whole_number(fields[columns.subject_end]),
    )
    score = 1.0 if columns.score is None else read_score(fields[columns.score])
    return _Hit(query, subject, score)


def _column_names(line: str) -> list[str]:
    if line.startswith("# Fields:"):
        return [name.strip().lower() for name in line.removeprefix("# Fields:").split(",")]
    return line.lstrip("#").lower().split()


def _find_columns(names: list[str]) -> _Columns:
    places = {
        column: names.index(spelling)
        for column, spellings in _SPELLINGS.items()
        for spelling in reversed(spellings)
        if spelling in names
    }
    score = places.pop("score", None)
    missing = [_SPELLINGS[name][0] for name in _SPELLINGS if name not in {*places, "score"}]
    if missing:
        raise ValueError(f"the table lacks the columns {', '.join(missing)}")
    return _Columns(width=len(names), score=score, **places)
