"""Settling which genome is the target, and on which tree."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from phylocrf.data.errors import AbsentInformantsError, AbsentTargetError, InputError
from phylocrf.data.region import Region
from phylocrf.data.tree import Tree
from phylocrf.io.genome import Genome
from phylocrf.phylo.joining import join_neighbours
from phylocrf.sources.alignments import UNNAMED_TARGET
from phylocrf.sources.columns import sample_columns
from phylocrf.sources.inputs import Inputs, open_tree, other_species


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


def open_lineage(inputs: Inputs) -> Lineage:
    """The target, and the tree of it and the informants that are wanted."""
    target = inputs.renamed_target
    if not inputs.has_alignment:
        target = target or inputs.names(UNNAMED_TARGET)
        return Lineage(target, Tree.lone(target))
    if target is None or (inputs.tree is None and inputs.informants != "none"):
        raise InputError("an alignment needs a tree and the name of the target")
    tree = open_tree(inputs.tree or Tree.lone(target), target, inputs.names)
    return Lineage(target, tree.keep(inputs.choose_species(tree.species(target))))


def open_on_tree(inputs: Inputs) -> OnTree:
    """Open the species of the tree that was given. The target defaults to the first row's."""
    tree = inputs.open_tree(inputs.renamed_target)
    if tree is None:
        raise InputError("give a tree")
    inputs, target = with_target(inputs, tree)
    return _open_species(inputs, Lineage(target, tree))


def _open_species(inputs: Inputs, lineage: Lineage) -> OnTree:
    target, tree = lineage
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


def open_near(inputs: Inputs, known: Lineage, *, mixes: bool = True) -> OnTree:
    """Open inputs on the tree of a model if they are of its species, and otherwise on their own.

    With `mixes`, an alignment that lacks some of those species and has others gets its own tree.
    """
    if not inputs.has_alignment:
        return open_with_any_tree(replace(inputs, usual_target=known.target))
    if inputs.tree is not None:
        tree = open_tree(inputs.tree, inputs.renamed_target, inputs.names)
        usual = known.target if known.target in tree.leaves else None
        inputs, target = with_target(replace(inputs, usual_target=usual), tree)
        return _open_species(inputs, Lineage(target, tree))

    inputs = inputs.rereadable()
    usual = None if known.target in inputs.relative_files else known.target
    named = replace(inputs, usual_target=usual)
    asked = {named.renamed_target, *inputs.relative_files, *(inputs.informant_names() or ())}
    try:
        if named.renamed_target and asked <= known.tree.leaves.keys():
            with suppress(AbsentInformantsError):
                opened = _open_species(named, Lineage(named.renamed_target, known.tree))
                if not (mixes and inputs.informants is None and _has_strangers(opened)):
                    return opened
        return open_with_any_tree(named)
    except AbsentTargetError:
        if inputs.target:
            raise
        return open_with_any_tree(inputs)


def _has_strangers(opened: OnTree) -> bool:
    """Whether other species take the place of some that the tree has."""
    genome, tree, _ = opened
    assert genome.alignment
    is_whole = len(genome.species) == len(tree.leaves)
    return not is_whole and bool(other_species(genome.alignment, genome.species))


def with_target(inputs: Inputs, tree: Tree | None) -> tuple[Inputs, str]:
    """The target that was named, or else the first row's, and inputs that can still be read."""
    if inputs.renamed_target:
        return inputs, inputs.renamed_target
    inputs = inputs.rereadable()
    return inputs, inputs.default_target(tree)
