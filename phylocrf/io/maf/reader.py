"""Reading MAF files, in any order of blocks, into something that can be sliced.

One pass checks the text and spools the encoded blocks; memory holds only an index of them. So a
bad file fails before any long work, and unsorted files need no special case.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from phylocrf.data.errors import AbsentTargetError, InputError, nearest, some_of
from phylocrf.data.region import Region, merge_regions
from phylocrf.data.window import Window
from phylocrf.io.fasta import Fasta
from phylocrf.io.files import FilePath
from phylocrf.io.maf.pairwise import PieceReader
from phylocrf.io.maf.projection import LONGEST_INDEL, NO_ROW, project
from phylocrf.io.maf.scan import Scan
from phylocrf.io.maf.sources import Naming, Sources
from phylocrf.io.maf.species import Candidate, is_plain_sequence, species_within
from phylocrf.io.maf.text import NAME_THE_INFORMANT, NO_BLOCK, TextChunk, read_opening
from phylocrf.io.names import Names, dotted_prefixes
from phylocrf.io.spool import rereadable

_SMALL_HOLE = 100_000  # Unaligned stretches up to this long stay inside a covered region.
_CROWDED = 0.1  # the share of a species' bases that must be surplus to suggest several genomes


class _Text(NamedTuple):
    """Where the text of an alignment comes from."""

    paths: Sequence[FilePath]
    genome: Fasta | None
    aligned: Sequence[Iterable[TextChunk]]

    def read(self, sources: Sources) -> Iterator[TextChunk]:
        reader = PieceReader(sources.naming.names, sources.target, self.genome)
        return chain(*map(reader.read, self.paths), *self.aligned)


class Maf:
    """An alignment projected onto its target.

    :param paths: MAF, PAF or aligned FASTA files. A `NamedFile` is pairwise.
    :param target: The species to project onto. None is that of the first row.
    :param species: The genomes to keep. Without it all but ancestors are kept, and their names
        come from the header's tree or from the rows.
    :param names: The user's map of names. `target` and `species` are already renamed.
    :param sequences: The target's sequences to store; by default all.
    :param genome: The target's sequences, which tell it from the informant in a pairwise file.
    :param aligned: More MAF text, which was made and not read. Each item can be gone through again.
    """

    def __init__(
        self,
        paths: Iterable[FilePath],
        target: str | None,
        species: Sequence[str] | None = None,
        *,
        names: Names | None = None,
        sequences: Collection[str] | None = None,
        genome: Fasta | None = None,
        aligned: Sequence[Iterable[TextChunk]] = (),
        threads: int | None = None,
    ) -> None:
        self.paths = list(paths)
        names = names or Names()
        if species is None:
            text = _Text([rereadable(path) for path in self.paths], genome, aligned)
            scan = _scan_for_species(text, target, names, sequences)
        else:
            sources = Sources(Naming(names), target or species[0], species)
            pieces = _Text(self.paths, genome, aligned).read(sources)
            scan = Scan(pieces, sources, sequences=sequences, threads=threads)
        _require_target(scan, self.paths)
        self.lengths = scan.lengths
        self.tally = scan.tally
        self._pages = scan.pages
        self._numbered_species = list(scan.sources.numbers)

        target, *informants = self._numbered_species
        if species is None:
            informants.sort()  # The order of the files must not matter.
        # The target, and the informants that have any base in a block with it.
        self.species = (target, *(name for name in informants if self.tally.bases[name]))

    def __repr__(self) -> str:
        return f"<Maf: {self.tally.blocks:,} blocks of {some_of(self.species)}>"

    @cached_property
    def covered(self) -> list[Region]:
        return merge_regions(self._pages.spans(), within=_SMALL_HOLE)

    def fill(self, window: Window, offset: int, region: Region) -> None:
        """Write a region's columns into a window, from `offset` on."""
        # Blocks beside the region may join an indel to it.
        pages = self._pages.overlapping(region.widened(LONGEST_INDEL))
        if not pages:
            return
        row_of = {name: row for row, name in enumerate(window.species)}
        project(
            self._pages.read_headers(pages),
            self._pages.read_cells(pages),
            window_rows=np.array([row_of.get(name, NO_ROW) for name in self._numbered_species]),
            region=region,
            window=window,
            offset=offset,
        )
        if self.tally.cases.is_nearly_all_lower:
            window.masked[offset : offset + region.length] = False


def first_species(paths: Sequence[FilePath], listed: Collection[str], names: Names) -> str:
    """The species of the first row: one of those `listed`, if it is among them."""
    opening = next((found for found in map(read_opening, paths) if found.first_source), None)
    if not (opening and opening.first_source):
        raise InputError(NO_BLOCK, _some_paths(paths))
    naming = Naming.from_openings([opening], names)
    source = naming.split(opening.first_source, listed, is_complete=bool(listed))
    is_declared = bool(listed) or source.written_species in naming.from_header
    if is_declared or is_plain_sequence(source.written_sequence, opening.is_fasta):
        return source.species
    # Only the other rows can show where this species' name ends.
    return Maf(paths, target=None, names=names).species[0]


def _scan_for_species(
    text: _Text, target: str | None, names: Names, sequences: Collection[str] | None
) -> Scan:
    """Read once, and again in the rare case that what was taken for one species is several."""
    openings = [read_opening(path) for path in text.paths]
    first_name = next(filter(None, (opening.first_source for opening in openings)), "")
    naming = Naming.from_openings(openings, names)
    while True:
        scan_target = target or naming.split(first_name, (), is_complete=False).species
        sources = Sources(naming, scan_target, informants=None)
        scan = Scan(text.read(sources), sources, sequences=sequences, threads=1)
        try:
            found = _merged_species(scan) - naming.from_rows
        except InputError as error:
            raise InputError(str(error), _some_paths(text.paths)) from None
        if not found:
            return scan
        naming.from_rows |= found


def _merged_species(scan: Scan) -> set[str]:
    """The species that a pass took for sequences of another."""
    naming = scan.sources.naming
    tally = scan.tally
    grouped = scan.sources.by_written_species()
    with_relatives = {prefix for name in grouped for prefix in dotted_prefixes(name)[1:]}
    found = set()
    for name, sources in grouped.items():
        if name in naming.from_header or naming.is_ancestor(sources[0]):
            continue
        species = sources[0].species
        surplus = tally.repeated_bases[species] + tally.overlaps[species]
        candidate = Candidate(
            name=name,
            sequences={source.written_sequence for source in sources},
            is_crowded=surplus > _CROWDED * tally.bases[species],
            has_relative=name in with_relatives,
        )
        found |= species_within(candidate, naming.is_fasta)
    return found


def _require_target(scan: Scan, paths: Sequence[FilePath]) -> None:
    if not scan.tally.blocks:
        raise InputError(NO_BLOCK, _some_paths(paths))
    if not scan.lengths:
        target = scan.sources.target
        similar = nearest(target, sorted(scan.sources.all_species()))
        raise AbsentTargetError(
            f"no row belongs to the target {target};"
            f" the nearest names in the alignment are {similar}"
            f" (--rename maps names; {NAME_THE_INFORMANT})",
            _some_paths(paths),
        )


def _some_paths(paths: Sequence[FilePath]) -> str:
    return some_of(map(str, paths), 2)
