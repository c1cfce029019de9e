"""The inputs of a run: checked as they are given, and opened when they are needed."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from urllib.parse import quote

from phylocrf.data import checks
from phylocrf.data.errors import AbsentInformantsError, InputError, nearest, some_of
from phylocrf.data.gene import Transcript, checked_transcripts
from phylocrf.data.region import Region, merge_regions
from phylocrf.data.tree import Tree
from phylocrf.io.annotation import read_annotation
from phylocrf.io.evidence import read_evidence
from phylocrf.io.extras import require
from phylocrf.io.fasta import Fasta
from phylocrf.io.files import FilePath
from phylocrf.io.genome import Alignment, Genome
from phylocrf.io.maf.reader import Maf
from phylocrf.io.named_files import NamedFile, genome_name
from phylocrf.io.names import Names, Renames
from phylocrf.io.newick import read_tree
from phylocrf.io.packed import Packed, is_packed
from phylocrf.io.regions import RegionSpec, read_regions
from phylocrf.io.spool import is_pipe, rereadable
from phylocrf.parallel import Cluster, Workers
from phylocrf.progress import log
from phylocrf.sources.aligning.relatives import AlignedRelative, align_relatives, plan_jobs
from phylocrf.sources.alignments import (
    ONLY_ALIGNMENT,
    UNNAMED_TARGET,
    Paths,
    as_paths,
    first_row_species,
    is_pairwise,
    name_target,
    open_alignment,
    stored_tree,
)

Sources = Mapping[str, FilePath | Sequence[FilePath]] | None  # evidence, by name

MOST_THREADS = 2**16


@dataclass(frozen=True, eq=False, kw_only=True)
class Inputs:
    """The keywords that the public calls share, under the same names."""

    alignment: Paths = None
    relatives: Paths = None
    genome: FilePath | None = None
    tree: FilePath | Tree | None = None
    target: str | None = None
    regions: RegionSpec = None
    informants: str | Sequence[str] | None = None
    evidence: Sources = None
    rename: Renames = None
    threads: int | None = None
    scheduler: str | None = None
    usual_target: str | None = None  # a model's, for want of `target`; it is not renamed

    def __post_init__(self) -> None:
        # An iterator or a pipe can be read only once, and a copy of these inputs needs them too.
        object.__setattr__(self, "alignment", as_paths(self.alignment))
        object.__setattr__(self, "relatives", as_paths(self.relatives, "relatives"))
        object.__setattr__(self, "rename", Names.load(self.rename).renamed)
        object.__setattr__(self, "regions", read_regions(self.regions))
        if self.genome is not None:
            checks.file_path("genome", self.genome)
        elif self.relatives:
            raise InputError("relatives are aligned to the target's genome: give it with --genome")
        if self.relative_files and any(map(is_packed, self.paths)):
            raise InputError(ONLY_ALIGNMENT)
        if self.relatives and self.scheduler is not None:
            raise InputError("cluster workers read a packed store: make one with `phylocrf align`")
        if not (self.tree is None or isinstance(self.tree, Tree)):
            checks.file_path("tree", self.tree)
        if self.target is not None:
            checks.instance("target", self.target, str)
        if not (self.informants is None or isinstance(self.informants, str)):
            object.__setattr__(self, "informants", checks.names("informants", self.informants))
        for name in checks.files("evidence", self.evidence, several=True):
            if not re.fullmatch(r"[\w-]+", name):
                raise checks.refuse("the name of evidence", "letters, digits, _ and -", name)
        if self.threads is not None:
            checks.whole_number("threads", self.threads, least=1, most=MOST_THREADS)
        if self.scheduler is not None:
            checks.instance("scheduler", self.scheduler, str)

    @property
    def paths(self) -> list[FilePath]:
        """The files of the alignment."""
        return as_paths(self.alignment)

    @property
    def has_alignment(self) -> bool:
        """Whether there are files of an alignment, or relatives to make one from."""
        return bool(self.alignment or self.relatives)

    def require_alignment(self) -> None:
        if not self.has_alignment:
            raise InputError("give an alignment, or a genome and its relatives")

    def rereadable(self) -> Inputs:
        """With copies of any pipes among the alignment's files, which can then be looked into."""
        return replace(self, alignment=[rereadable(path) for path in self.paths])

    def stored_tree(self) -> Tree | None:
        """The tree that the alignment carries, if any. A pipe must first be made `rereadable`."""
        return None if self.relatives else stored_tree(self.paths, self.names)

    def default_target(self, tree: Tree | None) -> str:
        """The target's name, where none was given. A pipe must first be made `rereadable`."""
        pairwise = [path for path in self.paths if is_pairwise(path)]
        if others := [path for path in self.paths if path not in pairwise]:
            return first_row_species(others, tree, self.names)
        if not (pairwise or self.relatives):
            raise InputError("give an alignment, or name the target")
        informants = {*self.relative_files, *(self.names(genome_name(path)) for path in pairwise)}
        is_named = self.genome and not is_pipe(self.genome)
        own_name = genome_name(self.genome) if self.genome and is_named else UNNAMED_TARGET
        return name_target(self.names(own_name), informants, tree)

    @cached_property
    def relative_files(self) -> dict[str, FilePath]:
        """By the relatives' new names."""
        files: dict[str, FilePath] = {}
        for path in as_paths(self.relatives):
            name = self.names(genome_name(path))
            if name in files:
                raise InputError(
                    f"two relatives are named {name}, {files[name]} and {path};"
                    " give each a name of its own as NAME=FASTA"
                )
            files[name] = path.path if isinstance(path, NamedFile) else path
        return files

    def require_other_names(self, target: str) -> None:
        if target in self.relative_files:
            raise InputError(
                f"this relative has the target's name, {target}; give it another as NAME=FASTA",
                self.relative_files[target],
            )

    @cached_property
    def names(self) -> Names:
        return Names.load(self.rename)

    @property
    def renamed_target(self) -> str | None:
        return self.names(self.target) if self.target else self.usual_target

    def open_tree(self, target: str | None) -> Tree | None:
        """The tree that was given, if any. It must have the target."""
        return None if self.tree is None else open_tree(self.tree, target, self.names)

    def open_regions(self, target: str) -> list[Region] | None:
        """Sorted and merged, under the sequences' new names. None means everything."""
        if (regions := read_regions(self.regions)) is None:
            return None
        rename = partial(self.names.sequence, target=target)
        return merge_regions(
            region._replace(sequence=rename(region.sequence)) for region in regions
        )

    def open_annotation(
        self, annotation: FilePath | Iterable[Transcript], target: str
    ) -> list[Transcript]:
        if not isinstance(annotation, str | os.PathLike):
            return checked_transcripts("annotation", annotation)
        transcripts = read_annotation(annotation, partial(self.names.sequence, target=target))
        if not transcripts:
            raise InputError("the annotation has no coding transcript (no CDS row)", annotation)
        return transcripts

    def choose_species(self, species: Sequence[str]) -> tuple[str, ...]:
        """The first, which is the target, and those of the others that are wanted as informants."""
        wanted = self.informant_names()
        if wanted is None:
            return tuple(species)
        for name in wanted:
            if name not in species:
                raise InputError(
                    f"the informant {name} is not in the tree;"
                    f" the nearest names are {nearest(name, species)}"
                )
        return (species[0], *(name for name in species[1:] if name in wanted))

    def open_genome(
        self, species: Sequence[str] | str, regions: Sequence[Region] | None = None
    ) -> Genome:
        """Read the alignment, the FASTA and the evidence, keeping those of `species` that occur.

        The target comes first. Given its name alone, every species is kept.
        """
        if not (self.paths or self.genome):
            raise InputError("give an alignment, a genome, or both")
        target = species if isinstance(species, str) else species[0]
        listed = None if isinstance(species, str) else species
        rename = partial(self.names.sequence, target=target)
        sequences = {region.sequence for region in regions} if regions else None

        fasta = self.open_fasta(target)
        genome = Genome((target,), None, fasta)
        if regions and fasta and self.relatives:
            genome.known_parts(regions)  # Wrong regions are refused before the long work.
        relatives = self._align_relatives(fasta, target, listed, regions) if fasta else []
        if self.paths or relatives:
            aligned = open_alignment(
                self.paths,
                target,
                listed,
                self.names,
                sequences,
                self.threads,
                genome=fasta,
                aligned=relatives,
            )
            shown = self.paths[0] if self.paths else relatives[0].path
            informants = _present_informants(aligned, (listed or aligned.species)[1:], shown)
            genome = Genome((target, *informants), aligned, fasta)
        genome.check(sequences)
        searched = genome.known_parts(regions) if self.evidence else []
        tracks = {
            name: read_evidence(
                path,
                genome.lengths,
                rename,
                bases=genome.target,
                searched=searched,
                threads=self.threads,
            )
            for name, path in (self.evidence or {}).items()
        }
        return replace(genome, evidence={name: found for name, found in tracks.items() if found})

    def open_fasta(self, target: str) -> Fasta | None:
        rename = partial(self.names.sequence, target=target)
        return Fasta(self.genome, rename) if self.genome else None

    def _align_relatives(
        self,
        fasta: Fasta,
        target: str,
        listed: Sequence[str] | None,
        regions: Sequence[Region] | None,
    ) -> list[AlignedRelative]:
        """Align only those that are wanted, and keep those that align anywhere."""
        self.require_other_names(target)
        files = self.relative_files
        chosen = self.informant_names() if listed is None else listed[1:]
        wanted = {name: files[name] for name in files if chosen is None or name in chosen}
        if chosen and files and not (wanted or self.paths):
            raise InputError(
                f"none of the informants ({some_of(chosen)}) is among the relatives,"
                f" which are {some_of(files)} (NAME=FASTA names one)"
            )
        if len(wanted) < len(files):
            ignored = (name for name in files if name not in wanted)
            log.info("Not among the informants, so not aligned: %s", some_of(ignored))
        if not wanted:
            return []
        with Workers(self.threads) as workers:
            aligned = align_relatives(fasta, wanted, plan_jobs(fasta, regions), workers)
        return [relative for relative in aligned if relative.summary.coverage]

    def informant_names(self) -> list[str] | None:
        """None means all."""
        informants = self.informants
        if isinstance(informants, str):
            informants = [] if informants == "none" else informants.split(",")
        return None if informants is None else [self.names(name.strip()) for name in informants]

    def open_workers(self, genome: Genome) -> Workers:
        if self.scheduler is not None and (
            genome.fasta or not isinstance(genome.alignment, Packed)
        ):
            raise InputError(
                "cluster workers read a packed store:"
                " give one made by `phylocrf pack`, and no --genome"
            )
        return open_workers(self.threads, self.scheduler)


def open_workers(threads: int | None, scheduler: str | None) -> Workers:
    if scheduler is None:
        return Workers(threads)
    checks.instance("scheduler", scheduler, str)
    distributed = require("distributed", "cluster")
    try:
        return Cluster(distributed.Client(scheduler, set_as_default=False))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach the scheduler at {scheduler} ({error})") from None


def open_tree(tree: FilePath | Tree, target: str | None, names: Names) -> Tree:
    found = tree if isinstance(tree, Tree) else read_tree(checks.file_path("tree", tree), names)
    if target is not None and target not in found.leaves:
        raise InputError(
            f"the target {target} is not a leaf of the tree;"
            f" the nearest names are {nearest(target, found.leaves)}",
            None if isinstance(tree, Tree) else tree,
        )
    return found


def file_stem(species: str) -> str:
    """A name that is safe as part of a file's."""
    return quote(species, safe="").replace(".", "%2E", species.startswith("."))


def other_species(aligned: Alignment, wanted: Sequence[str]) -> list[str]:
    """The informants of an alignment besides those that it was opened for."""
    if isinstance(aligned, Maf):
        return list(aligned.tally.ignored)
    return [name for name in aligned.species[1:] if name not in wanted]


def _present_informants(aligned: Maf | Packed, wanted: Sequence[str], path: FilePath) -> list[str]:
    found = set(aligned.species)
    present = [name for name in wanted if name in found]
    others = other_species(aligned, wanted)
    # With no other species at all, the alignment is just a stretch where nothing aligns.
    if wanted and others and not present:
        raise AbsentInformantsError(
            f"none of the informants ({some_of(wanted)}) occurs in the alignment,"
            f" which has {some_of(others)}"
            " (--rename maps names; --informants none works without them)",
            path,
        )
    if absent := [name for name in wanted if name not in found]:
        log.info("In the tree but not in the alignment: %s", some_of(absent))
    return present
