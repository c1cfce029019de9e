"""Judging genes where none are known. Two good models agree about as often as one is right."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phylocrf.data.gene import Transcript
from phylocrf.genefinder.evaluation import compare
from phylocrf.genefinder.model import Model
from phylocrf.genefinder.self_training.sample import GenomeSample
from phylocrf.genefinder.training.calibration import Flattery, calibrated, flattery_of
from phylocrf.genefinder.training.corpus import Corpus
from phylocrf.genefinder.training.pieces import whole_gene_piece
from phylocrf.genefinder.training.trial import Trial

# A model that has both its weights and its genes from another shares that one's mistakes.
LIKENESS_TO_START = Flattery(exons=0.08, genes=0.3)

SURE = 0.9  # the posterior of an exon
_LEAST_SURE_SHARE = 0.2  # of the exons count as sure
_GAIN_OF_TRAINING = 0.03  # in the share of the exons that are right
_RIGHT_AMONG_FURTHER = 0.7  # of the exons that training finds beyond the counted model's number


def exon_count(genes: Sequence[Transcript]) -> int:
    return sum(len(gene.exons) for gene in genes)


def exon_probabilities(genes: Sequence[Transcript]) -> dict[tuple, float]:
    return {
        (gene.sequence, gene.strand, exon): probability
        for gene in genes
        for exon, probability in zip(gene.exons, gene.exon_probabilities, strict=True)
    }


def sure_exons_found(sure_of: Sequence[Transcript], genes: Sequence[Transcript]) -> float:
    """Of the exons that one model is surest of, the share that another's genes have."""
    posteriors = exon_probabilities(sure_of)
    least = min(SURE, np.quantile([*posteriors.values()], 1 - _LEAST_SURE_SHARE))
    found = exon_probabilities(genes)
    return float(np.mean([exon in found for exon, p in posteriors.items() if p >= least]))


def worth(genes: Sequence[Transcript]) -> float:
    """How many more of a calibrated model's exons are expected to be right than wrong."""
    return 2 * sum(exon_probabilities(genes).values()) - exon_count(genes)


def worth_by_agreement(
    genes: Sequence[Transcript], others: Sequence[Transcript], flattery: Flattery
) -> float:
    """The same for a model that is not calibrated."""
    return 2 * compare(others, genes).exon.right * (1 - flattery.exons) - exon_count(genes)


def likeness_to_counted(found: Sequence[Transcript], counted: Sequence[Transcript]) -> Flattery:
    """From few genes, training learns their mistakes too. From many, it outdoes them."""
    further = max(exon_count(found) / exon_count(counted) - 1, 0)
    gain = _GAIN_OF_TRAINING + _RIGHT_AMONG_FURTHER * further
    of_exons = flattery_of(exon_count(counted)) - gain
    return Flattery(exons=of_exons, genes=1.5 * of_exons)


def calibrated_by_agreement(
    model: Model, others: Sequence[Transcript], sample: GenomeSample, flattery: Flattery
) -> Model:
    """`others` are another model's genes in the sample, which stand in for known ones."""
    whole = [gene for gene in others if gene.has_start and gene.has_stop]
    corpus = Corpus.gather(sample.genome, whole, sample.parts, sample.grammar)
    trial = Trial.on(corpus, sample.genome, whole_gene_piece(model.long_gene))
    return replace(model, crf=calibrated(model.crf, trial, flattery, sample.workers))
