"""What a source of evidence says about positions, sites and whole segments.

Every amount is binned and every bin has weights, so the CRF learns what a source is worth, and
how that grows with its scores, whatever their scale.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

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
_RARE_KIND = 0.05  # of a source's intervals
_MOST_LEVELS = _BINS - 2  # bin 1 is for scores below the first level
_LEVEL_QUANTILES = (0.15, 0.35, 0.55, 0.75, 0.9, 0.98)
_COUNT_LEVELS = np.array([1, 2, 3, 5, 10, 30, 100])  # where the bins of counts begin
_DISTANCE_LIMITS = np.array([7, 31])  # where the bins of "near a site" end
_KINDS_THAT_END_AT_SIGNALS = (
    kinds.EXON,
    kinds.INTRON,
    kinds.START,
    kinds.STOP,
    kinds.DONOR,
    kinds.ACCEPTOR,
)


def describe_source(items: Evidence) -> dict[str, Any]:
    """The options that fit the features to a source."""
    quantiles = np.quantile(items.score, _LEVEL_QUANTILES, method="higher")
    levels = np.unique(quantiles[quantiles > items.score.min()])
    # Sums of scores go on beyond the largest single one.
    largest = max(abs(float(items.score.max())), 1e-9)
    levels_of_sums = largest * 1.5 * 2.0 ** np.arange(_MOST_LEVELS - len(levels))
    framed = items.kind[items.frame != NO_FRAME]
    counts = np.bincount(items.kind)
    is_rare = (counts > 0) & (counts < _RARE_KIND * counts.sum())
    return {
        "kinds": [KIND_NAMES[kind] for kind in np.flatnonzero(counts)],
        "rare": [KIND_NAMES[kind] for kind in np.flatnonzero(is_rare)],
        "framed": [KIND_NAMES[kind] for kind in np.unique(framed)],
        "levels": [*levels.tolist(), *levels_of_sums.tolist()],
    }


def supported_ends(items: Evidence) -> np.ndarray:
    """Positions where evidence puts a signal. Candidates there pass the site filter."""
    exact = items.select(np.isin(items.kind, _KINDS_THAT_END_AT_SIGNALS))
    return np.concatenate([exact.start, exact.end])


@dataclass(frozen=True, eq=False)
class SourceTable(TableFeature):
    """A feature of one source, with the options that `describe_source` gives."""

    source: str = ""  # type: ignore[misc]
    kinds: tuple[str, ...] = ()  # of interval that the source has
    rare: tuple[str, ...] = ()  # those that another file of its type may well lack
    framed: tuple[str, ...] = ()  # those that come with a reading frame
    levels: tuple[float, ...] = ()  # where the bins of scores begin

    def __post_init__(self) -> None:
        if not self.kinds or not set(self.kinds) <= set(KIND_NAMES):
            raise InputError(f"evidence needs kinds among {', '.join(KIND_NAMES)}")
        if len(self.levels) > _MOST_LEVELS:
            raise InputError(f"evidence can have at most {_MOST_LEVELS} levels")

    def items_by_kind(self, view: View) -> list[Evidence]:
        """In the order of `kinds`."""
        items = view.evidence(self.source)
        return [items.select(items.kind == KIND_NAMES.index(name)) for name in self.kinds]

    def support(self, keys: np.ndarray, scores: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """For each wanted key, the bin of the summed score of the items with that key, or 0."""
        distinct_keys, key_number = np.unique(keys, return_inverse=True)
        totals = np.bincount(key_number, scores)
        bins = 1 + np.searchsorted(self.levels, totals, "right")
        # A key beyond the last is compared with one that no item has.
        place = np.searchsorted(distinct_keys, wanted)
        is_present = np.append(distinct_keys, -1)[place] == wanted
        return np.append(bins, 0)[place] * is_present


def _steps(name: str, scale: float, amount: np.ndarray, *keys: Any) -> dict[str, Part]:
    """A weight for each step up to the next bin, so that a rare bin scores like the one below."""
    return {
        f"{name}{step}": Part(scale, (unless(amount < step), *keys)) for step in range(2, _BINS)
    }


class _Track(NamedTuple):
    """The intervals that `Cover` counts together."""

    kind: int  # a place in the source's `kinds`
    frame: int


@dataclass(frozen=True, eq=False)
class Cover(SourceTable, ContentTable):
    """How many intervals cover a position, in which frame, and their best and total score.

    A position's code has four digits: its place in the intervals' codon, and the bins of the
    count, the best score and the total score.
    """

    name = "evidence_cover"

    @property
    def _tracks(self) -> list[_Track]:
        tracks = []
        for kind, name in enumerate(self.kinds):
            frames = (NO_FRAME, 0, 1, 2) if name in self.framed else (NO_FRAME,)
            tracks += [_Track(kind, frame) for frame in frames]
        return tracks

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self._tracks), self.class_count, 3 * _BINS**3

    def parts(self, *axes: np.ndarray) -> dict[str, Part]:
        track, label, code = axes
        place_in_codon, count, best, total = digits(code, _BINS, 4)
        kind = np.array([each.kind for each in self._tracks])[track]
        has_frame = np.array([each.frame != NO_FRAME for each in self._tracks])[track]
        if self.setting.layout.code:
            # A gene's labels fall into three: intron, exon, and exon in the intervals' frame.
            is_in_frame = has_frame & (label - 1 == place_in_codon)
            label = np.minimum(label, 1) + is_in_frame
        keys = (2 * kind + has_frame, label)
        return {
            "covered": Part(0.03, (unless(count == 0), *keys)),
            **_steps("count", 0.01, count, *keys),
            **_steps("best", 0.01, best, *keys),
            **_steps("total", 0.01, total, *keys),
        }

    def prepare(self, view: View) -> np.ndarray:
        items_by_kind = self.items_by_kind(view)
        levels = np.array(self.levels, float)
        codes = np.zeros((len(self._tracks), len(view)), np.uint16)
        for track, track_codes in zip(self._tracks, codes, strict=True):
            items = items_by_kind[track.kind]
            if self.kinds[track.kind] in self.framed:
                items = items.select(items.frame == track.frame)
            ends = np.clip([items.start, items.end], 0, len(view))
            cuts, cut_numbers = np.unique(ends, return_inverse=True)
            first_cut, last_cut = cut_numbers.reshape(2, -1)
            _code_cover(cuts, first_cut, last_cut, items.score, levels, track.frame, track_codes)
        return codes


@kernel
def _code_cover(
    cuts: np.ndarray,  # (cuts,) the positions where any interval begins or ends, in order
    first_cut: np.ndarray,  # (intervals,)
    last_cut: np.ndarray,  # (intervals,)
    scores: np.ndarray,  # (intervals,)
    levels: np.ndarray,
    frame: int,
    codes: np.ndarray,  # (positions,) zeros, to be filled
) -> None:
    """Sweep from cut to cut, keeping the number of open intervals in each bin of scores."""
    count_change = np.zeros((len(cuts), _BINS), np.int64)
    total_change = np.zeros(len(cuts))
    for interval in range(len(scores)):
        score_bin = 1 + (levels <= scores[interval]).sum()
        count_change[first_cut[interval], score_bin] += 1
        count_change[last_cut[interval], score_bin] -= 1
        total_change[first_cut[interval]] += scores[interval]
        total_change[last_cut[interval]] -= scores[interval]

    open_intervals = np.zeros(_BINS, np.int64)
    total = 0.0
    for cut in range(len(cuts) - 1):
        count = 0
        best_bin = 0
        for score_bin in range(_BINS):
            open_intervals[score_bin] += count_change[cut, score_bin]
            count += open_intervals[score_bin]
            if open_intervals[score_bin]:
                best_bin = score_bin
        if count == 0:
            total = 0.0  # and with it the rounding errors so far
            continue
        total += total_change[cut]

        count_bin = 0
        for least in _COUNT_LEVELS:
            count_bin += count >= least
        total_bin = 1
        for least in levels:
            # Rounding must not put a total that equals a level below it.
            total_bin += total + 1e-6 * abs(total) >= least
        amounts = (count_bin * _BINS + best_bin) * _BINS + total_bin
        for position in range(cuts[cut], cuts[cut + 1]):
            place_in_codon = 0 if frame == NO_FRAME else (position - frame) % 3
            codes[position] = place_in_codon * _BINS**3 + amounts


@dataclass(frozen=True, eq=False)
class Ends(SourceTable, SiteTable):
    """Whether an interval begins or ends at a site, with how much support, or else near it.

    Each kind has two slots, for the starts and for the ends of its intervals. A site's state in a
    slot is the bin of its support or, from `_BINS` on, of its distance from the nearest end.
    """

    name = "evidence_ends"

    @property
    def shape(self) -> tuple[int, ...]:
        site_kinds = len(self.setting.grammar.kinds)
        return 2 * len(self.kinds), site_kinds, _BINS + len(_DISTANCE_LIMITS)

    def parts(self, *axes: np.ndarray) -> dict[str, Part]:
        slot, kind, state = axes
        signal = unless(self.setting.grammar.is_edge[kind], kind)
        support = np.where(state < _BINS, state, 0)
        return {
            "any": Part(0.5, (signal,)),
            "exact": Part(2.0, (slot, signal, unless(support == 0))),
            "near": Part(0.5, (slot, signal, state - _BINS)),
            **_steps("support", 0.7, support, slot, signal),
        }

    def prepare(self, view: View) -> np.ndarray:
        sites = view.candidates
        state_count = np.uint16(self.shape[-1])
        codes = []
        for items in self.items_by_kind(view):
            for ends in (items.start, items.end):
                support = self.support(ends, items.score, sites.position)
                distance = _distance_to_nearest(ends, sites.position, len(view))
                distance_bin = np.searchsorted(_DISTANCE_LIMITS, distance, "right")
                is_only_near = (support == 0) & (distance_bin < len(_DISTANCE_LIMITS))
                state = np.where(is_only_near, _BINS + distance_bin, support)
                codes.append(sites.kind * state_count + state)
        return np.array(codes, np.uint16)


def _distance_to_nearest(ends: np.ndarray, positions: np.ndarray, length: int) -> np.ndarray:
    # Two more, far outside the window, give every position a neighbour on each side.
    ends = np.concatenate([[-length], np.sort(ends), [2 * length]])
    following = np.searchsorted(ends, positions)
    return np.minimum(ends[following] - positions, positions - ends[following - 1])


@dataclass(frozen=True, eq=False)
class Exact(SourceTable, ExonTable):
    """Whether an interval is exactly this exon or intron, and with how much support."""

    name = "evidence_exact"

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.kinds), 2, _BINS

    def parts(self, *axes: np.ndarray) -> dict[str, Part]:
        kind, is_exon, support = axes
        return {
            "exact": Part(2.0, (kind, is_exon, unless(support == 0))),
            **_steps("support", 0.7, support, kind, is_exon),
        }

    def prepare(self, view: View) -> np.ndarray:
        sites = view.candidates
        opening_site, closing_site = view.segments.T
        is_exon = self.setting.grammar.opens_exon[sites.kind[opening_site]]
        # One number stands for both ends. An end that the window cuts lies just outside it.
        key_base = len(view) + 2
        position = sites.position.astype(np.int64)
        segment_keys = position[opening_site] * key_base + position[closing_site]
        codes = []
        for items in self.items_by_kind(view):
            support = self.support(items.start * key_base + items.end, items.score, segment_keys)
            codes.append(is_exon * _BINS + support)
        return np.array(codes, np.uint16)
