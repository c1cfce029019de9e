"""Writing genes as GFF3 or GTF."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import IO, NamedTuple

from phylocrf.data.gene import CODON_LENGTH, Span, Transcript
from phylocrf.data.isoforms import adjacent_isoforms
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


class _WholeExon(NamedTuple):
    span: Span
    rank: int  # from 1 at the 5' end
    score: float | None  # only if it is all coding, since the posterior is of that part
    coding: _CodingSpan | None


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
    *,
    are_locus_tags: bool = False,
) -> None:
    """Write gene, mRNA, exon, CDS and UTR rows. The stop codon is part of the CDS.

    If the genes' IDs `are_locus_tags`, the rows also get what a submission to GenBank needs.
    """
    stream.write("##gff-version 3\n")
    _write_comments(comments, stream)
    undeclared = dict(lengths)
    for isoforms in adjacent_isoforms(transcripts):
        if length := undeclared.pop(isoforms[0].sequence, None):
            sequence = escape_gff3_sequence(isoforms[0].sequence)
            stream.write(f"##sequence-region {sequence} 1 {length}\n")
        stream.write("".join(_gff3_gene(isoforms, are_locus_tags)))


def write_gtf(
    transcripts: Iterable[Transcript], stream: IO[str], comments: Iterable[str] = ()
) -> None:
    """Write GTF 2.2. The stop codon has rows of its own and is not part of the CDS."""
    _write_comments(comments, stream)
    for isoforms in adjacent_isoforms(transcripts):
        for transcript in isoforms:
            stream.write("".join(_gtf_rows(transcript, _remarks(transcript, isoforms))))


def _write_comments(comments: Iterable[str], stream: IO[str]) -> None:
    for comment in comments:
        one_line = " ".join(comment.splitlines())
        stream.write(f"# {one_line}\n")


def _remarks(transcript: Transcript, isoforms: Sequence[Transcript]) -> dict[str, Sequence[str]]:
    """The attributes of a transcript's own row, each with its values."""
    remarks = {
        "best": ["true"] * (len(isoforms) > 1 and transcript is isoforms[0]),
        "support": transcript.support,
        "in_repeat": ["true"] * transcript.in_repeat,
    }
    return {key: values for key, values in remarks.items() if values}


def _gff3_gene(isoforms: Sequence[Transcript], is_locus_tag: bool) -> Iterator[str]:
    best = isoforms[0]
    row = _RowFormat(escape_gff3_sequence(best.sequence), best.strand).row
    gene = escape_value(best.gene)
    _, starts, ends = zip(*(transcript.extent for transcript in isoforms), strict=True)
    attributes = f"ID={gene}"
    attributes += f";locus_tag={gene}" * is_locus_tag
    attributes += _partial_attributes(best)
    attributes += ";in_repeat=true" * best.in_repeat
    yield row("gene", (min(starts), max(ends)), attributes, best.probability)

    product = ";product=hypothetical protein" * is_locus_tag
    for transcript, start, end in zip(isoforms, starts, ends, strict=True):
        name = escape_value(transcript.name)
        attributes = f"ID={name};Parent={gene}{product}{_partial_attributes(transcript)}"
        for key, values in _remarks(transcript, isoforms).items():
            attributes += f";{key}={','.join(map(escape_value, values))}"
        yield row("mRNA", (start, end), attributes, transcript.probability)
        for exon in _whole_exons(transcript):
            yield row("exon", exon.span, f"ID={name}.exon{exon.rank};Parent={name}", exon.score)
            if cds := exon.coding:
                # The rows of one feature share its ID.
                yield row(
                    "CDS", cds.span, f"ID={name}.cds;Parent={name}{product}", cds.score, cds.phase
                )
        for span in transcript.five_prime_utr:
            yield row("five_prime_UTR", span, f"Parent={name}")
        for span in transcript.three_prime_utr:
            yield row("three_prime_UTR", span, f"Parent={name}")


def _partial_attributes(transcript: Transcript) -> str:
    present = {"start": transcript.has_start, "stop": transcript.has_stop}
    missing = ",".join(codon for codon, is_present in present.items() if not is_present)
    return f";partial=true;missing={missing}" if missing else ""


def _gtf_rows(transcript: Transcript, remarks: Mapping[str, Sequence[str]]) -> Iterator[str]:
    row = _RowFormat(escape_plain_sequence(transcript.sequence), transcript.strand).row
    gene = escape_gtf_value(transcript.gene)
    name = escape_gtf_value(transcript.name)
    attributes = f'gene_id "{gene}"; transcript_id "{name}";'
    remarked = "".join(f' {key} "{escape_gtf_value(",".join(remarks[key]))}";' for key in remarks)
    length = transcript.coding_length
    start_codon_end = CODON_LENGTH if transcript.has_start else 0
    cds_end = length - CODON_LENGTH if transcript.has_stop else length

    _, start, end = transcript.extent
    yield row("transcript", (start, end), attributes + remarked, transcript.probability)
    for piece in _pieces(transcript, 0, start_codon_end, phase=0):
        yield row("start_codon", piece.span, attributes, phase=piece.phase)
    cds_by_rank = {piece.rank: piece for piece in _pieces(transcript, 0, cds_end, transcript.phase)}
    for exon in _whole_exons(transcript):
        yield row("exon", exon.span, attributes, exon.score)
        if exon.coding and (cds := cds_by_rank.get(exon.coding.rank)):
            yield row("CDS", cds.span, attributes, cds.score, cds.phase)
    for piece in _pieces(transcript, cds_end, length, phase=0):
        yield row("stop_codon", piece.span, attributes, phase=piece.phase)
    for span in transcript.five_prime_utr:
        yield row("5UTR", span, attributes)
    for span in transcript.three_prime_utr:
        yield row("3UTR", span, attributes)


def _whole_exons(transcript: Transcript) -> Iterator[_WholeExon]:
    """From left to right."""
    spans = transcript.whole_exons
    coding = _exons(transcript)[::-1]
    for number, (start, end) in enumerate(spans):
        rank = number + 1 if transcript.strand == "+" else len(spans) - number
        part = coding.pop() if coding and coding[-1].span[1] <= end else None
        score = part.score if part and part.span == (start, end) else None
        yield _WholeExon((start, end), rank, score, part)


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
