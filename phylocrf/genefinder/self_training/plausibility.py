"""Noticing that what a model has taught itself cannot be genes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phylocrf.data.errors import SelfTrainingError
from phylocrf.data.gene import Transcript
from phylocrf.data.intervals import Intervals
from phylocrf.data.region import Region, batch_regions
from phylocrf.data.window import Window
from phylocrf.genefinder.evaluation import compare
from phylocrf.genefinder.gene_crf import GeneCRF
from phylocrf.genefinder.prediction.paths import genes_on_path
from phylocrf.genefinder.self_training.sample import GenomeSample
from phylocrf.genefinder.self_training.trust import intron_lengths
from phylocrf.io.genome import Genome
from phylocrf.progress import log

_LEAST_AGREEMENT = 80.0  # exon F1 of the last round against the one before
_LEAST_CONSISTENCY = 55.0  # and against the first that was trained on
_MOST_IN_FRAME = 0.5  # of the introns
_INTRONS_TO_JUDGE = 100
_LEAST_SEEDS_FOUND = 0.4
_MOST_DECOYS = 0.4  # coding bases in the reversed sequence, for each in the real one
_DECOY_TILE = 250_000
_DECOY_SAMPLE = 3_000_000


def require_settled(agreement: float) -> None:
    if agreement < _LEAST_AGREEMENT:
        raise SelfTrainingError(
            f"it does not converge, for only {agreement:.0f}% of the exons stayed in the last"
            " round. Genes may be too sparse to be found without relatives, the sequence may be a"
            " mixture of species, or the genetic code may be another one (--genetic-code)"
        )


def require_consistent(found: Sequence[Transcript], taught: Sequence[Transcript]) -> None:
    """A trained model finds real genes again, whichever way they were first found."""
    agreement = compare(taught, found).exon.f1
    log.debug("Training kept %.0f%% of the exons", agreement)
    if agreement < _LEAST_CONSISTENCY:
        raise SelfTrainingError(
            f"it does not converge, for only {agreement:.0f}% of the exons outlast training."
            " The genetic code may be another one (--genetic-code)"
        )


def require_plausible(
    genes: Sequence[Transcript], crf: GeneCRF, seeds: Sequence[Transcript], sample: GenomeSample
) -> None:
    """`genes` are what `crf` finds in the sample, and `seeds` its long open frames."""
    is_in_frame = intron_lengths(genes) % 3 == 0
    if len(is_in_frame) >= _INTRONS_TO_JUDGE and is_in_frame.mean() > _MOST_IN_FRAME:
        raise SelfTrainingError(
            f"{is_in_frame.mean():.0%} of the introns keep the frame, as if they only stepped over"
            " stop codons. The genetic code may be another one (--genetic-code)"
        )
    exons = Intervals((Region(g.sequence, *exon), exon) for g in genes for exon in g.exons)
    found = sum(bool(exons.overlapping(seed.region)) for seed in seeds)
    decoys = _decoy_share(crf, sample.resized(_DECOY_SAMPLE))
    log.debug("It finds %d of %d seeds, and %.2f as much in decoys", found, len(seeds), decoys)
    if decoys > _MOST_DECOYS:
        raise SelfTrainingError(
            f"the model finds {decoys:.0%} as much coding sequence when the genome is read"
            " backwards, so it has learnt chance or simple repeats, not genes"
        )
    if found < _LEAST_SEEDS_FOUND * len(seeds):
        raise SelfTrainingError(
            f"the model misses {len(seeds) - found} of {len(seeds)} long open reading frames."
            " The sequence may be a mixture of species, or mostly unmasked repeats"
        )


def _decoy_share(crf: GeneCRF, sample: GenomeSample) -> float:
    """Reversed, and not complemented, a genome keeps its composition and loses its genes."""
    tiles = [tile for part in sample.parts for tile in part.tiles(_DECOY_TILE)]
    crf = crf.without(sample.genome.evidence)
    genome = replace(sample.reading(crf), evidence={}).laid_out_as(crf.scorer.setting.species)
    counts = sample.workers.map(_coding_bases, batch_regions(tiles, _DECOY_TILE), crf, genome)
    real, decoy = np.sum(list(counts), axis=0)
    return float(decoy / max(real, 1))


def _coding_bases(crf: GeneCRF, genome: Genome, regions: Sequence[Region]) -> tuple[int, int]:
    """In some regions, and in their decoy."""

    def found_in(window: Window, pieces: Sequence[Region]) -> int:
        inference = crf.infer(crf.views(window))
        path = inference.best_junctions
        genes = genes_on_path(crf.junctions, inference, path, window.target, pieces)
        return sum(gene.coding_length for of_piece in genes for gene in of_piece)

    real = genome.joined_window(regions)
    decoy = Window(
        species=real.species,
        bases=real.bases[:, ::-1].copy(),
        insertions=real.insertions[:, ::-1].copy(),
        masked=real.masked[::-1].copy(),
    )
    return found_in(real, regions), found_in(decoy, regions[::-1])
