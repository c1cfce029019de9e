"""Leaving out GC-dependent content where a genome's GC content hardly varies."""

import numpy as np

from phylocrf.data.alphabet import UNKNOWN, C, G
from phylocrf.genefinder.training.sets import Corpora
from phylocrf.learning.recipe import Recipe

_SAMPLED_GENES = 200  # of each set
_FLANK = 5000
_QUARTILES_APART = 1.35  # standard deviations


def without_needless_gc(recipe: Recipe, corpora: Corpora, adapted: Recipe | None) -> Recipe:
    """There the feature would only cost time and fit noise. An adapted model keeps its choice."""
    limits = {name: options.get("least_spread", 0) for name, options in recipe.features.items()}
    if not any(limits.values()):
        return recipe
    if adapted:
        return recipe.without(*(n for n in limits if limits[n] and n not in adapted.features))
    spread = gc_spread(corpora)
    return recipe.without(*(name for name, limit in limits.items() if spread < limit))


def has_isochores(corpora: Corpora) -> bool:
    return gc_spread(corpora) >= Recipe.load("default").features["gc_content"]["least_spread"]


def gc_spread(corpora: Corpora) -> float:
    """The standard deviation of the GC content round the genes' left ends, from its quartiles."""
    shares = []
    for corpus, _, _ in corpora.sets:
        genes = corpus.reference.used
        for gene in genes[:: -(-len(genes) // _SAMPLED_GENES)]:
            around = gene.region.clip(gene.start, gene.start + 1).widened(_FLANK)
            bases = corpus.genome.target(around)
            shares.append(np.isin(bases, (C, G)).sum() / np.sum(bases < UNKNOWN))
    lower, upper = np.quantile(shares, [0.25, 0.75])
    return float(upper - lower) / _QUARTILES_APART
