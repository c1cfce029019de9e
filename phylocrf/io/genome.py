"""The target genome with whatever is aligned to it: the source of all windows."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from phylocrf.data import checks
from phylocrf.data.alphabet import CODE_BITS, LOWER_CASE, UNALIGNED, UNKNOWN
from phylocrf.data.errors import InputError, some_of
from phylocrf.data.evidence import Evidence, EvidenceTrack
from phylocrf.data.intervals import Intervals
from phylocrf.data.region import Region, checked_region, merge_regions
from phylocrf.data.window import Window, slice_bounds, spaced_offsets
from phylocrf.io.fasta import Fasta

LONGEST_SEQUENCE = 2**36
_TOLERATED_MISMATCH = 0.01  # of the bases; patches and ambiguity codes stay far below this
_TARGET_TILE = 2**20


class Alignment(Protocol):
    """Random access to an alignment that is projected onto its target."""

    @property
    def species(self) -> tuple[str, ...]: ...

    @property
    def lengths(self) -> dict[str, int]: ...

    @property
    def covered(self) -> list[Region]: ...

    def fill(self, window: Window, offset: int, region: Region) -> None: ...


@dataclass(frozen=True, eq=False, repr=False)
class Genome:
    """A target genome with whatever is aligned to it, as :func:`open_alignment` returns it.

    ``genome["chr1", 1000:2000]`` is a :class:`Window`. Several threads may read at once.

    :param species: The rows of its windows, the target first.
    :param alignment: The alignment, if there is one.
    :param fasta: The target's sequences, if they were given apart from the alignment.
    :param hidden: Species whose rows are left unaligned.
    :param evidence: Intervals by source, and then by sequence.
    """

    species: tuple[str, ...]
    alignment: Alignment | None = None
    fasta: Fasta | None = None
    hidden: frozenset[str] = frozenset()
    evidence: Mapping[str, Mapping[str, EvidenceTrack]] = field(default_factory=dict)

    def __repr__(self) -> str:
        bases = sum(self._unordered_lengths.values())
        return (
            f"<Genome: {self.species[0]}, {bases:,} bases of {some_of(self.lengths, 3)};"
            f" informants: {some_of(self.species[1:], 3)}>"
        )

    @cached_property
    def lengths(self) -> dict[str, int]:
        """The length of each sequence, in the order of the output."""
        lengths = self._unordered_lengths
        return {name: lengths[name] for name in sorted(lengths, key=_natural_order)}

    @property
    def alone(self) -> Genome:
        """The target, without informants or evidence."""
        return replace(self, species=self.species[:1], evidence={})

    def with_species(self, species: Sequence[str]) -> Genome:
        """The same genome, with these rows in its windows."""
        return replace(self, species=tuple(species))

    def laid_out_as(self, species: Sequence[str]) -> Genome:
        """Give windows a row for each of `species`, unaligned for those that this genome lacks."""
        if len(self.species) == 1:
            return self
        return replace(self, species=tuple(species), hidden=frozenset(species) - set(self.species))

    def check(self, sequences: Collection[str] | None = None) -> None:
        """Refuse a FASTA and an alignment that cannot be of the same assembly.

        :param sequences: The only sequences that must agree; by default all.
        :raises InputError: If the FASTA lacks an aligned sequence or has it with another length.
        """
        if max(self.lengths.values()) > LONGEST_SEQUENCE:
            raise InputError(f"a sequence is over the limit of {LONGEST_SEQUENCE:,} bases")
        if not (self.fasta and self.alignment):
            return
        aligned = self.alignment.lengths
        if sequences and any(name in aligned for name in sequences):
            aligned = {name: length for name, length in aligned.items() if name in sequences}
        if missing := [name for name in aligned if name not in self.lengths]:
            raise InputError(
                f"the genome lacks sequences of the alignment's target: {some_of(missing)};"
                f" it has {some_of(self.lengths)}"
                " (--rename maps names, and --regions leaves some out)",
                self.fasta.path,
            )
        for name, length in aligned.items():
            if length != self.lengths[name]:
                raise InputError(
                    f"{name} has {self.lengths[name]:,} bases here but {length:,} in the alignment:"
                    " they are different assemblies",
                    self.fasta.path,
                )

    def known_parts(self, regions: Iterable[Region] | None = None) -> list[Region]:
        """The parts of some regions for which there is sequence.

        Without a FASTA these are the aligned stretches, with any holes of up to 100 kb in them.

        :param regions: Where to look; by default everywhere.
        :return: Regions that do not overlap, in the order of the output.
        :raises InputError: If a region is on an unknown sequence, or there are no such parts.
        """
        if regions is None:
            wanted = [Region(name) for name in self.lengths]
        else:
            wanted = merge_regions(_checked_regions(regions))
        names = dict.fromkeys(region.sequence for region in wanted)
        if unknown := [name for name in names if name not in self.lengths]:
            raise InputError(
                f"the regions name {some_of(unknown)},"
                f" but the sequences are {some_of(self.lengths)} (--rename maps names)"
            )
        clipped = (
            part.clip(region.start, region.end)
            for region in wanted
            for part in self._parts_overlapping(region)
        )
        parts = [part for part in clipped if part.length > 0]
        if not parts:
            raise InputError("there is no sequence in the regions")
        return sorted(parts, key=lambda part: (self._ranks[part.sequence], part.start))

    def __getitem__(self, key: tuple[str, slice]) -> Window:
        """The columns of ``genome["chr1", 1000:2000]``.

        :param key: A sequence's name and a slice with no step, 0-based and half-open.
        :raises InputError: If the key is anything else, or there is no such sequence.
        """
        if not (isinstance(key, tuple) and len(key) == 2 and isinstance(key[0], str)):
            raise checks.refuse("the key", 'a name and a slice, as in ["chr1", 100:200]', key)
        name, span = key
        start, end = slice_bounds(span, self._length(name))
        return self.window(Region(name, start, end))

    def window(self, region: Region) -> Window:
        """One region's columns.

        :param region: The region. Whatever lies beyond the sequence's end is left out.
        :raises InputError: If it is not a region, or there is no such sequence.
        """
        region = self._within_sequence(region)
        return self._assemble([region], offsets=[0], length=region.length)

    def target(self, region: Region) -> np.ndarray:
        """The codes of the target's bases alone, for a region of any length.

        :param region: The region. Whatever lies beyond the sequence's end is left out.
        :raises InputError: If it is not a region, or there is no such sequence.
        """
        region = self._within_sequence(region)
        alone = self.alone
        tiles = region.tiles(_TARGET_TILE) or [region]
        return np.concatenate([alone.window(tile).target for tile in tiles])

    def joined_window(self, regions: Iterable[Region]) -> Window:
        """Several regions in one window, with a spacer of 128 positions round each.

        :param regions: The regions. Whatever lies beyond a sequence's end is left out.
        :raises InputError: If one is not a region, or there is no such sequence.
        """
        regions = [self._within_sequence(region) for region in _checked_regions(regions)]
        *offsets, length = spaced_offsets([region.length for region in regions]).tolist()
        return self._assemble(regions, offsets, length)

    @property
    def _unordered_lengths(self) -> dict[str, int]:
        """A copy of a genome that only reads windows need not sort all of the names again."""
        source = self.fasta or self.alignment
        return source.lengths if source else {}

    @cached_property
    def _ranks(self) -> dict[str, int]:
        return {name: rank for rank, name in enumerate(self.lengths)}

    @cached_property
    def _aligned_parts(self) -> Intervals[Region]:
        return Intervals(
            (part, part) for part in (self.alignment.covered if self.alignment else ())
        )

    def _parts_overlapping(self, region: Region) -> list[Region]:
        if self.fasta:
            return [Region(region.sequence, 0, self.lengths[region.sequence])]
        return self._aligned_parts.overlapping(region)

    def _length(self, name: str) -> int:
        if name not in self._unordered_lengths:
            sequences = some_of(self.lengths)
            raise InputError(f"there is no sequence {name}; the sequences are {sequences}")
        return self._unordered_lengths[name]

    def _within_sequence(self, region: Region) -> Region:
        region = checked_region("the region", region)
        length = self._length(region.sequence)
        return Region(region.sequence, min(region.start, length), min(region.end, length))

    def _assemble(self, regions: Sequence[Region], offsets: Sequence[int], length: int) -> Window:
        window = Window.blank(self.species, length)
        placed = list(zip(regions, offsets, strict=True))
        for region, offset in placed:
            if region.length:
                self._fill(window, offset, region)
        for row, name in enumerate(self.species):
            if name in self.hidden:
                window.bases[row] = UNALIGNED
                window.insertions[row] = 0
        evidence = {
            source: _placed_evidence(tracks, placed) for source, tracks in self.evidence.items()
        }
        return window.with_evidence(evidence)

    def _fill(self, window: Window, offset: int, region: Region) -> None:
        span = slice(offset, offset + region.length)
        target = window.target[span]
        target[:] = UNKNOWN
        if self.alignment:
            self.alignment.fill(window, offset, region)
        if not self.fasta:
            return
        cells = self.fasta.cells(region)
        bases = cells & CODE_BITS
        are_both_known = (target | bases) < UNKNOWN
        differing = np.count_nonzero(are_both_known & (target != bases))
        if differing > 2 + _TOLERATED_MISMATCH * np.count_nonzero(are_both_known):
            raise InputError(
                f"{differing:,} bases of {region} differ from the alignment's target row:"
                " they are different assemblies",
                self.fasta.path,
            )
        # A hard-masked genome does not hide what the alignment knows.
        np.copyto(target, bases, where=bases < UNKNOWN)
        window.masked[span] |= cells >= LOWER_CASE


def _placed_evidence(
    tracks: Mapping[str, EvidenceTrack], placed: Sequence[tuple[Region, int]]
) -> Evidence:
    """One source's intervals in a window that has each region at its offset."""
    return Evidence.join(
        [
            tracks[name].near(start, end).moved(start, end, offset)
            for (name, start, end), offset in placed
            if name in tracks
        ]
    )


def _checked_regions(regions: Any) -> list[Region]:
    try:
        listed = list(regions)
    except TypeError:
        raise checks.refuse("regions", "a list of Regions", regions) from None
    return [checked_region("each region", region) for region in listed]


def _natural_order(name: str) -> tuple[str, str]:
    """A key that puts chr2 before chr10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name
