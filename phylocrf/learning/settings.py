"""Fitting a model's tree, clades and evidence features to the data at hand."""

from collections.abc import Sequence

from phylocrf.data.errors import some_of
from phylocrf.data.evidence import Evidence
from phylocrf.data.layout import Layout
from phylocrf.data.region import Region
from phylocrf.data.tree import Tree
from phylocrf.features.base import Setting
from phylocrf.io.genome import Genome
from phylocrf.learning.branch_lengths import complete_lengths
from phylocrf.learning.recipe import Recipe
from phylocrf.phylo.clades import group_informants, match_groups
from phylocrf.progress import log


def make_setting(
    layout: Layout,
    tree: Tree,
    genome: Genome,
    parts: Sequence[Region],
    clades: int,
    like: Setting | None = None,
) -> Setting:
    """With `like`, the clades are matched to that setting's, so that its weights carry over."""
    target = genome.species[0]
    tree = complete_lengths(tree, genome, parts, fitted=like.tree if like else None)
    if like and like.groups and len(tree) > 1:
        return Setting(
            layout, tree, target, match_groups(tree, target, like.tree, like.target, like.groups)
        )
    return Setting(layout, tree, target, group_informants(tree, target, clades))


def with_sources(recipe: Recipe, genome: Genome) -> Recipe:
    """Add features for the sources of evidence that are given, and drop those of any that
    is not."""
    for name, tracks in genome.evidence.items():
        recipe = recipe.with_source(name, Evidence.join([track.items for track in tracks.values()]))
    absent = [
        n
        for n, own in recipe.features.items()
        if own.get("source", "") not in ("", *genome.evidence)
    ]
    if absent:
        log.warning("Left out, since their evidence is not given: %s", some_of(absent))
    return recipe.without(*absent)
