"""What a source of evidence says about positions, sites and whole segments.

Every amount is binned and every bin has weights, so the CRF learns what a source is worth, and
how that grows with its scores, whatever their scale.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from phylocrf.data import evidence as kinds
from phylocrf.data.errors import InputError
from phylocrf.data.evidence import KIND_NAMES, NO_FRAME, Evidence
from phylocrf.features.tables import (
    ContentTable,
    ExonTable,
    Part,
    SiteTable,
    TableFeature,
    digits,
    unless,
)
from phylocrf.features.view import View
from phylocrf.jit import kernel

_BINS = 8  # of an amount; bin 0 is for none at all
_COUNTS = np.array([1, 2, 3, 5, 10, 30, 100])
_NEAR = np.array([7, 31])
_SHARP = (kinds.EXON, kinds.INTRON, kinds.START, kinds.STOP, kinds.DONOR, kinds.ACCEPTOR)


def describe_source(items: Evidence) -> dict[str, Any]:
    """The options that fit the features to a source."""
    levels = np.quantile(items.score, [0.15, 0.35, 0.55, 0.75, 0.9, 0.98], method="higher")
    levels = np.unique(levels[levels > items.score.min()])
    # Sums of scores go on beyond the largest single one.
    top = max(abs(float(items.score.max())), 1e-9)
    beyond = top * 1.5 * 2.0 ** np.arange(_BINS - 2 - len(levels))
    return {
        "kinds": [KIND_NAMES[kind] for kind in np.unique(items.kind)],
        "framed": [KIND_NAMES[kind] for kind in np.unique(items.kind[items.frame != NO_FRAME])],
        "levels": [*levels.tolist(), *beyond.tolist()],
    }


def supported_ends(items: Evidence) -> np.ndarray:
    """Positions where evidence puts a signal. Candidates there pass the site filter."""
    sharp = items.select(np.isin(items.kind, _SHARP))
    return np.concatenate([sharp.start, sharp.end])


@dataclass(frozen=True, eq=False)
class SourceTable(TableFeature):
    source: str = ""  # type: ignore[misc]
    kinds: tuple[str, ...] = ()  # of interval that the source has
    framed: tuple[str, ...] = ()  # those that come with a reading frame
    levels: tuple[float, ...] = ()  # where the bins of scores begin

    def __post_init__(self) -> None:
        if not self.kinds or not set(self.kinds) <= set(KIND_NAMES) or len(self.levels) > _BINS - 2:
            raise InputError(
                f"evidence needs kinds among {', '.join(KIND_NAMES)} and at most {_BINS - 2} levels"
            )

    def each_kind(self, view: View) -> list[Evidence]:
        items = view.evidence(self.source)
        return [items.select(items.kind == KIND_NAMES.index(name)) for name in self.kinds]

    def support(self, keys: np.ndarray, scores: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """The bin of the summed score of the items with each wanted key."""
        distinct, which = np.unique(keys, return_inverse=True)
        bins = 1 + np.searchsorted(self.levels, np.bincount(which, scores), "right")
        place = np.searchsorted(distinct, wanted)
        return np.append(bins, 0)[place] * (np.append(distinct, -1)[place] == wanted)


def _ladder(name: str, scale: float, amount: np.ndarray, *keys: Any) -> dict[str, Part]:
    """A weight for each step up, so that a rare bin scores like the one below it."""
    return {
        f"{name}{step}": Part(scale, (unless(amount < step), *keys)) for step in range(2, _BINS)
    }


@dataclass(frozen=True, eq=False)
class Cover(SourceTable, ContentTable):
    """Whether intervals cover a position, in which frame, how many, and their best and
    total score."""

    name = "evidence_cover"

    @property
    def _tracks(self) -> list[tuple[int, int]]:
        """The kind and frame that each track counts."""
        frames = {
            name: (NO_FRAME, 0, 1, 2) if name in self.framed else (NO_FRAME,) for name in self.kinds
        }
        return [(n, frame) for n, name in enumerate(self.kinds) for frame in frames[name]]

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self._tracks), self.class_count, 3 * _BINS**3

    def parts(self, *axes: np.ndarray) -> dict[str, Part]:
        track, label, code = axes
        phase, count, best, total = digits(code, _BINS, 4)
        kind, frame = (column[track] for column in np.transpose(self._tracks))
        if self.setting.layout.code:  # Intron, exon, and exon in the interval's own frame.
            label = np.minimum(label, 1) + ((frame != NO_FRAME) & (label - 1 == phase))
        keys = 2 * kind + (frame != NO_FRAME), label
        parts = {"covered": Part(0.03, (unless(count == 0), *keys))}
        for name, amount in {"count": count, "best": best, "total": total}.items():
            parts |= _ladder(name, 0.01, amount, *keys)
        return parts

    def prepare(self, view: View) -> np.ndarray:
        by_kind, codes = self.each_kind(view), np.zeros((len(self._tracks), len(view)), np.uint16)
        for track, (kind, frame) in zip(codes, self._tracks, strict=True):
            items = by_kind[kind]
            if self.kinds[kind] in self.framed:
                items = items.select(items.frame == frame)
            cuts, places = np.unique(
                np.clip([items.start, items.end], 0, len(view)), return_inverse=True
            )
            _code_cover(
                cuts, places.reshape(2, -1), items.score, np.array(self.levels, float), frame, track
            )
        return codes


@kernel
def _code_cover(
    cuts: np.ndarray,
    places: np.ndarray,
    scores: np.ndarray,
    levels: np.ndarray,
    frame: int,
    codes: np.ndarray,
) -> None:
    change, added = np.zeros((len(cuts), _BINS), np.int64), np.zeros(len(cuts))
    for item in range(len(scores)):
        level = 1 + (levels <= scores[item]).sum()
        for side, sign in ((0, 1), (1, -1)):
            change[places[side, item], level] += sign
            added[places[side, item]] += sign * scores[item]
    held, total = np.zeros(_BINS, np.int64), 0.0
    for cut in range(len(cuts) - 1):
        count = best = counted = summed = 0
        for level in range(_BINS):
            held[level] += change[cut, level]
            count, best = count + held[level], level if held[level] else best
        total = total + added[cut] if count else 0.0
        for least in _COUNTS:
            counted += count >= least
        for least in levels:
            summed += total + 1e-6 * abs(total) >= least
        for position in range(cuts[cut], cuts[cut + 1] if count else 0):
            phase = 0 if frame == NO_FRAME else (position - frame) % 3
            codes[position] = ((phase * _BINS + counted) * _BINS + best) * _BINS + 1 + summed


@dataclass(frozen=True, eq=False)
class Ends(SourceTable, SiteTable):
    """Whether an interval begins or ends at a site, with how much support, or else near it."""

    name = "evidence_ends"

    @property
    def shape(self) -> tuple[int, ...]:
        return 2 * len(self.kinds), len(self.setting.grammar.kinds), _BINS + len(_NEAR)

    def parts(self, *axes: np.ndarray) -> dict[str, Part]:
        slot, kind, state = axes
        signal, exact = (
            unless(self.setting.grammar.is_edge[kind], kind),
            np.where(state < _BINS, state, 0),
        )
        return {
            "any": Part(0.5, (signal,)),
            "exact": Part(2.0, (slot, signal, unless(exact == 0))),
            "near": Part(0.5, (slot, signal, state - _BINS)),
        } | _ladder("support", 0.7, exact, slot, signal)

    def prepare(self, view: View) -> np.ndarray:
        sites, codes = view.candidates, []
        for items in self.each_kind(view):
            for ends in (items.start, items.end):
                state = self.support(ends, items.score, sites.position)
                marks = np.concatenate([[-len(view)], np.sort(ends), [2 * len(view)]])
                after = np.searchsorted(marks, sites.position)
                distance = np.minimum(
                    marks[after] - sites.position, sites.position - marks[after - 1]
                )
                near = np.searchsorted(_NEAR, distance, "right")
                state = np.where((state == 0) & (near < len(_NEAR)), _BINS + near, state)
                codes.append(sites.kind * np.uint16(self.shape[-1]) + state)
        return np.array(codes, np.uint16)


@dataclass(frozen=True, eq=False)
class Exact(SourceTable, ExonTable):
    """Whether an interval is exactly this exon or intron, and with how much support."""

    name = "evidence_exact"

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.kinds), 2, _BINS

    def parts(self, *axes: np.ndarray) -> dict[str, Part]:
        kind, is_exon, amount = axes
        return {"exact": Part(2.0, (kind, is_exon, unless(amount == 0)))} | _ladder(
            "support", 0.7, amount, kind, is_exon
        )

    def prepare(self, view: View) -> np.ndarray:
        start, end = view.candidates.position.astype(np.int64)[view.segments.T]
        is_exon = self.setting.grammar.opens_exon[view.candidates.kind[view.segments[:, 0]]]
        width = len(view) + 2
        return np.array(
            [
                is_exon * _BINS
                + self.support(items.start * width + items.end, items.score, start * width + end)
                for items in self.each_kind(view)
            ],
            np.uint16,
        )
