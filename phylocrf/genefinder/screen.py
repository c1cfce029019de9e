"""Discarding hopeless candidate sites before the costly features see them.

A small target-only gene finder is trained like any other, and its tables are handed to the sieve.
A site survives if some parse through it comes within a margin of the best parse.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from phylocrf.caching import cached_property
from phylocrf.data.candidates import EXON_IN, KINDS, SIGNAL_NAMES
from phylocrf.data.genetic_code import GeneticCode
from phylocrf.data.window import Window
from phylocrf.features.evidence import supported_ends
from phylocrf.features.view import View
from phylocrf.genefinder.pieces import Piece
from phylocrf.genefinder.sieve import KMER, LOOKUPS, STRIDE, Sieve, find_slack, score_sites
from phylocrf.genefinder.sites import ALL_PHASES, find_signals, make_candidates

_EVERY_KIND = 2**KINDS - 1
WIDTH = STRIDE * LOOKUPS  # of a signal's window
SIGNAL_KMER = KMER - STRIDE + 1
FIRST_OFFSETS = {"start": -10, "stop": -12, "donor": -6, "acceptor": -22}


class Tables(NamedTuple):
    """As stored in a model. See `Sieve`, which differs only in how it holds the signals."""

    content: np.ndarray
    signal: np.ndarray  # (signals, offsets, short k-mers)
    least_signal: np.ndarray
    transition: np.ndarray
    intron: np.ndarray

    def checked(self) -> "Tables":
        signal = len(SIGNAL_NAMES), WIDTH, 4**SIGNAL_KMER
        shapes = (4**KMER + 1, 4), signal, (KINDS,), (KINDS, 3), (max(len(self.intron), 2),)
        if [table.shape for table in self] != list(shapes) or any(np.isnan(t).any() for t in self):
            raise ValueError("the screen's tables are malformed")
        return self


@dataclass(frozen=True, eq=False)
class Screen:
    code: GeneticCode
    tables: Tables
    margin: float

    @cached_property
    def sieve(self) -> Sieve:
        """One long k-mer stands for several short ones, which saves lookups."""
        content, short, least_signal, transition, intron = (np.array(t, float) for t in self.tables)
        signal, kmers = np.zeros((KINDS, LOOKUPS, 4**KMER + 1), np.float32), np.arange(4**KMER)
        for step in range(STRIDE):
            suffixes = kmers // 4 ** (STRIDE - 1 - step) % 4**SIGNAL_KMER
            signal[: len(short), :, :-1] += short[:, step::STRIDE, suffixes]
        offsets = np.resize([first + STRIDE - 1 for first in FIRST_OFFSETS.values()], KINDS)
        return Sieve(
            np.ascontiguousarray(content), signal, offsets, least_signal, transition, intron
        )

    def views(
        self, window: Window, groups: Sequence[Sequence[str]], piece: Piece | None = None
    ) -> list[View]:
        """Both strands with their candidates. With `piece`, the reference's sites are kept too."""
        views = both_strands(window, groups)
        forced = np.zeros((2, len(window)), np.uint8)
        for flags, view in zip(forced, views, strict=True):
            for source in window.evidence:
                flags[supported_ends(view.evidence(source))] = _EVERY_KIND
        if piece:
            for flags, strand in zip(forced, "+-", strict=True):
                position, kind, _ = piece.signals(strand).T
                np.bitwise_or.at(flags, position, (1 << kind).astype(np.uint8))
        scored = [
            score_sites(self.sieve, *find_signals(view.target, self.code), view.kmers(KMER), flags)
            for view, flags in zip(views, forced, strict=True)
        ]
        slack = find_slack(self.sieve, scored, len(window))
        for view, (position, kind, _), own, flags in zip(views, scored, slack, forced, strict=True):
            near = (own <= self.margin).view(np.uint8)
            keep = near[:, 0] + 2 * near[:, 1] + 4 * near[:, 2]
            keep[(kind >= EXON_IN) | (flags.take(position) >> kind & 1 > 0)] = ALL_PHASES
            view.candidates = make_candidates(position, kind, keep)
        return views

    def blend(self, other: "Screen", share: float) -> "Screen":
        """Mix in a share of another screen's scores. Intron lengths stay this one's."""
        own, theirs = self.tables, other.tables
        mixed = {
            name: (1 - share) * getattr(own, name) + share * getattr(theirs, name)
            for name in ("content", "signal", "transition")
        }
        return replace(
            self,
            tables=own._replace(
                least_signal=np.minimum(own.least_signal, theirs.least_signal), **mixed
            ),
        )


def both_strands(window: Window, groups: Sequence[Sequence[str]]) -> list[View]:
    plus = View(window, groups)
    return [plus, plus.mirror()]
