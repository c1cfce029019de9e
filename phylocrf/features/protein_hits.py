"""What the hits of proteins say, in any species and without training.

Only their places count, since each aligner has its own scale of scores. Away from all hits the
features say nothing, so a gene that has no known relative loses nothing.
"""

from dataclasses import dataclass

import numpy as np

from phylocrf.data import evidence as kinds
from phylocrf.data.evidence import NO_FRAME, Evidence
from phylocrf.features.tables import ExonTable, PresetTable, SiteTable, unless
from phylocrf.features.ties import Part
from phylocrf.features.view import View

_MARGIN = 15  # bases at each end of a hit, which may lie in an intron

_SILENT, _IN_FRAME, _OUT_OF_FRAME, _NAMED = _SITE_STATES = range(4)

# In log odds, a little less than training gives in Arabidopsis. Sites have one for each state.
_OF_GENE_END = (0.0, -0.4, -0.5, 1.7)
_OF_SPLICE_SITE = (0.0, 0.0, -0.8, 0.5)
_OF_NAMED_INTRON = 1.5


def _covered_frames(view: View, source: str) -> np.ndarray:
    """For each position, bit f is set if a hit with the frame f covers it."""
    items = view.evidence(source)
    items = items.select((items.frame != NO_FRAME) & (items.end - items.start > 2 * _MARGIN))
    bits = np.zeros(len(view), np.uint8)
    starts = np.maximum(items.start + _MARGIN, 0).tolist()
    for start, end, frame in zip(
        starts, (items.end - _MARGIN).tolist(), items.frame.tolist(), strict=True
    ):
        bits[start:end] |= 1 << frame
    return bits


@dataclass(frozen=True, eq=False)
class ProteinSites(PresetTable, SiteTable):
    """Whether hits put this very signal at a site, or else run across it, in or out of frame."""

    name = "protein_sites"

    @property
    def shape(self) -> tuple[int, ...]:
        return 1, len(self.setting.grammar.kinds), len(_SITE_STATES)

    def parts(self, *axes: np.ndarray) -> dict[str, Part]:
        _, kind, state = axes
        is_silent = (state == _SILENT) | self.setting.grammar.is_edge[kind]
        return {"each": Part(1.5, (kind, unless(is_silent, state)))}

    @property
    def log_odds(self) -> np.ndarray:
        grammar = self.setting.grammar
        table = np.zeros(self.shape)
        table[0, grammar.is_start | grammar.is_stop] = _OF_GENE_END
        table[0, grammar.is_splice_site] = _OF_SPLICE_SITE
        return table

    def prepare(self, view: View) -> np.ndarray:
        sites = view.candidates
        grammar = sites.grammar
        frames = _covered_frames(view, self.source)[sites.position]
        is_in_frame = frames >> (sites.position - sites.phase) % 3 & 1 > 0
        state = np.select([is_in_frame, frames > 0], [_IN_FRAME, _OUT_OF_FRAME], _SILENT)

        items = view.evidence(self.source)
        introns = _of_kinds(items, kinds.INTRON)
        for is_kind, positions in (
            (grammar.is_start, _of_kinds(items, kinds.START, kinds.EXON).start),
            (grammar.is_stop, _of_kinds(items, kinds.STOP, kinds.EXON).end),
            (grammar.is_splice_site & grammar.closes_exon, introns.start),
            (grammar.is_splice_site & grammar.opens_exon, introns.end),
        ):
            state[is_kind[sites.kind] & np.isin(sites.position, positions)] = _NAMED
        return (sites.kind.astype(int) * len(_SITE_STATES) + state).astype(np.uint16)[None]


def _of_kinds(items: Evidence, *wanted: int) -> Evidence:
    return items.select(np.isin(items.kind, wanted))


@dataclass(frozen=True, eq=False)
class ProteinIntrons(PresetTable, ExonTable):
    """Whether hits name exactly this intron."""

    name = "protein_introns"

    @property
    def shape(self) -> tuple[int, ...]:
        return 1, 2

    def parts(self, *axes: np.ndarray) -> dict[str, Part]:
        return {"named": Part(1.5, (unless(axes[1] == 0),))}

    @property
    def log_odds(self) -> np.ndarray:
        return np.array([[0, _OF_NAMED_INTRON]])

    def prepare(self, view: View) -> np.ndarray:
        sites = view.candidates
        named = view.junctions(self.source, sites.grammar)
        start, end = sites.position[view.segments.T].astype(np.int64)
        is_named = np.isin(start * len(view) + end, named.start * len(view) + named.end)
        is_named[: len(sites.exons)] = False
        return is_named.astype(np.uint16)[None]
