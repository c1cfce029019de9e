"""The linear-chain CRF."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from phylocrf.crf import arguments
from phylocrf.crf.chain_inference import ChainInference
from phylocrf.crf.chain_kernels import Steps
from phylocrf.crf.potentials import Path, Potentials, checked_potentials
from phylocrf.crf.syntax import FORBIDDEN, ChainSyntax
from phylocrf.data import checks
from phylocrf.data.errors import InputError

_ROUNDING = 0.02  # by which probabilities that were typed in may add up to more than 1


@dataclass(frozen=True, eq=False)
class Chain:
    """A linear-chain CRF. It reads content, transition and boundary, at any length.

    :param syntax: Which labels may follow which.
    :param sites: (sites, 2) pair potentials that hold at one place, in order of position. Each row
        gives a position and a transition, and its entry of `boundary` is added to that transition
        on the step into that position.
    :param allowed: (classes, positions) flags. Only labelings that keep to them count.
    :param initial: (classes,) scores that are added to the content of the first position.
    :raises InputError: If an argument does not fit the syntax, or the sites are out of order.
    """

    syntax: ChainSyntax
    sites: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), int))
    allowed: np.ndarray | None = None
    initial: np.ndarray | None = None

    def __post_init__(self) -> None:
        syntax = checks.instance("syntax", self.syntax, ChainSyntax)
        arrays = {"sites": _checked_sites(self.sites, syntax)}
        if self.allowed is not None:
            arrays["allowed"] = arguments.flags("allowed", self.allowed, (syntax.classes, None))
        if self.initial is not None:
            arrays["initial"] = arguments.numbers("initial", self.initial, (syntax.classes,))
            arguments.require_scores("initial", arrays["initial"])
        for name, array in arrays.items():
            object.__setattr__(self, name, arguments.frozen_copy(array))

    @classmethod
    def with_pairs(cls, syntax: ChainSyntax, length: int) -> Chain:
        """Make a chain whose pair potentials depend on the position.

        :param syntax: Which labels may follow which.
        :param length: The number of positions.
        :return: A chain whose `boundary` is a flattened (length - 1, transitions) array.
        :raises InputError: If `length` is below 1, or makes over two billion pair potentials.
        """
        transitions = checks.instance("syntax", syntax, ChainSyntax).transitions
        longest = arguments.LARGEST_INDEX // max(transitions, 1)
        length = checks.whole_number("length", length, 1, longest)
        return cls(syntax, np.mgrid[1:length, :transitions].reshape(2, -1).T)

    @classmethod
    def from_hmm(
        cls, start: np.ndarray, transitions: np.ndarray, log_emissions: np.ndarray
    ) -> tuple[Chain, Potentials]:
        """Make the CRF of a hidden Markov model. Its log Z is the model's log-likelihood.

        :param start: (states,) the probability of each first state.
        :param transitions: (state before, state after) probabilities.
        :param log_emissions: (states, positions) log P(observation | state).
        :return: The chain, and the potentials to give it.
        :raises InputError: If the shapes disagree, or probabilities are negative or add up to more
            than 1.
        """
        start = _probabilities("start", start, (None,))
        states = len(start)
        transitions = _probabilities("each row of transitions", transitions, (states, states))
        content = arguments.numbers("log_emissions", log_emissions, (states, None))
        syntax = ChainSyntax.of(states)
        syntax = replace(
            syntax,
            transition=np.where(transitions > 0, syntax.transition, FORBIDDEN),
            first=start > 0,
        )
        chain = cls(syntax, initial=np.log(np.where(start > 0, start, 1)))
        log_transitions = np.log(np.where(transitions > 0, transitions, 1))
        return chain, Potentials(content, log_transitions.ravel())

    @cached_property
    def steps(self) -> Steps:
        """The syntax and the sites, indexed for the kernels."""
        transition = self.syntax.transition
        allowed = transition != FORBIDDEN
        source, edge = np.nonzero(np.diff(allowed, prepend=False, append=False))
        site_position, site_transition = self.sites.T
        transitions = max(self.syntax.transitions, site_transition.max(initial=0) + 1)
        cell_counts = np.bincount(transition[allowed], minlength=transitions)
        return Steps(
            runs=np.column_stack([source[::2], edge[::2], edge[1::2]]).astype(np.uint32),
            emits=self.syntax.emits.astype(np.uint32),
            sources=np.nonzero(allowed.T)[1].astype(np.uint32),
            sources_from=np.append(0, allowed.sum(axis=0).cumsum()),
            site_position=np.append(site_position, np.iinfo(np.int64).max),
            site_transition=np.append(site_transition, 0),
            cells=np.argwhere(allowed)[np.argsort(transition[allowed], kind="stable")],
            cells_from=np.append(0, cell_counts.cumsum()),
        )

    def given(self, allowed: np.ndarray) -> Chain:
        """Keep only some labelings.

        :param allowed: (classes, positions) flags, such as `ChainSyntax.allowed` makes.
        :return: The chain of the labelings that keep to these flags, and to any given before.
        :raises InputError: If `allowed` is not flags of that shape.
        """
        if self.allowed is not None:
            allowed = arguments.flags("allowed", allowed, self.allowed.shape) & self.allowed
        return replace(self, allowed=arguments.flags("allowed", allowed, (None, None)))

    def infer(self, potentials: Potentials) -> ChainInference:
        """Start answering queries. Each pass over the sequence is made once, when first needed.

        :param potentials: The scores. Content is not copied, so leave it alone meanwhile.
        :return: The distribution over labelings.
        :raises InputError: If a shape does not fit the chain, there are durations or segment
            scores, or a score is NaN or above 1e9.
        """
        potentials = checked_potentials(potentials)
        if potentials.duration.shape[1] > 1 or potentials.duration.any() or len(potentials.segment):
            raise InputError("a chain has no durations or segment scores; use segment_decoder")
        self.syntax.check(potentials)
        arguments.require_shape("boundary", potentials.boundary, (len(self.sites),))
        length = potentials.content.shape[1]
        if len(self.sites) and self.sites[-1, 0] >= length:
            raise InputError(
                f"a site is at {self.sites[-1, 0]}, but content has {length} positions"
            )
        if self.allowed is not None and self.allowed.shape[1] != length:
            given = self.allowed.shape[1]
            raise InputError(f"labels are given for {given} positions, but content has {length}")
        arguments.require_scores("content", potentials.content)
        return ChainInference(self, potentials)

    def best_path(self, potentials: Potentials) -> Path:
        """Find the labeling with the highest score, by the Viterbi algorithm.

        :param potentials: The scores.
        :return: Its state at each position, and its score.
        :raises InputError: As `infer` does, or if no labeling is possible.
        """
        return self.infer(potentials).best_path

    def log_partition(self, potentials: Potentials) -> float:
        """Sum over all labelings, in memory that does not grow with their length.

        :param potentials: The scores.
        :return: log Z, which is -inf if no labeling is possible.
        :raises InputError: As `infer` does.
        """
        return self.infer(potentials).log_partition

    def marginals(self, potentials: Potentials) -> tuple[float, Potentials]:
        """Run the forward and backward passes.

        :param potentials: The scores.
        :return: log Z, and its gradient: how often each potential is expected to be used.
        :raises InputError: As `infer` does, or if no labeling is possible.
        """
        return self.infer(potentials).log_partition_and_marginals

    def best_counts(self, potentials: Potentials) -> tuple[float, Potentials]:
        """Count what the best labeling uses.

        :param potentials: The scores.
        :return: Its score, and that score's gradient: how often it uses each potential.
        :raises InputError: As `infer` does, or if no labeling is possible.
        """
        path = self.best_path(potentials)
        states = path.per_position()
        taken = self.syntax.transition[states[:-1], states[1:]]
        site_position, site_transition = self.sites.T
        counts = potentials.zeros_like()
        counts.content[self.syntax.emits[states], np.arange(len(states))] = 1
        counts.transition += np.bincount(taken, minlength=len(counts.transition))
        counts.boundary += taken[site_position - 1] == site_transition
        return path.score, counts


def _checked_sites(given: np.ndarray, syntax: ChainSyntax) -> np.ndarray:
    if isinstance(given, list | tuple) and not given:
        given = np.zeros((0, 2), int)
    sites = arguments.whole_numbers("sites", given, (None, 2), most=2**62).astype(np.int64)
    position, transition = sites.T
    if (np.diff(position, prepend=1) < 0).any():
        raise InputError("sites must be in order, from position 1 on")
    if transition.max(initial=0) >= max(syntax.transitions, len(syntax) ** 2):
        raise InputError(f"a site names the transition {transition.max()}, which the syntax lacks")
    return sites


def _probabilities(name: str, given: np.ndarray, shape: arguments.Shape) -> np.ndarray:
    chances = arguments.numbers(name, given, shape)
    are_chances = ((chances >= 0) & (chances <= 1 + _ROUNDING)).all()
    if not (are_chances and (chances.sum(axis=-1) <= 1 + _ROUNDING).all()):
        raise InputError(f"{name} must hold probabilities that add up to at most 1")
    return chances
