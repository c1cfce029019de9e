"""Applying a gene finder's weights to another target or tree."""

from dataclasses import replace

from phylocrf.features.base import FeatureContext
from phylocrf.genefinder.gene_crf import GeneCRF
from phylocrf.learning.recipe import Recipe
from phylocrf.learning.scorer import Nested, Scorer


def transferred(crf: GeneCRF, recipe: Recipe, setting: FeatureContext) -> GeneCRF:
    """The CRF in another setting, without the features whose weights mean nothing there."""
    scorer = Scorer(setting, recipe.build(setting)).only(crf.scorer.features)
    weights = carried_over(crf, scorer)
    moved = replace(crf, scorer=scorer.only(weights), weights=weights)
    return moved if moved.has_second_pass else moved.first_pass


def carried_over(crf: GeneCRF, scorer: Scorer) -> Nested:
    """The weights of a CRF that keep their meaning for the like-named features of a scorer."""
    old = crf.scorer.setting
    is_same_tree = old.tree.has_shape_of(scorer.setting.tree)
    is_same_target = old.target == scorer.setting.target
    carried = {}
    for name, feature in scorer.features.items():
        if name not in crf.scorer.features:
            continue
        if (feature.fits_one_tree and not is_same_tree) or (
            feature.fits_one_target and not (is_same_tree and is_same_target)
        ):
            continue
        parameters = scorer.parameters[name]
        weights = dict(crf.weights[name])
        if not (is_same_tree and is_same_target):
            weights |= {key: parameters[key].start for key in feature.tree_weights}
        shapes = {key: parameter.start.shape for key, parameter in parameters.items()}
        if shapes == {key: array.shape for key, array in weights.items()}:
            carried[name] = weights
    return carried
