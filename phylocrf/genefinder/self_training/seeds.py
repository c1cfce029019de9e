"""The first genes of a genome with no annotation."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phylocrf.data.alphabet import UNKNOWN
from phylocrf.data.gene import Transcript
from phylocrf.data.grammar import Grammar
from phylocrf.data.layout import GeneLayout
from phylocrf.data.region import Region
from phylocrf.genefinder.open_frames import long_open_frames, placed_in
from phylocrf.genefinder.parses import Parse
from phylocrf.genefinder.self_training.consensus import SHORTEST_INTRON
from phylocrf.genefinder.self_training.trust import without_repeats
from phylocrf.genefinder.training.corpus import Corpus
from phylocrf.genefinder.training.counts import count_labels
from phylocrf.io.genome import Genome

LEAST_SEEDS = 20
_TILE = 200_000
_IMAGINED_GENES = 2000
_SHORT_INTRON = 60  # Half of the imagined introns are about so long, as in compact genomes.
_SPACING_PER_LONG_INTRON = 60  # The others grow with the distance between seeds.


def find_seeds(genome: Genome, parts: Sequence[Region], grammar: Grammar) -> list[Transcript]:
    """Long open reading frames that are no repeats, and whose changes fall on third positions.

    If too few show that, as without informants, their changes do not matter.
    """
    long = []
    evolving = set()
    for tile in (tile for part in parts for tile in part.tiles(_TILE)):
        window = genome.window(tile)
        informants = window.bases[1:]
        is_changed = ((informants != window.target) & (informants < UNKNOWN)).any(axis=0)
        for frame in long_open_frames(window, grammar):
            long.append(placed_in(tile, frame).named_by_position())
            if _evolves_like_codons(frame, is_changed):
                evolving.add(long[-1].name)
    unique = without_repeats(long, genome)
    seeds = [frame for frame in unique if frame.name in evolving]
    return seeds if len(seeds) >= max(LEAST_SEEDS, len(unique) // 5) else unique


def _evolves_like_codons(frame: Transcript, is_changed: np.ndarray) -> bool:
    changes = is_changed[frame.start : frame.end].reshape(-1, 3).sum(axis=0)
    first, second, third = changes if frame.strand == "+" else changes[::-1]
    standard_deviation = np.sqrt(changes.sum() * 2 / 9)
    # The frame opposite a gene often shares its third positions, but swaps the other two.
    return bool(third - changes.mean() > 3 * standard_deviation and first >= second)


def with_vague_introns(seeds: Corpus) -> Corpus:
    """Seeds have no introns, so count in imagined genes, whose introns have any length."""
    corpus = seeds.with_shortest_intron(SHORTEST_INTRON)
    grammar = corpus.reference.grammar
    spacing = corpus.bases / len(corpus.reference.parses)
    genes = _imagine_genes(long_intron=max(spacing / _SPACING_PER_LONG_INTRON, _SHORT_INTRON))
    parses = [Parse.usual(gene, grammar) for gene in genes]
    return replace(corpus, label_counts=count_labels(parses, GeneLayout(grammar), genes[-1].end))


def _imagine_genes(long_intron: float) -> list[Transcript]:
    random = np.random.default_rng(0)
    genes = []
    position = 0
    for _ in range(_IMAGINED_GENES):
        count = random.geometric(1 / 4)
        exons = 3 + random.lognormal(np.log(200), 1, count).astype(int)
        short = random.lognormal(np.log(_SHORT_INTRON), 0.8, count)
        long = random.lognormal(np.log(long_intron), 1.2, count)
        introns = SHORTEST_INTRON + np.where(random.random(count) < 0.5, short, long).astype(int)
        ends = position + np.cumsum(exons + introns)
        spans = tuple(zip((ends - exons).tolist(), ends.tolist(), strict=True))
        genes.append(Transcript("", str(random.choice(["+", "-"])), spans))
        position = genes[-1].end + random.geometric(1 / (1500 + 10 * long_intron))
    return genes
