"""Simple tables with one record on each row: STAR's junctions, RepeatMasker's repeats, genePred."""

import re
from collections.abc import Iterator

from phylocrf.data.evidence import INTRON, NO_FRAME, REGION
from phylocrf.io.annotation import whole_number
from phylocrf.io.annotation.tables import read_table_row
from phylocrf.io.evidence.file import (
    GENES,
    EvidenceFile,
    read_score,
    read_strand,
    require_columns,
    split_columns,
)
from phylocrf.io.evidence.intervals import Interval, Phases, SplicedParts

fits_star = re.compile(r"\S+\s+\d+\s+\d+\s+[012]\s+\d\d?\s+[01](\s+\d+){1,3}\s*$").match
fits_repeatmasker = re.compile(r"\s*(\S+\s+){5}\d+\s+\d+\s+\(\d+\)\s+[-+C]\s").match
fits_genepred = re.compile(r"(\S+\s+){2,3}[-+](\s+\d+){5}\s+\"?\d").match
is_repeatmasker_title = re.compile(r"\s*((SW|bit)\s+perc|score\s+div|There were no)").match

_EXTENDED_GENEPRED_COLUMNS = 15
_STAR_STRANDS = {"0": 0, "1": 1, "2": -1}


def read_star(file: EvidenceFile) -> Iterator[Interval]:
    for line in file.records():
        fields = line.split()
        require_columns(fields, 7, "STAR's table")
        sequence, first, last, strand, _motif, _annotated, unique_reads = fields[:7]
        if strand not in _STAR_STRANDS:
            raise ValueError(f"expected the strand as 0, 1 or 2, found '{strand[:40]}'")
        file.tally.records["junctions"] += 1
        yield Interval(
            sequence,
            start=whole_number(first) - 1,
            end=whole_number(last),
            strand=_STAR_STRANDS[strand],
            kind=INTRON,
            score=whole_number(unique_reads),
        )


def read_repeatmasker(file: EvidenceFile) -> Iterator[Interval]:
    """A repeat bears on the genes of both strands, so its own strand is dropped."""
    for line in file.records():
        if is_repeatmasker_title(line):
            continue
        fields = line.split()
        require_columns(fields, 14, "RepeatMasker's table")
        sequence, first, last = fields[4:7]
        start = whole_number(first) - 1
        file.tally.records["repeats"] += 1
        yield Interval(
            sequence, start, whole_number(last), 0, REGION, NO_FRAME, read_score(fields[0])
        )


def read_genepred(file: EvidenceFile) -> Iterator[Interval]:
    """With or without a leading bin or gene name, and the extended columns."""
    for line in file.records():
        row = read_table_row(line)
        if row is None:
            raise ValueError("this is no row of genePred (is the file cut short?)")
        spans = list(zip(row.exon_starts, row.exon_ends, strict=True))
        transcript = SplicedParts(row.sequence, read_strand(row.strand), spans)
        coding = transcript.clipped(row.coding_start, row.coding_end)
        fields = split_columns(line)
        is_extended = len(fields) >= _EXTENDED_GENEPRED_COLUMNS
        phases = _stated_phases(transcript, coding, fields[-1]) if is_extended else None
        yield from table_transcript(transcript, coding, file, phases)


def table_transcript(
    transcript: SplicedParts, coding: SplicedParts, file: EvidenceFile, phases: Phases | None = None
) -> Iterator[Interval]:
    """A row of a table of genes gives its coding part or, if it has none, all of its exons."""
    if coding.spans and coding.strand:
        file.tally.records[GENES] += 1
        return coding.as_gene(phases or coding.inferred_phases(file.reference))
    file.tally.records["transcripts"] += 1
    return transcript.as_transcript()


def _stated_phases(
    transcript: SplicedParts, coding: SplicedParts, exon_frames: str
) -> Phases | None:
    """`exonFrames` has the place in its codon of each exon's first coding base, or -1."""
    frames = exon_frames.strip('"').rstrip(",").split(",")
    if len(frames) != len(transcript.spans) or not set(frames) <= {"-1", "0", "1", "2"}:
        return None
    phases = [-int(frame) % 3 for frame in frames if frame != "-1"]
    if len(phases) == len(coding.spans):
        return phases
    # An exon with nothing but part of the stop codon may have no frame.
    return coding.counted_phases(phases[:: coding.strand][0]) if phases else None
