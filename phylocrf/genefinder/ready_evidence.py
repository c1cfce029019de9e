"""The sources that a gene finder reads with no training: RNA-seq and proteins."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phylocrf.data.evidence import CODING, EXON, INTRON, PROTEINS, RNA, START, STOP
from phylocrf.features.base import REGISTRY
from phylocrf.genefinder.model import Model
from phylocrf.io.genome import Genome
from phylocrf.learning.context import all_intervals, with_sources
from phylocrf.learning.recipe import Recipe

_BEFORE_TRAINING = 0.5  # as an inverse temperature; training moves each table's weight


class ReadySource(NamedTuple):
    features: tuple[str, ...]
    kinds: tuple[int, ...]  # of interval; it must have one of these
    description: str  # of those
    learnt_features: tuple[str, ...] = ()  # that are worth adding only to be trained


READY_SOURCES = {
    RNA: ReadySource(
        ("junction_sites", "junction_introns"), (INTRON,), "splice junctions", ("junction_context",)
    ),
    PROTEINS: ReadySource(
        ("protein_sites", "protein_introns"),
        (CODING, EXON, INTRON),
        "hits of proteins",
    ),
}


def ready_sources(genome: Genome) -> list[str]:
    """Those that a genome has, with the kinds of interval that their features read."""
    return [
        name
        for name, source in READY_SOURCES.items()
        if any(
            kind in track.items.kind
            for track in genome.evidence.get(name, {}).values()
            for kind in source.kinds
        )
    ]


def with_ready_features(
    recipe: Recipe, sources: Collection[str], inverse_temperature: float
) -> Recipe:
    """Their tables are in log odds, and a model's scores are larger by its temperature.

    A source that the recipe reads already is left as it is.
    """
    for source in [source for source in sources if not recipe.reads(source)]:
        for name in READY_SOURCES[source].features:
            if recipe.scores_segments or not REGISTRY[name].needs_lengths:
                recipe = recipe.with_feature(name, source=source, weight=1 / inverse_temperature)
    return recipe


def with_features_to_train(recipe: Recipe, genomes: Sequence[Genome]) -> Recipe:
    """Those of every source that is given, and of no other.

    A ready source that has further kinds of interval, such as coverage, gets the general features
    as well.
    """
    for genome in genomes:
        for name in [name for name in ready_sources(genome) if not recipe.reads(name)]:
            source = READY_SOURCES[name]
            items = all_intervals(genome, name)
            general = replace(recipe, features={}).with_source(name, items).features
            recipe = with_ready_features(recipe, [name], _BEFORE_TRAINING)
            for feature in source.learnt_features:
                recipe = recipe.with_feature(feature, source=name)
            if not np.isin(items.kind, (*source.kinds, START, STOP)).all():
                recipe = replace(recipe, features={**recipe.features, **general})
    return with_sources(recipe, genomes)


def reading(model: Model, sources: Collection[str]) -> Model:
    """The same model, whose first pass also has the features of some sources, untrained."""
    crf = model.crf
    recipe = with_ready_features(model.recipe, sources, crf.first_pass.inverse_temperature)
    if recipe is model.recipe:
        return model
    built = recipe.build(crf.scorer.setting)
    added = {name: built[name] for name in recipe.features if name not in model.recipe.features}
    weights = crf.weights | {
        name: {key: parameter.start for key, parameter in feature.parameters().items()}
        for name, feature in added.items()
    }
    scorer = replace(crf.scorer, features={**crf.scorer.features, **added})
    return replace(model, recipe=recipe, crf=replace(crf, scorer=scorer, weights=weights))
