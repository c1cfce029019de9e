"""GFF as evidence: hints, genes, spliced alignments or, if it has none of these, regions."""

import re
from collections.abc import Iterator
from itertools import takewhile

from phylocrf.data.evidence import NO_FRAME, REGION
from phylocrf.io.annotation import is_gff, split_fields
from phylocrf.io.evidence.file import EvidenceFile
from phylocrf.io.evidence.gff_groups import Group, open_sorter, split_into_groups
from phylocrf.io.evidence.gff_rows import HINT_KINDS, GffRow, Role, read_rows
from phylocrf.io.evidence.gff_transcripts import group_intervals, hint_interval
from phylocrf.io.evidence.intervals import Interval

is_from_exonerate = re.compile(r"Command line: \[\S*exonerate|C4 Alignment:|vulgar: ").match

# Rows that only declare a sequence, and hints of which no feature makes use.
_NEVER_REGIONS = ("contig", "supercontig", "scaffold", "chromosome", "tss", "tts", "genicpart")


def fits(line: str) -> bool:
    return is_gff(split_fields(line))


def is_before_sequences(line: str) -> bool:
    return not line.startswith((">", "##FASTA"))


def read_gff(file: EvidenceFile) -> Iterator[Interval]:
    with open_sorter() as sorter:
        for row in _rows(file):
            if row.owner and row.role != Role.OTHER:
                sorter.add(row)
            elif not row.owner and row.type.lower() in HINT_KINDS:
                yield hint_interval(row, file)
            elif row.role in (Role.MATCH, Role.MATCH_PART):
                yield from _located(Group(None, [row]), file)
            else:
                file.tally.unused[row.type] += 1
        for owned in sorter.by_owner():
            for group in split_into_groups(owned, file):
                yield from _located(group, file)
    if not file.tally.records:
        yield from _regions(file)


def _located(group: Group, file: EvidenceFile) -> list[Interval]:
    """The group's intervals. An error in one of them is reported at its first row."""
    if group.parts:
        file.line_number = group.parts[0].line_number
    return group_intervals(group, file)


def _rows(file: EvidenceFile) -> Iterator[GffRow]:
    # exonerate prints its GFF among alignments in several other forms.
    is_mixed = False
    for line in takewhile(is_before_sequences, file.records()):
        fields = split_fields(line)
        if is_gff(fields) and not (is_mixed and "\t" not in line):
            yield from read_rows(fields, file.line_number or 0)
        elif is_from_exonerate(line):
            is_mixed = True
        elif not (is_mixed and "\t" not in line) and line != "-- completed exonerate analysis":
            raise ValueError("this is no GFF row (is the file cut short?)")


def _regions(file: EvidenceFile) -> Iterator[Interval]:
    """Repeats and the like. They bear on the genes of both strands, so their own is dropped."""
    # MAKER writes each repeat twice: as a match, and as its parts.
    has_parts = "match_part" in file.tally.unused
    file.tally.unused.clear()
    for row in _rows(file):
        row_type = row.type.lower()
        if row_type in _NEVER_REGIONS or (has_parts and row_type.endswith("match")):
            file.tally.unused[row.type] += 1
            continue
        score = 1.0 if row.score is None else row.score
        file.tally.records["regions"] += 1
        yield Interval(row.sequence, row.start, row.end, 0, REGION, NO_FRAME, score)
