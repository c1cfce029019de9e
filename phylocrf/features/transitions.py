"""How readily each label follows another, or itself."""

from dataclasses import dataclass

import numpy as np

from phylocrf.crf.potentials import Potentials
from phylocrf.features.base import Arrays, Feature, Parameter, Sample
from phylocrf.features.view import View


@dataclass(frozen=True, eq=False)
class Transitions(Feature):
    counted: bool = True  # start from the odds of each step in the training data

    name = "transitions"
    per_strand = False
    scores_content = False
    scores_spacing = True

    def parameters(self) -> dict[str, Parameter]:
        zeros = np.zeros(self.setting.layout.transitions)
        return {
            "counted": Parameter(zeros, 0),
            "weight": Parameter(np.ones(1), 0.2),
            "change": Parameter(zeros, 1.0),
            # Staying is paid at every position, so it must move in far smaller steps.
            "stay": Parameter(zeros, 0.01 * self._stay_scales),
        }

    def count(self, sample: Sample) -> Arrays:
        if not self.counted:
            return {}
        return {
            "counted": np.log((sample.label_counts.uses + 0.5) / (sample.label_counts.chances + 1))
        }

    def prepare(self, view: View) -> None:
        return None

    @property
    def _stays(self) -> np.ndarray:
        layout = self.setting.layout
        return np.isin(range(layout.transitions), [kind.stay for kind in layout.segment_types])

    @property
    def _stay_scales(self) -> np.ndarray:
        layout = self.setting.layout
        scales = np.full(layout.transitions, self.setting.intron_scale)
        if layout.code:
            scales[self.setting.gene_layout.stay(self.setting.grammar.exon)] = 1
        return scales

    def expand(self, weights: Arrays) -> Arrays:
        learnt = np.where(self._stays, weights["stay"], weights["change"])
        return {"table": weights["weight"] * weights["counted"] + learnt}

    def forward(self, tables: Arrays, inputs: None, potentials: Potentials) -> None:
        potentials.transition += tables["table"]

    def backward(
        self, tables: Arrays, inputs: None, gradient: Potentials, by_tables: Arrays
    ) -> None:
        by_tables["table"] += gradient.transition

    def contract(self, weights: Arrays, by_tables: Arrays) -> Arrays:
        by = by_tables["table"]
        return {
            "weight": np.array([by @ weights["counted"]]),
            "change": by * ~self._stays,
            "stay": by * self._stays,
        }
