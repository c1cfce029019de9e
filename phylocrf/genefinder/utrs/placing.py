"""Giving predicted coding sequences their UTRs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from phylocrf.data.alphabet import decode
from phylocrf.data.gene import Span, Transcript
from phylocrf.data.grammar import Grammar
from phylocrf.data.intervals import Intervals
from phylocrf.data.isoforms import adjacent_isoforms
from phylocrf.data.region import Region
from phylocrf.genefinder.utrs.batches import Batch, make_batches
from phylocrf.genefinder.utrs.codes import describe
from phylocrf.genefinder.utrs.evaluation import NEAR
from phylocrf.genefinder.utrs.flanks import SIDES, STEP, Flanks
from phylocrf.genefinder.utrs.model import UtrModel, UtrTables
from phylocrf.io.genome import Genome
from phylocrf.parallel import Workers

# An end is chosen for the probability that lies near it, since no single one is likely.
_STEPS_NEAR = NEAR // STEP
_NEARNESS = 1 - 0.04 * np.abs(np.arange(-_STEPS_NEAR, _STEPS_NEAR + 1))
_NEARNESS[[0, -1]] /= 2  # Half of those steps is too far.


def with_utrs(
    transcripts: Iterable[Transcript],
    model: UtrModel,
    grammar: Grammar,
    genome: Genome,
    parts: Sequence[Region],
    workers: Workers,
) -> Iterator[Transcript]:
    """A UTR depends on its gene's neighbours, so the genes of one sequence are held at a time."""
    index = Intervals((part, part) for part in parts)
    common = (workers.share(model), grammar, workers.share(genome))
    for _, of_sequence in groupby(transcripts, lambda transcript: transcript.sequence):
        listed = list(of_sequence)
        best = [isoforms[0] for isoforms in adjacent_isoforms(listed)]
        batches = workers.map(_place, make_batches(listed, best, index), *common)
        placed = {transcript: transcript for batch in batches for transcript in batch}
        yield from (placed[transcript] for transcript in listed)


def _place(model: UtrModel, grammar: Grammar, genome: Genome, batch: Batch) -> list[Transcript]:
    utrs: list[list[Span]] = [[] for _ in batch.genes]
    for flanks, numbers in batch.flanks(genome, grammar):
        for number, exons in best_utrs(model.sides[SIDES.index(flanks.side)], flanks):
            utrs[numbers[number]] += map(flanks.in_window, exons)
    bases = genome.target(batch.region)
    placed = []
    for gene, spans in zip(batch.genes, utrs, strict=True):
        gene = gene.with_utrs((start + batch.origin, end + batch.origin) for start, end in spans)
        whole = Transcript(gene.sequence, gene.strand, gene.whole_exons)
        placed.append(replace(gene, mrna=decode(whole.shifted(-batch.region.start).spliced(bases))))
    return placed


def best_utrs(tables: UtrTables, flanks: Flanks) -> Iterator[tuple[int, list[Span]]]:
    """For each gene that has room for one, its number and the exons of its UTR."""
    splicings = flanks.splicings()
    if not splicings:
        return
    scores = tables.scores(describe(flanks, splicings))
    by_splicing = np.split(scores, np.cumsum([each.ends for each in splicings])[:-1])
    pairs = zip(splicings, by_splicing, strict=True)
    for gene, rivals in groupby(pairs, lambda pair: pair[0].gene):
        splicing, of_ends = max(rivals, key=lambda pair: np.logaddexp.reduce(pair[1]))
        near = np.convolve(np.exp(of_ends - of_ends.max()), _NEARNESS)[_STEPS_NEAR:-_STEPS_NEAR]
        yield gene, flanks.exons(splicing, int(near.argmax()))
