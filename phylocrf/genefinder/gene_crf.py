"""A grammar with its features and weights."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from phylocrf.caching import cached_property
from phylocrf.crf.potentials import Potentials
from phylocrf.crf.semimarkov import Inference, SemiMarkov
from phylocrf.data.candidates import EXON_IN
from phylocrf.features.view import View
from phylocrf.genefinder.grammar import Grammar
from phylocrf.genefinder.orf_graph import build_lattice
from phylocrf.genefinder.pieces import Piece
from phylocrf.learning.examples import Example, allowed_classes
from phylocrf.learning.objectives import Target
from phylocrf.learning.scorer import Nested, Scorer


@dataclass(frozen=True, eq=False)
class GeneCRF:
    grammar: Grammar
    scorer: Scorer
    weights: Nested
    sharpness: float = (
        1.0  # multiplies every score, which calibrates posteriors and keeps the best parse
    )

    @cached_property
    def tables(self) -> Nested:
        return self.scorer.expand(self.weights)

    def without(self, sources: Collection[str]) -> "GeneCRF":
        return replace(self, scorer=self.scorer.without(sources))

    def decoder(self, views: Sequence[View]) -> SemiMarkov:
        listed = [view.segments for view in views] if self.scorer.lists_segments else []
        strands = [view.candidates for view in views]
        return SemiMarkov(build_lattice(self.grammar, views[0].target, strands, listed))

    def potentials(self, views: Sequence[View]) -> Potentials:
        return self.scorer.potentials(self.tables, self.scorer.prepare(views))

    def infer(self, views: Sequence[View]) -> Inference:
        return self.decoder(views).infer(self.potentials(views)).sharpened(self.sharpness)

    def example(self, views: Sequence[View], piece: Piece) -> Example:
        classes, free = piece.classes(views[0].target), self.decoder(views)
        boundaries = []
        for view, strand, own in zip(views, "+-", (classes, classes[::-1]), strict=True):
            sites = view.candidates
            judged = (
                (own[sites.position - 1] >= 0) & (own[sites.position] >= 0) & (sites.kind < EXON_IN)
            )
            boundaries.append(
                np.where(piece.true_sites(sites, strand), 1, -1 * judged).astype(np.int8)
            )
        clamped = free.given(allowed_classes(classes, self.grammar.syntax.cycle.max() + 1))
        return Example(
            self.scorer.prepare(views), Target(free, clamped, classes, np.concatenate(boundaries))
        )
