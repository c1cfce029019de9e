"""The evidence formats, and telling them apart by content."""

import re
from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import NamedTuple

from phylocrf.data.errors import InputError
from phylocrf.io.evidence import bed, blast, gff, hmmer, proteins, psl, reads, tables, tracks
from phylocrf.io.evidence.file import EvidenceFile, is_title
from phylocrf.io.evidence.intervals import Interval
from phylocrf.io.regions import is_header

_SAMPLED_LINES = 1000


class UnknownFormatError(InputError):
    """No row of a file fits any format."""


class Format(NamedTuple):
    name: str
    fits: Callable[[str], object]  # whether a row looks like one of this format
    read: Callable[[EvidenceFile], Iterator[Interval]]


def _refused(name: str, pattern: str, advice: str) -> Format:
    def refuse(file: EvidenceFile) -> Iterator[Interval]:
        file.line_number = None
        raise ValueError(f"this is {name}, which is no evidence format; {advice}")

    return Format(name, re.compile(pattern).match, refuse)


BIGWIG = Format("bigWig", lambda _: False, tracks.read_bigwig)
READS = Format("aligned reads", lambda _: False, reads.read_reads)
PROTEINS = Format("proteins", lambda _: False, proteins.read_proteins)
WIG = Format("wig", tracks.is_declaration, tracks.read_values)
BEDGRAPH = Format("bedGraph", bed.fits, tracks.read_values)
BLAST = Format("BLAST table", blast.fits, blast.read_blast)
GFF = Format("GFF", gff.fits, gff.read_gff)
BED = Format("BED", bed.fits, bed.read_bed)

# A row of one format may also fit those after it.
FORMATS = (
    Format("PSL", psl.fits, psl.read_psl),
    Format("RepeatMasker", tables.fits_repeatmasker, tables.read_repeatmasker),
    Format("HMMER domains", hmmer.fits, hmmer.read_domtblout),
    GFF,
    BLAST,
    Format("STAR", tables.fits_star, tables.read_star),
    _refused("PAF", r"\S+(\s+\d+){3}\s+[-+]\s+\S+(\s+\d+){6}", "have the aligner write GFF or BED"),
    _refused("bare SAM", r"(\S+\s+\d+\s+){2}\d+\s+(\d+[MIDNSHP=X])+\s", "give it with its header"),
    BED,
    Format("genePred", tables.fits_genepred, tables.read_genepred),
)


def detect_format(file: EvidenceFile) -> Format:
    """The format that the file declares, or else the one that fits most of its first rows.

    Readers refuse any later row that does not fit. The file's `titles` are set.
    """
    if tracks.is_bigwig(file.path):
        return BIGWIG
    if reads.are_reads(file.path):
        return READS
    if next(file.lines(), "").startswith(">"):
        return PROTEINS
    comments: list[str] = []
    rows: list[str] = []
    for line in takewhile(gff.is_before_sequences, file.lines()):
        if not is_header(line):
            rows.append(line)
        elif not rows and len(comments) < _SAMPLED_LINES:
            comments.append(line)
        if len(rows) == _SAMPLED_LINES:
            break

    if any(map(WIG.fits, rows)):
        return WIG
    if any(map(gff.is_from_exonerate, rows)):
        return GFF
    file.titles = frozenset(takewhile(is_title, rows))
    if any(map(blast.names_columns, [*comments, *file.titles])):
        return BLAST
    records = [row for row in rows if row not in file.titles]
    if not records and all(map(_is_known_title, rows)):
        return GFF  # With no record, any reader will do.

    # A damaged first record could pass for a title, so it must not vanish uncounted.
    for title in file.titles:
        if re.search(r"\s\d", title) and not _is_known_title(title):
            file.tally.unused["taken for a title"] += 1

    chosen = _fitting_most(records)
    if chosen is None:
        raise UnknownFormatError(
            "this is none of the evidence formats that phylocrf reads, in all of which tabs or "
            "blanks part the columns and positions are plain whole numbers",
            file.path,
        )
    if chosen is BED and tracks.is_bedgraph(file, comments):
        return BEDGRAPH
    return chosen


def _fitting_most(records: list[str]) -> Format | None:
    votes = {}
    for candidate in FORMATS:
        votes[candidate] = sum(bool(candidate.fits(record)) for record in records)
        if 2 * votes[candidate] > len(records):
            return candidate
    best = max(FORMATS, key=votes.__getitem__)
    return best if votes[best] else None


def _is_known_title(line: str) -> bool:
    return bool(psl.is_title(line) or tables.is_repeatmasker_title(line))
