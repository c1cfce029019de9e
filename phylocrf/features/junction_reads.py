"""What the splice junctions of RNA-seq say, in any species and at any depth, without training.

A junction is judged by its reads against those of the strongest one nearby, which does not change
with the depth. Away from all junctions the features say nothing, so a gene that is not expressed
loses nothing.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phylocrf.data.evidence import INTRON
from phylocrf.features.base import Arrays, Parameter
from phylocrf.features.tables import ExonTable, SiteTable, TableFeature, unless
from phylocrf.features.ties import Part
from phylocrf.features.view import View
from phylocrf.jit import kernel

_NEARBY = 300  # bases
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


class _Junctions(NamedTuple):
    """The distinct junctions of one strand that have its splice sites, in order."""

    start: np.ndarray
    end: np.ndarray
    reads: np.ndarray

    @classmethod
    def of(cls, view: View, source: str) -> _Junctions:
        items = view.evidence(source)
        items = items.select(items.kind == INTRON)
        (start, end), which = np.unique([items.start, items.end], axis=1, return_inverse=True)
        reads = np.bincount(which.ravel(), items.score, len(start))
        grammar = view.candidates.grammar
        flags = view.target_flags(grammar)
        is_spliced = np.zeros(len(start), bool)
        for donor, acceptor in grammar.splice_pairs:
            is_spliced |= flags[start] >> donor & flags[end] >> acceptor & 1 > 0
        is_spliced &= reads > 0
        return cls(start[is_spliced], end[is_spliced], reads[is_spliced])

    def strongest(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """For each span, the most reads of any junction that overlaps it."""
        cuts = np.unique([self.start, self.end])
        first, last = np.searchsorted(cuts, [self.start, self.end]) + 1
        wanted = np.array([cuts.searchsorted(start, "right"), cuts.searchsorted(end) + 1])
        return _largest_over_spans(first, last, self.reads, len(cuts) + 1, wanted)

    @property
    def states(self) -> np.ndarray:
        share = self.reads / self.strongest(self.start - _NEARBY, self.end + _NEARBY)
        return (
            _SUPPORTED + np.digitize(share, _SHARES) * _READ_BINS + np.digitize(self.reads, _READS)
        )


@kernel
def _largest_over_spans(
    first: np.ndarray, last: np.ndarray, values: np.ndarray, cells: int, wanted: np.ndarray
) -> np.ndarray:
    """Each value lies on the cells from `first` up to `last`. `wanted` is (2, spans) such cells."""
    on_cell = np.zeros(cells)
    for item in range(len(values)):
        for cell in range(first[item], last[item]):
            on_cell[cell] = max(on_cell[cell], values[item])
    largest = np.zeros(wanted.shape[1])
    for span in range(len(largest)):
        for cell in range(wanted[0, span], wanted[1, span]):
            largest[span] = max(largest[span], on_cell[cell])
    return largest


def _best_state(keys: np.ndarray, states: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For each wanted key, the highest state of the junctions that have it, or `_SILENT`."""
    ranked = np.append(-1, np.sort(keys * _STATES + states))
    key, state = np.divmod(ranked[ranked.searchsorted((wanted + 1) * _STATES) - 1], _STATES)
    return np.where(key == wanted, state, _SILENT)


@dataclass(frozen=True, eq=False)
class JunctionTable(TableFeature):
    """In place of a counted table it has one that is the same for all data."""

    source: str = ""  # type: ignore[misc]

    is_counted = True

    @property
    def log_odds(self) -> np.ndarray:
        raise NotImplementedError

    def parameters(self) -> dict[str, Parameter]:
        return super().parameters() | {"counted": Parameter(self.log_odds, 0)}

    def untrained(self) -> Arrays:
        return {name: parameter.start for name, parameter in self.parameters().items()}


@dataclass(frozen=True, eq=False)
class JunctionSites(JunctionTable, SiteTable):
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
        junctions = _Junctions.of(view, self.source)
        near = junctions.strongest(position - _NEARBY, position + _NEARBY)
        inside = np.minimum(
            junctions.strongest(position - 1, position), junctions.strongest(position, position + 1)
        )
        state = np.where(near > 0, _NEAR + np.digitize(near, _READS), _SILENT)
        # Within an exon of a highly expressed gene lie many stray junctions.
        is_inside = inside > _SHARES[-1] * near
        state = np.where(is_inside, _INSIDE + np.digitize(inside, _READS), state)

        states = junctions.states
        as_donor = _best_state(junctions.start, states, position)
        as_acceptor = _best_state(junctions.end, states, position)
        support = np.where(sites.grammar.opens_exon[sites.kind], as_acceptor, as_donor)
        is_supported = sites.grammar.is_splice_site[sites.kind] & (support != _SILENT)
        state = np.where(is_supported, support, state)
        return (sites.kind.astype(int) * _STATES + state).astype(np.uint16)[None]


@dataclass(frozen=True, eq=False)
class JunctionIntrons(JunctionTable, ExonTable):
    """Whether a junction is exactly this intron."""

    name = "junction_introns"

    @property
    def shape(self) -> tuple[int, ...]:
        return 1, _STATES

    def parts(self, *axes: np.ndarray) -> dict[str, Part]:
        return {"each": Part(1.0, (unless(axes[1] < _SUPPORTED, axes[1]),))}

    @property
    def log_odds(self) -> np.ndarray:
        return np.append(np.zeros(_SUPPORTED), _OF_SUPPORT)[None]

    def prepare(self, view: View) -> np.ndarray:
        sites = view.candidates
        junctions = _Junctions.of(view, self.source)
        start, end = sites.position[view.segments.T].astype(np.int64)
        keys = junctions.start * len(view) + junctions.end
        state = _best_state(keys, junctions.states, start * len(view) + end)
        state[: len(sites.exons)] = _SILENT
        return state.astype(np.uint16)[None]
