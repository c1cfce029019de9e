"""Writing genes as GFF3 or GTF."""

from collections.abc import Iterable, Iterator, Mapping
from typing import IO, NamedTuple

from phylocrf.data.gene import CODON_LENGTH, Span, Transcript
from phylocrf.io.escapes import (
    escape_gff3_sequence,
    escape_gtf_value,
    escape_plain_sequence,
    escape_value,
)

SOURCE = "phylocrf"


class _CodingSpan(NamedTuple):
    """A coding exon, or a part of one."""

    span: Span
    phase: int
    score: float | None
    rank: int  # of the exon, from 1 at the 5' end


class _RowFormat(NamedTuple):
    """The columns that the rows of a transcript share."""

    sequence: str  # escaped
    strand: str

    def row(
        self,
        kind: str,
        span: Span,
        attributes: str,
        score: float | None = None,
        phase: int | str = ".",
    ) -> str:
        start, end = span
        shown_score = "." if score is None else f"{score:.3f}"
        return (
            f"{self.sequence}\t{SOURCE}\t{kind}\t{start + 1}\t{end}"
            f"\t{shown_score}\t{self.strand}\t{phase}\t{attributes}\n"
        )


def write_gff3(
    transcripts: Iterable[Transcript],
    stream: IO[str],
    lengths: Mapping[str, int],
    comments: Iterable[str] = (),
) -> None:
    """Write gene, mRNA, exon and CDS rows. The stop codon is part of the CDS."""
    stream.write("##gff-version 3\n")
    _write_comments(comments, stream)
    undeclared = dict(lengths)
    for transcript in transcripts:
        if length := undeclared.pop(transcript.sequence, None):
            sequence = escape_gff3_sequence(transcript.sequence)
            stream.write(f"##sequence-region {sequence} 1 {length}\n")
        stream.write("".join(_gff3_rows(transcript)))


def write_gtf(
    transcripts: Iterable[Transcript], stream: IO[str], comments: Iterable[str] = ()
) -> None:
    """Write GTF 2.2. The stop codon has rows of its own and is not part of the CDS."""
    _write_comments(comments, stream)
    for transcript in transcripts:
        stream.write("".join(_gtf_rows(transcript)))


def _write_comments(comments: Iterable[str], stream: IO[str]) -> None:
    for comment in comments:
        one_line = " ".join(comment.splitlines())
        stream.write(f"# {one_line}\n")


def _gff3_rows(transcript: Transcript) -> Iterator[str]:
    row = _RowFormat(escape_gff3_sequence(transcript.sequence), transcript.strand).row
    gene = escape_value(transcript.gene)
    name = escape_value(transcript.name)
    partial = _partial_attributes(transcript)
    whole = (transcript.start, transcript.end)
    yield row("gene", whole, f"ID={gene}{partial}", transcript.probability)
    yield row("mRNA", whole, f"ID={name};Parent={gene}{partial}", transcript.probability)
    for exon in _exons(transcript):
        yield row("exon", exon.span, f"ID={name}.exon{exon.rank};Parent={name}", exon.score)
        attributes = f"ID={name}.cds{exon.rank};Parent={name}"
        yield row("CDS", exon.span, attributes, exon.score, exon.phase)


def _partial_attributes(transcript: Transcript) -> str:
    present = {"start": transcript.has_start, "stop": transcript.has_stop}
    missing = ",".join(codon for codon, is_present in present.items() if not is_present)
    return f";partial=true;missing={missing}" if missing else ""


def _gtf_rows(transcript: Transcript) -> Iterator[str]:
    row = _RowFormat(escape_plain_sequence(transcript.sequence), transcript.strand).row
    gene = escape_gtf_value(transcript.gene)
    name = escape_gtf_value(transcript.name)
    attributes = f'gene_id "{gene}"; transcript_id "{name}";'
    length = transcript.coding_length
    start_codon_end = CODON_LENGTH if transcript.has_start else 0
    cds_end = length - CODON_LENGTH if transcript.has_stop else length

    yield row("transcript", (transcript.start, transcript.end), attributes, transcript.probability)
    for piece in _pieces(transcript, 0, start_codon_end, phase=0):
        yield row("start_codon", piece.span, attributes, phase=piece.phase)
    cds_by_rank = {piece.rank: piece for piece in _pieces(transcript, 0, cds_end, transcript.phase)}
    for exon in _exons(transcript):
        yield row("exon", exon.span, attributes, exon.score)
        if cds := cds_by_rank.get(exon.rank):
            yield row("CDS", cds.span, attributes, cds.score, cds.phase)
    for piece in _pieces(transcript, cds_end, length, phase=0):
        yield row("stop_codon", piece.span, attributes, phase=piece.phase)


def _exons(transcript: Transcript) -> list[_CodingSpan]:
    """From left to right."""
    count = len(transcript.exons)
    scores = transcript.exon_probabilities or [None] * count
    ranks = range(1, count + 1) if transcript.strand == "+" else range(count, 0, -1)
    return list(map(_CodingSpan, transcript.exons, transcript.phases, scores, ranks, strict=True))


def _pieces(transcript: Transcript, start: int, end: int, phase: int) -> Iterator[_CodingSpan]:
    """Where a stretch of the spliced sequence lies on the genome. An intron may split a codon."""
    offset = 0  # of the exon in the spliced sequence
    for exon in sorted(_exons(transcript), key=lambda exon: exon.rank):
        left, right = exon.span
        first = max(start - offset, 0)
        last = min(end - offset, right - left)
        if first < last:
            if transcript.strand == "+":
                span = (left + first, left + last)
            else:
                span = (right - last, right - first)
            bases_read = offset + first - start
            yield exon._replace(span=span, phase=(phase - bases_read) % CODON_LENGTH)
        offset += right - left
