"""Maximum-likelihood branch lengths and rates."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import minimize

from phylocrf.phylo.potentials import Edges, TreePotentials, Weights

# Only substitution matrices are normalised, so only their weights have a likelihood.
_NOT_FITTED = ("power", "edge", "node")
_BOUNDS = {"lengths": (-23.0, 3.0), "gamma_shape": (-4.0, 6.0)}
_USUAL_BOUNDS = (-10.0, 10.0)
_LABEL_PRIOR = 1.0


class Fit(NamedTuple):
    weights: Weights
    log_likelihoods: np.ndarray  # (labels,)


def fit_potentials(
    model: TreePotentials,
    columns: np.ndarray,
    counts: np.ndarray,
    *,
    start: Weights | None = None,
    prior: float = 0.0,
    rough: bool = False,
) -> Fit:
    """Fit to (species, columns) codes and their (labels, columns) counts.

    `prior` is the precision of a Gaussian round the start, for labels with few columns. A `rough`
    fit, as a start for training, stops early.
    """
    start = start or model.initial()
    likelihood = _Likelihood(model, columns, counts)
    space = _SearchSpace(model, start, counts.sum(axis=1), prior)
    all_columns = max(counts.sum(), 1)

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        vector = space.vector(point)
        log_likelihoods, by_weights = likelihood.with_gradient(space.weights(vector))
        moved = vector - space.origin
        value = prior / 2 * moved @ moved - log_likelihoods.sum()
        gradient = prior * moved - space.flatten(by_weights)
        return value / all_columns, gradient * space.slopes(point) / all_columns

    result = minimize(
        loss,
        space.point(np.clip(space.origin, space.lowest, space.highest)),
        jac=True,
        method="L-BFGS-B",
        bounds=np.column_stack([space.point(space.lowest), space.point(space.highest)]),
        options={
            "ftol": 1e-7 if rough else 1e-12,
            "gtol": 1e-9,
            "maxiter": 200 if rough else 2000,
            "maxcor": 40,
        },
    )
    weights = space.weights(space.vector(result.x))
    return Fit(weights, likelihood.with_gradient(weights)[0])


def fit_labels(model: TreePotentials, columns: np.ndarray, counts: np.ndarray) -> Weights:
    """Roughly fit the potentials of labels that will be compared with each other.

    A label's errors of estimation lower its likelihood on every new column, by about its number of
    weights over twice its number of columns. On a large tree that outweighs all other evidence
    for a rare label. So the labels first share their lengths, and each then keeps as much of its
    own as its columns support.
    """
    if model.lengths != "free":
        fit = fit_potentials(model, columns, counts, prior=_LABEL_PRIOR, rough=True)
        return _fill_unseen_labels(fit.weights, counts)

    scaled_model = replace(model, lengths="scaled")
    scaled = fit_potentials(scaled_model, columns, counts, prior=_LABEL_PRIOR, rough=True)
    start = _fill_unseen_labels(scaled.weights, counts)
    start["lengths"] = start["lengths"] + start.pop("speed")
    free = fit_potentials(model, columns, counts, start=start, prior=_LABEL_PRIOR, rough=True)

    # James and Stein's shrinkage: by chance alone, each free length gains half a unit.
    gain_by_chance = (len(model.tree) - 1) / 2
    gain = free.log_likelihoods - scaled.log_likelihoods
    kept = 1 - gain_by_chance / np.maximum(gain, max(gain_by_chance, 1e-9))
    return {
        name: start[name] + np.einsum("l,l...->l...", kept, free.weights[name] - start[name])
        for name in start
    }


def _fill_unseen_labels(weights: Weights, counts: np.ndarray) -> Weights:
    """Give a label with no columns the mean of the others, so that the tree is neutral on it."""
    label_counts = counts.sum(axis=1)
    filled = {name: array.copy() for name, array in weights.items()}
    for array in filled.values():
        if len(array) == len(label_counts) and label_counts.any():
            array[label_counts == 0] = np.average(array, axis=0, weights=label_counts)
    return filled


class _LabelColumns(NamedTuple):
    label: int
    columns: np.ndarray
    counts: np.ndarray  # (1, columns)


class _Likelihood:
    """Each label is pruned only on the columns in which it occurs."""

    def __init__(self, model: TreePotentials, columns: np.ndarray, counts: np.ndarray) -> None:
        self._model = model
        self._labels = [
            _LabelColumns(
                label, columns.take(seen, axis=1), counts[None, label, seen].astype(float)
            )
            for label, seen in enumerate(map(np.flatnonzero, counts))
            if len(seen)
        ]

    def with_gradient(self, weights: Weights) -> tuple[np.ndarray, Weights]:
        """Each label's log-likelihood, and the gradient of their sum."""
        edges = self._model.expand(weights)
        log_likelihoods = np.zeros(self._model.labels)
        by_edges = Edges(np.zeros_like(edges.edge), np.zeros_like(edges.root))
        for label, columns, counts in self._labels:
            label_edges = edges.of_labels(slice(label, label + 1))
            logs, by_label = self._model.gradient(label_edges, columns, counts)
            log_likelihoods[label] = np.sum(logs * counts)
            by_edges.edge[label] = by_label.edge[0]
            by_edges.root[label] = by_label.root[0]
        return log_likelihoods, self._model.contract(weights, by_edges)


class _SearchSpace:
    """Coordinates in which the mean log-likelihood curves about equally in every direction.

    A *vector* holds the fitted weights end to end, and a *point* is where the optimiser sees it.
    Lengths are searched by their square roots, so that the curvature does not depend on the length
    and a branch that has shrunk to nothing can grow again. Each coordinate is then stretched by
    the square root of its curvature. Without that, rare labels and large trees converge last.
    """

    def __init__(
        self, model: TreePotentials, start: Weights, label_counts: np.ndarray, prior: float
    ) -> None:
        self._start = start
        self._names = [name for name in start if name not in _NOT_FITTED]
        self._cuts = np.cumsum([start[name].size for name in self._names])[:-1]
        self.origin = self.flatten(start)
        bounds = {name: _BOUNDS.get(name, _USUAL_BOUNDS) for name in self._names}
        self.lowest = self.flatten({name: lowest for name, (lowest, _) in bounds.items()})
        self.highest = self.flatten({name: highest for name, (_, highest) in bounds.items()})
        self._is_length = self.flatten({name: name == "lengths" for name in self._names})
        curvatures = self.flatten(_curvatures(model, start, label_counts, prior))
        self._stretch = np.sqrt((curvatures + 1) / max(label_counts.sum(), 1))

    def flatten(self, values: dict) -> np.ndarray:
        """Join an array or a constant for each weight into a vector."""
        arrays = (np.broadcast_to(values[name], self._start[name].shape) for name in self._names)
        return np.concatenate([array.ravel() for array in arrays])

    def weights(self, vector: np.ndarray) -> Weights:
        parts = zip(self._names, np.split(vector, self._cuts), strict=True)
        return self._start | {name: part.reshape(self._start[name].shape) for name, part in parts}

    def point(self, vector: np.ndarray) -> np.ndarray:
        return self._stretch * np.where(self._is_length, np.exp(vector / 2), vector)

    def vector(self, point: np.ndarray) -> np.ndarray:
        vector = point / self._stretch
        vector[self._is_length] = 2 * np.log(vector[self._is_length])
        return vector

    def slopes(self, point: np.ndarray) -> np.ndarray:
        """The derivative of `vector` by `point`."""
        slopes = 1 / self._stretch
        slopes[self._is_length] = 2 / point[self._is_length]
        return slopes


def _curvatures(
    model: TreePotentials, start: Weights, label_counts: np.ndarray, prior: float
) -> dict[str, np.ndarray]:
    """Guesses at the Fisher information, from treating substitutions as Poisson counts."""
    columns = label_counts[:, None]
    substitutions = columns * model.branch_lengths(start)[:, :-1].sum(axis=1, keepdims=True)
    columns_per_length = columns if model.lengths == "free" else columns.sum()
    return {
        "lengths": 2 * columns_per_length + 4 * prior / np.exp(start["lengths"]),
        "speed": substitutions / 2 + prior,
        "exchangeabilities": substitutions / 8 + prior,
        "frequencies": (columns + substitutions) / 4 + prior,
        "gamma_shape": substitutions / 20 + prior,
    }
