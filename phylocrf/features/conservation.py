"""Whether a signal, and the sequence round it, survives in the informants."""

from dataclasses import dataclass

import numpy as np

from phylocrf.data.alphabet import GAP, UNKNOWN
from phylocrf.features.base import INFORMANTS
from phylocrf.features.tables import SiteTable, WindowTable, combine, digits
from phylocrf.features.ties import Part
from phylocrf.features.view import View
from phylocrf.jit import lean_kernel

# What a clade has in the place of a base or a signal of the target.
ABSENT = 0  # not aligned, or unknown
KEPT = 1
CHANGED = 2
DELETED = 3
FATES = 4


def signal_states(view: View, flags: np.ndarray) -> np.ndarray:
    """(clades, sites) the fate of each candidate's signal. `flags` marks each clade's signals."""
    sites = view.candidates
    lies_before_site = sites.grammar.follows_motif[sites.kind]
    signal_base = view.clades.bases[1:].take(sites.position - lies_before_site, axis=1)
    has_signal = (flags.take(sites.position, axis=1) >> sites.kind & 1).astype(np.uint8)
    if_aligned = CHANGED - has_signal  # KEPT, where it has one
    if_not_aligned = (signal_base == GAP) * np.uint8(DELETED)
    fates = np.where(signal_base < UNKNOWN, if_aligned, if_not_aligned)
    is_signal = sites.kind < len(sites.grammar.signals)
    return fates * is_signal


@dataclass(frozen=True, eq=False)
class SignalSurvival(SiteTable):
    """Whether each clade has a working signal of the same kind at the same place."""

    name = "signal_survival"
    source = INFORMANTS

    @property
    def shape(self) -> tuple[int, ...]:
        return 1, FATES ** len(self.setting.groups), len(self.setting.grammar.kinds)

    def parts(self, *axes: np.ndarray) -> dict[str, Part]:
        _, code, kind = axes
        fates = digits(code, FATES, len(self.setting.groups))
        # Counting from -1 leaves ABSENT without a weight.
        parts = {f"clade{clade}": Part(0.5, (kind, fate - 1)) for clade, fate in enumerate(fates)}
        return parts | {"jointly": Part(0.2, (kind, code - 1))}

    def prepare(self, view: View) -> np.ndarray:
        grammar = self.setting.grammar
        fates = signal_states(view, view.clade_flags(grammar))
        return (combine(fates, FATES) * len(grammar.kinds) + view.candidates.kind)[None]


@dataclass(frozen=True, eq=False)
class SignalConservation(WindowTable):
    """Matches, mismatches and deletions in each clade, at each offset round a site."""

    pool: int = 6  # neighbouring offsets that share the per-clade weights

    name = "signal_conservation"
    source = INFORMANTS

    @property
    def shape(self) -> tuple[int, ...]:
        return 1, len(self.rows.signal), FATES ** len(self.setting.groups)

    def parts(self, *axes: np.ndarray) -> dict[str, Part]:
        signal, offset = self.rows
        _, _, code = axes
        fates = digits(code, FATES, len(self.setting.groups))
        place = offset - offset.min()
        pooled = offset // self.pool - offset.min() // self.pool
        parts = {
            f"clade{clade}": Part(0.03, (signal, pooled, fate - 1))
            for clade, fate in enumerate(fates)
        }
        changes = sum(fate >= CHANGED for fate in fates)
        return parts | {"changes": Part(0.1, (signal, place, np.minimum(changes, 2) - 1))}

    def tracks(self, view: View) -> np.ndarray:
        bases = view.clades.bases
        codes = np.zeros((1, len(view)), np.uint16)
        for row in bases[1:]:
            _append_fates(bases[0], row, codes[0])
        return codes


@lean_kernel
def _append_fates(target: np.ndarray, row: np.ndarray, codes: np.ndarray) -> None:
    """Add a digit to each position's code: the fate of the target's base in `row`."""
    for position in range(len(codes)):
        base = row[position]
        if_aligned = KEPT if base == target[position] else CHANGED
        if_not_aligned = DELETED if base == GAP else ABSENT
        fate = if_aligned if base < UNKNOWN else if_not_aligned
        codes[position] = FATES * codes[position] + fate
