"""Settling which genome is the target, and on which tree."""

from dataclasses import replace
from typing import NamedTuple

from phylocrf.data.errors import InputError
from phylocrf.data.region import Region
from phylocrf.data.tree import Tree
from phylocrf.io.genome import Genome
from phylocrf.phylo.joining import join_neighbours
from phylocrf.sources.alignments import UNNAMED_TARGET
from phylocrf.sources.columns import sample_columns
from phylocrf.sources.inputs import Inputs, open_tree


class Lineage(NamedTuple):
    target: str
    tree: Tree


class OnTree(NamedTuple):
    """A genome with the tree of its species."""

    genome: Genome
    tree: Tree
    regions: list[Region] | None  # those that were asked for

    @property
    def parts(self) -> list[Region]:
        return self.genome.known_parts(self.regions)


def open_lineage(inputs: Inputs, inherited: Lineage | None = None) -> Lineage:
    """The target, and the tree of it and the informants that are wanted.

    `inherited` supplies whichever of the two is not given.
    """
    target = inputs.renamed_target or (inherited.target if inherited else None)
    if not inputs.has_alignment:
        target = target or inputs.names(UNNAMED_TARGET)
        return Lineage(target, Tree.lone(target))
    given = inputs.tree or (inherited.tree if inherited else None)
    if target is None or (given is None and inputs.informants != "none"):
        raise InputError("an alignment needs a tree and the name of the target")
    tree = open_tree(given or Tree.lone(target), target, inputs.names)
    return Lineage(target, tree.keep(inputs.choose_species(tree.species(target))))


def open_on_tree(inputs: Inputs) -> OnTree:
    """Open the species of the tree that was given. The target defaults to the first row's."""
    tree = inputs.open_tree(inputs.renamed_target)
    if tree is None:
        raise InputError("give a tree")
    inputs, target = with_target(inputs, tree)
    regions = inputs.open_regions(target)
    genome = inputs.open_genome(inputs.choose_species(tree.species(target)), regions)
    return OnTree(genome, tree, regions)


def open_with_any_tree(inputs: Inputs) -> OnTree:
    """Without a tree, take the one in the MAF's header, and failing that estimate one."""
    if not inputs.has_alignment:
        target, tree = open_lineage(inputs)
        regions = inputs.open_regions(target)
        return OnTree(inputs.open_genome([target], regions), tree, regions)
    if inputs.tree is None:
        inputs = inputs.rereadable()
        inputs = replace(inputs, tree=inputs.stored_tree())
    if inputs.tree is not None:
        return open_on_tree(inputs)

    inputs, target = with_target(inputs, None)
    regions = inputs.open_regions(target)
    genome = inputs.open_genome(target, regions)
    genome = genome.with_species(inputs.choose_species(genome.species))
    tree = join_neighbours(genome.species, *sample_columns(genome, genome.known_parts(regions)))
    return OnTree(genome, tree, regions)


def with_target(inputs: Inputs, tree: Tree | None) -> tuple[Inputs, str]:
    """The target that was named, or else the first row's, and inputs that can still be read."""
    if inputs.renamed_target:
        return inputs, inputs.renamed_target
    inputs = inputs.rereadable()
    return inputs, inputs.default_target(tree)
