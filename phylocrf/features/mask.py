"""The soft mask, which marks repeats."""

from dataclasses import dataclass

import numpy as np

from phylocrf.features.tables import ContentTable, unless
from phylocrf.features.ties import Part
from phylocrf.features.view import View


@dataclass(frozen=True, eq=False)
class Mask(ContentTable):
    name = "mask"

    @property
    def shape(self) -> tuple[int, ...]:
        return 1, self.class_count, 2

    def parts(self, *axes: np.ndarray) -> dict[str, Part]:
        _, label, masked = axes
        return {"masked": Part(0.005, (unless(masked == 0, label),))}

    def prepare(self, view: View) -> np.ndarray:
        return view.masked.astype(np.uint16)[None]
