"""Fitting a model's tree, clades and evidence features to the data at hand."""

from collections.abc import Sequence

import numpy as np

from phylocrf.data.errors import InputError, some_of
from phylocrf.data.evidence import KIND_NAMES, Evidence
from phylocrf.data.layout import Layout
from phylocrf.data.region import Region
from phylocrf.data.tree import Tree
from phylocrf.features.base import Setting
from phylocrf.io.genome import Genome
from phylocrf.learning.branch_lengths import complete_lengths
from phylocrf.learning.recipe import Recipe
from phylocrf.phylo.clades import group_informants, match_groups
from phylocrf.progress import log

_FEW_INTERVALS = 100  # so small a file may lack a kind of interval by chance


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
        groups = match_groups(tree, target, like.tree, like.target, like.groups)
    else:
        groups = group_informants(tree, target, clades)
    return Setting(layout, tree, target, groups)


def with_sources(recipe: Recipe, genome: Genome) -> Recipe:
    """Add features for the evidence that is given, and drop those of any that is not."""
    require_known_kinds(recipe, genome)
    for name, tracks in genome.evidence.items():
        recipe = recipe.with_source(name, Evidence.join([track.items for track in tracks.values()]))
    absent = [
        name
        for name, options in recipe.features.items()
        if options.get("source", "") not in ("", *genome.evidence)
    ]
    if absent:
        log.warning("Left out, since their evidence is not given: %s", some_of(absent))
    return recipe.without(*absent)


def require_known_kinds(recipe: Recipe, genome: Genome) -> None:
    """Refuse a source whose intervals mean something else than those that it was trained with.

    The features would not see a new kind, and would take a missing one as speaking against genes.
    """
    for source, tracks in genome.evidence.items():
        readers = [
            options for options in recipe.features.values() if options.get("source") == source
        ]
        trained = {kind for options in readers for kind in options.get("kinds", ())}
        kinds = (np.unique(track.items.kind) for track in tracks.values())
        given = {KIND_NAMES[kind] for found in kinds for kind in found}
        could_lack_some = sum(len(track.items.kind) for track in tracks.values()) < _FEW_INTERVALS
        if trained and not (given == trained or (given < trained and could_lack_some)):
            raise InputError(
                f"the evidence {source} has intervals of the kinds {some_of(sorted(given), 12)},"
                f" but the model learnt that source from {some_of(sorted(trained), 12)}."
                " Give the same type of file, or add this one under a new name with `train --from`"
            )
