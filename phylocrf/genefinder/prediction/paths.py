"""From a path through the lattice to genes, with their posteriors and proteins."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phylocrf.crf.semimarkov import Inference
from phylocrf.data.alphabet import reverse_complement
from phylocrf.data.gene import Span, Transcript
from phylocrf.data.genetic_code import GeneticCode
from phylocrf.data.layout import BACKGROUND
from phylocrf.data.region import Region
from phylocrf.data.window import spaced_offsets
from phylocrf.genefinder.junctions import Junction, Junctions


class _Found(NamedTuple):
    """A gene in the window's coordinates."""

    exons: list[Span]
    head: Junction  # at the 5' end of its coding sequence
    tail: Junction
    probability: float
    exon_probabilities: tuple[float, ...]


def genes_on_path(
    junctions: Junctions,
    inference: Inference,
    path: np.ndarray,
    bases: np.ndarray,
    regions: Sequence[Region],
    exon_dependence: float = 0.0,
) -> list[list[Transcript]]:
    """The genes along some junctions, for each region of a joined window."""
    grammar = junctions.layout.grammar
    found = _split_path(junctions, inference, path)
    offsets = spaced_offsets([region.length for region in regions])
    owners = np.searchsorted(offsets, [gene.exons[-1][1] for gene in found]) - 1
    proteins = _translate(found, bases, grammar.code)
    is_start = grammar.is_start.tolist()
    is_stop = grammar.is_stop.tolist()

    genes: list[list[Transcript]] = [[] for _ in regions]
    for gene, owner, protein in zip(found, owners.tolist(), proteins, strict=True):
        if not protein:
            continue
        has_start = is_start[gene.head.site]
        shift = regions[owner].start - int(offsets[owner])
        transcript = Transcript(
            sequence=regions[owner].sequence,
            strand="-" if gene.head.is_minus else "+",
            exons=tuple([(start + shift, end + shift) for start, end in gene.exons]),
            phase=-gene.head.phase % 3,
            has_start=has_start,
            has_stop=is_stop[gene.tail.site],
            probability=gene_probability(
                gene.probability, gene.exon_probabilities, exon_dependence
            ),
            exon_probabilities=gene.exon_probabilities,
            protein=f"M{protein[1:]}" if has_start else protein,  # Any start codon means M.
        )
        genes[owner].append(transcript)
    return genes


def gene_probability(posterior: float, of_exons: Sequence[float], exon_dependence: float) -> float:
    """Between a gene's posterior and that of its least likely exon, on a log scale.

    A model errs at several exons of one gene together more often than it expects, so where its
    exons are calibrated, its long genes are right more often than their posteriors say.
    """
    return posterior ** (1 - exon_dependence) * min(of_exons) ** exon_dependence


def _split_path(junctions: Junctions, inference: Inference, path: np.ndarray) -> list[_Found]:
    lattice = inference.decoder.lattice
    kinds = lattice.kind[path]
    gaps = np.flatnonzero(lattice.syntax.opens[kinds] <= BACKGROUND)  # the steps that end a gene
    visits = inference.usage.junction[path]
    shares = inference.shares(path[:-1], path[1:])
    of_segments = np.minimum(shares * visits[1:], 1).tolist()
    shares[gaps[:-1]] = 1
    of_genes = np.minimum(np.multiply.reduceat(shares, gaps[:-1]) * visits[gaps[1:]], 1).tolist()

    steps = [junctions.kinds[kind] for kind in kinds.tolist()]
    closes_exon = junctions.tables.closes_exon[kinds].tolist()
    position = lattice.position[path].tolist()
    found = []
    for (before, last), probability in zip(pairwise(gaps.tolist()), of_genes, strict=True):
        exon_ends = [step for step in range(before + 1, last + 1) if closes_exon[step]]
        if not exon_ends:
            continue
        left = steps[exon_ends[0] - 1]
        right = steps[exon_ends[-1]]
        gene = _Found(
            exons=[(position[end - 1], position[end]) for end in exon_ends],
            head=right if right.is_minus else left,
            tail=left if right.is_minus else right,
            probability=probability,
            exon_probabilities=tuple([of_segments[end - 1] for end in exon_ends]),
        )
        found.append(gene)
    return found


def _translate(genes: Sequence[_Found], bases: np.ndarray, code: GeneticCode) -> list[str]:
    """All in one call, since a call for each gene would cost more than its translation."""
    plus = bases.tobytes()
    minus = reverse_complement(bases).tobytes()
    whole_codons = []
    for gene in genes:
        if gene.head.is_minus:
            exons = [minus[-end:-start] for start, end in gene.exons[::-1]]
        else:
            exons = [plus[start:end] for start, end in gene.exons]
        coding = b"".join(exons)[-gene.head.phase % 3 :]
        whole_codons.append(coding[: len(coding) // 3 * 3])
    acids = code.translate(np.frombuffer(b"".join(whole_codons), np.uint8))
    cuts = np.cumsum([0, *(len(coding) // 3 for coding in whole_codons)]).tolist()
    return [acids[start:end].removesuffix("*") for start, end in pairwise(cuts)]
