"""A chain CRF declared once, for sequences of any length, over the user's own feature values."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.optimize import minimize

from phylocrf.crf import arguments
from phylocrf.crf.chain import Chain
from phylocrf.crf.chain_inference import ChainInference
from phylocrf.crf.potentials import Potentials
from phylocrf.crf.syntax import FORBIDDEN, ChainSyntax, Labeling, distinct_names, look_up
from phylocrf.data import checks
from phylocrf.data.errors import InputError, TrainingError

# ("emit", label, feature) or ("step", label before, label after)
Key = tuple[str, Hashable, Hashable]


class _Example(NamedTuple):
    inputs: np.ndarray  # (positions, features)
    clamped: Chain  # of the labelings that agree with the given labels


@dataclass(frozen=True, eq=False)
class Template:
    """A chain CRF with one weight for each label and feature, and one for each allowed step.

    The key of a weight is `("emit", label, feature)` or `("step", label before, label after)`,
    and `template[key]` is its value.

    :param syntax: The labels, and which may follow which.
    :param features: The name of each column of the inputs.
    :param tied: Groups of keys that share one weight.
    :param frozen: Keys whose weights keep the value given here.
    :param values: The weights, as `fit` sets them. Without them, all are 0.
    :raises InputError: If a key names no weight, or tied keys are frozen at different values.
    """

    syntax: ChainSyntax
    features: Sequence[Hashable]
    tied: Sequence[Sequence[Key]] = ()
    frozen: Mapping[Key, float] = field(default_factory=dict)
    values: np.ndarray | None = None

    def __post_init__(self) -> None:
        checks.instance("syntax", self.syntax, ChainSyntax)
        if not isinstance(self.frozen, Mapping):
            raise checks.refuse("frozen", "a dict from keys to values", self.frozen)
        groups = arguments.items("tied", self.tied)
        object.__setattr__(self, "features", distinct_names("features", self.features))
        object.__setattr__(self, "tied", [arguments.items("each of tied", g) for g in groups])
        object.__setattr__(self, "frozen", dict(self.frozen))
        _ = self._weights  # Reading them checks every key and value.

    def __getitem__(self, key: Key) -> float:
        """
        :param key: `("emit", label, feature)` or `("step", label before, label after)`.
        :return: The weight.
        :raises InputError: If the key names no weight.
        """
        return float(self._weights[self._weight_of(key)])

    def infer(self, inputs: np.ndarray) -> ChainInference:
        """Apply the template to one sequence.

        :param inputs: (positions, features) values.
        :return: The distribution over its labelings.
        :raises InputError: If the inputs have another shape, or are not all finite.
        """
        inputs = self._checked_inputs(inputs)
        return Chain(self.syntax).infer(self._potentials(self._weights, inputs))

    def fit(
        self, examples: Iterable[tuple[np.ndarray, Labeling]], *, prior: float = 1.0
    ) -> Template:
        """Maximise the conditional likelihood, by L-BFGS.

        :param examples: Pairs of (positions, features) inputs and labels. Each position has a
            label, a set of labels, or None for "don't care".
        :param prior: The precision of a Gaussian prior at zero on each weight.
        :return: A template with the fitted weights.
        :raises InputError: If there is no example, or one has a wrong shape, an unknown label, a
            value that is not finite, or labels that the syntax forbids.
        :raises TrainingError: If the inputs are so large that the scores overflow.
        """
        prior = checks.real_number("prior", prior, least=0)
        checked = self._checked_examples(examples)
        frozen = [self._weight_of(key) for key in self.frozen]
        free = np.setdiff1d(self._weight_of_cell, np.array(frozen, int))
        weights = self._weights.copy()

        def penalised_loss(point: np.ndarray) -> tuple[float, np.ndarray]:
            weights[free] = point
            loss, gradient = self._loss(weights, checked)
            return loss + prior * point @ point / 2, gradient[free] + prior * point

        if len(free):
            options = {"ftol": 1e-14, "gtol": 1e-7}
            try:
                found = minimize(
                    penalised_loss, weights[free], jac=True, method="L-BFGS-B", options=options
                )
            except FloatingPointError:
                raise TrainingError("the scores overflow; scale the inputs down") from None
            weights[free] = found.x
        return replace(self, values=weights)

    def _cell(self, key: Key) -> int:
        """Cells are the transitions, and then the (classes, features) matrix."""
        is_triple = isinstance(key, tuple | list) and len(key) == 3
        if not (is_triple and isinstance(key[0], str) and key[0] in ("emit", "step")):
            raise checks.refuse("a key", '("emit", label, feature) or ("step", label, label)', key)
        kind, first, second = key
        syntax = self.syntax
        if kind == "emit":
            columns = {feature: column for column, feature in enumerate(self.features)}
            column = look_up("feature", columns, second)
            return syntax.transitions + self._class_of(first) * len(self.features) + column
        cell = int(syntax.transition[syntax.state_of(first), syntax.state_of(second)])
        if cell == FORBIDDEN:
            raise InputError(f"{key} is not a weight: the syntax forbids that step")
        return cell

    def _class_of(self, label: Hashable) -> int:
        """With memory, a state stands for its latest label."""
        try:
            return int(self.syntax.emits[self.syntax.state_of(label)])
        except InputError:
            return self.syntax.class_of(label)

    @cached_property
    def _weight_of_cell(self) -> np.ndarray:
        """Each cell has its own weight, except that tied cells take that of their first."""
        weight = np.arange(self.syntax.transitions + self.syntax.classes * len(self.features))
        for group in filter(None, self.tied):
            shared = weight[[self._cell(key) for key in group]]
            weight[np.isin(weight, shared)] = shared.min()
        return weight

    def _weight_of(self, key: Key) -> int:
        return int(self._weight_of_cell[self._cell(key)])

    @cached_property
    def _weights(self) -> np.ndarray:
        weights = np.zeros(len(self._weight_of_cell))
        if self.values is not None:
            weights[:] = arguments.numbers("values", self.values, weights.shape)
            arguments.require_scores("values", weights)
        fixed: dict[int, float] = {}
        for key, value in self.frozen.items():
            # A step can be forbidden, but a feature's weight is multiplied by its value.
            forbids = self._cell(key) < self.syntax.transitions and np.array_equal(value, -np.inf)
            if not forbids:
                checks.real_number(f"the value of {key}", value)
            if fixed.setdefault(self._weight_of(key), value) != value:
                raise InputError(f"{key} is tied to a weight that is frozen at another value")
            weights[self._weight_of(key)] = value
        return weights

    def _potentials(self, weights: np.ndarray, inputs: np.ndarray) -> Potentials:
        transition, emit = np.split(weights[self._weight_of_cell], [self.syntax.transitions])
        by_class = emit.reshape(self.syntax.classes, len(self.features))
        with np.errstate(over="ignore", invalid="ignore"):  # The chain refuses such content.
            return Potentials(by_class @ inputs.T, transition)

    def _loss(self, weights: np.ndarray, examples: Sequence[_Example]) -> tuple[float, np.ndarray]:
        """-log P(labels | inputs), and its gradient: expected less observed counts."""
        chain = Chain(self.syntax)
        loss = 0.0
        by_cell = np.zeros(len(weights))
        for inputs, clamped in examples:
            potentials = self._potentials(weights, inputs)
            log_all, expected = chain.marginals(potentials)
            log_right, observed = clamped.marginals(potentials)
            gradient = expected - observed
            loss += log_all - log_right
            by_cell += np.append(gradient.transition, gradient.content @ inputs)
        return loss, np.bincount(self._weight_of_cell, by_cell, len(weights))

    def _checked_inputs(self, inputs: np.ndarray) -> np.ndarray:
        inputs = arguments.numbers("the inputs", inputs, (None, len(self.features)))
        if not np.isfinite(inputs).all():
            raise InputError("the inputs must hold no NaN and no infinity")
        return inputs

    def _checked_examples(self, examples: Any) -> list[_Example]:
        checked = []
        for number, example in enumerate(arguments.items("examples", examples)):
            try:
                checked.append(self._checked_example(example))
            except InputError as error:
                raise InputError(f"in examples[{number}], {error}") from None
        if not checked:
            raise InputError("there is no example to fit")
        return checked

    def _checked_example(self, example: Any) -> _Example:
        if not (isinstance(example, tuple | list) and len(example) == 2):
            raise checks.refuse("the example", "a pair of inputs and labels", example)
        inputs = self._checked_inputs(example[0])
        clamped = Chain(self.syntax).given(self.syntax.allowed(example[1]))
        if clamped.log_partition(self._potentials(self._weights, inputs)) == -np.inf:
            raise InputError("the labels begin, end or follow each other in a forbidden way")
        return _Example(inputs, clamped)
