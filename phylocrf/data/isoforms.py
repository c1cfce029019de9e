"""Telling which transcripts are isoforms of one gene."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

lazy from scipy.cluster.hierarchy import DisjointSet

from phylocrf.data.gene import Transcript


def group_by_gene(transcripts: Iterable[Transcript]) -> list[list[Transcript]]:
    """Group by gene ID within each sequence, and those that have none by their coding bases."""
    named = defaultdict(list)
    unnamed = []
    for transcript in transcripts:
        if transcript.gene:
            named[transcript.sequence, transcript.gene].append(transcript)
        else:
            unnamed.append(transcript)
    return [*named.values(), *group_by_coding_bases(unnamed)]


def adjacent_isoforms(transcripts: Iterable[Transcript]) -> Iterator[list[Transcript]]:
    """The runs of transcripts that have one gene ID, as a prediction lists them."""
    for _, run in groupby(
        transcripts, lambda each: (each.sequence, each.strand, each.gene or each)
    ):
        yield list(run)


def with_locus_tags(transcripts: Iterable[Transcript], prefix: str) -> Iterator[Transcript]:
    for number, isoforms in enumerate(adjacent_isoforms(transcripts), 1):
        yield from named_isoforms(isoforms, f"{prefix}_{number:06}")


def named_isoforms(isoforms: Iterable[Transcript], gene: str) -> list[Transcript]:
    return [each._changed(gene=gene, name=f"{gene}.t{n}") for n, each in enumerate(isoforms, 1)]


def group_by_coding_bases(transcripts: Sequence[Transcript]) -> list[list[Transcript]]:
    """Group the transcripts that share coding bases on one strand, directly or through others."""
    if len(transcripts) < 2:
        return [[transcript] for transcript in transcripts]
    exons_by_strand = defaultdict(list)
    for index, transcript in enumerate(transcripts):
        for start, end in transcript.exons:
            exons_by_strand[transcript.sequence, transcript.strand].append((start, end, index))

    genes = DisjointSet(range(len(transcripts)))
    for exons in exons_by_strand.values():
        covered_until = 0
        previous = None
        for start, end, index in sorted(exons):
            if previous is not None and start < covered_until:
                genes.merge(previous, index)
            covered_until = max(covered_until, end)
            previous = index
    return [[transcripts[index] for index in sorted(gene)] for gene in genes.subsets()]
