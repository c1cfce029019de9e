"""The rows of a GFF or GTF file, filed under the IDs that they give."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple
from urllib.parse import unquote

from phylocrf.data.gene import Span
from phylocrf.io.annotation.columns import gff_span, has_gff3_attributes
from phylocrf.io.annotation.identifiers import Identifiers, read_identifiers
from phylocrf.io.escapes import unescape_plain

_SCORE = re.compile(r"-?\d{1,20}(\.\d*)?([eE][-+]?\d)?")
_PARENT = re.compile(r"Parent=([^;]+)")
_GTF_TRANSCRIPT = re.compile(r'transcript_id "([^"%]+)"')

_UTR_TYPE = re.compile(r"((five|three)_prime_|[35]'?[-_]?)?utr[35]?")
_CDS_TYPES = ("cds", "so:0000316")
# Gene finders that write no CDS rows name the coding exons by their place in the gene.
_SNAP_TYPES = ("einit", "eterm", "esngl")
_SNAP_INNER_TYPE = "Exon"
_GENEID_TYPES = ("first", "initial", "internal", "terminal", "single")
_PLACED_TYPES = _SNAP_TYPES + _GENEID_TYPES


class Key(NamedTuple):
    """An ID, and where it is used."""

    sequence: str
    strand: str
    name: str


class CodingRow(NamedTuple):
    start: int
    end: int
    phase: int
    score: float | None
    identifiers: Identifiers
    line: int
    section: int  # counts the headers and ### lines above
    run: int  # counts the changes of transcript from one coding row to the next

    @property
    def span(self) -> Span:
        return self.start, self.end


class ParentRow(NamedTuple):
    """The row of a transcript or of a gene."""

    start: int
    end: int
    score: float | None
    pseudo: bool
    genes: tuple[str, ...]
    line: int


@dataclass(slots=True)
class RowsOfId:
    """The rows that give one transcript ID. They may yet be those of several transcripts."""

    coding: list[CodingRow] = field(default_factory=list)
    start_codons: list[Span] = field(default_factory=list)
    stop_codons: list[Span] = field(default_factory=list)
    exons: list[Span] = field(default_factory=list)  # of GFF3 only, which allows several CDS


class GffRows:
    """Collects rows in any order."""

    def __init__(self, rename: Callable[[str], str]) -> None:
        self.groups: dict[Key, RowsOfId] = defaultdict(RowsOfId)
        self.transcribed: dict[Key, list[Span]] = defaultdict(list)  # exon and UTR rows
        self.transcript_rows: dict[Key, list[ParentRow]] = defaultdict(list)
        self.gene_rows: dict[Key, list[ParentRow]] = defaultdict(list)
        self.types: Counter[str] = Counter()
        self._rename = cache(rename)
        self._placed_exons: dict[Key, list[CodingRow]] = defaultdict(list)
        self._snap_inner_exons: dict[Key, list[CodingRow]] = defaultdict(list)
        self._coding_types = {*_CDS_TYPES, "stop_codon"}
        self._section = 0
        self._run = 0
        self._last_transcripts: tuple[str, ...] = ()

    def start_section(self) -> None:
        """Note a line after which an ID may be used anew."""
        self._section += 1

    def add(self, fields: list[str], line: int) -> None:
        """Take one row. A bad one raises ValueError."""
        self.types[fields[2]] += 1
        kind = fields[2].lower()
        column = "\t".join(fields[8:]).strip()
        if kind in _CDS_TYPES:
            row = self._coding_row(fields, column, line)
            for key in self._transcript_keys(fields, column):
                self.groups[key].coding.append(row)
        elif kind == "exon":
            self._add_exon(fields, column, line)
        elif kind == "stop_codon":
            _require_strand(fields)
            for key in self._transcript_keys(fields, column):
                self.groups[key].stop_codons.append(gff_span(fields))
        elif kind == "start_codon":
            for key in self._transcript_keys(fields, column):
                self.groups[key].start_codons.append(gff_span(fields))
        elif kind in _PLACED_TYPES:
            row = self._coding_row(fields, column, line)
            for key in self._transcript_keys(fields, column):
                self._placed_exons[key].append(row)
        elif kind.endswith(("rna", "transcript", "gene")):
            self._add_parent(fields, column, line)
        elif _UTR_TYPE.fullmatch(kind):
            for key in self._transcript_keys(fields, column):
                self.transcribed[key].append(gff_span(fields))

    def finish(self) -> None:
        """Let the exons that are named by their place stand in for missing CDS rows."""
        is_snap = any(kind.lower() in _SNAP_TYPES for kind in self.types)
        if is_snap:
            for key, rows in self._snap_inner_exons.items():
                self._placed_exons[key] += rows
        for key, rows in self._placed_exons.items():
            if not self.groups[key].coding:
                self.groups[key].coding = rows
                self._coding_types.update(_PLACED_TYPES, ["exon"] if is_snap else [])

    @property
    def other_types(self) -> Counter[str]:
        """How many rows there are of each type that gave no coding sequence."""
        others = {
            kind: count
            for kind, count in self.types.items()
            if kind.lower() not in self._coding_types
        }
        return Counter(others)

    def _add_exon(self, fields: list[str], column: str, line: int) -> None:
        # Exons are the commonest rows, so only the usual IDs are parsed.
        if parents := _PARENT.search(column):
            span = gff_span(fields)
            for parent in parents[1].split(","):
                key = self._key(fields, column, unquote(parent))
                self.groups[key].exons.append(span)
                self.transcribed[key].append(span)
        elif transcript := _GTF_TRANSCRIPT.search(column):
            self.transcribed[self._key(fields, column, transcript[1])].append(gff_span(fields))
        elif fields[2] == _SNAP_INNER_TYPE and fields[6] in ("+", "-"):
            row = self._coding_row(fields, column, line)
            for key in self._transcript_keys(fields, column):
                self._snap_inner_exons[key].append(row)

    def _add_parent(self, fields: list[str], column: str, line: int) -> None:
        kind = fields[2].lower()
        identifiers = read_identifiers(column)
        start, end = gff_span(fields)
        row = ParentRow(
            start=start,
            end=end,
            score=_score(fields),
            pseudo=identifiers.pseudo or kind.startswith("pseudo"),
            genes=identifiers.parents or tuple(filter(None, [identifiers.gene_id])),
            line=line,
        )
        if kind.endswith("gene"):
            name = identifiers.row_id or identifiers.gene_id
            self.gene_rows[self._key(fields, column, name)].append(row)
        else:
            # With neither an ID nor a parent, it is named as its coding rows are.
            name = identifiers.row_id or ("" if identifiers.parents else identifiers.transcripts[0])
            self.transcript_rows[self._key(fields, column, name)].append(row)

    def _coding_row(self, fields: list[str], column: str, line: int) -> CodingRow:
        _require_strand(fields)
        identifiers = read_identifiers(column)
        if identifiers.transcripts != self._last_transcripts:
            self._last_transcripts = identifiers.transcripts
            self._run += 1
        start, end = gff_span(fields)
        return CodingRow(
            start=start,
            end=end,
            phase=int(fields[7]) if fields[7] in ("1", "2") else 0,
            score=_score(fields),
            identifiers=identifiers,
            line=line,
            section=self._section,
            run=self._run,
        )

    def _transcript_keys(self, fields: list[str], column: str) -> list[Key]:
        return [self._key(fields, column, name) for name in read_identifiers(column).transcripts]

    def _key(self, fields: list[str], column: str, name: str) -> Key:
        sequence = fields[0]
        if "%" in sequence:
            decode = unquote if has_gff3_attributes(column) else unescape_plain
            sequence = decode(sequence)
        return Key(self._rename(sequence), fields[6], name)


def _require_strand(fields: list[str]) -> None:
    if fields[6] not in ("+", "-"):
        raise ValueError("a coding row must have the strand + or -")


def _score(fields: list[str]) -> float | None:
    return float(fields[5]) if _SCORE.fullmatch(fields[5]) else None
