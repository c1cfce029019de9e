"""Giving a gene finder RNA-seq that it was never trained with."""

from dataclasses import replace
from typing import Any

from phylocrf.data.evidence import INTRON
from phylocrf.features.junction_reads import JunctionTable
from phylocrf.genefinder.model import Model
from phylocrf.io.genome import Genome
from phylocrf.learning.recipe import Recipe

RNA = "rna"  # the name of that source


def has_junctions(genome: Genome) -> bool:
    return any(
        (track.items.kind == INTRON).any() for track in genome.evidence.get(RNA, {}).values()
    )


def with_junction_features(recipe: Recipe, inverse_temperature: float) -> Recipe:
    """Their tables are in log odds, and a model's scores are larger by its temperature."""
    options: dict[str, Any] = {"source": RNA, "weight": 1 / inverse_temperature}
    recipe = recipe.with_feature("junction_sites", **options)
    return recipe.with_feature("junction_introns", **options) if recipe.scores_segments else recipe


def reading_junctions(model: Model) -> Model:
    """The same model, whose first pass also has those features, untrained."""
    crf = model.crf
    setting = crf.scorer.setting
    recipe = with_junction_features(model.recipe, crf.first_pass.inverse_temperature)
    added = {
        n: each for n, each in recipe.build(setting).items() if isinstance(each, JunctionTable)
    }
    weights = crf.weights | {name: feature.untrained() for name, feature in added.items()}
    scorer = replace(crf.scorer, features={**crf.scorer.features, **added})
    return replace(model, recipe=recipe, crf=replace(crf, scorer=scorer, weights=weights))
