"""A chain CRF declared once, for sequences of any length, over the user's own feature values."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from phylocrf.caching import cached_property
from phylocrf.crf.chain import Chain, ChainInference
from phylocrf.crf.potentials import Potentials
from phylocrf.crf.syntax import FORBIDDEN, ChainSyntax

# ("emit", label, feature) or ("step", label before, label after)
Key = tuple[str, Hashable, Hashable]
Labelled = tuple[np.ndarray, Sequence[Hashable | set | None]]


@dataclass(frozen=True, eq=False)
class Template:
    """One weight for each label and feature, and one for each allowed step.

    An input is a (positions, features) array. The keys in each group of `tied` share a weight,
    and those in `frozen` keep the value given.
    """

    syntax: ChainSyntax
    features: Sequence[Hashable]
    tied: Sequence[Sequence[Key]] = ()
    frozen: Mapping[Key, float] = field(default_factory=dict)
    values: np.ndarray | None = None  # of the weights, once fitted

    def _cell(self, key: Key) -> int:
        kind, first, second = key
        syntax, state = self.syntax, self.syntax.labels.index(first)
        if kind == "emit":
            return (
                syntax.transitions
                + syntax.emits[state] * len(self.features)
                + list(self.features).index(second)
            )
        if (
            kind != "step"
            or (cell := syntax.transition[state, syntax.labels.index(second)]) == FORBIDDEN
        ):
            raise ValueError(f"{key} is not a weight of this template")
        return cell

    @cached_property
    def _owner(self) -> np.ndarray:
        """For each cell, the cell whose value it takes."""
        owner = np.arange(self.syntax.transitions + self.syntax.classes * len(self.features))
        for group in self.tied:
            owners = owner[[self._cell(key) for key in group]]
            owner[np.isin(owner, owners)] = owners.min()
        return owner

    @cached_property
    def _start(self) -> np.ndarray:
        start = np.zeros(len(self._owner)) if self.values is None else self.values.copy()
        for key, value in self.frozen.items():
            start[self._owner[self._cell(key)]] = value
        return start

    def __getitem__(self, key: Key) -> float:
        return float(self._start[self._owner[self._cell(key)]])

    def _potentials(self, values: np.ndarray, inputs: np.ndarray) -> Potentials:
        transition, emit = np.split(values[self._owner], [self.syntax.transitions])
        return Potentials(emit.reshape(self.syntax.classes, -1) @ np.transpose(inputs), transition)

    def infer(self, inputs: np.ndarray) -> ChainInference:
        return Chain(self.syntax).infer(self._potentials(self._start, inputs))

    def fit(self, examples: Iterable[Labelled], *, prior: float = 1.0) -> "Template":
        """Maximise the conditional likelihood. `prior` is the precision of a Gaussian at zero."""
        from scipy.optimize import minimize

        chain = Chain(self.syntax)
        clamped = [
            (inputs, chain.given(self.syntax.allowed(labels))) for inputs, labels in examples
        ]
        free = np.setdiff1d(self._owner, [self._owner[self._cell(key)] for key in self.frozen])
        values = self._start.copy()

        def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
            values[free] = point
            total, by_cell = prior * point @ point / 2, np.zeros(len(values))
            for inputs, right in clamped:
                potentials = self._potentials(values, inputs)
                (log_all, expected), (log_right, observed) = (
                    d.marginals(potentials) for d in (chain, right)
                )
                by = expected - observed
                total += log_all - log_right
                by_cell += np.append(by.transition, by.content @ inputs)
            return total, np.bincount(self._owner, by_cell)[free] + prior * point

        options = {"ftol": 1e-14, "gtol": 1e-7}
        values[free] = minimize(loss, values[free], jac=True, method="L-BFGS-B", options=options).x
        return replace(self, values=values)
