"""A site filter for a model that teaches itself.

One that is trained on the last round's genes knows their sites by heart, and would keep the next
round from finding others. This one has only the counted model's own coarse tables.
"""

from dataclasses import replace

import numpy as np

from phylocrf.features.signals import Signals
from phylocrf.genefinder.gene_crf import GeneCRF
from phylocrf.genefinder.site_filter.filter import SiteFilter
from phylocrf.genefinder.training.bonuses import with_bonus
from phylocrf.genefinder.training.corpus import Corpus
from phylocrf.genefinder.training.site_filter import filter_tables, small_crf, small_recipe
from phylocrf.learning.fitting import count_weights

_MARGIN = 8.0
_SIGNAL_BONUS = 1.0  # With seeds there is none, since their imagined genes are dense enough.
_LEAST_SPLICE_SITE = -2.0


def lenient_filter(counted: GeneCRF, corpus: Corpus, *, of_seeds: bool) -> SiteFilter:
    first_pass = counted.first_pass
    grammar = counted.grammar
    small = small_crf(corpus, grammar, small_recipe(grammar, weight=1.0))
    weights = count_weights(small.scorer, [], corpus.label_counts)

    content = first_pass.tables["kmers"]["table"]
    weights["kmers"]["counted"] = _for_longer_kmers(content, weights["kmers"]["counted"].shape)
    narrow = counted.scorer.features["signals"]
    wide = small.scorer.features["signals"]
    assert isinstance(narrow, Signals)
    assert isinstance(wide, Signals)
    is_same_row = (np.hstack(wide.rows)[:, None] == np.hstack(narrow.rows)).all(axis=2)
    signals = is_same_row @ first_pass.tables["signals"]["table"]
    weights["signals"]["counted"] = _for_longer_kmers(signals, wide.shape)

    small = with_bonus(replace(small, weights=weights), signal=0 if of_seeds else _SIGNAL_BONUS)
    tables = filter_tables(small, np.where(grammar.is_splice_site, _LEAST_SPLICE_SITE, -np.inf))
    # Long introns are found last, so until then the counts make each of their bases too dear.
    layout = counted.layout
    intron = layout.content_class(grammar.introns[0]) - 1
    stay = tables.content[-1, intron]  # The last k-mer has an unknown base, and pays only that.
    tables.content[:, intron] -= stay * (1 - counted.scorer.setting.intron_scale)
    return SiteFilter(layout, tables, _MARGIN)


def _for_longer_kmers(table: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Each k-mer gets the score of its suffix. The last code, for unknown bases, gets none."""
    longer = np.zeros(shape)
    longer[..., :-1] = np.tile(table[..., :-1], (shape[-1] - 1) // (table.shape[-1] - 1))
    return longer
