"""Describing input files, and saying whether their names agree."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

import numpy as np

from phylocrf.data.alphabet import UNKNOWN
from phylocrf.data.errors import InputError, some_of
from phylocrf.data.tree import Tree
from phylocrf.io.annotation import read_annotation
from phylocrf.io.fasta import Fasta
from phylocrf.io.files import FilePath, open_input
from phylocrf.io.maf.reader import Maf
from phylocrf.io.names import Names, Renames
from phylocrf.io.newick import read_tree
from phylocrf.learning.model_file import bundled_models
from phylocrf.sources.columns import sample_columns
from phylocrf.sources.packing import open_alignment
from phylocrf.verbs.predict import load_model


@dataclass
class Description:
    path: FilePath
    kind: str
    lines: list[str]
    species: list[str] = field(default_factory=list)
    sequences: dict[str, int | None] = field(default_factory=dict)  # with their lengths, if known


@dataclass
class Inspection:
    files: list[Description]
    agreements: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        blocks = ["\n  ".join([f"{file.path}: {file.kind}", *file.lines]) for file in self.files]
        if len(self.files) > 1:
            verdict = "Names disagree" if self.conflicts else "Names agree"
            blocks.append("\n  ".join([verdict, *self.conflicts, *self.agreements]))
        return "\n\n".join(blocks)


def inspect(
    paths: Iterable[FilePath], *, target: str | None = None, rename: Renames = None
) -> Inspection:
    """Alignments, trees, annotations, genomes and models are told apart by content."""
    names, kinds = Names.load(rename), {path: _kind(path) for path in paths}
    models = {path: load_model(path) for path, kind in kinds.items() if kind == "model"}
    trees = {path: read_tree(path, names) for path, kind in kinds.items() if kind == "tree"}
    trees |= {path: model.tree for path, model in models.items()}
    target = target or next((model.target for model in models.values()), None)
    described = {path: _describe_tree(path, tree) for path, tree in trees.items()}
    for path, model in models.items():
        facts = [
            str(model),
            f"decoder: {model.recipe.decoder}; objective: {model.recipe.training.objective}",
        ]
        facts += [
            f"features: {', '.join(model.scorer.features)}",
            f"needs: {some_of(model.scorer.sources)}",
        ]
        described[path].kind, described[path].lines = "model", facts + described[path].lines
    for path in (path for path, kind in kinds.items() if kind == "alignment"):
        described[path] = _describe_alignment(path, target, list(trees.values()), names)
        target = target or described[path].species[0]
    for path in (path for path in kinds if path not in described):
        describe = _describe_genome if kinds[path] == "genome" else _describe_annotation
        described[path] = describe(path, target or "", names)
    inspection = Inspection([described[path] for path in kinds])
    for first, second in combinations(inspection.files, 2):
        _compare(first, second, inspection)
    return inspection


def _kind(path: FilePath) -> str:
    if Path(path).is_dir():
        return "alignment"
    if not Path(path).exists() and str(path) in bundled_models():
        return "model"
    if Path(path).exists() and not Path(path).is_file():
        raise InputError("inspect reads its inputs twice, so it needs files and not pipes", path)
    with open_input(path) as stream:
        head = stream.read(2**18).removeprefix(b"\xef\xbb\xbf").lstrip()
    first = re.sub(rb"(?m)^\s*(#|track |browser ).*", b"", head).lstrip()
    if head.startswith(b"PK\x03"):
        return "model"
    if head.startswith((b"##maf", b"\x89HDF", b"#FormatVersion")) or re.match(
        rb"a(\s*\n|\s+\w+=)|s\s+\S+\s+\d+\s+\d+\s+[+-]", first
    ):
        return "alignment"
    if first.startswith(b">"):
        return "alignment" if re.search(rb"(?m)^[^>\n]*-", first) else "genome"
    is_tree = first.startswith((b"(", b"[", b"ALPHABET:")) or head[:6].upper() == b"#NEXUS"
    return "tree" if is_tree else "annotation"


def _describe_tree(path: FilePath, tree: Tree) -> Description:
    missing, polytomies = np.isnan(tree.lengths).sum(), sum(len(own) > 2 for own in tree.children)
    lengths = (
        f"{missing} branches have no length"
        if missing
        else f"total length {tree.lengths[:-1].sum():.3f}"
    )
    lines = [
        f"{len(tree.leaves)} leaves: {some_of(tree.leaves)}",
        f"{polytomies} polytomies; {lengths}",
    ]
    return Description(path, "tree", lines, list(tree.leaves))


def _describe_alignment(
    path: FilePath, target: str | None, trees: list[Tree], names: Names
) -> Description:
    # Only a tree can say where a species' name ends, and only if it has a dot is that in doubt.
    dotted = next((tree for tree in trees if any("." in leaf for leaf in tree.leaves)), None)
    genome = open_alignment(path, target=target, tree=dotted, rename=names.renamed)
    parts = genome.known_parts()
    columns, counts = sample_columns(genome, parts)
    known = (columns < UNKNOWN) & (columns[0] < UNKNOWN)
    aligned, same = known @ counts[0], (known & (columns == columns[0])) @ counts[0]
    lines = [str(genome.alignment.tally)] if isinstance(genome.alignment, Maf) else []
    lines.append(
        f"target {genome.species[0]}: {sum(part.length for part in parts):,} bases of"
        f" {some_of(genome.lengths)}"
    )
    width = max(map(len, genome.species)) + 2
    lines.append(f"{'species':{width}}coverage  identity  (in a sample of the columns)")
    for name, bases, matches in zip(genome.species, aligned, same, strict=True):
        lines.append(
            f"{name:{width}}{bases / max(aligned[0], 1):8.1%}{matches / max(bases, 1):10.1%}"
        )
    return Description(path, "alignment", lines, list(genome.species), dict(genome.lengths))


def _describe_genome(path: FilePath, target: str, names: Names) -> Description:
    lengths = Fasta(path, lambda name: names.sequence(name, target)).lengths
    return Description(
        path,
        "genome",
        [f"{sum(lengths.values()):,} bases in {len(lengths):,} sequences: {some_of(lengths)}"],
        [],
        dict(lengths),
    )


def _describe_annotation(path: FilePath, target: str, names: Names) -> Description:
    transcripts = read_annotation(path, lambda name: names.sequence(name, target))
    sequences = Counter(transcript.sequence for transcript in transcripts)
    genes, introns = (
        {(t.sequence, t.gene) for t in transcripts},
        [b - a for t in transcripts for a, b in t.introns],
    )
    lines = [
        f"{len(genes):,} coding genes with {len(transcripts):,} transcripts, on"
        f" {some_of(sequences)}"
    ]
    if introns:
        lines.append(
            f"{len(introns):,} introns of {min(introns):,} to {max(introns):,} bases, median"
            f" {np.median(introns):,.0f}"
        )
    return Description(path, "annotation", lines, [], dict.fromkeys(sequences))


def _compare(first: Description, second: Description, inspection: Inspection) -> None:
    pair = f"{first.path} and {second.path}"
    for what, ours, theirs in (
        ("species", first.species, second.species),
        ("sequences", first.sequences, second.sequences),
    ):
        shared = set(ours) & set(theirs)
        # Alignments often come one to a chromosome, and a lone target is nothing to compare.
        if not (ours and theirs) or (
            first.kind == second.kind == "alignment" and what == "sequences"
        ):
            continue
        if len(shared) < min(2 if what == "species" else 1, len(ours), len(theirs)):
            inspection.conflicts.append(
                f"{pair} do not share their {what}: {some_of(ours)} against {some_of(theirs)}"
                " (--rename maps names)"
            )
            continue
        alone = sorted(set(ours) ^ set(theirs))
        inspection.agreements.append(
            f"{pair} share {len(shared):,} {what}"
            + f"; only in one: {some_of(alone)}" * bool(alone)
        )
    for name, length in first.sequences.items():
        if length and (other := second.sequences.get(name)) and other != length:
            inspection.conflicts.append(
                f"{pair} are different assemblies: {name} has {length:,} and {other:,} bases"
            )
            break
