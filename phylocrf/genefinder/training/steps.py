"""The steps that turn a corpus into a gene finder."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from phylocrf.data.alphabet import UNKNOWN
from phylocrf.data.grammar import Grammar
from phylocrf.data.layout import DONT_CARE
from phylocrf.data.tree import Tree
from phylocrf.data.window import Window
from phylocrf.features.base import FeatureContext
from phylocrf.genefinder.gene_crf import GeneCRF
from phylocrf.genefinder.junctions import junctions_of
from phylocrf.genefinder.model import Model
from phylocrf.genefinder.site_filter.filter import SiteFilter
from phylocrf.genefinder.training.calibration import calibrate
from phylocrf.genefinder.training.corpus import Corpus
from phylocrf.genefinder.training.examples import make_example
from phylocrf.genefinder.training.site_filter import train_site_filter
from phylocrf.learning.context import make_context, with_sources
from phylocrf.learning.examples import ExampleCache
from phylocrf.learning.fitting import Run, count_weights, fit_weights
from phylocrf.learning.recipe import Recipe
from phylocrf.learning.schedule import GENERATIVE
from phylocrf.learning.scorer import Nested, Scorer
from phylocrf.learning.simulation_parameters import (
    SIGNAL_OFFSETS,
    SimulationParameters,
    estimate_simulation_parameters,
)

_GENES_WORTH_A_MODEL = 1000  # when adapting, the old model counts as much as this many genes
_SIMULATION_PIECES = 60


def fit_gene_model(
    corpus: Corpus,
    tree: Tree,
    recipe: Recipe,
    run: Run,
    *,
    base: Model | None = None,
    site_filter: SiteFilter | None = None,
    like: FeatureContext | None = None,
) -> Model:
    """With `base`, its weights are the start and the centre of the prior.

    `site_filter` saves training one, where that has been done on the same corpus, and `like`
    saves fitting the tree again.
    """
    recipe = with_sources(recipe, corpus.genome)
    layout = junctions_of(_choose_grammar(corpus, recipe, base)).layout
    like = base.setting if base else like
    setting = make_context(layout, tree, corpus.genome, corpus.parts, recipe.clades, like)
    scorer = Scorer(setting, recipe.build(setting))
    inherited = _inherit(base, scorer, recipe) if base else {}
    fresh = [name for name in scorer.features if name not in inherited]

    # If only evidence is new, the rest of the model is left exactly as it was.
    adds_evidence = (
        base is not None
        and (base.target, base.recipe.site_filter) == (setting.target, recipe.site_filter)
        and bool(fresh)
        and all(scorer.features[name].source in corpus.genome.evidence for name in fresh)
    )
    trained = recipe
    if base and adds_evidence:
        site_filter = base.crf.site_filter
        trained = replace(recipe, trained=tuple(f"{name}.*" for name in fresh))
    elif recipe.site_filter:
        is_counted = recipe.training.objective == GENERATIVE
        site_filter = site_filter or train_site_filter(corpus, run, counted_only=is_counted)
        site_filter = _blend(site_filter, base, corpus)
    crf = GeneCRF(scorer, weights={}, site_filter=site_filter if recipe.site_filter else None)

    make = partial(make_example, crf, corpus.genome.with_species(setting.species))
    examples = ExampleCache(make, corpus.pieces).filled(run.workers)
    start = count_weights(scorer, examples, corpus.label_counts, inherited)
    crf = replace(crf, weights=fit_weights(scorer, trained, examples, start, run))
    if base and adds_evidence:
        inverse_temperature = base.crf.inverse_temperature
    else:
        inverse_temperature = calibrate(crf, examples, _share_of_base(corpus) if base else 0)
    return Model(
        recipe=recipe,
        crf=replace(crf, inverse_temperature=inverse_temperature),
        simulation=_simulation_parameters(corpus, setting),
        provenance=corpus.provenance,
        long_gene=max(corpus.long_gene, base.long_gene if base else 0),
    )


def _choose_grammar(corpus: Corpus, recipe: Recipe, base: Model | None) -> Grammar:
    grammar = corpus.grammar
    if base:
        # The inherited tables of lengths must keep their shapes.
        old = {state.role: state for state in base.crf.grammar.states}
        shared = [state for state in grammar.states if state.role in old]
        grammar = grammar.with_lengths(
            shortest={
                state.role: min(state.shortest, old[state.role].shortest) for state in shared
            },
            bounds={state.role: old[state.role].bound for state in shared},
        )
    return grammar if recipe.scores_segments else grammar.without_lengths()


def _has_same_sites(first: Grammar, second: Grammar) -> bool:
    return [kind.name for kind in first.kinds] == [kind.name for kind in second.kinds]


def _blend(site_filter: SiteFilter, base: Model | None, corpus: Corpus) -> SiteFilter:
    if not (base and base.crf.site_filter and _has_same_sites(base.crf.grammar, corpus.grammar)):
        return site_filter
    return site_filter.blend(base.crf.site_filter, _share_of_base(corpus))


def _share_of_base(corpus: Corpus) -> float:
    """How much of an adapted model is owed to the one that it started from."""
    return 1 / (1 + len(corpus.reference.parses) / _GENES_WORTH_A_MODEL)


def _inherit(base: Model, scorer: Scorer, recipe: Recipe) -> Nested:
    """The weights of those features that mean the same in the new model."""
    setting = scorer.setting
    same_tree = base.tree.names == setting.tree.names and base.target == setting.target
    inherited = {}
    for name, feature in scorer.features.items():
        weights = base.crf.weights.get(name)
        if weights is None or recipe.features[name] != base.recipe.features[name]:
            continue
        shapes = {key: parameter.start.shape for key, parameter in scorer.parameters[name].items()}
        has_shapes = shapes == {key: array.shape for key, array in weights.items()}
        if has_shapes and (same_tree or not feature.fits_one_tree):
            inherited[name] = weights
    return inherited


def _simulation_parameters(corpus: Corpus, setting: FeatureContext) -> SimulationParameters:
    """Only the plus strand's genes are read."""
    layout = setting.gene_layout
    genome = corpus.genome.with_species(setting.species)
    offsets = np.arange(len(SIGNAL_OFFSETS))
    counts = np.full((len(layout.grammar.signals), len(offsets), UNKNOWN + 1), 0.2)

    def labelled() -> Iterator[tuple[Window, np.ndarray]]:
        for piece in corpus.sample(_SIMULATION_PIECES):
            window = genome.joined_window(piece.regions)
            position, kind, _ = piece.sites()[0].T
            bases = np.minimum(window.target[position[:, None] + SIGNAL_OFFSETS], UNKNOWN)
            np.add.at(counts, (kind[:, None], offsets, bases), 1)
            classes = piece.classes(window.target, layout)
            yield window, np.where(classes > layout.per_strand, DONT_CARE, classes)

    parameters = estimate_simulation_parameters(setting, labelled(), corpus.label_counts)
    known = counts[..., :UNKNOWN]
    return parameters._replace(signals=known / known.sum(axis=2, keepdims=True))
