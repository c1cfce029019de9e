"""Learning UTRs from the transcripts of an annotation that have them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import minimize

from phylocrf.data.gene import Span
from phylocrf.data.grammar import Grammar
from phylocrf.data.intervals import Intervals
from phylocrf.features.ties import Part, Ties
from phylocrf.genefinder.training.corpus import Corpus
from phylocrf.genefinder.utrs.batches import Batch, make_batches
from phylocrf.genefinder.utrs.codes import KMER, LEVELS, OFFSETS, Choices, describe
from phylocrf.genefinder.utrs.flanks import SIDES, STEP, Flanks, Side
from phylocrf.genefinder.utrs.model import UtrModel, UtrTables
from phylocrf.io.genome import Genome
from phylocrf.parallel import Workers
from phylocrf.progress import log

_LEAST_GENES = 30
_MOST_GENES = 3000  # of each corpus
_SHORTEST = 4  # bases; less than this is a stop codon that was left out of the CDS
_ITERATIONS = 30
# The width of the prior, for weights that span so many levels; and so many bases and steps.
_LEVEL_PARTS = {1: 0.1, 2: 0.15, 4: 0.25, 8: 0.3}
_KMER_PARTS = {(2, 1): 0.025, (3, 4): 0.016, (4, 1): 0.03, (4, 8): 0.012, (KMER, 2): 0.03}


class Example(NamedTuple):
    """One side of some coding sequences."""

    side: Side
    choices: Choices
    first_ends: np.ndarray  # (coding sequences,) where the ends of each begin
    is_right: np.ndarray  # (ends,) by any transcript with that coding sequence


def learn_utrs(corpora: Sequence[Corpus], prior: UtrModel, workers: Workers) -> UtrModel | None:
    """What the corpora cannot teach, such as the worth of reads, stays as in the prior.

    None if too few genes have UTRs.
    """
    examples = []
    for corpus in corpora:
        common = (workers.share(corpus.genome), corpus.grammar)
        examples += [e for made in workers.map(_examples, _batches(corpus), *common) for e in made]
    by_side = [[each for each in examples if each.side == side] for side in SIDES]
    counts = [sum(len(each.first_ends) for each in of_side) for of_side in by_side]
    if max(counts) < _LEAST_GENES:
        return None
    log.info("Learning from %s 5' UTRs and %s 3' UTRs", *(f"{count:,}" for count in counts))
    return UtrModel(tuple(workers.map(_fit, zip(prior.sides, by_side, strict=True))))


def _batches(corpus: Corpus) -> list[Batch]:
    """A gene without UTRs is only a neighbour: it does not teach that UTRs are short."""
    reference = corpus.reference
    with_utrs = [gene for gene in reference.used if gene.utrs]
    chosen = with_utrs[:: len(with_utrs) // _MOST_GENES + 1]
    coding = {(gene.sequence, gene.exons) for gene in chosen}
    chosen += [gene for gene in reference.unused if (gene.sequence, gene.exons) in coding]
    return make_batches(chosen, reference.used, Intervals((part, part) for part in corpus.parts))


def _examples(genome: Genome, grammar: Grammar, batch: Batch) -> list[Example]:
    made = (make_example(flanks) for flanks, _ in batch.flanks(genome, grammar))
    return [example for example in made if example]


def make_example(flanks: Flanks) -> Example | None:
    """A UTR that cannot be formed, such as one with an intron that has no reads, is left out."""
    known: dict[tuple[Span, ...], list[tuple[Span, ...]]] = defaultdict(list)
    first_with: dict[tuple[Span, ...], int] = {}
    for number, gene in enumerate(flanks.genes):
        first_with.setdefault(gene.exons, number)
        if gene.utr and gene.utr[-1][1] - gene.exons[-1][1] >= _SHORTEST:
            known[gene.exons].append(gene.utr)

    of_gene = defaultdict(list)
    for splicing in flanks.splicings():
        coding = flanks.genes[splicing.gene].exons
        if first_with[coding] == splicing.gene:
            inner = [exon for exon in flanks.exons(splicing, 0)[:-1] if exon[0] < exon[1]]
            is_right = np.zeros(splicing.ends, bool)
            for *their_inner, (start, end) in known[coding]:
                number = max(round((end - start) / STEP) - 1, 0)
                if their_inner == inner and start == splicing.start and number < splicing.ends:
                    is_right[number] = True
            of_gene[splicing.gene].append((splicing, is_right))

    usable = [rivals for rivals in of_gene.values() if any(right.any() for _, right in rivals)]
    if not usable:
        return None
    splicings, are_right = zip(*(pair for rivals in usable for pair in rivals), strict=True)
    counts = np.array([sum(splicing.ends for splicing, _ in rivals) for rivals in usable])
    choices = describe(flanks, splicings)
    return Example(flanks.side, choices, counts.cumsum() - counts, np.concatenate(are_right))


def loss_of(tables: UtrTables, example: Example) -> tuple[float, UtrTables]:
    """-log P(a right UTR), summed over the coding sequences, and its gradient."""
    choices = example.choices
    first = example.first_ends
    is_right = example.is_right
    scores = tables.scores(choices)
    counts = np.diff(first, append=len(scores))
    weights = np.exp(np.maximum(scores - np.maximum.reduceat(scores, first).repeat(counts), -200))
    total = np.add.reduceat(weights, first)
    right = np.add.reduceat(weights * is_right, first)
    by_scores = weights * ((1 / total).repeat(counts) - is_right * (1 / right).repeat(counts))
    return float(np.log(total / right).sum()), tables.gradient(choices, by_scores)


def _ties() -> list[Ties]:
    """Neighbouring levels and offsets share weights, and so do k-mers that begin alike."""
    measures, kmers = UtrTables.zeros()
    row, level = np.ogrid[: len(measures), :LEVELS]
    kmer, offset = np.ogrid[: len(kmers), :OFFSETS]
    level = np.where(level > 0, level, -LEVELS)
    kmer = np.where(kmer < 4**KMER, kmer, -(4**KMER))
    of_measures = {
        f"{width}+{shift}": Part(scale, (row, (level + shift) // width))
        for width, scale in _LEVEL_PARTS.items()
        for shift in sorted({0, width // 2})
    }
    of_kmers = {
        f"{k}:{width}+{shift}": Part(scale, (kmer // 4 ** (KMER - k), (offset + shift) // width))
        for (k, width), scale in _KMER_PARTS.items()
        for shift in sorted({0, width // 2})
    }
    return [Ties(measures.shape, of_measures), Ties(kmers.shape, of_kmers)]


def _fit(job: tuple[UtrTables, Sequence[Example]]) -> UtrTables:
    prior, examples = job
    if not examples:
        return prior
    ties = _ties()
    parameters = {name: each for tie in ties for name, each in tie.parameters(1.0).items()}
    sizes = [each.start.size for each in parameters.values()]
    widths = np.repeat([each.scale for each in parameters.values()], sizes)

    def tables_at(point: np.ndarray) -> UtrTables:
        weights = dict(
            zip(parameters, np.split(point * widths, np.cumsum(sizes)[:-1]), strict=True)
        )
        changes = (tie.table(weights) for tie in ties)
        return UtrTables(*map(np.add, prior, changes, strict=True))

    def penalised(point: np.ndarray) -> tuple[float, np.ndarray]:
        """`point` is the distance from the prior's centre, in its widths."""
        tables = tables_at(point)
        losses, gradients = zip(*(loss_of(tables, each) for each in examples), strict=True)
        by_tables = [np.sum(parts, axis=0) for parts in zip(*gradients, strict=True)]
        by_weights = map(Ties.gradient, ties, by_tables, strict=True)
        gradient = np.concatenate([part for parts in by_weights for part in parts.values()])
        return sum(losses) + point @ point / 2, gradient * widths + point

    options = {"maxiter": _ITERATIONS}
    found = minimize(penalised, np.zeros(len(widths)), jac=True, method="L-BFGS-B", options=options)
    return tables_at(found.x)
