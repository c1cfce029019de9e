"""Fitting branch lengths and a substitution model to an alignment."""

from phylocrf.data import checks
from phylocrf.data.tree import Tree
from phylocrf.io.files import FilePath
from phylocrf.io.maf.text import read_opening
from phylocrf.io.names import Renames
from phylocrf.io.packed import is_packed
from phylocrf.io.regions import RegionSpec
from phylocrf.io.spool import rereadable
from phylocrf.learning.tree_model import TreeModel, fit_tree_model
from phylocrf.parallel import Workers
from phylocrf.phylo.potentials import MOST_CATEGORIES
from phylocrf.phylo.substitution import FAMILIES
from phylocrf.sources.alignments import Paths, as_paths
from phylocrf.sources.columns import count_columns, count_fasta_columns
from phylocrf.sources.inputs import Inputs, open_tree
from phylocrf.sources.lineage import open_on_tree


def fit_tree(
    *,
    alignment: Paths = None,
    relatives: Paths = None,
    genome: FilePath | None = None,
    tree: FilePath | Tree,
    target: str | None = None,
    substitution: str = "gtr",
    gamma: int = 1,
    regions: RegionSpec = None,
    rename: Renames = None,
    threads: int | None = None,
) -> TreeModel:
    """Fit branch lengths and rates to an alignment by maximum likelihood, on a fixed topology::

        model = phylocrf.fit_tree(alignment="all.maf.gz", tree="topology.nwk", gamma=4)
        model.save("neutral.mod")

    :param alignment: One or more MAF or aligned FASTA files, or a packed store.
    :param relatives: Genomes to align to `genome`, in place of an alignment: FASTA or 2bit files,
        as a list or by their names.
    :param genome: The target's FASTA or 2bit file. `relatives` need it.
    :param tree: The topology, as a file or a :class:`Tree`. Any lengths that it has are not used.
        Leaves that the alignment lacks are dropped.
    :param target: Use only the columns in which this genome has a base. By default it is the
        alignment's first row, but aligned FASTA with no `regions` then gives every column.
    :param substitution: The family of the rates: "jc69", "k80", "hky85" or "gtr".
    :param gamma: How many categories of gamma-distributed rates, from 1 to 16.
    :param regions: The parts of the target to use, such as "chr1,chr2:1000-5000" or a BED file.
    :param rename: New names for species and sequences: a dict, or a file of old and new names.
    :param threads: How many threads read the alignment; by default one for each core.
    :return: The model, with its lengths in substitutions per site.
    :raises InputError: If an argument or a file cannot be used, or if fewer than two of the tree's
        species are in the alignment.
    """
    if isinstance(substitution, str):
        substitution = substitution.lower()
    checks.choice("substitution", substitution, FAMILIES)
    gamma = checks.whole_number("gamma", gamma, 1, MOST_CATEGORIES)
    inputs = Inputs(
        alignment=alignment_files(alignment, target),
        relatives=relatives,
        genome=genome,
        tree=tree,
        target=target,
        regions=regions,
        rename=rename,
        threads=threads,
    )
    inputs.require_alignment()
    if uses_every_column(inputs):
        tree = open_tree(tree, None, inputs.names)
        species, counted = count_fasta_columns(inputs.paths, tree, inputs.names)
    else:
        opened = open_on_tree(inputs)
        tree = opened.tree
        species = opened.genome.species
        with Workers(threads) as workers:
            counted = count_columns(opened.genome, opened.parts, workers)
    return fit_tree_model(tree, species, counted, substitution, gamma)


def alignment_files(alignment: Paths, target: str | None) -> list[FilePath]:
    """With no target the files are looked into before they are read, so pipes are copied."""
    paths = as_paths(alignment)
    if target is None:
        return [rereadable(path) for path in paths]
    checks.instance("target", target, str)
    return paths


def uses_every_column(inputs: Inputs) -> bool:
    """Aligned FASTA has no reference row. To make one of the first would drop the columns where it
    has a gap, which are the fast ones, and so shorten every branch."""
    if inputs.target is not None or inputs.regions is not None or inputs.relatives:
        return False
    return all(not is_packed(path) and read_opening(path).is_fasta for path in inputs.paths)
