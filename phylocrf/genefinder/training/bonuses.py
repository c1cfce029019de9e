"""Moving a trained gene finder's bar for what counts as a gene."""

from dataclasses import replace

import numpy as np

from phylocrf.features.transitions import Transitions
from phylocrf.genefinder.gene_crf import GeneCRF


def with_bonus(
    crf: GeneCRF, *, signal: float = 0.0, gene: float = 0.0, coding_base: float = 0.0
) -> GeneCRF:
    """The same CRF, with so much more for each signal, each gene and each coding base."""
    layout = crf.layout
    grammar = crf.grammar
    for name, feature in crf.scorer.features.items():
        if isinstance(feature, Transitions):
            change = crf.weights[name]["change"].copy()
            for kind in np.flatnonzero(~grammar.is_edge).tolist():
                change[layout.signal_transitions(kind)] += signal + gene * grammar.is_start[kind]
            stay = crf.weights[name]["stay"].copy()
            stay[layout.stay(grammar.exon)] += coding_base
            changed = crf.weights[name] | {"change": change, "stay": stay}
            return replace(crf, weights=crf.weights | {name: changed})
    return crf
