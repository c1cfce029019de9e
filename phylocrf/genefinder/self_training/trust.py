"""Choosing which of its own genes a model learns from, for reasons that it has no part in.

Its posteriors are no such reason: a model that learns only from what it is sure of grows narrower
in each round, and ends with a fraction of the genes.
"""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from phylocrf.data.errors import SelfTrainingError
from phylocrf.data.gene import Transcript
from phylocrf.data.grammar import Grammar
from phylocrf.data.region import Region
from phylocrf.genefinder.repeats import repeated_shares
from phylocrf.genefinder.self_training.consensus import SHORTEST_INTRON
from phylocrf.genefinder.training.corpus import Corpus
from phylocrf.io.genome import Genome

_LEAST_GENES = 25
_SHORTEST_GENE = 150  # in coding bases
_INTRON_SPREAD = 4  # interquartile ranges above the upper quartile, on a log scale
_MOST_IN_FRAME = 0.35  # of the introns; a third is what chance gives
_COPIES_OF_A_REPEAT = 3
_MOST_REPEATED = 0.5  # of a gene's coding sequence
_LEAST_UNIQUE = 0.1  # of the genes; with fewer, the whole genome is there in several copies
_TILE = 1_000_000


def trusted_corpus(
    genes: Sequence[Transcript], genome: Genome, parts: Sequence[Region], grammar: Grammar
) -> Corpus:
    """The places of the other genes are left open."""
    trusted = without_repeats(with_usual_structure(genes), genome)
    if len(trusted) < _LEAST_GENES:
        raise SelfTrainingError(
            f"only {len(trusted)} plausible genes were found. There is too little sequence, or"
            " genes are too rare in it to be told from chance without relatives"
        )
    names = {gene.name for gene in trusted}
    doubted = [gene for gene in genes if gene.name not in names]
    corpus = Corpus.gather(genome, trusted, parts, grammar)
    corpus = corpus.leaving_open(doubted, [gene.region for gene in doubted])
    # Each round's limit lies below its shortest introns, so without a floor it would sink.
    return corpus.with_shortest_intron(SHORTEST_INTRON)


def with_usual_structure(genes: Sequence[Transcript]) -> list[Transcript]:
    """Short genes are often false, and an outlandish intron often joins two neighbours.

    True introns are as often a multiple of 3 long as chance makes them. Any excess of such introns
    are stretches of coding sequence that were skipped. Learning from any of these breeds more.
    """
    lengths = intron_lengths(genes)
    lower, upper = np.quantile(lengths, [0.25, 0.75]) if len(lengths) else (1, 1)
    longest_intron = upper * (upper / lower) ** _INTRON_SPREAD
    skips_codons = np.sum(lengths % 3 == 0) > _MOST_IN_FRAME * len(lengths)

    def is_usual(length: int) -> bool:
        return length <= longest_intron and not (skips_codons and length % 3 == 0)

    return [
        gene
        for gene in genes
        if gene.has_start and gene.has_stop and gene.coding_length >= _SHORTEST_GENE
        if all(is_usual(end - start) for start, end in gene.introns)
    ]


def intron_lengths(genes: Sequence[Transcript]) -> np.ndarray:
    return np.array([end - start for gene in genes for start, end in gene.introns], int)


def without_repeats(genes: Sequence[Transcript], genome: Genome) -> list[Transcript]:
    """In an unmasked genome, transposons can outnumber the genes. These must be in order."""
    coding = []
    for _, group in groupby(genes, lambda gene: (gene.sequence, gene.start // _TILE)):
        near = list(group)
        start = min(gene.start for gene in near)
        bases = genome.target(Region(near[0].sequence, start, max(gene.end for gene in near)))
        coding += [gene.shifted(-start).spliced(bases) for gene in near]
    shares = repeated_shares(coding, _COPIES_OF_A_REPEAT)
    unique = [gene for gene, share in zip(genes, shares, strict=True) if share <= _MOST_REPEATED]
    return unique if len(unique) >= _LEAST_UNIQUE * len(genes) else list(genes)
