"""Insertions and deletions in the informants, which in an exon tend to keep the frame."""

from dataclasses import dataclass

import numpy as np

from phylocrf.data.alphabet import GAP, UNALIGNED
from phylocrf.features.base import INFORMANTS
from phylocrf.features.tables import ContentTable, combine, digits, unless
from phylocrf.features.ties import Part
from phylocrf.features.view import View

ABSENT, ALIGNED, DELETED, IN_FRAME, SHIFTING = STATES = range(5)


@dataclass(frozen=True, eq=False)
class Gaps(ContentTable):
    """Whether each clade is aligned or deleted, and where an indel starts, whether it shifts."""

    name = "gaps"
    source = INFORMANTS

    @property
    def shape(self) -> tuple[int, ...]:
        return 1, self.class_count, len(STATES) ** len(self.setting.groups)

    def parts(self, *axes: np.ndarray) -> dict[str, Part]:
        _, label, code = axes
        states = digits(code, len(STATES), len(self.setting.groups))
        if self.setting.layout.code:
            label = np.minimum(label, 1)  # The three codon positions share their weights.
        parts = {}
        for clade, state in enumerate(states):
            parts[f"cover{clade}"] = Part(0.003, (label, unless(state > DELETED, state - 1)))
            parts[f"indel{clade}"] = Part(0.5, (label, state - IN_FRAME))
        shifts = sum(state == SHIFTING for state in states)
        return parts | {"shared": Part(0.5, (label, shifts - 2))}

    def prepare(self, view: View) -> np.ndarray:
        bases = view.clades.bases[1:]
        states = (bases != UNALIGNED).view(np.uint8) + (bases == GAP)
        for state, (position, length) in zip(states, view.indels, strict=True):
            state[position] = np.where(length % 3, SHIFTING, IN_FRAME)
        return combine(states, len(STATES))[None]
