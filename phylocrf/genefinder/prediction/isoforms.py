"""Choosing the alternative transcripts that reads, or else their posteriors, speak for."""

from collections.abc import Iterator, Sequence

import numpy as np

from phylocrf.crf.semimarkov import Inference
from phylocrf.data.evidence import RNA
from phylocrf.data.gene import Span
from phylocrf.features.view import View
from phylocrf.genefinder.junctions import Junctions
from phylocrf.genefinder.prediction.detours import find_detours
from phylocrf.genefinder.prediction.paths import Found, split_path

_LIKELY = 0.3  # An event that is so probable needs no reads.
_LEAST_READS = 2
_LEAST_SHARE = 0.05  # of the reads of the strongest junction that overlaps it


def other_isoforms(
    junctions: Junctions,
    views: Sequence[View],
    inference: Inference,
    genes: Sequence[Found],
    neighbours: Sequence[Found],
) -> Iterator[list[Found]]:
    """For each gene of a parse, the most probable first. None codes where another gene does."""
    shown = {1: _shown_introns(views[0]), -1: _shown_introns(views[1])}
    owner = {strand: np.zeros(len(views[0]), np.int32) for strand in shown}
    numbers = {tuple(gene.exons): number for number, gene in enumerate(neighbours, 1)}

    def claim(transcript: Found, number: int) -> bool:
        owners = [owner[transcript.strand][start:end] for start, end in transcript.exons]
        if any(((bases != 0) & (bases != number)).any() for bases in owners):
            return False
        for bases in owners:
            bases[:] = number
        return True

    for gene in neighbours:
        claim(gene, numbers[tuple(gene.exons)])
    by_gene: list[list[Found]] = [[] for _ in genes]
    for number, steps, probability in find_detours(
        inference, [each.steps.tolist() for each in genes]
    ):
        gene = genes[number]
        for other in split_path(junctions, inference, np.array([0, *steps])):
            new = other.introns - gene.introns
            is_shown = bool(new) and new <= shown[gene.strand]
            if other.is_whole and (is_shown or probability >= _LIKELY):
                by_gene[number].append(other)
    for gene, chosen in zip(genes, by_gene, strict=True):
        chosen.sort(key=lambda other: (-other.probability, other.exons))
        yield [other for other in chosen if claim(other, numbers[tuple(gene.exons)])]


def _shown_introns(view: View) -> set[Span]:
    """In the window's coordinates."""
    found = view.junctions(RNA, view.candidates.grammar)
    found = found.select((found.reads >= _LEAST_READS) & (found.shares() >= _LEAST_SHARE))
    found = found.mirrored(len(view)) if view.mirror_of else found
    return set(zip(found.start.tolist(), found.end.tolist(), strict=True))
