"""A FASTA file of proteins as evidence: what their hits say of frames, introns, starts and stops.

A hit seldom ends where its exon does, but it fixes which base belongs to which amino acid. So two
hits of one protein give the exact length of the intron between them, and a hit near an end of its
protein gives the place of the start or the stop codon.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

from phylocrf.data.alphabet import decode, reverse_complement
from phylocrf.data.evidence import CODING, INTRON, NO_FRAME, START, STOP
from phylocrf.data.gene import Span
from phylocrf.data.region import Region
from phylocrf.io.evidence.diamond import Hit, search
from phylocrf.io.evidence.file import EvidenceFile
from phylocrf.io.evidence.intervals import SHORTEST_INTRON, Interval, frame_of

_LONGEST_INTRON = 100_000
_MOST_MISSING = 12  # amino acids between two hits, or between a hit and its protein's end
_MOST_SHARED = 40  # amino acids; hits run on into introns
_SLACK = 9  # bases by which a hit may run on, though the next does not match those amino acids
_NEXT_HITS = 4  # that are tried as the following exon
_STOP_CODONS = ("TAA", "TAG", "TGA")


def read_proteins(file: EvidenceFile) -> Iterator[Interval]:
    genome = file.reference
    file.line_number = None
    if not (genome.lengths and genome.bases):
        raise ValueError("this is FASTA; proteins are evidence only together with a genome")
    parts = genome.searched or [Region(name, 0, length) for name, length in genome.lengths.items()]
    hits = sorted(search(file.path, parts, genome.bases, genome.threads))
    file.tally.records["hits"] = len(hits)
    file.tally.records["proteins with a hit"] = len({hit.protein for hit in hits})
    for (number, strand), on_strand in groupby(hits, lambda hit: (hit.part, hit.strand)):
        part = parts[number]
        bases = genome.bases(part)
        text = decode(bases if strand > 0 else reverse_complement(bases))
        for _, of_protein in groupby(on_strand, lambda hit: hit.protein):
            for kind, (start, end), score in _implied(list(of_protein), text):
                span = (
                    (part.start + start, part.start + end)
                    if strand > 0
                    else (part.end - end, part.end - start)
                )
                frame = frame_of(span, strand, phase=0) if kind == CODING else NO_FRAME
                yield Interval(part.sequence, *span, strand, kind, frame, score)


def _implied(hits: Sequence[Hit], text: str) -> Iterator[tuple[int, Span, float]]:
    """From the hits of one protein on one strand, in order. Both run from 5' to 3'."""
    coding = [[hit.start, hit.end] for hit in hits]
    for number, hit in enumerate(hits):
        for later, following in enumerate(hits[number + 1 : number + 1 + _NEXT_HITS], number + 1):
            if intron := _intron_between(hit, following, text):
                yield INTRON, intron, 1.0
                donor, acceptor = intron
                coding[number][1] = donor - (donor - hit.end) % 3
                coding[later][0] = acceptor + (following.start - acceptor) % 3
                break
        start = hit.start - 3 * hit.first
        if hit.first <= _MOST_MISSING and start >= 0 and text.startswith("ATG", start):
            yield START, (start, start + 3), 1.0
        missing = hit.protein_length - hit.last
        stop = hit.end + 3 * missing
        if missing <= _MOST_MISSING and text.startswith(_STOP_CODONS, stop):
            yield STOP, (stop, stop + 3), 1.0
    for hit, (start, end) in zip(hits, coding, strict=True):
        if start < end:
            yield CODING, (start, end), hit.score


def _intron_between(hit: Hit, following: Hit, text: str) -> Span | None:
    """The one that has splice sites and keeps the protein whole, if there is exactly one."""
    missing = following.first - hit.last
    length = following.start - hit.end - 3 * missing
    is_collinear = hit.first < following.first and hit.last < following.last
    if not (is_collinear and -_MOST_SHARED <= missing <= _MOST_MISSING):
        return None
    if not SHORTEST_INTRON <= length <= _LONGEST_INTRON:
        return None
    first, last = sorted((hit.end, hit.end + 3 * missing))
    places = range(max(first - _SLACK, hit.start + 1), last + _SLACK + 1)
    for motif in ("GT", "GC"):
        donors = [
            at
            for at in places
            if text.startswith(motif, at) and text.startswith("AG", at + length - 2)
        ]
        if donors:
            return (donors[0], donors[0] + length) if len(donors) == 1 else None
    return None
