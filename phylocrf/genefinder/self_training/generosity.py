"""Keeping self-training from losing the faint genes.

The best parse leaves out what is in doubt. A model that is trained on it takes that for no gene,
and leaves out more. So the genes to learn from are found with a lower bar.
"""

from dataclasses import replace

import numpy as np

from phylocrf.data.gene import Transcript
from phylocrf.genefinder.gene_crf import GeneCRF
from phylocrf.genefinder.model import Model
from phylocrf.genefinder.self_training.sample import Finder, GenomeSample
from phylocrf.genefinder.training.bonuses import with_bonus
from phylocrf.learning.recipe import FIRST_PASS

_SIGNAL_BONUS = 0.9
_GENE_BONUS = 2.5
# These two are multiplied by the share of the genome that is coding. Where that is small, what
# looks faintly like a gene is seldom one.
_CODING_BASE_BONUS = 0.04
_FIRST_PASS_FAVOUR = 3.5  # Without it, the tree would learn that every gene is in the relatives.
_DENSEST = 0.45  # In a genome that is more coding than this, few genes are faint.
# Chance makes many open frames so short, so they must clear about the usual bar.
_SHORT_GENE = 300
_LEAST_POSTERIOR_IF_SHORT = 0.7


def genes_to_learn_from(
    model: Model, sample: GenomeSample, coding_share: float
) -> list[Transcript]:
    return [
        gene
        for gene in sample.genes(Finder(generous(model.crf, coding_share), model.context))
        if gene.coding_length >= _SHORT_GENE
        or np.mean(gene.exon_probabilities) > _LEAST_POSTERIOR_IF_SHORT
    ]


def generous(crf: GeneCRF, coding_share: float) -> GeneCRF:
    coding_share = min(coding_share, _DENSEST)
    coding_base = _CODING_BASE_BONUS * coding_share
    crf = with_bonus(crf, signal=_SIGNAL_BONUS, gene=_GENE_BONUS, coding_base=coding_base)
    if not crf.shortlist:
        return crf
    weight = crf.weights[FIRST_PASS]["weight"] * (1 + _FIRST_PASS_FAVOUR * coding_share)
    return replace(crf, weights=crf.weights | {FIRST_PASS: {"weight": weight}})
