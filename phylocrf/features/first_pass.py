"""What the first pass of a gene finder made of the sites that it left to the second."""

from dataclasses import dataclass

import numpy as np

from phylocrf.crf.potentials import Potentials
from phylocrf.features.base import Arrays, Feature, Parameter
from phylocrf.features.view import EarlierScores, View


@dataclass(frozen=True, eq=False)
class FirstPass(Feature):
    """All the scores of the first pass, with one weight. A model with two passes adds it itself."""

    needs_genes = True
    scores_content = False

    def parameters(self) -> dict[str, Parameter]:
        return {"weight": Parameter(np.ones(1), 0.2)}

    def prepare(self, view: View) -> EarlierScores:
        return view.earlier_scores

    def forward(self, tables: Arrays, inputs: EarlierScores, potentials: Potentials) -> None:
        potentials.boundary += tables["weight"] * inputs.boundary
        potentials.duration += tables["weight"] * inputs.duration
        potentials.segment += tables["weight"] * inputs.segment

    def backward(
        self, tables: Arrays, inputs: EarlierScores, gradient: Potentials, by_tables: Arrays
    ) -> None:
        by_tables["weight"] += gradient.boundary @ inputs.boundary
        by_tables["weight"] += np.sum(gradient.duration * inputs.duration)
        by_tables["weight"] += gradient.segment @ inputs.segment
