"""Training the small model whose tables the site filter runs on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phylocrf.data.grammar import Frame, Grammar
from phylocrf.data.tree import Tree
from phylocrf.features.base import FeatureContext
from phylocrf.genefinder.gene_crf import GeneCRF
from phylocrf.genefinder.junctions import junctions_of
from phylocrf.genefinder.site_filter.filter import (
    SIGNAL_KMER,
    WINDOW,
    FilterTables,
    SiteFilter,
    first_offset,
)
from phylocrf.genefinder.site_filter.sweep import KMER
from phylocrf.genefinder.training.corpus import Corpus
from phylocrf.genefinder.training.pooled_examples import PooledExamples
from phylocrf.genefinder.training.sets import Corpora
from phylocrf.learning.examples import Example
from phylocrf.learning.fitting import Run, fit_weights
from phylocrf.learning.recipe import Recipe
from phylocrf.learning.schedule import Schedule
from phylocrf.learning.scorer import Scorer

_MARGIN = 6.3  # in natural log odds
_SPLICE_LOSS = 0.002  # of the true splice sites that the small model would find
_MOST_PIECES = 250  # enough for so small a model
_CHECKED_PIECES = 120
_LONGEST_INTRON_BOUND = 120


def train_site_filter(corpora: Corpora, run: Run, counted_only: bool = False) -> SiteFilter:
    recipe = small_recipe(corpora.grammar, weight=1.0 if counted_only else 0.5)
    alone = corpora.alone
    scale = corpora.intron_scale
    crfs = [small_crf(each.corpus, corpora.grammar, recipe, scale) for each in alone.sets]
    crf = crfs[alone.sets.index(alone.main)]
    pieces = [each.corpus.sample(_MOST_PIECES) for each in alone.sets]
    pooled = PooledExamples.make(alone, crf.scorer, crfs, pieces, run.workers)
    examples = pooled.examples
    weights = pooled.count()
    if not counted_only:
        weights = fit_weights(
            pooled.scorer, recipe, examples, weights, run, "Training the site filter"
        )
    crf = replace(crf, weights=weights)
    least_signals = _least_signals(replace(crf, scorer=pooled.scorer), examples)

    # Counted scores are overconfident, and so are those trained on few genes.
    margin = _MARGIN * (1.5 if counted_only else 1) + min(_flattery(corpora.gene_count), 6)
    return SiteFilter(crf.layout, filter_tables(crf, least_signals), margin)


def small_recipe(grammar: Grammar, weight: float) -> Recipe:
    """`weight` is that of the counted tables."""
    windows = {s.name: [first_offset(s), first_offset(s) + WINDOW] for s in grammar.signals}
    return Recipe(
        training=Schedule(epochs=1, least_steps=120, batch=2, rate=0.2),
        features={
            "transitions": {},
            "lengths": {},
            "kmers": {"k": KMER, "counted_k": 5, "weight": weight},
            "signals": {"k": SIGNAL_KMER, "windows": windows, "weight": weight},
        },
    )


def small_crf(
    corpus: Corpus, grammar: Grammar, recipe: Recipe, intron_scale: float = 1.0
) -> GeneCRF:
    """It has no weights yet. Only its short introns have a length model."""
    bounds = {
        state.role: max(min(state.bound, _LONGEST_INTRON_BOUND), state.shortest)
        for state in grammar.introns
    }
    grammar = grammar.without_lengths().with_lengths(bounds=bounds)
    target = corpus.genome.species[0]
    setting = FeatureContext(
        junctions_of(grammar).layout, Tree.lone(target), target, intron_scale=intron_scale
    )
    return GeneCRF(Scorer(setting, recipe.build(setting)), weights={})


def filter_tables(crf: GeneCRF, least_signal: np.ndarray) -> FilterTables:
    layout = crf.layout
    grammar = crf.grammar
    transitions = crf.tables["transitions"]["table"] + crf.tables["lengths"]["stay"]
    lengths = crf.tables["lengths"]["table"]

    # Staying in a state is paid at each position, as its content is.
    stays = np.zeros(len(layout.classes))
    for state in layout.scored_states:
        stays[layout.content_class(state) :] = transitions[layout.stay(state)]
    content = crf.tables["kmers"]["table"][0].T + (stays[1:] - stays[0])

    duration = np.zeros((len(grammar.states), lengths.shape[1]))
    for state in grammar.introns:
        row = duration[grammar.state_numbers[state.name]]
        row[:] = lengths[layout.tail_type(state)]
        row[1 : state.shortest] = -np.inf

    by_site = np.full((len(grammar.kinds), 3), -np.inf)
    for kind, signal in enumerate(grammar.kinds):
        opened = grammar.state(signal.to_state)
        # A state with no length model pays the same for every length, as it is entered.
        entry = 0 if opened.frame is Frame.HELD else lengths[layout.tail_type(opened), 0]
        phases = grammar.phases[kind]
        by_site[kind, :phases] = transitions[layout.signal_transitions(kind)][:phases] + entry

    signal_table = crf.tables["signals"]["table"][0, :, :-1]
    signals = signal_table.reshape(len(grammar.signals), WINDOW, -1)
    tables = (content, signals, least_signal, by_site, duration)
    return FilterTables(*(table.astype(np.float32) for table in tables))


def _least_signals(crf: GeneCRF, examples: Sequence[Example]) -> np.ndarray:
    """For each kind of splice site, a score that nearly all the true ones exceed."""

    def true_sites(example: Example) -> np.ndarray:
        prepared, labels, _ = example
        potentials = crf.potentials(prepared)
        kinds = np.concatenate([inputs["signals"].kind for inputs in prepared.inputs])
        _, marginals = labels.free.marginals(potentials)
        return np.array([kinds, potentials.boundary, marginals.boundary])[:, labels.boundaries > 0]

    checked = range(0, len(examples), -(-len(examples) // _CHECKED_PIECES))
    kinds, scores, posteriors = np.hstack([true_sites(examples[number]) for number in checked])
    least = np.full(len(crf.grammar.kinds), -np.inf)
    for kind in np.flatnonzero(crf.grammar.is_splice_site):
        if (of_kind := kinds == kind).any():
            weights = posteriors[of_kind] + 1e-9
            low = np.quantile(scores[of_kind], _SPLICE_LOSS, method="inverted_cdf", weights=weights)
            least[kind] = low - _flattery(of_kind.sum())
    return least


def _flattery(examples: int) -> float:
    """By about this many log units, a model scores so few of its own examples too highly."""
    return 60 / np.sqrt(examples)
