"""The first genes of a genome with no annotation."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phylocrf.data.alphabet import UNKNOWN
from phylocrf.data.errors import InputError
from phylocrf.data.gene import Transcript
from phylocrf.data.grammar import Grammar
from phylocrf.data.layout import GeneLayout
from phylocrf.data.region import Region
from phylocrf.genefinder.open_frames import long_open_frames, placed_in
from phylocrf.genefinder.parses import Parse
from phylocrf.genefinder.training.corpus import Corpus
from phylocrf.genefinder.training.counts import count_labels
from phylocrf.io.genome import Genome

_LEAST_SEEDS = 10
_TILE = 200_000
SHORTEST_INTRON = 30
_IMAGINED_GENES = 2000


def find_seeds(genome: Genome, parts: Sequence[Region], grammar: Grammar) -> list[Transcript]:
    """Long open reading frames whose changes fall mostly on third positions.

    If too few show that, as without informants, every long frame will do.
    """
    long = []
    evolving = []
    for tile in (tile for part in parts for tile in part.tiles(_TILE)):
        window = genome.window(tile)
        informants = window.bases[1:]
        is_changed = ((informants != window.target) & (informants < UNKNOWN)).any(axis=0)
        for frame in long_open_frames(window, grammar):
            long.append(placed_in(tile, frame).named_by_position())
            if _evolves_like_codons(frame, is_changed):
                evolving.append(long[-1])
    seeds = evolving if len(evolving) >= max(_LEAST_SEEDS, len(long) // 5) else long
    if len(seeds) < _LEAST_SEEDS:
        raise InputError(
            f"there are only {len(seeds)} long open reading frames, too few to learn from;"
            " give more sequence"
        )
    return seeds


def _evolves_like_codons(frame: Transcript, is_changed: np.ndarray) -> bool:
    changes = is_changed[frame.start : frame.end].reshape(-1, 3).sum(axis=0)
    first, second, third = changes if frame.strand == "+" else changes[::-1]
    standard_deviation = np.sqrt(changes.sum() * 2 / 9)
    # The frame opposite a gene often shares its third positions, but swaps the other two.
    return bool(third - changes.mean() > 3 * standard_deviation and first >= second)


def with_vague_introns(corpus: Corpus) -> Corpus:
    """Seeds have no introns, so count in imagined genes, whose introns have any length."""
    corpus = corpus.with_shortest_intron(SHORTEST_INTRON)
    grammar = corpus.reference.grammar
    layout = GeneLayout(grammar)
    genes = _imagine_genes()
    label_counts = count_labels(
        [Parse.usual(gene, grammar) for gene in genes], layout, genes[-1].end
    )
    for kind in grammar.splice_pairs[0]:
        # With no sites to count, nothing else credits a splice site for its fixed bases.
        label_counts.uses[layout.signal_transitions(kind)] *= 4 ** len(
            grammar.signals[kind].motifs[0]
        )
    return replace(corpus, label_counts=label_counts)


def _imagine_genes() -> list[Transcript]:
    random = np.random.default_rng(0)
    genes = []
    position = 0
    for _ in range(_IMAGINED_GENES):
        count = random.geometric(1 / 3)
        exons = 3 + random.lognormal(np.log(250), 1, count).astype(int)
        introns = SHORTEST_INTRON + random.lognormal(np.log(60), 1, count).astype(int)
        ends = position + np.cumsum(exons + introns)
        spans = tuple(zip((ends - exons).tolist(), ends.tolist(), strict=True))
        genes.append(Transcript("", str(random.choice(["+", "-"])), spans))
        position = genes[-1].end + random.geometric(1 / 1500)
    return genes
