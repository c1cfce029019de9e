"""Keeping self-training from losing the faint genes.

The best parse leaves out what is in doubt. A model that is trained on it takes that for no gene,
and leaves out more. So the genes to learn from are found with a lower bar.
"""

from dataclasses import replace

from phylocrf.genefinder.gene_crf import GeneCRF
from phylocrf.genefinder.training.bonuses import with_bonus
from phylocrf.learning.recipe import FIRST_PASS

_SIGNAL_BONUS = 0.9
_GENE_BONUS = 2.5
# These two are multiplied by the share of the genome that is coding. Where that is small, what
# looks faintly like a gene is seldom one.
_CODING_BASE_BONUS = 0.04
_FIRST_PASS_FAVOUR = 3.5  # Without it, the tree would learn that every gene is in the relatives.


def generous(crf: GeneCRF, coding_share: float) -> GeneCRF:
    coding_base = _CODING_BASE_BONUS * coding_share
    crf = with_bonus(crf, signal=_SIGNAL_BONUS, gene=_GENE_BONUS, coding_base=coding_base)
    if not crf.shortlist:
        return crf
    weight = crf.weights[FIRST_PASS]["weight"] * (1 + _FIRST_PASS_FAVOUR * coding_share)
    return replace(crf, weights=crf.weights | {FIRST_PASS: {"weight": weight}})
