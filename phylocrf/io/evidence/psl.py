"""PSL, as BLAT and GMAP write it, or with the leading bin of UCSC's tables."""

import re
from collections.abc import Iterator

from phylocrf.data.evidence import CODING
from phylocrf.io.annotation import whole_number, whole_numbers
from phylocrf.io.evidence.file import EvidenceFile, read_score, require_columns, split_columns
from phylocrf.io.evidence.intervals import Interval, SplicedParts

fits = re.compile(r"\s*(\d+\s+){8,9}[-+]{1,2}\s").match
is_title = re.compile(r"\s*(psLayout|match\s|-----)").match


def read_psl(file: EvidenceFile) -> Iterator[Interval]:
    for line in file.records():
        if is_title(line):
            continue
        fields = split_columns(line)
        require_columns(fields, 21, "PSL")
        if fields[8].isdigit():
            fields = fields[1:]
            require_columns(fields, 21, "PSL")
        yield from _alignment(fields, file)


def _alignment(fields: list[str], file: EvidenceFile) -> Iterator[Interval]:
    sequence = fields[13]
    length, start, end = map(whole_number, fields[14:17])
    sizes = whole_numbers(fields[18])
    starts = whole_numbers(fields[20])
    if len(sizes) != len(starts):
        raise ValueError("the lists of block sizes and starts differ in length")

    # A second sign is the target's strand, along which the blocks are then counted.
    is_reversed = fields[8][1:] == "-"
    # A protein's block sizes count codons.
    is_protein = starts[-1] + 3 * sizes[-1] == (length - start if is_reversed else end)
    unit = 3 if is_protein else 1
    spans = [(at, at + unit * size) for at, size in zip(starts, sizes, strict=True)]
    if is_reversed:
        spans = [(length - right, length - left) for left, right in spans]

    # The strand of a nucleotide query says little about the gene's, so it is left unknown.
    blocks = SplicedParts(sequence, 0, sorted(spans), score=read_score(fields[0]))
    if not is_protein:
        file.tally.records["transcript alignments"] += 1
        yield from blocks.as_transcript()
        return
    file.tally.records["protein alignments"] += 1
    blocks = blocks._replace(strand=-1 if is_reversed else 1)
    for left, right in blocks.spans:
        yield Interval(sequence, left, right, blocks.strand, CODING, left % 3, blocks.score)
    yield from blocks.introns()
