"""From a path through the lattice to genes, with their posteriors and proteins."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phylocrf.crf.semimarkov import Inference
from phylocrf.data.alphabet import decode, reverse_complement
from phylocrf.data.gene import Span, Transcript, introns_between, spliced_length
from phylocrf.data.genetic_code import GeneticCode
from phylocrf.data.layout import BACKGROUND
from phylocrf.data.region import Region
from phylocrf.data.window import spaced_offsets
from phylocrf.genefinder.junctions import Junction, Junctions
from phylocrf.genefinder.prediction.support import Witnesses


class Found(NamedTuple):
    """A gene in the window's coordinates."""

    exons: list[Span]
    head: Junction  # at the 5' end of its coding sequence
    has_start: bool
    has_stop: bool
    probability: float
    exon_probabilities: tuple[float, ...]
    steps: np.ndarray  # the numbers of its junctions

    @property
    def start(self) -> int:
        return self.exons[0][0]

    @property
    def end(self) -> int:
        return self.exons[-1][1]

    @property
    def is_whole(self) -> bool:
        return self.has_start and self.has_stop

    @property
    def strand(self) -> int:
        return -1 if self.head.is_minus else 1

    @property
    def introns(self) -> set[Span]:
        return set(introns_between(self.exons))


def genes_on_path(
    junctions: Junctions,
    inference: Inference,
    path: np.ndarray,
    bases: np.ndarray,
    regions: Sequence[Region],
    exon_dependence: float = 0.0,
) -> list[list[Transcript]]:
    """The genes along some junctions, for each region of a joined window."""
    found = split_path(junctions, inference, path)
    genes: list[list[Transcript]] = [[] for _ in regions]
    for owner, gene in transcripts_of(found, junctions, bases, regions, exon_dependence):
        genes[owner].append(gene)
    return genes


def transcripts_of(
    found: Sequence[Found],
    junctions: Junctions,
    bases: np.ndarray,
    regions: Sequence[Region],
    exon_dependence: float,
    witnesses: Witnesses | None = None,
) -> Iterator[tuple[int, Transcript]]:
    """Each in its sequence's coordinates, after the number of its region."""
    grammar = junctions.layout.grammar
    offsets = spaced_offsets([region.length for region in regions])
    owners = np.searchsorted(offsets, [gene.end for gene in found]) - 1
    spliced = _splice(found, bases)
    proteins = _translate(found, spliced, grammar.code)

    for gene, owner, coding, protein in zip(found, owners.tolist(), spliced, proteins, strict=True):
        shift = regions[owner].start - int(offsets[owner])
        transcript = Transcript(
            sequence=regions[owner].sequence,
            strand="-" if gene.head.is_minus else "+",
            exons=tuple([(start + shift, end + shift) for start, end in gene.exons]),
            phase=-gene.head.phase % 3,
            has_start=gene.has_start,
            has_stop=gene.has_stop,
            probability=gene_probability(
                gene.probability, gene.exon_probabilities, exon_dependence
            ),
            exon_probabilities=gene.exon_probabilities,
            protein=f"M{protein[1:]}" if gene.has_start else protein,  # Any start codon means M.
            mrna=decode(np.frombuffer(coding, np.uint8)),
            support=witnesses.support(gene.exons, gene.strand) if witnesses else (),
            in_repeat=witnesses.in_repeat(gene.exons) if witnesses else False,
        )
        yield owner, transcript


def gene_probability(posterior: float, of_exons: Sequence[float], exon_dependence: float) -> float:
    """Between a gene's posterior and that of its least likely exon, on a log scale.

    A model errs at several exons of one gene together more often than it expects, so where its
    exons are calibrated, its long genes are right more often than their posteriors say.
    """
    return posterior ** (1 - exon_dependence) * min(of_exons) ** exon_dependence


def split_path(junctions: Junctions, inference: Inference, path: np.ndarray) -> list[Found]:
    """`path` begins and ends between genes. Its genes may be rivals, listed one after another."""
    lattice = inference.decoder.lattice
    grammar = junctions.layout.grammar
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
    is_start = grammar.is_start.tolist()
    is_stop = grammar.is_stop.tolist()
    found = []
    for (before, last), probability in zip(pairwise(gaps.tolist()), of_genes, strict=True):
        exon_ends = [step for step in range(before + 1, last + 1) if closes_exon[step]]
        if not exon_ends:
            continue
        left = steps[exon_ends[0] - 1]
        right = steps[exon_ends[-1]]
        head, tail = (right, left) if right.is_minus else (left, right)
        gene = Found(
            exons=[(position[end - 1], position[end]) for end in exon_ends],
            head=head,
            has_start=is_start[head.site],
            has_stop=is_stop[tail.site],
            probability=probability,
            exon_probabilities=tuple([of_segments[end - 1] for end in exon_ends]),
            steps=path[before + 1 : last + 1],
        )
        # The stub of a partial gene may hold no amino acid.
        codons = (spliced_length(gene.exons) - -gene.head.phase % 3) // 3
        if codons > gene.has_stop:
            found.append(gene)
    return found


def _splice(genes: Sequence[Found], bases: np.ndarray) -> list[bytes]:
    """The codes of each one's coding bases, from 5' to 3'."""
    plus = bases.tobytes()
    minus = reverse_complement(bases).tobytes()
    return [
        b"".join([minus[-end:-start] for start, end in gene.exons[::-1]])
        if gene.head.is_minus
        else b"".join([plus[start:end] for start, end in gene.exons])
        for gene in genes
    ]


def _translate(genes: Sequence[Found], spliced: Sequence[bytes], code: GeneticCode) -> list[str]:
    """All in one call, since a call for each gene would cost more than its translation."""
    whole_codons = []
    for gene, bases in zip(genes, spliced, strict=True):
        coding = bases[-gene.head.phase % 3 :]
        whole_codons.append(coding[: len(coding) // 3 * 3])
    acids = code.translate(np.frombuffer(b"".join(whole_codons), np.uint8))
    cuts = np.cumsum([0, *(len(coding) // 3 for coding in whole_codons)]).tolist()
    return [acids[start:end].removesuffix("*") for start, end in pairwise(cuts)]
