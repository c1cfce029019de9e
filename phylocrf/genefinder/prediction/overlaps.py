"""Genes that no single parse can hold together: one in another's intron, or two that overlap.

Both steps use the scores of the first parse again, and only sweep once more.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from phylocrf.crf.lattice import NONE
from phylocrf.crf.semimarkov import Inference
from phylocrf.genefinder.junctions import Junctions
from phylocrf.genefinder.prediction.paths import Found, split_path

_SHARED_END = 60  # bases at the end of a gene that may also code on the other strand
_FIRM = 2.0  # log odds, of a junction that is worth a parse of its own
_SHORTEST_GUEST = 300  # coding bases
_LEAST_PROBABILITY = 0.3  # of a gene that is added


def with_open_introns(junctions: Junctions, inference: Inference) -> Inference:
    """Let an intron that evidence names keep the scores of the genes that lie inside it.

    Otherwise a good gene there would cut its host in two.
    """
    lattice = inference.decoder.lattice
    closes_exon = junctions.tables.closes_exon[lattice.kind]
    _, last, entry = lattice.listed.T
    firm = lattice.listed[~closes_exon[last] & (inference.scores.segment[entry] >= _FIRM)]
    if not len(firm):
        return inference
    # Only where the best parse codes inside one is there anything to gain.
    path = inference.best_junctions
    coding = np.append(0, np.cumsum(np.diff(lattice.position[path], prepend=0) * closes_exon[path]))
    inside = coding[path.searchsorted(firm[:, 1])] - coding[path.searchsorted(firm[:, 0], "right")]
    hosts = firm[inside >= _SHORTEST_GUEST].tolist()
    if not hosts:
        return inference

    gain_within = cache(partial(_gain_of_genes, inference))  # Each phase asks again.
    segment = inference.scores.segment.copy()
    for first, last, entry in hosts:
        segment[entry] += gain_within(int(lattice.position[first]), int(lattice.position[last]))
    return replace(inference, scores=inference.scores._replace(segment=segment))


def _gain_of_genes(inference: Inference, start: int, end: int) -> float:
    """The lead that the best genes between two positions have over none."""
    lattice = inference.decoder.lattice
    is_kept = lattice.site == NONE
    is_kept[slice(*lattice.position.searchsorted([start + 1, end]))] = True
    inner = inference.keeping(np.flatnonzero(is_kept))
    path = inner.best_junctions
    sites = np.flatnonzero(inner.decoder.lattice.site[path] != NONE)
    if not len(sites):
        return 0.0
    before, after = inner.best_scores(path[[sites[0] - 1, sites[-1]]])
    return max(float(after - before), 0.0)


def overlapping_genes(
    junctions: Junctions, inference: Inference, genes: Sequence[Found]
) -> tuple[Inference, list[Found]]:
    """Parse again without the sites of some genes, for the others that their spans have hidden."""
    lattice = inference.decoder.lattice
    taken = np.zeros((2, lattice.length + 1), bool)  # by strand, the bases that it cannot code in
    is_genic = np.zeros(lattice.length + 1, bool)
    for gene in genes:
        own, other = taken[::-1] if gene.head.is_minus else taken
        is_genic[gene.start : gene.end] = True
        for start, end in gene.exons:
            own[start - 1 : end + 1] = True
            other[max(start, gene.start + _SHARED_END) : min(end, gene.end - _SHARED_END)] = True

    strand = junctions.is_minus[lattice.kind].astype(np.intp)
    is_free = (lattice.site == NONE) | ~taken[strand, lattice.position]
    rest = inference.keeping(np.flatnonzero(is_free))
    return rest, [
        gene
        for gene in split_path(junctions, rest, rest.best_junctions)
        if gene.probability >= _LEAST_PROBABILITY
        and gene.is_whole
        and is_genic[gene.start : gene.end].any()
        and not any(taken[int(gene.head.is_minus), start:end].any() for start, end in gene.exons)
    ]
