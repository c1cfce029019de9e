"""Losses, each with its gradient by the potentials."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phylocrf.crf.potentials import Decoder, Potentials

_STEP = 0.01  # in log odds, for the derivative of the marginals along a gain
_BASE_WORTH = 0.02  # of one rightly labelled position, where a right boundary is worth 1


class TrainingLabels(NamedTuple):
    """One labelled window."""

    free: Decoder
    clamped: Decoder  # only the labelings that agree with the reference
    classes: np.ndarray  # (positions,) the reference's content class; negative for "don't care"
    boundaries: np.ndarray  # (sites,) 1 if the reference uses it, -1 if not, 0 for "don't care"


# From a window, its potentials and the margin, to the loss and its gradient.
Objective = Callable[[TrainingLabels, Potentials, float], tuple[float, Potentials]]


def conditional_likelihood(
    labels: TrainingLabels, potentials: Potentials, margin: float
) -> tuple[float, Potentials]:
    """-log P(reference | input), summed over whatever the reference leaves open.

    With a margin, rival labelings get that much of a head start for each boundary they miss or add.
    """
    with_costs = replace(potentials, boundary=potentials.boundary - margin * labels.boundaries)
    log_all, expected = labels.free.marginals(with_costs)
    log_right, observed = labels.clamped.marginals(with_costs)
    return log_all - log_right, expected - observed


def large_margin(
    labels: TrainingLabels, potentials: Potentials, margin: float
) -> tuple[float, Potentials]:
    """The hinge loss: how far the best rival, with its head start, outscores the reference."""
    gain_of = _boundary_gain if len(labels.boundaries) else _label_gain
    with_costs = _along(potentials, gain_of(labels, potentials), -(margin or 1.0))
    rival_score, rival_counts = labels.free.best_counts(with_costs)
    reference_score, reference_counts = labels.clamped.best_counts(with_costs)
    return rival_score - reference_score, rival_counts - reference_counts


def label_accuracy(
    labels: TrainingLabels, potentials: Potentials, margin: float
) -> tuple[float, Potentials]:
    """The expected number of wrongly labelled positions."""
    return _expected_loss(labels.free, potentials, _label_gain(labels, potentials))


def boundary_accuracy(
    labels: TrainingLabels, potentials: Potentials, margin: float
) -> tuple[float, Potentials]:
    """The expected number of boundaries missed or added."""
    loss, gradient = _expected_loss(labels.free, potentials, _boundary_gain(labels, potentials))
    return loss + np.sum(labels.boundaries > 0), gradient


def _label_gain(labels: TrainingLabels, potentials: Potentials) -> Potentials:
    gain = potentials.zeros_like()
    classes = np.arange(len(gain.content))[:, None]
    is_wrong = (classes != labels.classes) & (labels.classes >= 0)
    gain.content -= _BASE_WORTH * is_wrong
    return gain


def _boundary_gain(labels: TrainingLabels, potentials: Potentials) -> Potentials:
    return replace(potentials.zeros_like(), boundary=labels.boundaries.astype(float))


def _along(potentials: Potentials, direction: Potentials, step: float) -> Potentials:
    pairs = zip(potentials.arrays(), direction.arrays(), strict=True)
    return Potentials(*(start + step * change for start, change in pairs))


def _expected_loss(
    decoder: Decoder, potentials: Potentials, gain: Potentials
) -> tuple[float, Potentials]:
    """The expected gain is the derivative of log Z along the gain. The Hessian of log Z is
    symmetric, so its gradient is the derivative of the marginals along the gain."""
    log_z_above, marginals_above = decoder.marginals(_along(potentials, gain, _STEP))
    log_z_below, marginals_below = decoder.marginals(_along(potentials, gain, -_STEP))
    fall = marginals_below - marginals_above
    gradient = Potentials(*(array / (2 * _STEP) for array in fall.arrays()))
    return (log_z_below - log_z_above) / (2 * _STEP), gradient


OBJECTIVES: dict[str, Objective] = {
    "likelihood": conditional_likelihood,
    "margin": large_margin,
    "label-accuracy": label_accuracy,
    "boundary-accuracy": boundary_accuracy,
}
