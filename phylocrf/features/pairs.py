"""Each informant against the target by itself, with no tree."""

from dataclasses import dataclass
from itertools import islice

import numpy as np
lazy from scipy.optimize import minimize

from phylocrf.crf.potentials import Potentials
from phylocrf.data.alphabet import UNALIGNED, UNKNOWN
from phylocrf.data.errors import InputError
from phylocrf.features.base import INFORMANTS, Arrays, NotNegative, Sample
from phylocrf.features.tables import ContentTable, WindowTable, combine, digits, unless
from phylocrf.features.ties import Part
from phylocrf.features.view import View

_SYMBOLS = UNALIGNED + 1
_PAIRS = (UNKNOWN + 1) * _SYMBOLS
_MOST_VIEWS = 400


def pair_codes(view: View) -> np.ndarray:
    """(informants, positions) the target's base and the informant's symbol as one number."""
    bases = view.window.bases
    return np.minimum(bases[0], UNKNOWN) * np.uint8(_SYMBOLS) + bases[1:]


@dataclass(frozen=True, eq=False)
class KmerPairs(ContentTable):
    """The target's k-mer together with the aligned one in each informant, gaps included."""

    k: int = 2

    name = "kmer_pairs"
    source = INFORMANTS
    fits_one_tree = fits_one_target = True

    def __post_init__(self) -> None:
        if self.k not in (1, 2):
            raise InputError("k must be 1 or 2")

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.setting.species) - 1, self.class_count, _PAIRS**self.k

    def parts(self, *axes: np.ndarray) -> dict[str, Part]:
        informant, label, code = axes
        last = digits(code, _PAIRS, self.k)[-1]
        ours, theirs = divmod(last, _SYMBOLS)
        aligned = unless(theirs == UNALIGNED)
        return {
            "differs": Part(
                0.02, (informant, label, unless((ours == theirs) | (theirs == UNALIGNED)))
            ),
            "bases": Part(0.004, (informant, label, aligned, last)),
            "kmers": Part(0.004, (label, aligned, code)),
        }

    def prepare(self, view: View) -> np.ndarray:
        pairs = pair_codes(view)
        return combine([np.roll(pairs, back, axis=1) for back in range(self.k - 1, -1, -1)], _PAIRS)


@dataclass(frozen=True, eq=False)
class BoundaryClassifiers(WindowTable):
    """A linear support vector machine for each signal, on a window of the whole alignment.

    They are trained before the CRF, which then learns only how much to trust them.
    """

    scale: NotNegative = 0.0
    penalty: NotNegative = 3000.0  # on the squared weights, against the squared hinge loss

    name = "boundary_classifiers"
    source = INFORMANTS
    fits_one_tree = fits_one_target = is_counted = True

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.setting.species) - 1, len(self.rows.signal), _PAIRS

    def parts(self, *axes: np.ndarray) -> dict[str, Part]:
        return {"cells": Part(0.02, axes)}

    def tracks(self, view: View) -> np.ndarray:
        return pair_codes(view)

    def count(self, sample: Sample) -> Arrays:
        views = [
            (inputs, np.where(truth.sites, 1.0, -1.0))
            for inputs, truth in islice(sample.views, _MOST_VIEWS)
        ]
        aligned = np.arange(_PAIRS) % _SYMBOLS != UNALIGNED

        def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
            tables = {"table": point.reshape(self.shape)}
            by = {"table": np.zeros(self.shape)}
            total = self.penalty * point @ point / 2
            for inputs, signs in views:
                scores = Potentials.of_sites(len(signs))
                self.forward(tables, inputs, scores)
                # Most candidates are false, so one with no evidence starts on their margin.
                shortfall = np.maximum(1 - signs * (scores.boundary - 1), 0)
                total += shortfall @ shortfall
                scores.boundary = -2 * signs * shortfall
                self.backward(tables, inputs, scores, by)
            return total, (by["table"] * aligned).ravel() + self.penalty * point

        found = minimize(
            loss,
            np.zeros(np.prod(self.shape)),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": 25},
        )
        return {"counted": found.x.reshape(self.shape)}
