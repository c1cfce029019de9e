"""The `inspect` call: each file is read with what the others tell about it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations

from phylocrf.data import checks
from phylocrf.io.files import FilePath
from phylocrf.io.named_files import split_name
from phylocrf.io.names import Names, Renames
from phylocrf.io.newick import read_tree
from phylocrf.sources.alignments import is_pairwise
from phylocrf.sources.packing import open_alignment
from phylocrf.studies.inspection import descriptions
from phylocrf.studies.inspection.comparison import compare
from phylocrf.studies.inspection.descriptions import Description
from phylocrf.studies.inspection.file_kinds import FileKind, file_kind
from phylocrf.verbs.load_model import load_model


@dataclass
class Inspection:
    """What :func:`inspect` returns. Printed, it is the output of ``phylocrf inspect``.

    :param files: A description of each file, in the order given.
    :param agreements: The names that pairs of files share.
    :param conflicts: The reasons why pairs of files cannot be used together, if any.
    """

    files: list[Description]
    agreements: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        paragraphs = [str(file) for file in self.files]
        if len(self.files) > 1:
            verdict = "Names disagree" if self.conflicts else "Names agree"
            paragraphs.append("\n  ".join([verdict, *self.conflicts, *self.agreements]))
        return "\n\n".join(paragraphs)


def inspect(
    paths: FilePath | Iterable[FilePath],
    *,
    genome: FilePath | None = None,
    target: str | None = None,
    rename: Renames = None,
) -> Inspection:
    """Describe some files, and check that their names of species and sequences agree.

    :param paths: One or more alignments, packed stores, trees, annotations, files of evidence,
        genomes and models, which are told apart by content. A bundled model goes by its name.
    :param genome: The target's FASTA file. It may as well be one of `paths`.
    :param target: The target's name. By default it is a model's, or else the species of the first
        alignment's first row.
    :param rename: New names for species and sequences, as a mapping or a file of two columns.
    :return: The descriptions, and where the files agree and disagree. Disagreement is no error.
    :raises InputError: If an argument has the wrong type, or a file is a pipe, cannot be read, or
        is in no format that phylocrf reads.
    """
    listed = _checked_paths(paths)
    if genome is not None:
        listed.append(checks.file_path("genome", genome))
    if target is not None:
        checks.instance("target", target, str)
    inspection = Inspection(_describe(listed, target, Names.load(rename)))
    for first, second in combinations(inspection.files, 2):
        for finding in compare(first, second):
            findings = inspection.conflicts if finding.is_conflict else inspection.agreements
            findings.append(finding.text)
    return inspection


def _checked_paths(paths: object) -> list[FilePath]:
    if isinstance(paths, str | os.PathLike):
        paths = [paths]
    listed = list(paths) if isinstance(paths, Iterable) else []
    if not listed:
        raise checks.refuse("paths", "one or more paths of files", paths)
    return [split_name(checks.file_path("each of paths", path)) for path in listed]


def _describe(paths: list[FilePath], target: str | None, names: Names) -> list[Description]:
    """Models and trees come first, for they name the target and the species of an alignment."""
    kinds = {path: file_kind(path) for path in paths}

    def paths_of(kind: FileKind) -> list[FilePath]:
        return [path for path in kinds if kinds[path] is kind]

    described = {}
    trees = []
    for path in paths_of(FileKind.TREE):
        trees.append(read_tree(path, names))
        described[path] = descriptions.describe_tree(path, trees[-1])
    for path in paths_of(FileKind.MODEL):
        model = load_model(path)
        trees.append(model.tree)
        target = target or model.target
        described[path] = descriptions.describe_model(path, model)

    # A tree says where a species' name ends, which is in doubt only if the name has a dot.
    dotted_tree = next((tree for tree in trees if "." in "".join(tree.leaves)), None)
    alignments = {}
    for path in paths_of(FileKind.ALIGNMENT):
        # Only the genome tells which side of a pairwise file is the target.
        genome = next(iter(paths_of(FileKind.GENOME)), None) if is_pairwise(path) else None
        alignments[path] = open_alignment(
            path, target=target, tree=dotted_tree, genome=genome, rename=names.renamed
        )
        target = target or alignments[path].species[0]

    renamed_targets = (aligned.species[0] for aligned in alignments.values())
    rename_sequence = partial(names.sequence, target=next(renamed_targets, names(target or "")))
    genome_lengths: dict[str, int | None] = {}
    for path in paths_of(FileKind.GENOME):
        described[path] = descriptions.describe_genome(path, rename_sequence)
        genome_lengths = genome_lengths or described[path].sequences
    for path, aligned in alignments.items():
        described[path] = descriptions.describe_alignment(path, aligned, genome_lengths)
    for path in paths_of(FileKind.PROTEINS):
        described[path] = descriptions.describe_proteins(path)
    for path in paths_of(FileKind.INTERVALS):
        described[path] = descriptions.describe_intervals(path, rename_sequence)
    return [described[path] for path in kinds]
