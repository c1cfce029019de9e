"""Scoring conservation along a genome."""

from dataclasses import replace
from typing import Any

from phylocrf.data import checks
from phylocrf.data.errors import InputError
from phylocrf.data.tree import Tree
from phylocrf.io.files import FilePath
from phylocrf.io.names import Renames
from phylocrf.io.regions import RegionSpec
from phylocrf.learning.tree_model import TreeModel, fit_tree_model
from phylocrf.parallel import Workers
from phylocrf.segmenter.conservation import Conservation, ConservationHmm, SwitchChances
from phylocrf.sources.alignments import Paths
from phylocrf.sources.columns import count_columns
from phylocrf.sources.inputs import Inputs
from phylocrf.sources.lineage import open_on_tree
from phylocrf.verbs.fit_tree import alignment_files, fit_tree, uses_every_column


def conservation(
    *,
    alignment: Paths = None,
    relatives: Paths = None,
    genome: FilePath | None = None,
    neutral: TreeModel | FilePath | None = None,
    conserved: TreeModel | FilePath | None = None,
    tree: FilePath | Tree | None = None,
    target: str | None = None,
    rho: float = 0.3,
    target_coverage: float = 0.3,
    expected_length: float = 45,
    transitions: tuple[float, float] | None = None,
    regions: RegionSpec = None,
    rename: Renames = None,
    threads: int | None = None,
    scheduler: str | None = None,
) -> Conservation:
    """Score conservation with the two-state phylo-HMM of phastCons::

        scores = phylocrf.conservation(alignment="all.maf.gz", neutral="neutral.mod")
        scores.write("scores.wig", elements="conserved.bed")

    As in phastCons, each state has a single rate: a model's gamma rates are not used.

    :param alignment: One or more MAF or aligned FASTA files, or a packed store.
    :param relatives: Genomes to align to `genome`, in place of an alignment: FASTA or 2bit files,
        as a list or by their names.
    :param genome: The target's FASTA or 2bit file. `relatives` need it.
    :param neutral: The model of unconserved sequence: a :class:`TreeModel` or a `.mod` file.
    :param conserved: The model of conserved sequence, on the same species. By default it is the
        neutral one with its branches scaled by `rho`.
    :param tree: Instead of `neutral`: a topology on which :func:`fit_tree` fits a GTR model.
    :param target: The genome to score; by default the alignment's first row.
    :param rho: How long the branches are in conserved sequence, relative to the neutral ones.
    :param target_coverage: The expected share of conserved bases, between 0 and 1.
    :param expected_length: The expected length of a conserved element, above 1.
    :param transitions: (mu, nu), the chances at each base of leaving and of entering an element.
        They take the place of `target_coverage` and `expected_length`.
    :param regions: The parts of the target to score, such as "chr1,chr2:1000-5000" or a BED file.
    :param rename: New names for species and sequences: a dict, or a file of old and new names.
    :param threads: How many threads to use; by default one for each core.
    :param scheduler: The address of a Dask cluster to run on. It needs a packed store.
    :return: An object that computes posteriors and elements as they are read or written.
    :raises InputError: If an argument or a file cannot be used, or unless exactly one of `neutral`
        and `tree` is given.
    """
    if (neutral is None) == (tree is None):
        raise InputError("give either a neutral model (.mod) or a tree to fit one on")
    if checks.real_number("rho", rho) <= 0:
        raise checks.refuse("rho", "positive", rho)
    chances = _transitions(transitions, target_coverage, expected_length)
    inputs = Inputs(
        alignment=alignment_files(alignment, target),
        relatives=relatives,
        genome=genome,
        tree=tree,
        target=target,
        regions=regions,
        rename=rename,
        threads=threads,
        scheduler=scheduler,
    )
    inputs.require_alignment()
    neutral_model = None if neutral is None else TreeModel.load(neutral, inputs.rename)
    conserved_model = None if conserved is None else TreeModel.load(conserved, inputs.rename)

    opened = open_on_tree(replace(inputs, tree=neutral_model.tree) if neutral_model else inputs)
    aligned, tree, _ = opened
    parts = opened.parts
    if neutral_model is None and uses_every_column(inputs):
        neutral_model = fit_tree(alignment=inputs.paths, tree=tree, rename=inputs.rename)
    elif neutral_model is None:
        with Workers(threads) as workers:
            counted = count_columns(aligned, parts, workers)
        neutral_model = fit_tree_model(tree, aligned.species, counted, substitution="gtr", gamma=1)
    if conserved_model is None:
        conserved_model = neutral_model.scaled(rho)
    elif conserved_model.tree.leaves.keys() != tree.leaves.keys():
        raise InputError("the conserved and the neutral model have different species")

    hmm = ConservationHmm.of(neutral_model, conserved_model, chances, aligned.species)
    return Conservation(aligned, parts, hmm, inputs)


def _transitions(transitions: Any, target_coverage: Any, expected_length: Any) -> SwitchChances:
    coverage = _chance("target_coverage", target_coverage)
    length = checks.real_number("expected_length", expected_length)
    if length <= 1:
        raise checks.refuse("expected_length", "above 1", expected_length)
    if transitions is None:
        enter = coverage / (1 - coverage) / length
        if not 0 < enter < 1:
            raise InputError(f"elements of {length:g} bases cannot cover a share of {coverage:g}")
        return SwitchChances(leave=1 / length, enter=enter)
    try:
        leave, enter = transitions
    except TypeError, ValueError:
        raise checks.refuse("transitions", "two probabilities, mu and nu", transitions) from None
    return SwitchChances(_chance("mu in transitions", leave), _chance("nu in transitions", enter))


def _chance(name: str, value: Any) -> float:
    if not 0 < checks.real_number(name, value) < 1:
        raise checks.refuse(name, "above 0 and below 1", value)
    return float(value)
