"""The steps that turn a corpus into a gene finder."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from phylocrf.data.alphabet import UNKNOWN
from phylocrf.data.grammar import Grammar
from phylocrf.data.layout import DONT_CARE, GeneLayout
from phylocrf.data.window import Window
from phylocrf.features.base import INFORMANTS, FeatureContext
from phylocrf.genefinder.gene_crf import GeneCRF
from phylocrf.genefinder.junctions import junctions_of
from phylocrf.genefinder.model import Model
from phylocrf.genefinder.ready_evidence import with_features_to_train
from phylocrf.genefinder.site_filter.filter import SiteFilter
from phylocrf.genefinder.training.corpus import Corpus
from phylocrf.genefinder.training.isochores import without_needless_gc
from phylocrf.genefinder.training.passes import Passes
from phylocrf.genefinder.training.sets import Corpora, WeightedCorpus
from phylocrf.genefinder.training.site_filter import train_site_filter
from phylocrf.genefinder.transfer import carried_over
from phylocrf.learning.context import make_context
from phylocrf.learning.fitting import Run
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
    corpora: Corpora,
    recipe: Recipe,
    run: Run,
    *,
    base: Model | None = None,
    site_filter: SiteFilter | None = None,
    like: FeatureContext | None = None,
) -> Model:
    """With `base`, its weights are the start and the centre of the prior.

    `site_filter` saves training one, where that has been done on the same genes, and `like`
    saves fitting the tree again.
    """
    recipe = with_features_to_train(recipe, [each.corpus.genome for each in corpora.sets])
    recipe = without_needless_gc(recipe, corpora, base.recipe if base else None)
    layout = junctions_of(_choose_grammar(corpora, recipe, base)).layout
    settings = _settings(corpora, layout, recipe, base.setting if base else like)
    setting = settings[corpora.sets.index(corpora.main)]
    scorer = Scorer(setting, recipe.build(setting))
    if base:
        inherited = inherited_weights(base, scorer, recipe)
        passes = Passes(corpora, settings, recipe, run, inherited, _share_of_base(corpora))
        crf = _adapt(base, scorer, passes)
    else:
        passes = Passes(corpora, settings, recipe, run)
        crf = passes.both(scorer, site_filter or new_filter(corpora, recipe, run))
    return Model(
        recipe=recipe,
        crf=crf,
        simulation=simulation_parameters(corpora.main.corpus, setting),
        provenance=corpora.provenance,
        long_gene=max(corpora.long_gene, base.long_gene if base else 0),
        utrs=base.utrs if base else None,
    )


def new_filter(corpora: Corpora, recipe: Recipe, run: Run) -> SiteFilter | None:
    if not recipe.site_filter:
        return None
    is_counted = recipe.training.objective == GENERATIVE
    return train_site_filter(corpora, run, counted_only=is_counted)


def _adapt(base: Model, scorer: Scorer, passes: Passes) -> GeneCRF:
    """What need not change is left exactly as it was."""
    recipe = passes.recipe
    fresh = [name for name in scorer.features if name not in passes.inherited]
    second_pass = recipe.second_pass_of(scorer.features)
    first_scorer = passes.first_scorer(scorer)
    is_same_target = base.target == scorer.setting.target
    is_like_base = is_same_target and base.recipe.site_filter == recipe.site_filter

    only_evidence_is_new = bool(fresh) and all(
        scorer.features[name].source not in ("", INFORMANTS) and name not in second_pass
        for name in fresh
    )
    if is_like_base and only_evidence_is_new:
        of_evidence = replace(recipe, trained=tuple(f"{name}.*" for name in fresh))
        first = replace(passes, recipe=of_evidence).first(first_scorer, base.crf.site_filter)
        crf = replace(base.crf, scorer=scorer, weights=passes.inherited | first.weights)
        return crf if crf.has_second_pass else crf.first_pass

    first_may_change = any(
        name in fresh or recipe.trains(name, key)
        for name, parameters in first_scorer.parameters.items()
        for key in parameters
    )
    if is_like_base and not first_may_change:
        weights = {name: passes.inherited[name] for name in first_scorer.features}
        first = replace(base.crf.first_pass, scorer=first_scorer, weights=weights)
        return passes.after(first, scorer, widenings=(0,))
    site_filter = new_filter(passes.corpora, recipe, passes.run)
    return passes.both(scorer, site_filter and _blend(site_filter, base, passes.corpora))


def _settings(
    corpora: Corpora, layout: GeneLayout, recipe: Recipe, like: FeatureContext | None
) -> list[FeatureContext]:
    """One for each set. The clades of all are matched to those of the main one."""

    def setting_of(member: WeightedCorpus, like: FeatureContext | None) -> FeatureContext:
        corpus, tree, _ = member
        setting = make_context(layout, tree, corpus.genome, corpus.parts, recipe.clades, like)
        return replace(setting, intron_scale=corpora.intron_scale)

    main = setting_of(corpora.main, like)
    return [main if each is corpora.main else setting_of(each, main) for each in corpora.sets]


def _choose_grammar(corpora: Corpora, recipe: Recipe, base: Model | None) -> Grammar:
    grammar = corpora.grammar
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


def _blend(site_filter: SiteFilter, base: Model | None, corpora: Corpora) -> SiteFilter:
    if not (base and base.crf.site_filter and _has_same_sites(base.crf.grammar, corpora.grammar)):
        return site_filter
    return site_filter.blend(base.crf.site_filter, _share_of_base(corpora))


def _share_of_base(corpora: Corpora) -> float:
    """How much of an adapted model is owed to the one that it started from."""
    return 1 / (1 + corpora.gene_count / _GENES_WORTH_A_MODEL)


def inherited_weights(base: Model, scorer: Scorer, recipe: Recipe) -> Nested:
    """The weights of those features that mean the same in the new model."""
    return {
        name: weights
        for name, weights in carried_over(base.crf, scorer).items()
        if recipe.features.get(name) == base.recipe.features.get(name)
    }


def simulation_parameters(corpus: Corpus, setting: FeatureContext) -> SimulationParameters:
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
