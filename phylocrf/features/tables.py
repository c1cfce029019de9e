"""Features that look their scores up in one table, which is a sum of tied parts.

A rare hexamer, say, is scored by its own weight plus those of its shorter suffixes. Coarse parts
learn from much data, and fine ones add only what the prior allows.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from phylocrf.crf.potentials import Potentials
from phylocrf.data.errors import InputError
from phylocrf.data.window import SPACER
from phylocrf.features import lookup
from phylocrf.features.base import Arrays, Feature, NotNegative, Parameter
from phylocrf.features.ties import Part, Ties
from phylocrf.features.view import View


class WindowRows(NamedTuple):
    """What each row of a `WindowTable` stands for, as columns."""

    signal: np.ndarray
    offset: np.ndarray


class WindowInputs(NamedTuple):
    tracks: np.ndarray
    position: np.ndarray  # of each site
    kind: np.ndarray


def unless(excluded: np.ndarray, key: Any = 0) -> np.ndarray:
    return np.where(excluded, -1, key)


def digits(codes: np.ndarray, base: int, count: int) -> list[np.ndarray]:
    """Undo `combine`."""
    return [codes // base**place % base for place in range(count - 1, -1, -1)]


def combine(states: Iterable[np.ndarray], base: int) -> np.ndarray:
    """One uint16 code for several small states, the first most significant."""
    first, *rest = states
    code = first.astype(np.uint16)
    for state in rest:
        code *= base
        code += state
    return code


@dataclass(frozen=True, eq=False)
class TableFeature(Feature):
    weight: NotNegative = 1.0  # of the counted table, at the start
    scale: NotNegative = 1.0  # multiplies the prior's width for every part

    is_counted: ClassVar[bool] = False  # `count` gives a table that enters with one trained weight

    @property
    def shape(self) -> tuple[int, ...]:
        raise NotImplementedError

    def parts(self, *axes: np.ndarray) -> Mapping[str, Part]:
        """`axes` are the table's indices, shaped to broadcast."""
        raise NotImplementedError

    @cached_property
    def _ties(self) -> Ties:
        parts = self.parts(*np.indices(self.shape, sparse=True))
        return Ties(self.shape, parts if self.scale else {})

    @property
    def _cell_scales(self) -> float | np.ndarray:
        """Factors on the prior's width, which broadcast to the table's shape."""
        return 1.0

    def parameters(self) -> dict[str, Parameter]:
        parameters = self._ties.parameters(self.scale * self._cell_scales)
        if self.is_counted:
            parameters["counted"] = Parameter(np.zeros(self.shape), 0)
            parameters["weight"] = Parameter(np.full(1, self.weight), 0.3 * self.weight)
        return parameters

    def expand(self, weights: Arrays) -> Arrays:
        table = self._ties.table(weights)
        if self.is_counted:
            table += weights["weight"] * weights["counted"]
        return {"table": table}

    def contract(self, weights: Arrays, by_tables: Arrays) -> Arrays:
        by = self._ties.gradient(by_tables["table"])
        if self.is_counted:
            by["weight"] = np.array([np.sum(by_tables["table"] * weights["counted"])])
        return by


@dataclass(frozen=True, eq=False)
class PresetTable(TableFeature):
    """Reads a source of evidence. In place of a counted table it has one for all data."""

    source: str = ""  # type: ignore[misc]

    is_counted = True

    @property
    def log_odds(self) -> np.ndarray:
        raise NotImplementedError

    def parameters(self) -> dict[str, Parameter]:
        return super().parameters() | {"counted": Parameter(self.log_odds, 0)}


@dataclass(frozen=True, eq=False)
class ContentTable(TableFeature):
    """`prepare` gives (tracks, positions) codes; the table is (tracks, classes, codes)."""

    @property
    def classes(self) -> slice:
        """The classes that it scores. The background needs none: only differences matter."""
        return slice(1, len(self.setting.layout.classes))

    @property
    def class_count(self) -> int:
        return self.classes.stop - self.classes.start

    @property
    def _cell_scales(self) -> np.ndarray:
        names = np.array(self.setting.layout.classes[self.classes])
        return np.where(names == "intron", self.setting.intron_scale, 1.0)[:, None]

    def forward(self, tables: Arrays, inputs: np.ndarray, potentials: Potentials) -> None:
        scores = potentials.content[self.classes]
        for table, codes in zip(tables["table"].astype(scores.dtype), inputs, strict=True):
            lookup.gather_track(table, codes, scores)

    def backward(
        self, tables: Arrays, inputs: np.ndarray, gradient: Potentials, by_tables: Arrays
    ) -> None:
        for table, codes in zip(by_tables["table"], inputs, strict=True):
            lookup.scatter_track(table, codes, gradient.content[self.classes])


@dataclass(frozen=True, eq=False)
class SiteTable(TableFeature):
    """`prepare` gives (slots, sites) uint16 codes; the table is (slots, ...), read flat."""

    needs_genes = True
    scores_content = False

    def scored(self, potentials: Potentials) -> np.ndarray:
        return potentials.boundary

    def forward(self, tables: Arrays, inputs: np.ndarray, potentials: Potentials) -> None:
        table = tables["table"].reshape(len(inputs), -1)
        lookup.gather_slots(table, inputs, self.scored(potentials))

    def backward(
        self, tables: Arrays, inputs: np.ndarray, gradient: Potentials, by_tables: Arrays
    ) -> None:
        table = by_tables["table"].reshape(len(inputs), -1)
        lookup.scatter_slots(table, inputs, self.scored(gradient))


@dataclass(frozen=True, eq=False)
class ExonTable(SiteTable):
    """Like SiteTable, with a code for each of `View.segments`, or for the exons that lead them."""

    needs_lengths = lists_segments = True

    def scored(self, potentials: Potentials) -> np.ndarray:
        return potentials.segment


@dataclass(frozen=True, eq=False)
class SiteWindows(Feature):
    """A feature that has a row of weights for each offset round each kind of site."""

    # For each signal, the first offset and the one after the last. Offset 0 follows the site.
    windows: Mapping[str, tuple[int, int]] = field(default_factory=dict)

    needs_genes = True
    scores_content = False

    def __post_init__(self) -> None:
        names = [signal.name for signal in self.setting.grammar.signals]
        for name, (first, last) in self.windows.items():
            if name not in names or not -SPACER <= first < last <= SPACER:
                raise InputError(
                    f"a window is one of {', '.join(names)} = [first, last),"
                    f" within {SPACER} bases of the site"
                )

    @cached_property
    def spans(self) -> np.ndarray:
        """(kinds, 3) the first row of each kind's window, its first offset and its width."""
        windows = [
            self.windows.get(kind.name) or self.windows.get(kind.role) or (0, 0)
            for kind in self.setting.grammar.kinds
        ]
        first, last = np.array(windows, np.int64).T
        width = last - first
        return np.column_stack([width.cumsum() - width, first, width])

    @cached_property
    def rows(self) -> WindowRows:
        first_row, first_offset, width = self.spans.T
        signal = np.repeat(np.arange(len(width)), width)[:, None]
        offset = np.arange(width.sum())[:, None] + (first_offset - first_row)[signal]
        return WindowRows(signal, offset)


@dataclass(frozen=True, eq=False)
class WindowTable(SiteWindows, TableFeature):
    """Scores the codes of some tracks at each offset round a site.

    The table is (tracks, rows, codes).
    """

    def tracks(self, view: View) -> np.ndarray:
        """(tracks, positions) codes."""
        raise NotImplementedError

    def prepare(self, view: View) -> WindowInputs:
        return WindowInputs(self.tracks(view), view.candidates.position, view.candidates.kind)

    def forward(self, tables: Arrays, inputs: WindowInputs, potentials: Potentials) -> None:
        tracks, position, kind = inputs
        for table, track in zip(tables["table"], tracks, strict=True):
            lookup.gather_windows(table, self.spans, track, position, kind, potentials.boundary)

    def backward(
        self, tables: Arrays, inputs: WindowInputs, gradient: Potentials, by_tables: Arrays
    ) -> None:
        tracks, position, kind = inputs
        for table, track in zip(by_tables["table"], tracks, strict=True):
            lookup.scatter_windows(table, self.spans, track, position, kind, gradient.boundary)
