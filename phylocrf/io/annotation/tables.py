"""The formats with a transcript on each line: genePred, refFlat and BED12."""

from collections.abc import Callable
from typing import NamedTuple

from phylocrf.data.gene import Transcript, merge_spans
from phylocrf.io.annotation.columns import whole_number, whole_numbers
from phylocrf.io.annotation.genes import Entry, GeneId
from phylocrf.io.annotation.identifiers import real_id
from phylocrf.io.escapes import unescape_plain

_GENEPRED_COLUMNS = 10
_EXTENDED_GENEPRED_COLUMNS = 15
_BED_COLUMNS = 12
_GENEPRED_STRAND = 2  # the index of the column
_BED_STRAND = 5


class TableRow(NamedTuple):
    sequence: str
    strand: str
    name: str
    gene: str
    coding_start: int
    coding_end: int
    exon_starts: list[int]
    exon_ends: list[int]

    def entry(self, rename: Callable[[str], str]) -> Entry | None:
        """None if it has no coding part."""
        clipped = (
            (max(start, self.coding_start), min(end, self.coding_end))
            for start, end in zip(self.exon_starts, self.exon_ends, strict=True)
        )
        exons = merge_spans((start, end) for start, end in clipped if start < end)
        if not exons:
            return None
        name = real_id(self.name)
        gene = real_id(self.gene) or name
        sequence = rename(unescape_plain(self.sequence))
        transcript = Transcript(sequence, self.strand, exons, name=name, gene=gene)
        transcript = transcript.with_utrs(zip(self.exon_starts, self.exon_ends, strict=True))
        if not gene:
            return Entry(transcript.named_by_position(), GeneId.ABSENT)
        # These tables have gene symbols, which the copies of a gene share.
        return Entry(transcript, GeneId.ABSENT if gene == name else GeneId.REUSED)


def read_table_row(line: str) -> TableRow | None:
    """None if the line is in none of these formats. A bad value raises ValueError."""
    fields = [text.strip() for text in line.split("\t" if "\t" in line else None)]
    strand_index = next((index for index, text in enumerate(fields) if text in ("+", "-")), None)
    if strand_index == _GENEPRED_STRAND and len(fields) >= _GENEPRED_COLUMNS:
        return _read_genepred(fields, gene="")
    if strand_index == _GENEPRED_STRAND + 1 and len(fields) > _GENEPRED_COLUMNS:
        bin_or_gene, *fields = fields
        return _read_genepred(fields, gene="" if bin_or_gene.isdigit() else bin_or_gene)
    if strand_index == _BED_STRAND and len(fields) >= _BED_COLUMNS:
        return _read_bed12(fields)
    return None


def _read_genepred(fields: list[str], gene: str) -> TableRow:
    exon_count = whole_number(fields[7])
    return TableRow(
        name=fields[0],
        sequence=fields[1],
        strand=fields[2],
        coding_start=whole_number(fields[5]),
        coding_end=whole_number(fields[6]),
        exon_starts=_exon_list(fields[8], exon_count),
        exon_ends=_exon_list(fields[9], exon_count),
        gene=fields[11] if len(fields) >= _EXTENDED_GENEPRED_COLUMNS else gene,
    )


def _read_bed12(fields: list[str]) -> TableRow:
    transcript_start = whole_number(fields[1])
    exon_count = whole_number(fields[9])
    sizes = _exon_list(fields[10], exon_count)
    starts = [transcript_start + offset for offset in _exon_list(fields[11], exon_count)]
    return TableRow(
        sequence=fields[0],
        name=fields[3],
        strand=fields[5],
        coding_start=whole_number(fields[6]),
        coding_end=whole_number(fields[7]),
        exon_starts=starts,
        exon_ends=[start + size for start, size in zip(starts, sizes, strict=True)],
        gene="",
    )


def _exon_list(text: str, exon_count: int) -> list[int]:
    numbers = whole_numbers(text)
    if len(numbers) != exon_count:
        raise ValueError(f"the exon lists do not have {exon_count} entries each")
    return numbers
