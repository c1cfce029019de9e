"""What the splice junctions of RNA-seq say, in any species and at any depth, without training.

A junction is judged by its reads against those of the strongest one nearby, which does not change
with the depth. Away from all junctions the features say nothing, so a gene that is not expressed
loses nothing.
"""

from dataclasses import dataclass

import numpy as np

from phylocrf.features.splice_junctions import SpliceJunctions
from phylocrf.features.tables import ExonTable, PresetTable, SiteTable, unless
from phylocrf.features.ties import Part
from phylocrf.features.view import View

NEARBY = 300  # bases
_READS = np.array([2, 4, 16])  # where the bins after the first begin
_SHARES = np.array([0.004, 0.02, 0.1, 0.5])  # of the strongest nearby junction's reads
_READ_BINS = len(_READS) + 1
_SHARE_BINS = len(_SHARES) + 1

# The states of a site or a segment. Each but the first is followed by its other bins.
_SILENT = 0
_NEAR = 1  # a junction, but not at it; by the reads of the strongest
_INSIDE = _NEAR + _READ_BINS
_SUPPORTED = _INSIDE + _READ_BINS  # by its share, and then by its reads
_STATES = _SUPPORTED + _SHARE_BINS * _READ_BINS

# In log odds. Training gives about these in fly, Arabidopsis and human alike. The rows are shares
# and the columns reads, and an intron gets its entry three times: at each end, and as a whole.
_OF_SUPPORT = np.array(
    [
        [-0.3, -0.2, -0.1, 0.0],
        [-0.3, -0.3, -0.1, 0.1],
        [0.0, 0.1, 0.6, 1.0],
        [0.4, 0.9, 1.0, 1.4],
        [0.6, 1.1, 1.2, 1.5],
    ]
)
_OF_OTHER_SPLICE_SITE = np.array([-0.6, -1.1, -1.4, -2.3])
_OF_GENE_END_INSIDE = np.array([-0.3, -0.5, -0.7, -1.0])
# A long intron is unlikely in itself, but not once reads have shown it.
_LENGTHS = np.array([300, 1000, 3000, 10_000, 30_000])
_OF_LENGTH = np.array([0.0, 0.7, 1.5, 2.5, 3.5, 3.5])


def support_states(junctions: SpliceJunctions) -> np.ndarray:
    share_bin = np.digitize(junctions.shares(within=NEARBY), _SHARES)
    return _SUPPORTED + share_bin * _READ_BINS + np.digitize(junctions.reads, _READS)


def _is_firm(state: np.ndarray) -> np.ndarray:
    """Whether a junction has at least four reads, and a tenth of its strongest neighbour's."""
    share_bin, read_bin = np.divmod(state - _SUPPORTED, _READ_BINS)
    return (share_bin >= 3) & (read_bin >= 2)


def _best_state(keys: np.ndarray, states: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For each wanted key, the highest state of the junctions that have it, or `_SILENT`."""
    ranked = np.append(-1, np.sort(keys * _STATES + states))
    key, state = np.divmod(ranked[ranked.searchsorted((wanted + 1) * _STATES) - 1], _STATES)
    return np.where(key == wanted, state, _SILENT)


@dataclass(frozen=True, eq=False)
class JunctionSites(PresetTable, SiteTable):
    """Whether a site is the end of a junction, or else lies inside or near one."""

    name = "junction_sites"

    @property
    def shape(self) -> tuple[int, ...]:
        return 1, len(self.setting.grammar.kinds), _STATES

    def parts(self, *axes: np.ndarray) -> dict[str, Part]:
        _, kind, state = axes
        grammar = self.setting.grammar
        state = unless((state == _SILENT) | grammar.is_edge[kind], state)
        return {
            "alike": Part(1.0, (grammar.is_splice_site[kind], state)),
            "each": Part(0.3, (kind, state)),
        }

    @property
    def log_odds(self) -> np.ndarray:
        grammar = self.setting.grammar
        table = np.zeros(self.shape)
        table[0, ~grammar.is_edge, _INSIDE:_SUPPORTED] = _OF_GENE_END_INSIDE
        table[0, grammar.is_splice_site, _NEAR:_SUPPORTED] = np.tile(_OF_OTHER_SPLICE_SITE, 2)
        table[0, grammar.is_splice_site, _SUPPORTED:] = _OF_SUPPORT.ravel()
        return table

    def prepare(self, view: View) -> np.ndarray:
        sites = view.candidates
        position = sites.position.astype(np.int64)
        junctions = view.junctions(self.source, sites.grammar)
        near = junctions.strongest(position - NEARBY, position + NEARBY)
        inside = np.minimum(
            junctions.strongest(position - 1, position), junctions.strongest(position, position + 1)
        )
        state = np.where(near > 0, _NEAR + np.digitize(near, _READS), _SILENT)
        # Within an exon of a highly expressed gene lie many stray junctions.
        is_inside = inside > _SHARES[-1] * near
        state = np.where(is_inside, _INSIDE + np.digitize(inside, _READS), state)

        states = support_states(junctions)
        as_donor = _best_state(junctions.start, states, position)
        as_acceptor = _best_state(junctions.end, states, position)
        support = np.where(sites.grammar.opens_exon[sites.kind], as_acceptor, as_donor)
        is_supported = sites.grammar.is_splice_site[sites.kind] & (support != _SILENT)
        state = np.where(is_supported, support, state)
        return (sites.kind.astype(int) * _STATES + state).astype(np.uint16)[None]


@dataclass(frozen=True, eq=False)
class JunctionIntrons(PresetTable, ExonTable):
    """Whether a junction is exactly this intron."""

    name = "junction_introns"

    @property
    def shape(self) -> tuple[int, ...]:
        return 1, len(_LENGTHS) + 1, _STATES

    def parts(self, *axes: np.ndarray) -> dict[str, Part]:
        _, length, state = axes
        is_firm = _is_firm(state)
        longer = {
            f"length{step}": Part(2.0, (unless((state < _SUPPORTED) | (length < step), is_firm),))
            for step in range(1, len(_LENGTHS) + 1)
        }
        return {"each": Part(1.0, (unless(state < _SUPPORTED, state),)), **longer}

    @property
    def log_odds(self) -> np.ndarray:
        of_length = _OF_LENGTH[:, None] * _is_firm(np.arange(_STATES))
        return (np.append(np.zeros(_SUPPORTED), _OF_SUPPORT) + of_length)[None]

    def prepare(self, view: View) -> np.ndarray:
        sites = view.candidates
        junctions = view.junctions(self.source, sites.grammar)
        start, end = sites.position[view.segments.T].astype(np.int64)
        keys = junctions.start * len(view) + junctions.end
        state = _best_state(keys, support_states(junctions), start * len(view) + end)
        state[: len(sites.exons)] = _SILENT
        return (np.digitize(end - start, _LENGTHS) * _STATES + state).astype(np.uint16)[None]
