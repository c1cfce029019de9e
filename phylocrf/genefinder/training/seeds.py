"""A first gene finder for a genome with no annotation."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phylocrf.data.alphabet import UNKNOWN, kmer_codes
from phylocrf.data.candidates import ACCEPTOR, DONOR
from phylocrf.data.errors import InputError
from phylocrf.data.gene import Transcript
from phylocrf.data.genetic_code import GeneticCode
from phylocrf.data.region import Region
from phylocrf.genefinder.grammar import signal_transition
from phylocrf.genefinder.parses import take_census
from phylocrf.genefinder.sites import open_reading_frames
from phylocrf.genefinder.training.corpus import Corpus, grammar_for
from phylocrf.io.genome import Genome

_BY_CHANCE = 1e-4  # how often a frame of random codons may stay open for a seed's length
_LEAST_SEEDS = 10
_TILE = 200_000
_SHORTEST_INTRON = 30


def find_seeds(genome: Genome, parts: Sequence[Region], code: GeneticCode) -> list[Transcript]:
    """Long open reading frames whose changes fall mostly on third positions.

    If too few show that, as without informants, every long frame will do.
    """
    long: list[Transcript] = []
    evolving = []
    for tile in (tile for part in parts for tile in part.tiles(_TILE)):
        window = genome.window(tile)
        known = window.target[window.target < UNKNOWN]
        stop_share = max(code.is_stop[kmer_codes(known, 3)].sum(), 1) / max(len(known), 2)
        shortest = 3 * int(np.log(_BY_CHANCE) / np.log1p(-min(stop_share, 0.1)))
        informants = window.bases[1:]
        changed = ((informants != window.target) & (informants < UNKNOWN)).any(axis=0)
        for orf in open_reading_frames(window.target, code, shortest):
            if window.masked[orf.start : orf.end].mean() > 0.5:
                continue
            placed = replace(
                orf.shifted(tile.start), sequence=tile.sequence, gene=f"seed{len(long)}"
            )
            by_position = (
                changed[orf.start : orf.end]
                .reshape(-1, 3)
                .sum(axis=0)[:: 1 if orf.strand == "+" else -1]
            )
            long.append(placed)
            # The frame opposite a gene often shares its third positions, but swaps the other two.
            if (
                by_position[2] - by_position.mean() > 3 * np.sqrt(by_position.sum() * 2 / 9)
                and by_position[0] >= by_position[1]
            ):
                evolving.append(placed)
    seeds = evolving if len(evolving) >= max(_LEAST_SEEDS, len(long) // 5) else long
    if len(seeds) < _LEAST_SEEDS:
        raise InputError(
            f"there are only {len(seeds)} long open reading frames, too few to learn from; give"
            " more sequence"
        )
    return seeds


def with_vague_introns(corpus: Corpus) -> Corpus:
    """Seeds have no introns, so give the counts those of imagined genes with introns of any
    length."""
    random, genes, at = np.random.default_rng(0), [], 0
    for _ in range(2000):
        count = random.geometric(1 / 3)
        exons = 3 + random.lognormal(np.log(250), 1, count).astype(int)
        introns = _SHORTEST_INTRON + random.lognormal(np.log(60), 1, count).astype(int)
        starts = at + np.cumsum(exons + introns) - exons
        genes.append(
            Transcript(
                "", random.choice(["+", "-"]), tuple(zip(starts, starts + exons, strict=True))
            )
        )
        at = genes[-1].end + random.geometric(1 / 1500)
    census = take_census(genes, at - sum(gene.region.length for gene in genes))
    for kind in (DONOR, ACCEPTOR):
        # With no sites to count, nothing else credits a splice site for its two fixed bases.
        census.uses[signal_transition(kind, 0) :][:3] *= 16
    return replace(
        corpus, census=census, grammar=grammar_for(census, corpus.grammar.code, _SHORTEST_INTRON)
    )
