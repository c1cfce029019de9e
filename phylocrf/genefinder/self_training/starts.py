"""Choosing the trained model that a genome's own starts from."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from phylocrf.data.tiling import spread_sample
from phylocrf.features.base import FeatureContext
from phylocrf.genefinder.model import Model
from phylocrf.genefinder.prediction.misfit import is_foreign
from phylocrf.genefinder.self_training.agreement import SURE, exon_probabilities
from phylocrf.genefinder.self_training.sample import GenomeSample
from phylocrf.progress import log

# Of the mean posterior of its exons. On its own species a bundled model has about 0.9.
_AT_HOME = 0.84
_STANDS_IN = 0.78
_USEFUL = 0.75
_FOREIGN_CREDIT = 0.85
_SIGNATURE_TILE = 20_000
_SIGNATURE_SAMPLE = 400_000


class Start(NamedTuple):
    name: str
    model: Model  # on the genome's own tree
    sure_exons: int
    confidence: float  # the mean posterior of its exons
    is_familiar: bool  # whether the genome has the composition of its training data

    @property
    def is_at_home(self) -> bool:
        return self.is_familiar and self.confidence >= _AT_HOME

    @property
    def may_stand_in(self) -> bool:
        """Whether its genes are worth having if self-training fails."""
        return self.is_familiar and self.confidence >= _STANDS_IN

    @property
    def credit(self) -> float:
        """In a genome of another composition, a model overrates its genes."""
        return 1.0 if self.is_familiar else _FOREIGN_CREDIT

    @property
    def is_useful(self) -> bool:
        return self.confidence >= _USEFUL


def choose_start(
    models: Mapping[str, Model], sample: GenomeSample, setting: FeatureContext
) -> Start | None:
    """Each was calibrated on real genes, so even elsewhere its posteriors tell how it does."""
    tiles = spread_sample(sample.parts, _SIGNATURE_TILE, _SIGNATURE_SAMPLE)
    starts = []
    for name, model in models.items():
        moved = model.for_species(setting.tree, setting.target).reading_only(sample.genome)
        posteriors = list(exon_probabilities(sample.genes(moved)).values())
        start = Start(
            name=name,
            model=moved,
            sure_exons=sum(posterior >= SURE for posterior in posteriors),
            confidence=float(np.mean(posteriors or [0])),
            is_familiar=not is_foreign(model, sample.genome, tiles),
        )
        log.debug("%s: %d sure exons, confidence %.2f, familiar %s", name, *start[2:])
        starts.append(start)
    return max(starts, key=lambda start: (start.is_at_home, start.sure_exons), default=None)
