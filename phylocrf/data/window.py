"""The arrays that everything downstream of the readers sees."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from phylocrf.data import checks
from phylocrf.data.alphabet import GAP, UNALIGNED, encode, reverse, reverse_complement
from phylocrf.data.errors import InputError, some_of
from phylocrf.data.evidence import Evidence

LONGEST_INSERTION = 31  # Longer ones are shortened by whole codons.
SPACER = 128  # wider than any feature looks, so that joined sequences do not see each other

_NOT_A_CELL = re.compile(r"[^A-Za-z .*?-]")


@dataclass(frozen=True, eq=False, repr=False)
class Window:
    """A stretch of the target genome with its informants projected onto it.

    Windows usually come from :func:`open_alignment` or :meth:`from_text`. ``len(window)`` is the
    number of positions, and ``window[100:200]`` is a window that shares its arrays.

    :param species: The names of the rows, the target first.
    :param bases: (species, positions) integers: 0 to 3 for A, C, G and T, 4 for an unknown base,
        5 for a deleted one, and 6 where nothing is aligned.
    :param insertions: (species, positions) integers up to 31: how many of an informant's bases
        follow each position. Longer insertions are shortened by whole codons.
    :param masked: (positions,) booleans: the target's soft mask.
    :param evidence: The intervals of each source of evidence, by its name.
    :raises InputError: If an array has the wrong shape, type or values, or a name is repeated.
    """

    species: tuple[str, ...]
    bases: np.ndarray
    insertions: np.ndarray
    masked: np.ndarray
    evidence: Mapping[str, Evidence] = field(default_factory=dict)

    def __post_init__(self) -> None:
        species = _checked_species(self.species)
        bases = _checked_codes("bases", self.bases, largest=UNALIGNED)
        if bases.ndim != 2 or len(bases) != len(species):
            wanted = f"({len(species)}, positions)"
            raise InputError(f"bases must have the shape {wanted}, not {bases.shape}")
        insertions = _checked_codes("insertions", self.insertions, largest=LONGEST_INSERTION)
        _require_shape("insertions", insertions, bases.shape)
        masked = _checked_codes("masked", self.masked, largest=1).view(bool)
        _require_shape("masked", masked, bases.shape[1:])
        if not isinstance(self.evidence, Mapping):
            raise checks.refuse("evidence", "a mapping from names to Evidence", self.evidence)
        for items in self.evidence.values():
            checks.instance("each source of evidence", items, Evidence)
        vars(self).update(species=species, bases=bases, insertions=insertions, masked=masked)

    @classmethod
    def blank(cls, species: Sequence[str], length: int) -> Window:
        """A window that holds no sequence at all.

        :param species: The names of the rows, the target first.
        :param length: The number of positions.
        :raises InputError: If the names are not distinct strings or the length is negative.
        """
        species = _checked_species(species)
        length = checks.whole_number("length", length, most=2**40)
        bases = np.full((len(species), length), UNALIGNED, np.uint8)
        bases[0] = GAP
        return cls._unchecked(species, bases, np.zeros_like(bases), np.zeros(length, bool), {})

    @classmethod
    def from_text(cls, rows: Mapping[str, str]) -> Window:
        """Build a window from letters, as in ``Window.from_text({"hs": "ACgt", "mm": "A-G "})``.

        :param rows: The text of each species, the target first, all of one length. ``-`` is a
            deleted base and a blank is not aligned. The target's lower case is the soft mask.
        :raises InputError: If there is no row, the lengths differ, or a symbol is no base.
        """
        if not (isinstance(rows, Mapping) and rows):
            raise checks.refuse("rows", "a mapping from each species to its text", rows)
        for name, text in rows.items():
            if symbol := _NOT_A_CELL.search(checks.instance(f"the row of {name}", text, str)):
                raise InputError(f"the row of {name} contains {symbol[0]!r}, which is no base")
        if len({len(text) for text in rows.values()}) > 1:
            lengths = some_of(f"{name} has {len(text):,}" for name, text in rows.items())
            raise InputError(f"the rows must have one length, but {lengths}")
        bases = np.array([encode(text) for text in rows.values()])
        target_text = next(iter(rows.values()))
        masked = np.array([letter.islower() for letter in target_text], bool)
        return cls(tuple(rows), bases, np.zeros_like(bases), masked)

    @property
    def target(self) -> np.ndarray:
        """The first row of `bases`."""
        return self.bases[0]

    def __len__(self) -> int:
        return self.bases.shape[1]

    def __repr__(self) -> str:
        evidence = f"; evidence: {some_of(self.evidence)}" if self.evidence else ""
        return f"<Window: {len(self):,} positions of {some_of(self.species)}{evidence}>"

    def __getitem__(self, span: slice) -> Window:
        """A view of some positions.

        :param span: A slice with no step.
        :raises InputError: If it is anything else.
        """
        start, end = slice_bounds(span, len(self))
        return self._unchecked(
            species=self.species,
            bases=self.bases[:, start:end],
            insertions=self.insertions[:, start:end],
            masked=self.masked[start:end],
            evidence={name: items.moved(start, end, 0) for name, items in self.evidence.items()},
        )

    def reverse_complement(self) -> Window:
        """The other strand, from 5' to 3', with its insertions, mask and evidence.

        :return: A new window.
        """
        return self._unchecked(
            species=self.species,
            bases=reverse_complement(self.bases),
            # An insertion lies between two positions, so it moves by one.
            insertions=np.roll(reverse(self.insertions), -1, axis=1),
            masked=reverse(self.masked.view(np.uint8)).view(bool),
            evidence={name: items.mirrored(len(self)) for name, items in self.evidence.items()},
        )

    def with_evidence(self, evidence: Mapping[str, Evidence]) -> Window:
        """The same arrays with other evidence.

        :param evidence: The intervals of each source, by its name.
        """
        return self._unchecked(self.species, self.bases, self.insertions, self.masked, evidence)

    @classmethod
    def _unchecked(
        cls,
        species: tuple[str, ...],
        bases: np.ndarray,
        insertions: np.ndarray,
        masked: np.ndarray,
        evidence: Mapping[str, Evidence],
    ) -> Window:
        """Arrays that come from a sound window need no pass over their values."""
        window = object.__new__(cls)
        vars(window).update(
            species=species, bases=bases, insertions=insertions, masked=masked, evidence=evidence
        )
        return window


def slice_bounds(span: Any, length: int) -> tuple[int, int]:
    """The start and the end of a user's slice of `length` positions."""
    try:
        start, end, step = span.indices(length)
    except AttributeError, TypeError, ValueError:
        step = None
    if step != 1:
        raise checks.refuse("the positions", "a slice with no step, such as 100:200", span)
    return start, max(start, end)


def spaced_offsets(lengths: Sequence[int]) -> np.ndarray:
    """Where each part starts in a joined window, followed by that window's length."""
    return np.cumsum([SPACER, *(length + SPACER for length in lengths)])


def _checked_species(species: Any) -> tuple[str, ...]:
    is_listed = isinstance(species, Sequence) and not isinstance(species, str)
    are_names = is_listed and all(isinstance(name, str) for name in species)
    if not (are_names and 0 < len(species) == len(set(species))):
        raise checks.refuse("species", "a list of distinct names, the target first", species)
    return tuple(species)


def _checked_codes(name: str, values: Any, largest: int) -> np.ndarray:
    """Small whole numbers as bytes, which share the memory of `values` if it holds bytes."""
    wanted = f"an array of whole numbers from 0 to {largest}"
    try:
        codes = np.asarray(values)
    except ValueError:
        raise checks.refuse(name, wanted, values) from None
    if codes.dtype.kind not in "biu":
        raise InputError(f"{name} must be {wanted}, not of the type {codes.dtype}")
    if codes.size and not 0 <= codes.min() <= codes.max() <= largest:
        raise InputError(f"{name} must be {wanted}, not from {codes.min()} to {codes.max()}")
    return codes.view(np.uint8) if codes.itemsize == 1 else codes.astype(np.uint8)


def _require_shape(name: str, array: np.ndarray, shape: tuple[int, ...]) -> None:
    if array.shape != shape:
        raise InputError(f"{name} must have the shape {shape}, like bases, not {array.shape}")
