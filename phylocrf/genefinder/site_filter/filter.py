"""The site filter: the tables of a small model that reads the target alone.

A site survives if some parse through it comes within a margin of the best parse.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from phylocrf.data.candidates import Candidates
from phylocrf.data.grammar import Signal
from phylocrf.data.layout import GeneLayout
from phylocrf.features.base import Arrays
from phylocrf.features.view import View
from phylocrf.genefinder.site_filter import sweep
from phylocrf.genefinder.site_filter.sweep import KMER, LOOKUPS, STRIDE
from phylocrf.genefinder.sites import ALL_PHASES, Sites, find_sites, make_candidates

WINDOW = STRIDE * LOOKUPS  # how many bases round a site are read
SIGNAL_KMER = KMER - STRIDE + 1
_FIRST_OFFSETS = {"start": -10, "donor": -6, "acceptor": -22}
_STORED_AS = "site_filter"


def first_offset(signal: Signal) -> int:
    """Where a signal's window begins. Most are centred on their site."""
    return _FIRST_OFFSETS.get(signal.role, -WINDOW // 2)


class FilterTables(NamedTuple):
    """As stored in a model. `sweep.FilterScores` differs only in how it holds the signals."""

    content: np.ndarray
    signal: np.ndarray  # (signals, offsets, short k-mers)
    least_signal: np.ndarray
    transition: np.ndarray
    duration: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class SiteFilter:
    layout: GeneLayout
    tables: FilterTables
    margin: float  # in natural log odds

    def candidates(self, views: Sequence[View], forced: np.ndarray) -> list[Candidates]:
        """The sites of both strands that survive, with those whose bit is set in `forced`."""
        grammar = self.layout.grammar
        scored = []
        for view, flags in zip(views, forced, strict=True):
            sites = find_sites(view.target, grammar, view.target_flags(grammar))
            kmers = view.kmers(KMER)
            scored.append(sweep.score_sites(self._steps, self._scores, sites, kmers, flags))
        plus, minus = scored
        slacks = sweep.find_slack(self._steps, self._scores, plus, minus, len(views[0]))

        survivors = []
        for (position, kind, _), slack, flags in zip(scored, slacks, forced, strict=True):
            is_near = (slack <= self.margin).view(np.uint8)
            keep = is_near[:, 0] + 2 * is_near[:, 1] + 4 * is_near[:, 2]
            is_forced = flags.take(position) >> kind & 1 > 0
            keep[is_forced | (kind >= len(grammar.signals))] = ALL_PHASES
            survivors.append(make_candidates(Sites(position, kind), grammar, keep))
        return survivors

    def widened(self, by: float) -> SiteFilter:
        return replace(self, margin=self.margin + by)

    def blend(self, other: SiteFilter, share: float) -> SiteFilter:
        """Mix in a share of another filter's scores. Intron lengths stay this one's."""
        ours = self.tables
        theirs = other.tables
        blended = FilterTables(
            content=(1 - share) * ours.content + share * theirs.content,
            signal=(1 - share) * ours.signal + share * theirs.signal,
            least_signal=np.minimum(ours.least_signal, theirs.least_signal),
            transition=(1 - share) * ours.transition + share * theirs.transition,
            duration=ours.duration,
        )
        return replace(self, tables=blended)

    def to_stored(self) -> Arrays:
        return {f"{_STORED_AS}/{name}": table for name, table in self.tables._asdict().items()}

    @classmethod
    def from_stored(cls, layout: GeneLayout, margin: float, arrays: Arrays) -> SiteFilter:
        grammar = layout.grammar
        tables = FilterTables(*(arrays[f"{_STORED_AS}/{name}"] for name in FilterTables._fields))
        shapes = [
            (4**KMER + 1, layout.per_strand),
            (len(grammar.signals), WINDOW, 4**SIGNAL_KMER),
            (len(grammar.kinds),),
            (len(grammar.kinds), 3),
            (len(grammar.states), max(tables.duration.shape[1], 2)),
        ]
        has_nan = any(np.isnan(table).any() for table in tables)
        if [table.shape for table in tables] != shapes or has_nan or not 0 < margin < np.inf:
            raise ValueError("the site filter is malformed")
        return cls(layout, tables, float(margin))

    @cached_property
    def _steps(self) -> sweep.StepTable:
        return sweep.StepTable.of(self.layout)

    @cached_property
    def _scores(self) -> sweep.FilterScores:
        """One long k-mer stands for several short ones, which saves lookups."""
        kinds = self.layout.grammar.kinds
        tables = FilterTables(*(np.array(table, float, order="C") for table in self.tables))
        signal = np.zeros((len(kinds), LOOKUPS, 4**KMER + 1), np.float32)
        for step in range(STRIDE):
            short_kmers = np.arange(4**KMER) // 4 ** (STRIDE - 1 - step) % 4**SIGNAL_KMER
            signal[: len(tables.signal), :, :-1] += tables.signal[:, step::STRIDE, short_kmers]
        return sweep.FilterScores(
            content=tables.content,
            signal=signal,
            first_offset=np.array([first_offset(kind) + STRIDE - 1 for kind in kinds]),
            least_signal=tables.least_signal,
            transition=tables.transition,
            duration=tables.duration,
        )
