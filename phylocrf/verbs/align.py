"""Aligning relatives to a genome, and keeping the result."""

from pathlib import PurePath

from phylocrf.data import checks
from phylocrf.data.errors import InputError, some_of
from phylocrf.data.tree import Tree
from phylocrf.io.extras import require
from phylocrf.io.files import FilePath, check_outputs
from phylocrf.io.genome import Genome
from phylocrf.io.maf.reader import Maf
from phylocrf.io.named_files import check_genome_name
from phylocrf.io.names import Renames
from phylocrf.io.packed import check_replaceable
from phylocrf.learning.tree_model import fit_tree_model
from phylocrf.phylo.joining import join_neighbours
from phylocrf.sources.aligning.relatives import align_relatives, plan_jobs
from phylocrf.sources.aligning.summary import AlignmentSummary
from phylocrf.sources.aligning.writing import write_maf
from phylocrf.sources.alignments import Paths
from phylocrf.sources.columns import sample_columns
from phylocrf.sources.inputs import Inputs, open_workers
from phylocrf.sources.packing import write_store


def align(
    path: FilePath,
    *,
    genome: FilePath,
    relatives: Paths,
    target: str | None = None,
    rename: Renames = None,
    threads: int | None = None,
    scheduler: str | None = None,
) -> AlignmentSummary:
    """Align related genomes to a target with minimap2, and save the alignment with its tree::

        summary = phylocrf.align("all.maf.gz", genome="mine.fa", relatives=["a.fa", "b.fa"])
        print(summary)

    The output holds the whole target, and any call takes it as `alignment`. It is written whole or
    not at all, and is the same on any number of threads.

    :param path: A packed store if the name ends in `.zarr`, and otherwise a MAF file, which is
        compressed if its suffix says so.
    :param genome: The target's FASTA or 2bit file.
    :param relatives: Their FASTA or 2bit files: a mapping from names to files, or a list in which
        each is named by its file or written as `"NAME=FILE"`.
    :param target: The target's name in the alignment. By default, that of its file.
    :param rename: New names for genomes and the target's sequences, as a mapping or a file of two
        columns.
    :param threads: How many to use. By default, one for each core.
    :param scheduler: The address of a Dask cluster to run on. Every worker must see the genomes'
        files under the same paths.
    :return: Each relative's coverage and identity, and the estimated tree.
    :raises InputError: If an argument or a file cannot be used, or no relative aligns at all.
    :raises PhyloCRFError: If the output cannot be written, or the extra `align` is missing.
    """
    checks.file_path("genome", genome)
    inputs = Inputs(
        genome=genome, relatives=relatives, target=target, rename=rename, threads=threads
    )
    if not inputs.relatives:
        raise InputError("give at least one relative")
    is_store = PurePath(checks.file_path("path", path)).suffix.lower() == ".zarr"
    check_outputs([path], [genome, *inputs.relative_files.values()], folders=is_store)
    if is_store:
        check_replaceable(path)
        require("zarr", "pack")  # before the long work
    target = check_genome_name(inputs.renamed_target or inputs.default_target(None))
    inputs.require_other_names(target)

    fasta = inputs.open_fasta(target)
    assert fasta is not None
    jobs = plan_jobs(fasta)
    with open_workers(threads, scheduler) as workers:
        aligned = align_relatives(fasta, inputs.relative_files, jobs, workers)
    informants = [relative.summary.name for relative in aligned if relative.summary.coverage]
    if not informants:
        raise InputError(f"nothing of {some_of(inputs.relative_files)} aligns to it", genome)
    species = (target, *sorted(informants))
    opened = Genome(species, Maf([], target, species, aligned=aligned, threads=threads), fasta)
    tree = _estimate_tree(opened)
    if is_store:
        write_store(opened, path, tree=tree, renamed=inputs.names.renamed, threads=threads)
    else:
        write_maf(path, target=target, genome=fasta, relatives=aligned, jobs=jobs, tree=tree)
    return AlignmentSummary(target, [relative.summary for relative in aligned], tree)


def _estimate_tree(genome: Genome) -> Tree:
    counted = sample_columns(genome, genome.known_parts())
    topology = join_neighbours(genome.species, *counted)
    return fit_tree_model(topology, genome.species, counted, substitution="hky85", gamma=1).tree
