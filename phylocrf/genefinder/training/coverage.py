"""Estimating how many of a genome's genes an annotation has, from a draft's clearest genes."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from phylocrf.data.gene import Transcript
from phylocrf.data.intervals import Intervals
from phylocrf.genefinder.training.corpus import Corpus
from phylocrf.io.genome import Genome

# A whole annotation has this share of the clearest genes. The rest are mostly transposons.
_COMPLETE = 0.94
_COMPLETE_AMONG_KNOWN = 0.92
_NEIGHBOURHOOD = 50_000  # bases on each side
_LEAST_JUDGED = 5


class Coverage(NamedTuple):
    overall: float
    # The same, with each gene weighted by the number of known genes round it. An unannotated
    # region, or a cluster of transposons, then counts for little.
    among_known: float
    standard_error: float

    @property
    def is_complete(self) -> bool:
        return self.overall + self.standard_error > _COMPLETE

    @property
    def is_complete_in_places(self) -> bool:
        return self.among_known + self.standard_error > _COMPLETE_AMONG_KNOWN


def estimate_coverage(corpus: Corpus, found: Sequence[Transcript], known_there: int) -> Coverage:
    """`found` are a draft's genes in some regions, which have so many known genes."""
    unmasked = (gene for gene in clearest_first(found) if not _is_masked(corpus.genome, gene))
    clearest = list(islice(unmasked, max(known_there // 3, len(found) // 20, _LEAST_JUDGED)))
    if not clearest:
        return Coverage(1, 1, 0)
    annotated = Intervals((region, region) for region in corpus.reference.annotated)
    known = Intervals((gene.region, gene) for gene in corpus.reference.used)
    is_annotated = [bool(annotated.overlapping(gene.region)) for gene in clearest]
    # A gene does not count for itself, or a lone known gene would outweigh its unknown neighbours.
    neighbours = [
        len(known.overlapping(gene.region.widened(_NEIGHBOURHOOD)))
        - len(known.overlapping(gene.region))
        for gene in clearest
    ]
    return Coverage(
        overall=float(np.mean(is_annotated)),
        among_known=float(np.average(is_annotated, weights=np.add(neighbours, 1e-3))),
        standard_error=float(np.sqrt(_COMPLETE * (1 - _COMPLETE) / len(clearest))),
    )


def clearest_first(genes: Iterable[Transcript]) -> list[Transcript]:
    """By the number of their coding bases that are expected to be right."""
    return sorted(genes, key=lambda gene: -(np.diff(gene.exons).ravel() @ gene.exon_probabilities))


def _is_masked(genome: Genome, gene: Transcript) -> bool:
    masked = genome.alone.window(gene.region).masked
    coding = sum(masked[start:end].sum() for start, end in gene.shifted(-gene.start).exons)
    return bool(coding > gene.coding_length / 2)
