"""Applying a gene finder's weights to another target or tree."""

from dataclasses import replace

from phylocrf.features.base import FeatureContext
from phylocrf.genefinder.gene_crf import GeneCRF
from phylocrf.genefinder.shortlist import Shortlist
from phylocrf.learning.recipe import Recipe
from phylocrf.learning.scorer import Nested, Scorer


def transferred(crf: GeneCRF, recipe: Recipe, setting: FeatureContext) -> GeneCRF:
    """The CRF in another setting, without the features whose weights mean nothing there."""
    scorer = Scorer(setting, recipe.build(setting)).only(crf.scorer.features)
    weights = carried_over(crf, scorer)
    moved = replace(crf, scorer=scorer.only(weights), weights=weights)
    return moved if moved.has_second_pass else moved.first_pass


def with_second_pass_of(lender: GeneCRF, crf: GeneCRF, recipe: Recipe) -> GeneCRF:
    """A CRF that has only its first pass, on the lender's tree and with the lender's second."""
    setting = replace(lender.scorer.setting, layout=crf.layout)
    scorer = Scorer(setting, recipe.build(setting))
    lent = carried_over(lender, scorer.only(recipe.second_pass_of(scorer.features)))
    return replace(
        crf,
        scorer=scorer.only({*crf.scorer.features, *lent}),
        weights=crf.weights | lent,
        second_pass=tuple(lent),
        shortlist=Shortlist(crf.inverse_temperature),
    )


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
