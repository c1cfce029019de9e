"""Which labels may follow which."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from phylocrf.crf import arguments
from phylocrf.crf.potentials import Potentials
from phylocrf.data import checks
from phylocrf.data.errors import InputError, some_of

MOST_STATES = 4096
FORBIDDEN = -1

# At each position a label, a set of labels, or None for "don't care".
Labeling = Sequence[Hashable | set | None]


@dataclass(frozen=True, eq=False)
class ChainSyntax:
    """States, the content class that each reads, and the transition that each step reads.

    `ChainSyntax.of` is the usual way to make one.

    :param labels: The name of each state.
    :param transition: (state before, state after) an entry of `Potentials.transition`, or -1 to
        forbid the step.
    :param emits: (states,) the row of `Potentials.content` that each state reads.
    :param first: (states,) whether a labeling may begin with each state.
    :param last: (states,) whether it may end with each.
    :param class_labels: The name of each row of content, where several states share one.
    :raises InputError: If labels repeat, there are over 4,096, or an array does not fit them.
    """

    labels: tuple[Hashable, ...]
    transition: np.ndarray
    emits: np.ndarray
    first: np.ndarray
    last: np.ndarray
    class_labels: tuple[Hashable, ...] = ()

    def __post_init__(self) -> None:
        labels = distinct_names("labels", self.labels)
        class_labels = distinct_names("class_labels", self.class_labels)
        states = _require_few(len(labels))
        arrays = {
            "transition": arguments.whole_numbers(
                "transition", self.transition, (states, states), FORBIDDEN, MOST_STATES**2
            ),
            "emits": arguments.whole_numbers(
                "emits", self.emits, (states,), most=(len(class_labels) or MOST_STATES) - 1
            ),
            "first": arguments.flags("first", self.first, (states,)),
            "last": arguments.flags("last", self.last, (states,)),
        }
        object.__setattr__(self, "labels", labels)
        object.__setattr__(self, "class_labels", class_labels)
        for name, array in arrays.items():
            object.__setattr__(self, name, arguments.frozen_copy(array))

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def classes(self) -> int:
        """The number of rows of `Potentials.content`."""
        return len(self.class_labels) or int(self.emits.max()) + 1

    @cached_property
    def transitions(self) -> int:
        """The number of entries of `Potentials.transition`, up to the last that a step reads."""
        return int(self.transition.max()) + 1

    @classmethod
    def of(
        cls,
        labels: int | Sequence[Hashable],
        predecessors: Mapping[Hashable, Collection[Hashable]] | None = None,
        first: Collection[Hashable] | None = None,
        last: Collection[Hashable] | None = None,
    ) -> ChainSyntax:
        """Make a syntax with one state for each label. Whatever is not restricted is allowed.

        Label i reads row i of content, and the step from i to j reads transition i * labels + j.

        :param labels: Their names in order, or how many there are.
        :param predecessors: For some labels, the only labels that may come before.
        :param first: The only labels that may begin a labeling.
        :param last: The only labels that may end one.
        :return: The syntax.
        :raises InputError: If labels repeat, there are over 4,096, or a rule names an unknown one.
        """
        if isinstance(labels, int | np.integer):
            labels = range(checks.whole_number("the number of labels", labels, 1, MOST_STATES))
        names = distinct_names("labels", labels)
        states = _require_few(len(names))
        state_of = {label: state for state, label in enumerate(names)}

        def flags(name: str, chosen: Collection[Hashable] | None) -> np.ndarray:
            members = names if chosen is None else arguments.items(name, chosen)
            return np.isin(range(states), [look_up("label", state_of, label) for label in members])

        if not isinstance(predecessors, Mapping | None):
            raise checks.refuse("predecessors", "a dict from a label to labels", predecessors)
        transition = np.arange(states**2).reshape(states, states)
        for label, before in (predecessors or {}).items():
            may_precede = flags(f"the predecessors of {label!r}", before)
            transition[~may_precede, look_up("label", state_of, label)] = FORBIDDEN
        return cls(
            labels=names,
            transition=transition,
            emits=np.arange(states),
            first=flags("first", first),
            last=flags("last", last),
            class_labels=names,
        )

    def with_memory(self, order: int) -> ChainSyntax:
        """Let a label depend on several before it.

        :param order: How many labels before it.
        :return: A syntax with the same rows of content. Each of its states is a tuple of the
            latest labels, and each allowed step has its own transition.
        :raises InputError: If `order` is below 1, or would make over 4,096 states.
        """
        order = checks.whole_number("order", order, least=1)
        allowed = self.transition != FORBIDDEN
        histories: list[tuple[int, ...]] = [(int(state),) for state in np.flatnonzero(self.first)]
        state_of = {history: state for state, history in enumerate(histories)}
        steps = []
        for history in histories:  # The list grows as new histories are reached.
            for state in np.flatnonzero(allowed[history[-1]]).tolist():
                later = (*history, state)[-order:]
                if later not in state_of:
                    state_of[later] = len(histories)
                    histories.append(later)
                    _require_few(len(histories))
                steps.append((state_of[history], state_of[later]))
        transition = np.full((len(histories), len(histories)), FORBIDDEN)
        for number, step in enumerate(steps):
            transition[step] = number
        latest = [history[-1] for history in histories]
        return ChainSyntax(
            labels=tuple(tuple(self.labels[state] for state in history) for history in histories),
            transition=transition,
            emits=self.emits[latest],
            first=np.arange(len(histories)) < self.first.sum(),
            last=self.last[latest],
            class_labels=self._class_names,
        )

    def __mul__(self, other: ChainSyntax) -> ChainSyntax:
        """Give each position two labels.

        :param other: The syntax of the second label.
        :return: A syntax whose states, and whose rows of content, are all the pairs.
        :raises InputError: If that makes over 4,096 states.
        """
        checks.instance("the other factor", other, ChainSyntax)
        _require_few(len(self) * len(other))
        allowed = np.kron(self.transition != FORBIDDEN, other.transition != FORBIDDEN)
        return ChainSyntax(
            labels=tuple(product(self.labels, other.labels)),
            transition=np.where(allowed, np.arange(allowed.size).reshape(allowed.shape), FORBIDDEN),
            emits=np.add.outer(self.emits * other.classes, other.emits).ravel(),
            first=np.kron(self.first, other.first),
            last=np.kron(self.last, other.last),
            class_labels=tuple(product(self._class_names, other._class_names)),
        )

    def state_of(self, label: Hashable) -> int:
        """
        :param label: One of `labels`.
        :return: The number of its state.
        :raises InputError: If there is no such label.
        """
        return look_up("label", self._states, label)

    def class_of(self, label: Hashable) -> int:
        """
        :param label: The name of a row of content, or of a state that alone reads one.
        :return: The number of that row.
        :raises InputError: If there is no such label.
        """
        return look_up("label", self._classes, label)

    def allowed(self, labeling: Labeling) -> np.ndarray:
        """Turn a partly known labeling into the flags that a decoder's `given` takes.

        :param labeling: For each position a label, a set of labels, or None for "don't care".
        :return: (classes, positions) booleans.
        :raises InputError: If a label is unknown.
        """
        choices = arguments.ordered_items("a labeling", labeling)
        flags = np.zeros((self.classes, len(choices)), bool)
        for position, choice in enumerate(choices):
            if choice is None:
                flags[:, position] = True
            elif isinstance(choice, set | frozenset):
                flags[[self.class_of(label) for label in choice], position] = True
            else:
                flags[self.class_of(choice), position] = True
        return flags

    def check(self, potentials: Potentials) -> None:
        """
        :param potentials: Potentials whose parts are arrays.
        :raises InputError: If the shape of content or of transition does not fit the syntax.
        """
        potentials = checks.instance("potentials", potentials, Potentials).as_floats()
        shape = potentials.content.shape
        if shape[0] != self.classes or not shape[1]:
            raise InputError(
                f"content must have the shape ({self.classes}, positions), not {shape}:"
                " a row for each class, and at least one position"
            )
        # A whole matrix may go on past the last step that is allowed.
        given = len(potentials.transition)
        if given != self.transitions and not given == len(self) ** 2 > self.transitions:
            raise InputError(
                f"transition must have the shape ({self.transitions},), not ({given},)"
            )

    @cached_property
    def _states(self) -> dict[Hashable, int]:
        return {label: state for state, label in enumerate(self.labels)}

    @cached_property
    def _classes(self) -> dict[Hashable, int]:
        readers = np.bincount(self.emits)
        pairs = zip(self.labels, self.emits.tolist(), strict=True)
        by_state = {label: row for label, row in pairs if readers[row] == 1}
        return by_state | {label: row for row, label in enumerate(self._class_names)}

    @cached_property
    def _class_names(self) -> tuple[Hashable, ...]:
        """Without `class_labels`, a row is named by the states that read it."""
        if self.class_labels:
            return self.class_labels
        names: list[Hashable] = []
        for row in range(self.classes):
            readers = tuple(self.labels[state] for state in np.flatnonzero(self.emits == row))
            names.append(readers[0] if len(readers) == 1 else readers or ("unread", row))
        return tuple(names)


def distinct_names(what: str, given: Any) -> tuple[Hashable, ...]:
    """Names that can key a dict. None and sets have other meanings in a labeling."""
    names = tuple(arguments.ordered_items(what, given))
    seen = set()
    for name in names:
        if name is None or isinstance(name, frozenset) or not _can_be_hashed(name):
            raise checks.refuse(f"each of {what}", "text, a number or a tuple of those", name)
        if name in seen:
            raise InputError(f"{name!r} is in {what} twice")
        seen.add(name)
    return names


def look_up(what: str, numbers: Mapping[Hashable, int], name: Any) -> int:
    try:
        return numbers[name]
    except KeyError, TypeError:
        raise checks.refuse(f"a {what}", f"one of {some_of(map(repr, numbers))}", name) from None


def _can_be_hashed(name: Any) -> bool:
    try:
        hash(name)
    except TypeError:
        return False
    return True


def _require_few(states: int) -> int:
    if not 1 <= states <= MOST_STATES:
        raise InputError(f"a chain must have from 1 to {MOST_STATES:,} states, not {states:,}")
    return states
