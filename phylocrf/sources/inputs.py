"""Opening a run's input files and checking that they belong together."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from urllib.parse import quote

from phylocrf.data.errors import InputError, nearest, some_of
from phylocrf.data.gene import Transcript
from phylocrf.data.region import Region, merge_regions
from phylocrf.data.tree import Tree
from phylocrf.io.annotation import read_annotation
from phylocrf.io.evidence import read_evidence
from phylocrf.io.extras import require
from phylocrf.io.fasta import Fasta
from phylocrf.io.files import FilePath
from phylocrf.io.genome import Genome
from phylocrf.io.maf.reader import Maf
from phylocrf.io.names import Names
from phylocrf.io.newick import read_tree
from phylocrf.io.packed import Packed
from phylocrf.io.regions import RegionSpec, read_regions
from phylocrf.parallel import Cluster, Workers
from phylocrf.progress import log
from phylocrf.sources.alignments import Paths, as_paths, default_target, open_alignment

Sources = Mapping[str, FilePath] | None  # evidence, by name


def open_tree(tree: FilePath | Tree, target: str | None, names: Names) -> Tree:
    found = tree if isinstance(tree, Tree) else read_tree(tree, names)
    if target is not None and target not in found.leaves:
        raise InputError(
            f"the target {target} is not a leaf of the tree; the nearest names are"
            f" {nearest(target, found.leaves)}",
            None if isinstance(tree, Tree) else tree,
        )
    return found


def open_regions(regions: RegionSpec, target: str, names: Names) -> list[Region] | None:
    if (found := read_regions(regions)) is None:
        return None
    return merge_regions(r._replace(sequence=names.sequence(r.sequence, target)) for r in found)


def open_annotation(
    annotation: FilePath | Iterable[Transcript], target: str, names: Names
) -> list[Transcript]:
    if not isinstance(annotation, str | os.PathLike):
        return list(annotation)
    transcripts = read_annotation(annotation, lambda name: names.sequence(name, target))
    if not transcripts:
        raise InputError("the annotation has no coding transcript (no CDS row)", annotation)
    return transcripts


def file_stem(species: str) -> str:
    """A name that is safe as part of a file's."""
    return quote(species, safe="").replace(".", "%2E", species.startswith("."))


def open_lineage(
    alignment: Paths,
    tree: FilePath | Tree | None,
    target: str | None,
    informants: str | Sequence[str] | None,
    names: Names,
) -> tuple[str, Tree]:
    """The target's name, and the tree of it and the informants that are wanted."""
    if not as_paths(alignment):
        return names(target or "target"), Tree.lone(names(target or "target"))
    if target is None or (tree is None and informants != "none"):
        raise InputError("an alignment needs a tree and the name of the target")
    whole = open_tree(tree or Tree.lone(names(target)), names(target), names)
    return names(target), whole.keep(
        choose_species(whole.species(names(target)), informants, names)
    )


def choose_species(
    species: Sequence[str], informants: str | Sequence[str] | None, names: Names
) -> tuple[str, ...]:
    """The target and some of the other species: `A,B`, a list, `none`, or by default all."""
    if informants is None:
        return tuple(species)
    if isinstance(informants, str):
        informants = (
            [] if informants == "none" else [name.strip() for name in informants.split(",")]
        )
    wanted = [names(name) for name in informants]
    for name in wanted:
        if name not in species:
            raise InputError(
                f"the informant {name} is not in the tree; the nearest names are"
                f" {nearest(name, species)}"
            )
    return (species[0], *(name for name in species[1:] if name in wanted))


def open_genome(
    alignment: Paths,
    genome: FilePath | None,
    species: Sequence[str] | str,
    names: Names,
    regions: Sequence[Region] | None = None,
    evidence: Sources = None,
    threads: int | None = None,
) -> Genome:
    """Read the alignment, the FASTA and the evidence. The result has those of `species` that occur.

    The target comes first. Given its name alone, every species is kept.
    """
    paths, target = as_paths(alignment), species if isinstance(species, str) else species[0]
    if not (paths or genome):
        raise InputError("give an alignment, a genome, or both")
    rename = partial(names.sequence, target=target)
    fasta = Fasta(genome, rename) if genome else None
    wanted = {region.sequence for region in regions} if regions else None
    listed = None if isinstance(species, str) else species
    aligned = open_alignment(paths, target, listed, names, wanted, threads) if paths else None
    species = listed or (aligned.species if aligned else [target])
    found = set(aligned.species if aligned else ())
    opened = Genome((target, *(name for name in species[1:] if name in found)), aligned, fasta)
    opened.check(wanted)
    if aligned and len(species) > 1:
        others = aligned.tally.ignored if isinstance(aligned, Maf) else aligned.species[1:]
        # With no other species at all, the alignment is just a stretch where nothing aligns.
        if len(opened.species) == 1 and others:
            raise InputError(
                f"none of the informants ({some_of(species[1:])}) occurs in the alignment, which"
                f" has {some_of(others)} (--rename maps names; --informants none works without"
                " them)",
                paths[0],
            )
        if absent := [name for name in species if name not in found]:
            log.info("In the tree but not in the alignment: %s", some_of(absent))
    tracks = {}
    for name, path in (evidence or {}).items():
        if not re.fullmatch(r"[\w-]+", name):
            raise InputError(f"the name of evidence must be letters, digits, _ and -, not '{name}'")
        tracks[name] = read_evidence(path, opened.lengths, rename, bases=opened.target)
    return replace(opened, evidence=tracks)


def open_on_tree(
    alignment: Paths,
    tree: FilePath | Tree,
    target: str | None,
    regions: RegionSpec,
    names: Names,
    threads: int | None,
) -> tuple[Tree, Genome, list[Region]]:
    """The tree, the alignment of its species, and the parts wanted. The target defaults to the
    first row."""
    tree = open_tree(tree, target and names(target), names)
    target = names(target) if target else default_target(alignment, tree, names)
    wanted = open_regions(regions, target, names)
    genome = open_genome(alignment, None, tree.species(target), names, wanted, None, threads)
    return tree, genome, genome.known_parts(wanted)


def open_workers(threads: int | None, scheduler: str | None, genome: Genome) -> Workers:
    if scheduler is None:
        return Workers(threads)
    if genome.fasta or not isinstance(genome.alignment, Packed):
        raise InputError(
            "cluster workers read a packed store: give one made by `phylocrf pack`, and no --genome"
        )
    try:
        return Cluster(require("distributed", "cluster").Client(scheduler, set_as_default=False))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach the scheduler at {scheduler} ({error})") from None
