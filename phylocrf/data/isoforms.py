"""Telling which transcripts are isoforms of one gene."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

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
