"""Features that look their scores up in one table, which is a sum of tied parts.

A rare hexamer, say, is scored by its own weight plus those of its shorter suffixes. Coarse parts
learn from much data, and fine ones add only what the prior allows.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from phylocrf.caching import cached_property
from phylocrf.crf.potentials import Potentials
from phylocrf.data.errors import InputError
from phylocrf.data.window import SPACER
from phylocrf.features import lookup
from phylocrf.features.base import Arrays, Feature, NotNegative, Parameter
from phylocrf.features.view import View


class Part(NamedTuple):
    """Cells that agree on all `keys` share a weight. A cell with a negative key has none."""

    scale: float
    keys: Sequence[Any]  # integer arrays that broadcast to the table's shape


class _Tie(NamedTuple):
    """A part, spelt out."""

    scale: float
    weights: int  # how many it has
    cells: np.ndarray  # (1, cells) the number of each cell's weight, from 1; 0 is no weight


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
    def _ties(self) -> dict[str, _Tie]:
        ties = {}
        for name, part in self.parts(*np.indices(self.shape, sparse=True)).items():
            number = np.zeros((), np.intp)
            excluded = np.zeros((), bool)
            for key in map(np.asarray, part.keys):
                number = number * (key.max() + 1) + key
                excluded = excluded | (key < 0)
            number = np.where(excluded, 0, number + 1)
            in_use = np.bincount(number.ravel()) > 0
            in_use[0] = False
            renumbered = in_use.cumsum(dtype=np.uint32)[number]
            cells = np.broadcast_to(renumbered, self.shape).flatten()[None]
            ties[name] = _Tie(part.scale, int(in_use.sum()), cells)
        return ties

    def parameters(self) -> dict[str, Parameter]:
        parameters = {
            name: Parameter(np.zeros(tie.weights), tie.scale * self.scale)
            for name, tie in self._ties.items()
            if self.scale
        }
        if self.is_counted:
            parameters["counted"] = Parameter(np.zeros(self.shape), 0)
            parameters["weight"] = Parameter(np.full(1, self.weight), 0.3 * self.weight)
        return parameters

    def expand(self, weights: Arrays) -> Arrays:
        table = np.zeros(self.shape)
        if self.is_counted:
            table += weights["weight"] * weights["counted"]
        for name, tie in self._ties.items() if self.scale else ():
            lookup.gather_slots(np.append(0, weights[name])[None], tie.cells, table.reshape(-1))
        return {"table": table}

    def contract(self, weights: Arrays, by_tables: Arrays) -> Arrays:
        by_table = by_tables["table"].ravel()
        by = {}
        for name, tie in self._ties.items() if self.scale else ():
            sums = np.zeros((1, 1 + tie.weights))
            lookup.scatter_slots(sums, tie.cells, by_table)
            by[name] = sums[0, 1:]
        if self.is_counted:
            by["weight"] = np.array([np.sum(by_table * weights["counted"].ravel())])
        return by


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
class WindowTable(TableFeature):
    """Scores the codes of some tracks at each offset round a site.

    The table is (tracks, rows, codes).
    """

    # For each signal, the first offset and the one after the last. Offset 0 follows the site.
    windows: Mapping[str, tuple[int, int]] = field(default_factory=dict)

    needs_genes = True

    def __post_init__(self) -> None:
        names = [signal.name for signal in self.setting.grammar.signals]
        for name, (first, last) in self.windows.items():
            if name not in names or not -SPACER <= first < last <= SPACER:
                raise InputError(
                    f"a window is one of {', '.join(names)} = [first, last),"
                    f" within {SPACER} bases of the site"
                )

    def tracks(self, view: View) -> np.ndarray:
        """(tracks, positions) codes."""
        raise NotImplementedError

    @cached_property
    def _spans(self) -> np.ndarray:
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
        first_row, first_offset, width = self._spans.T
        signal = np.repeat(np.arange(len(width)), width)[:, None]
        offset = np.arange(width.sum())[:, None] + (first_offset - first_row)[signal]
        return WindowRows(signal, offset)

    def prepare(self, view: View) -> WindowInputs:
        return WindowInputs(self.tracks(view), view.candidates.position, view.candidates.kind)

    def forward(self, tables: Arrays, inputs: WindowInputs, potentials: Potentials) -> None:
        tracks, position, kind = inputs
        for table, track in zip(tables["table"], tracks, strict=True):
            lookup.gather_windows(table, self._spans, track, position, kind, potentials.boundary)

    def backward(
        self, tables: Arrays, inputs: WindowInputs, gradient: Potentials, by_tables: Arrays
    ) -> None:
        tracks, position, kind = inputs
        for table, track in zip(by_tables["table"], tracks, strict=True):
            lookup.scatter_windows(table, self._spans, track, position, kind, gradient.boundary)
