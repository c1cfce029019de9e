"""BED: plain regions or, in rows with blocks, junctions, genes or aligned reads."""

import re
from collections import Counter
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from phylocrf.data.evidence import INTRON, NO_FRAME, REGION
from phylocrf.data.gene import Span
from phylocrf.io.annotation import whole_number, whole_numbers
from phylocrf.io.evidence.file import (
    EvidenceFile,
    read_score,
    read_strand,
    require_columns,
    split_columns,
)
from phylocrf.io.evidence.intervals import Interval, SplicedParts
from phylocrf.io.evidence.tables import table_transcript

fits = re.compile(r"\S+\s+\d+\s+\d+(\s|$)").match

_NUMBER_LIST = re.compile(r'"?\d+(,\d+)*,?"?')
_JUNCTION_NAME = re.compile(r"j\w?\d|.*junc", re.IGNORECASE)
_UNIQUE_MAPPING_QUALITIES = (50, 60, 255)  # of TopHat; of HISAT2, BWA and minimap2; of STAR
_BAMTOBED_COLOUR = "255,0,0"
_LONGEST_SHORT_READ = 400
_MANY_LENGTHS = 10
_WHOLE_CODONS_SHARE = 0.7  # of genes, some of which are partial; of reads, a third by chance


class Content(Enum):
    REGIONS = auto()
    JUNCTIONS = auto()
    GENES = auto()
    READS = auto()


class _BlockedRow(NamedTuple):
    blocks: SplicedParts
    name: str
    thick: Span
    colour: str

    @property
    def thick_blocks(self) -> SplicedParts:
        return self.blocks.clipped(*self.thick)


def read_bed(file: EvidenceFile) -> Iterator[Interval]:
    content = _judge_content(file)
    for line in file.records():
        fields = split_columns(line)
        if content is Content.REGIONS:
            file.tally.records["regions"] += 1
            yield _read_region(fields)
            continue
        row = _read_blocked(fields)
        if content is Content.JUNCTIONS:
            file.tally.records["junctions"] += 1
            yield _junction(row.blocks)
        elif content is Content.GENES:
            # A gene's score in BED is a shade of grey, and mostly 0.
            transcript = row.blocks._replace(score=1.0)
            yield from table_transcript(transcript, transcript.clipped(*row.thick), file)
        else:
            file.tally.records["aligned reads or transcripts"] += 1
            yield from row.blocks.as_transcript()


def _junction(anchors: SplicedParts) -> Interval:
    (_, start), (end, _) = anchors.spans
    return Interval(anchors.sequence, start, end, anchors.strand, INTRON, NO_FRAME, anchors.score)


def _read_region(fields: list[str]) -> Interval:
    require_columns(fields, 3, "BED")
    sequence, start, end, _name, score, sign = [*fields, ".", ".", "."][:6]
    strand = read_strand(sign) if sign in ("+", "-") else 0
    span = (whole_number(start), whole_number(end))
    return Interval(sequence, *span, strand, REGION, NO_FRAME, read_score(score))


def _has_blocks(fields: list[str]) -> bool:
    """Other kinds of BED have columns of their own after the sixth."""
    if len(fields) < 12 or not all(fields[column].isdigit() for column in (6, 7, 9)):
        return False
    return all(map(_NUMBER_LIST.fullmatch, fields[10:12]))


def _read_blocked(fields: list[str]) -> _BlockedRow:
    require_columns(fields, 12, "BED with blocks")
    start = whole_number(fields[1])
    sizes = whole_numbers(fields[10])
    offsets = whole_numbers(fields[11])
    if not whole_number(fields[9]) == len(sizes) == len(offsets):
        raise ValueError(f"the block lists do not have {fields[9]} entries each")
    spans = [(start + at, start + at + size) for at, size in zip(offsets, sizes, strict=True)]
    return _BlockedRow(
        SplicedParts(fields[0], read_strand(fields[5]), sorted(spans), read_score(fields[4])),
        name=fields[3],
        thick=(whole_number(fields[6]), whole_number(fields[7])),
        colour=fields[8].strip('"'),
    )


def _judge_content(file: EvidenceFile) -> Content:
    survey = _Survey()
    for line in file.records():
        fields = split_columns(line)
        if _has_blocks(fields):
            survey.add(_read_blocked(fields))
    return survey.content()


class _Survey:
    """What the rows with blocks have in common. No row can say by itself what it is.

    Junctions, reads and genes without UTRs are all thick from end to end.
    """

    def __init__(self) -> None:
        self.rows = 0
        self.with_two_blocks = 0
        self.named_as_junctions = 0
        self.with_utrs = 0
        self.coloured_as_reads = 0
        self.mapping_qualities = 0
        self.thick_lengths: Counter[int] = Counter()

    def add(self, row: _BlockedRow) -> None:
        blocks = row.blocks
        thick_start, thick_end = row.thick
        is_all_thick = thick_start <= blocks.spans[0][0] and thick_end >= blocks.spans[-1][1]
        thick_length = blocks.length if is_all_thick else row.thick_blocks.length
        self.rows += 1
        self.with_two_blocks += len(blocks.spans) == 2
        self.named_as_junctions += bool(_JUNCTION_NAME.match(row.name))
        self.with_utrs += bool(thick_length and blocks.strand and not is_all_thick)
        self.coloured_as_reads += row.colour == _BAMTOBED_COLOUR and blocks.score <= 255
        self.mapping_qualities += blocks.score in _UNIQUE_MAPPING_QUALITIES
        if thick_length and blocks.strand:
            self.thick_lengths[thick_length] += 1

    def content(self) -> Content:
        if not self.rows:
            return Content.REGIONS
        are_all_pairs = self.with_two_blocks == self.rows
        if are_all_pairs and self.named_as_junctions == self.rows:
            return Content.JUNCTIONS
        if self.with_utrs:
            return Content.GENES
        # Among many different lengths, whole codons are no accident.
        if self._has_coding_lengths() and len(self.thick_lengths) >= _MANY_LENGTHS:
            return Content.GENES
        if 2 * self.mapping_qualities > self.rows:
            return Content.READS
        if are_all_pairs:
            return Content.JUNCTIONS
        if self._has_coding_lengths() and self.coloured_as_reads < self.rows:
            return Content.GENES
        return Content.READS

    def _has_coding_lengths(self) -> bool:
        """A sequencer's read length, which many rows share, does not count as whole codons."""
        total = self.thick_lengths.total()
        with_whole_codons = 0
        for length, count in self.thick_lengths.items():
            is_read_length = length <= _LONGEST_SHORT_READ and count > max(1, total / 20)
            if length % 3 == 0 and not is_read_length:
                with_whole_codons += count
        return with_whole_codons > _WHOLE_CODONS_SHARE * total
