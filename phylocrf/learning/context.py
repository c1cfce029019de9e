"""Fitting a model's tree, clades and evidence features to the data at hand."""

from collections.abc import Sequence

from phylocrf.data.errors import InputError, some_of
from phylocrf.data.evidence import Evidence
from phylocrf.data.layout import Layout
from phylocrf.data.region import Region
from phylocrf.data.tree import Tree
from phylocrf.features.base import FeatureContext
from phylocrf.features.evidence import describe_source
from phylocrf.io.genome import Genome
from phylocrf.learning.branch_lengths import complete_lengths
from phylocrf.learning.recipe import Recipe
from phylocrf.phylo.clades import group_informants, match_groups
from phylocrf.progress import log

_FEW_INTERVALS = 100  # so small a file may lack a kind of interval by chance


def make_context(
    layout: Layout,
    tree: Tree,
    genome: Genome,
    parts: Sequence[Region],
    clades: int,
    like: FeatureContext | None = None,
) -> FeatureContext:
    """With `like`, the clades are matched to that context's, so that its weights carry over."""
    target = genome.species[0]
    tree = complete_lengths(tree, genome, parts, fitted=like.tree if like else None)
    if like and like.groups and len(tree) > 1:
        groups = match_groups(tree, target, like.tree, like.target, like.groups)
    else:
        groups = group_informants(tree, target, clades)
    return FeatureContext(layout, tree, target, groups)


def with_sources(recipe: Recipe, genomes: Sequence[Genome]) -> Recipe:
    """Add features for the evidence that is given, and drop those of any that is not."""
    for genome in genomes:
        require_known_kinds(recipe, genome)
        for source in genome.evidence:
            recipe = recipe.with_source(source, all_intervals(genome, source))
    given = [source for genome in genomes for source in genome.evidence]
    absent = [
        name
        for name, options in recipe.features.items()
        if options.get("source", "") not in ("", *given)
    ]
    if absent:
        log.warning("Left out, since their evidence is not given: %s", some_of(absent))
    return recipe.without(*absent)


def require_known_kinds(recipe: Recipe, genome: Genome) -> None:
    """Refuse a source whose intervals mean something else than those that it was trained with.

    The features would not see a new kind, and would take a missing one as speaking against genes.
    """
    for source in genome.evidence:
        readers = [
            options
            for options in recipe.features.values()
            if options.get("source") == source and "kinds" in options
        ]
        if not readers:
            continue
        trained = readers[0]
        items = all_intervals(genome, source)
        given = describe_source(items)
        new = set(given["kinds"]) - {*given["rare"], *trained.get("kinds", ())}
        missing = set(trained.get("kinds", ())) - {*trained.get("rare", ()), *given["kinds"]}
        if new or (missing and len(items.kind) >= _FEW_INTERVALS):
            raise InputError(
                f"the evidence {source} has intervals of the kinds {', '.join(given['kinds'])},"
                f" but the model learnt that source from {', '.join(trained.get('kinds', ()))}."
                " Give the same type of file, or add this one under a new name with `train --from`"
            )


def all_intervals(genome: Genome, source: str) -> Evidence:
    return Evidence.join([track.items for track in genome.evidence[source].values()])
