"""The optimisers and the objectives, on cases that were worked out by hand."""

from itertools import islice

import numpy as np
import pytest

from phylocrf import Chain, ChainSyntax, Potentials, TrainingError
from phylocrf.learning.objectives import OBJECTIVES, TrainingLabels
from phylocrf.learning.optimisers import OPTIMISERS, Mira, Rprop
from phylocrf.learning.schedule import Schedule
from tests.helpers import differences


def points_of(optimiser, steps):
    """The point after each of the first epoch's first steps."""
    return [optimiser.point.copy() for _ in islice(optimiser.epoch(0), steps)]


@pytest.mark.parametrize("name", ["adam", "lbfgs", "rprop"])
def test_the_penalised_minimum_is_found(name):
    centres = np.random.default_rng(0).normal(1, 0.3, (40, 3))

    def loss(point, batch, epoch):
        return np.sum((point - centres[batch]) ** 2) / 2, np.sum(point - centres[batch], axis=0)

    optimiser = OPTIMISERS[name](Schedule(prior=10), loss, 3, list(range(40)), 0)
    for epoch in range(optimiser.epochs):
        list(optimiser.epoch(epoch))
    np.testing.assert_allclose(optimiser.point, centres.sum(axis=0) / 50, atol=0.02)


@pytest.mark.parametrize("name", OPTIMISERS)
def test_each_optimiser_stops_on_nan(name):
    optimiser = OPTIMISERS[name](Schedule(), lambda point, *_: (np.nan, point), 3, [0], 0)
    with pytest.raises(TrainingError, match="NaN"):
        list(optimiser.epoch(0))


@pytest.mark.parametrize("name", OPTIMISERS)
def test_the_state_is_all_that_an_optimiser_remembers(name):
    centres = np.random.default_rng(0).normal(size=(6, 3))

    def loss(point, batch, epoch):
        return np.abs(point - centres[batch]).sum(), np.sign(point - centres[batch]).sum(axis=0)

    first, resumed = (OPTIMISERS[name](Schedule(), loss, 3, list(range(6)), 0) for _ in range(2))
    list(first.epoch(0))
    resumed.state = first.state.copy()
    assert list(first.epoch(1)) == list(resumed.epoch(1))
    np.testing.assert_array_equal(first.point, resumed.point)


@pytest.mark.parametrize("steepness", [1e-6, 1.0, 1e6])
def test_rprop_grows_its_step_and_takes_back_a_move_that_overshot(steepness):
    """It heads for 0.3 by 0.1, 0.12 and 0.144, goes back, and goes on by 0.072 and 0.0864."""
    minimum = np.array([0.3, -50.0, 0.0])

    def loss(point, batch, epoch):
        return 0.0, steepness * (point - minimum)

    points = points_of(Rprop(Schedule(rate=0.1, prior=0), loss, 3, [0], 0), 7)
    near, far, still = np.transpose(points)
    np.testing.assert_allclose(near, [0.1, 0.22, 0.364, 0.22, 0.292, 0.3784, 0.292])
    np.testing.assert_allclose(far, -np.cumsum(0.1 * 1.2 ** np.arange(7)))
    assert not still.any()


def hinge_loss(differences_of_counts, cost):
    """Each example has one rival. A row is the reference's counts less the rival's."""

    def loss(point, batch, epoch):
        (lead,) = differences_of_counts[batch]
        return (cost - lead @ point, -lead) if lead @ point < cost else (0.0, 0 * lead)

    return loss


@pytest.mark.parametrize(("prior", "expected"), [(0, [0.24, 0.32]), (100, [0.03, 0.04])])
def test_mira_makes_the_least_move_that_wins_by_the_cost(prior, expected):
    """The move is (3, 4) times 2 / 25, or times 1 / prior if that is less."""
    optimiser = Mira(Schedule(prior=prior), hinge_loss(np.array([[3.0, 4.0]]), 2), 2, [0], 0)
    np.testing.assert_allclose(points_of(optimiser, 1), [expected])


def test_mira_averages_its_weights_and_rests_when_the_margin_is_met():
    """After one example the weights are (1, 0) or (0, 1), and from then on (1, 1)."""
    optimiser = Mira(Schedule(prior=0), hinge_loss(2 * np.eye(2), 2), 2, [0, 1], 0)
    list(optimiser.epoch(0))
    np.testing.assert_allclose(sorted(optimiser.point), [1 / 2, 1])
    assert list(optimiser.epoch(1)) == [0, 0]
    np.testing.assert_allclose(sorted(optimiser.point), [3 / 4, 1])


def labelled_chain(labels):
    """Two labels, with a site for each change from 0 to 1."""
    sites = [(position, 1) for position in range(1, len(labels))]
    chain = Chain(ChainSyntax.of(2), sites)
    boundaries = np.where(np.diff(labels) == 1, 1, -1)
    return TrainingLabels(
        chain, chain.given(chain.syntax.allowed(labels)), np.array(labels), boundaries
    )


def test_the_hinge_is_the_best_rivals_lead_plus_its_cost():
    """The reference 011 scores 2. The rival 001 scores 1, misses a boundary and adds one."""
    potentials = Potentials(np.array([[0.0, 0, 0], [-9, 1, 1]]), np.zeros(4), np.zeros(2))
    hinge, gradient = OBJECTIVES["margin"](labelled_chain([0, 1, 1]), potentials, 1.5)
    assert hinge == pytest.approx(1 - 2 + 2 * 1.5)
    np.testing.assert_array_equal(gradient.content, [[0, 1, 0], [0, -1, 0]])
    np.testing.assert_array_equal(gradient.boundary, [-1, 1])


@pytest.mark.parametrize("name", OBJECTIVES)
def test_each_objectives_gradient(name):
    random = np.random.default_rng(0)
    target = labelled_chain([0, 1, 1, 0, 1])
    potentials = Potentials(*(random.normal(size=shape) for shape in ((2, 5), 4, 4)))
    _, gradient = OBJECTIVES[name](target, potentials, 0.5)
    for part in ("content", "transition", "boundary"):
        slopes = differences(
            lambda: OBJECTIVES[name](target, potentials, 0.5)[0], getattr(potentials, part)
        )
        assert np.abs(slopes).max() > 1e-3
        np.testing.assert_allclose(getattr(gradient, part), slopes, atol=1e-6)
