"""Giving a tree the branch lengths of the alignment at hand."""

from collections.abc import Sequence

import numpy as np

from phylocrf.data.region import Region
from phylocrf.data.tree import Tree
from phylocrf.io.genome import Genome
from phylocrf.phylo.fitting import fit_potentials
from phylocrf.phylo.potentials import TreePotentials
from phylocrf.sources.columns import sample_columns


def complete_lengths(tree: Tree, genome: Genome, parts: Sequence[Region]) -> Tree:
    """The tree of the genome's species.

    Unless it has all its lengths, they are fitted to a sample.
    """
    tree = tree.keep(genome.species)
    if not np.isnan(tree.lengths).any():
        return tree
    model = TreePotentials(tree, genome.species, substitution="hky85")
    weights, _ = fit_potentials(model, *sample_columns(genome, parts), prior=0.1, rough=True)
    return tree.with_lengths(model.branch_lengths(weights)[0])
