"""Branch lengths in substitutions per site, whatever unit a user's tree is in."""

from collections.abc import Sequence

import numpy as np

from phylocrf.data.region import Region
from phylocrf.data.tree import Tree
from phylocrf.io.genome import Genome
from phylocrf.phylo.fitting import fit_potentials
from phylocrf.phylo.potentials import TreePotentials
from phylocrf.progress import log
from phylocrf.sources.columns import sample_columns

# In substitutions per site, the longest branch of a tree that tells anything lies in this range.
_LEAST_LONGEST_BRANCH = 0.001
_MOST_LONGEST_BRANCH = 5.0


def complete_lengths(
    tree: Tree, genome: Genome, parts: Sequence[Region], fitted: Tree | None = None
) -> Tree:
    """The tree of the genome's species, with lengths that are fitted to a sample of its columns.

    The lengths that `tree` came with are not used, since they may be years or percentages.
    `fitted` is the tree of an existing model. If it has the same shape it is returned, so that the
    model's weights keep their meaning.
    """
    topology = tree.keep(genome.species).without_lengths()
    if fitted and fitted.has_shape_of(topology):
        return fitted
    if len(topology) == 1:
        return topology
    potentials = TreePotentials(topology, genome.species, substitution="hky85")
    sample = sample_columns(genome, parts)
    fit = fit_potentials(potentials, sample.columns, sample.counts, prior=0.1, rough=True)
    return topology.with_lengths(potentials.branch_lengths(fit.weights)[0])


def in_substitutions(tree: Tree, like: Tree) -> Tree:
    """The tree in substitutions per site, where there is no alignment to fit it to.

    Lengths that cannot be in that unit are multiplied by the power of ten that brings the longest
    branch nearest to that of `like`.
    """
    longest = tree.lengths[:-1].max(initial=0)
    wanted = like.lengths[:-1].max(initial=0)
    if not (longest > 0 and wanted > 0) or _LEAST_LONGEST_BRANCH <= longest <= _MOST_LONGEST_BRANCH:
        return tree
    factor = 10.0 ** round(np.log10(wanted) - np.log10(longest))
    log.warning(
        "The tree's longest branch is %g, which cannot be in substitutions per site:"
        " its lengths are multiplied by %g",
        longest,
        factor,
    )
    return tree.with_lengths(tree.lengths * factor)
