"""Noticing that a model is of another species than the genome, and would miss or invent genes.

The witnesses are open reading frames that are too long for chance, unmasked, and unlike each
other. Repeats are then no witnesses, and neither is a sequence that is too small to tell.
"""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from phylocrf.data.alphabet import kmer_codes
from phylocrf.data.errors import InputError
from phylocrf.data.gene import Transcript
from phylocrf.data.intervals import Intervals
from phylocrf.data.region import Region, batch_regions, merge_regions
from phylocrf.data.tiling import spread_sample
from phylocrf.data.window import spaced_offsets
from phylocrf.genefinder.model import Model
from phylocrf.genefinder.open_frames import long_open_frames, placed_in
from phylocrf.genefinder.prediction.windows import find_genes
from phylocrf.genefinder.repeats import repeated_shares
from phylocrf.io.genome import Genome
from phylocrf.parallel import Workers

_TILE = 20_000
_SAMPLE = 400_000  # bases
_LARGE_SAMPLE = 12_000_000  # for genomes with few long exons
_LEAST_WITNESSES = 30
_MOST_SHARED = 0.05  # of a witness's k-mers may occur twice
_FLANK = 5000  # on each side of a witness, for the signature
_FAMILIAR_SHARE = 0.2
_FOREIGN_DISTANCE = 0.075  # within five species it reached 0.06; between most, it is over 0.08
_WELL_TRAINED = 500  # genes; a model from fewer may miss many of its own species
_MOST_MISSED = 1 / 3  # of all bases may lie in witnesses that the model leaves out


def require_fit(model: Model, genome: Genome, parts: Sequence[Region], described: str) -> None:
    """`described` is the model as the user gave it, before it was moved to any other tree."""
    if reason := find_misfit(model, genome, parts):
        raise InputError(
            f"the model ({described}) does not fit this genome: {reason}."
            " `phylocrf annotate` needs no model,"
            " and `phylocrf train --from MODEL` adapts one to a few known genes;"
            " --force predicts anyway"
        )


def find_misfit(model: Model, genome: Genome, parts: Sequence[Region]) -> str:
    """Why the model does not fit, or nothing."""
    tiles = spread_sample(parts, _TILE, _SAMPLE)
    witnesses = _find_witnesses(model, genome, tiles)
    if len(witnesses) < _LEAST_WITNESSES and is_foreign(model, genome, tiles):
        tiles = spread_sample(parts, _TILE, _LARGE_SAMPLE)
        witnesses = _find_witnesses(model, genome, tiles)
    if len(witnesses) < _LEAST_WITNESSES:
        return ""
    if is_foreign(model, genome, [frame.region.widened(_FLANK) for frame in witnesses]):
        return "its genes and their surroundings have another composition than the training data"
    most_missed = _MOST_MISSED * sum(tile.length for tile in tiles)
    is_well_trained = model.provenance.get("genes_used", 0) >= _WELL_TRAINED
    if is_well_trained and sum(frame.coding_length for frame in witnesses) > most_missed:
        missed = _missed(model, genome, tiles, witnesses)
        if sum(frame.coding_length for frame in missed) > most_missed:
            return f"it misses {len(missed)} of {len(witnesses)} long open frames in a sample"
    return ""


def is_foreign(model: Model, genome: Genome, regions: Sequence[Region]) -> bool:
    """Nearly all must be, since even a genome's own signature varies from place to place."""
    distances = signature_distances(model, genome, regions)
    return bool(np.quantile(distances, _FAMILIAR_SHARE) > _FOREIGN_DISTANCE)


def signature_distances(model: Model, genome: Genome, regions: Sequence[Region]) -> np.ndarray:
    """How far each region's signature is from that of the nearest mixture of the model's classes.

    A signature says how much commoner each pair of neighbouring bases is than chance would make
    it. Unlike GC content, that is much the same throughout a genome.
    """
    markov = model.simulation.markov
    codon = model.crf.layout.content_class(model.crf.grammar.exon)
    coding_share = np.linspace(0, 1, 5)[:, None, None]
    mixtures = coding_share * _stationary_pairs(markov[codon : codon + 3])
    mixtures += (1 - coding_share) * _stationary_pairs(markov[:1])
    expected = _signature(mixtures)

    distances = []
    for region in regions:
        bases = genome.target(region.clip(0, genome.lengths[region.sequence]))
        counts = np.bincount(kmer_codes(bases, 2), minlength=17)[:16]
        observed = _signature(counts.reshape(4, 4) + 1.0)
        distances.append(np.abs(observed - expected).mean(axis=(1, 2)).min())
    return np.array(distances)


def _stationary_pairs(markov: np.ndarray) -> np.ndarray:
    """(4, 4) the frequency of each pair of bases, from Markov chains that are read in turn."""
    contexts = np.full(markov.shape[1] // 4, 4 / markov.shape[1])
    pairs = np.zeros((4, 4))
    steps = 30 * len(markov)
    for step in range(steps):
        kmers = contexts[:, None] * markov[step % len(markov)].reshape(-1, 4)
        contexts = kmers.reshape(4, -1).sum(axis=0)
        if step >= steps - len(markov):
            pairs += kmers.reshape(-1, 4, 4).sum(axis=0)
    return pairs / len(markov)


def _signature(pairs: np.ndarray) -> np.ndarray:
    both_strands = pairs + np.flip(pairs, axis=(-2, -1)).swapaxes(-2, -1)
    shares = both_strands / both_strands.sum(axis=(-2, -1), keepdims=True)
    return shares / (shares.sum(axis=-1, keepdims=True) * shares.sum(axis=-2, keepdims=True))


def _find_witnesses(model: Model, genome: Genome, tiles: Sequence[Region]) -> list[Transcript]:
    frames = []
    coding = []
    for batch in batch_regions(tiles, _TILE):
        window = genome.joined_window(batch)
        offsets = spaced_offsets([tile.length for tile in batch]).tolist()
        for frame in long_open_frames(window, model.crf.grammar):
            coding.append(frame.spliced(window.target))
            owner = bisect_right(offsets, frame.start) - 1
            frames.append(placed_in(batch[owner], frame.shifted(-offsets[owner])))
    pairs = zip(frames, repeated_shares(coding, copies=2), strict=True)
    return [frame for frame, shared in pairs if shared <= _MOST_SHARED]


def _missed(
    model: Model, genome: Genome, tiles: Sequence[Region], frames: Sequence[Transcript]
) -> list[Transcript]:
    genes = find_genes(model, genome, merge_regions(tiles), Workers(1))
    exons = Intervals((Region(g.sequence, *exon), exon) for g in genes for exon in g.exons)
    return [frame for frame in frames if not exons.overlapping(frame.region)]
