"""Making exons and genes right as often as their posteriors say."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phylocrf.crf.semimarkov import Inference
from phylocrf.data.gene import Transcript
from phylocrf.data.intervals import Intervals
from phylocrf.data.region import Region
from phylocrf.genefinder.gene_crf import GeneCRF
from phylocrf.genefinder.prediction.paths import gene_probability, genes_on_path
from phylocrf.genefinder.training.pieces import Piece
from phylocrf.genefinder.training.reference import Reference
from phylocrf.genefinder.training.trial import Trial
from phylocrf.io.genome import Genome
from phylocrf.parallel import Workers

_LOG_RANGE = np.log([0.1, 1.5])  # of the inverse temperature
_HALVINGS = 7
_MOST_FLATTERY = 0.2


class _Decoded(NamedTuple):
    inference: Inference
    path: np.ndarray
    bases: np.ndarray
    regions: list[Region]


class _Judge:
    """Any annotated isoform is right. What touches a place that is left open is not judged."""

    def __init__(self, reference: Reference) -> None:
        isoforms = [*reference.used, *reference.unused]
        self._genes = {(gene.sequence, gene.strand, gene.exons) for gene in isoforms}
        self._exons = {(g.sequence, g.strand, exon) for g in isoforms for exon in g.exons}
        self._known = Intervals((gene.region, gene) for gene in reference.used)
        self._open = Intervals((region, region) for region in reference.uncertain)

    def can_judge(self, gene: Transcript) -> bool:
        region = gene.region
        is_labelled = self._known.overlapping(region) or not self._open.overlapping(region)
        return gene.has_start and gene.has_stop and bool(is_labelled)

    def right_genes(self, genes: Sequence[Transcript]) -> int:
        return sum((gene.sequence, gene.strand, gene.exons) in self._genes for gene in genes)

    def right_exons(self, genes: Sequence[Transcript]) -> int:
        return sum((g.sequence, g.strand, exon) in self._exons for g in genes for exon in g.exons)


class Flattery(NamedTuple):
    """Of the exons and the genes that a model gets right in a trial, the share that it owes to
    having seen them."""

    exons: float = 0.0
    genes: float = 0.0

    @classmethod
    def of_training(cls, exons_seen: int, trial: Trial, inherited: float) -> Flattery:
        """`inherited` is the share of the model that comes from other genes than it has seen."""
        # Other sets teach what exons look like, but much less how this set's genes hang together.
        return cls(
            exons=flattery_of(exons_seen) * (1 - inherited),
            genes=flattery_of(trial.corpus.reference.exon_count) * (1 - inherited),
        )


def flattery_of(exons_seen: int) -> float:
    """The fewer a model has learnt from, the more it flatters them."""
    return min(2.5 / np.sqrt(exons_seen + 1), _MOST_FLATTERY)


def calibrated(crf: GeneCRF, trial: Trial, flattery: Flattery, workers: Workers) -> GeneCRF:
    judge = _Judge(trial.corpus.reference)
    decoded = list(workers.map(_decode, trial.pieces, crf, trial.genome))

    def genes_at(inverse_temperature: float) -> list[Transcript]:
        judged: list[Transcript] = []
        for inference, path, bases, regions in decoded:
            sharpened = inference.sharpened(inverse_temperature)
            for genes in genes_on_path(crf.junctions, sharpened, path, bases, regions):
                judged += filter(judge.can_judge, genes)
        return judged

    def expected_exons(log_factor: float) -> float:
        return sum(sum(gene.exon_probabilities) for gene in genes_at(np.exp(log_factor)))

    right_exons = judge.right_exons(genes_at(1.0)) * (1 - flattery.exons)
    inverse_temperature = float(np.exp(_solve(expected_exons, right_exons, *_LOG_RANGE)))

    genes = genes_at(inverse_temperature)

    def expected_genes(dependence: float) -> float:
        return sum(
            gene_probability(g.probability or 0, g.exon_probabilities, dependence) for g in genes
        )

    right_genes = judge.right_genes(genes) * (1 - flattery.genes)
    dependence = _solve(expected_genes, right_genes, 0, 1)
    return replace(crf, inverse_temperature=inverse_temperature, exon_dependence=dependence)


def _decode(crf: GeneCRF, genome: Genome, piece: Piece) -> _Decoded:
    window = genome.joined_window(piece.regions)
    inference = crf.infer_untempered(crf.views(window))
    # The potentials are large, and the sweeps no longer need them.
    slim = replace(inference, potentials=None)  # type: ignore[arg-type]
    return _Decoded(slim, inference.best_junctions, window.target.copy(), piece.regions)


def _solve(rising: Callable[[float], float], goal: float, low: float, high: float) -> float:
    """Where a function comes nearest to a goal."""
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        if rising(middle) < goal:
            low = middle
        else:
            high = middle
    return float((low + high) / 2)
