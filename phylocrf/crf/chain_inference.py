"""The queries that a linear chain answers.

They run on scaled probabilities, which is fast, and go over to logarithms where those would
underflow. Content is read a block at a time.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from phylocrf.crf import arguments
from phylocrf.crf import chain_kernels as kernels
from phylocrf.crf.arguments import require_path
from phylocrf.crf.potentials import Path, Potentials
from phylocrf.crf.syntax import FORBIDDEN, Labeling
from phylocrf.data import checks
from phylocrf.data.errors import InputError
lazy from phylocrf.crf.chain import Chain

_BLOCK_CELLS = 2**15
_FEW_STATES = 24
_LOWEST = -1e300  # stands for -inf where that would be subtracted from itself
_LOWEST_SCALED_CONTENT = np.log(kernels.TINY)  # below the best class at its position
_LARGEST_SCALED_PAIR = -np.log(kernels.TINY) / 2


class _Pairs(NamedTuple):
    """The first arguments of every kernel: as scores, or as factors for the scaled ones."""

    steps: kernels.Steps
    usual: np.ndarray  # (before, after)
    matrix: np.ndarray  # a copy, which the kernel changes at each site and then restores
    site_values: np.ndarray


class _Block(NamedTuple):
    span: slice
    content: np.ndarray  # a copy, with -inf where a class is not allowed


class _LogForward(NamedTuple):
    alpha: np.ndarray  # (positions, states)
    last_posterior: np.ndarray  # (states,)
    log_partition: float


class _Posteriors(NamedTuple):
    states: np.ndarray  # (positions, states)
    steps: np.ndarray  # (before, after) expected uses
    sites: np.ndarray


@dataclass(frozen=True, eq=False)
class ChainInference:
    """The distribution over labelings that some potentials define. `Chain.infer` makes it.

    If no labeling is possible, `log_partition` is -inf and every other query raises `InputError`.

    :param chain: The chain.
    :param potentials: The scores, which the chain has checked.
    """

    chain: Chain
    potentials: Potentials

    @cached_property
    def log_partition(self) -> float:
        """log Z. It needs only a block of the forward table at a time."""
        total = self._scaled_forward()
        return float(np.logaddexp.reduce(self._log_forward()) if total is None else total)

    @cached_property
    def best_path(self) -> Path:
        """The labeling with the highest score, as a state for each position."""
        syntax = self.chain.syntax
        pairs = self._log_pairs()
        pointers = np.empty(self._table_shape, np.uint8 if len(syntax) <= 256 else np.uint16)
        best = np.where(syntax.first, 0, -np.inf)
        offers = np.empty(len(syntax))
        came_from = np.empty(len(syntax))
        for span, content in self._blocks():
            place = self._first_site(span.start), span.start, self._few
            kernels.viterbi(*pairs, *place, content, best, offers, came_from, pointers[span])
        endings = np.where(syntax.last, best, -np.inf)
        require_path(endings.max())
        path = np.full(self._length, endings.argmax(), pointers.dtype)
        kernels.follow_pointers(pointers, path)
        return Path(path, float(endings.max()))

    @cached_property
    def log_partition_and_marginals(self) -> tuple[float, Potentials]:
        """Both from one forward and one backward pass."""
        syntax = self.chain.syntax
        counts = self.potentials.zeros_like()
        alpha = np.empty(self._table_shape)
        scales = np.empty(self._length)
        total = self._scaled_forward(alpha, scales)
        if total is None:
            total = self._log_table.log_partition
            states, steps, sites = self._posteriors
            for state, row in enumerate(syntax.emits):
                counts.content[row] += states[:, state]
        else:
            require_path(total)
            steps, sites = self._scaled_backward(alpha, scales, counts.content)
        allowed = syntax.transition != FORBIDDEN
        counts.transition += np.bincount(
            syntax.transition[allowed], steps[allowed], len(counts.transition)
        )
        return total, replace(counts, boundary=sites)

    @property
    def marginals(self) -> Potentials:
        """How often each potential is expected to be used. Content holds the posteriors."""
        return self.log_partition_and_marginals[1]

    def posterior_decoding(self) -> np.ndarray:
        """Choose the likeliest class at each position. They need not form a legal labeling.

        :return: (positions,) rows of content.
        :raises InputError: If no labeling is possible.
        """
        return self.marginals.content.argmax(axis=0)

    def sample(self, random: np.random.Generator) -> np.ndarray:
        """Draw a labeling from the distribution.

        :param random: The source of randomness.
        :return: (positions,) states.
        :raises InputError: If `random` is no generator, or no labeling is possible.
        """
        arguments.require_generator(random)
        table = self._log_table
        states = len(self.chain.syntax)
        path = np.full(self._length, random.choice(states, p=table.last_posterior), np.int32)
        dice = random.random(self._length)
        kernels.sample_backward(*self._log_pairs(), table.alpha, dice, np.empty(states), path)
        return path

    def probability(self, labeling: Labeling) -> float:
        """Find the probability of a labeling, or of all that fit a partly known one.

        :param labeling: For each position a label, a set of labels, or None for "don't care".
        :return: The probability.
        :raises InputError: If a label is unknown, the length is wrong, or no labeling is possible.
        """
        clamped = self.chain.given(self.chain.syntax.allowed(labeling))
        log_clamped = clamped.log_partition(self.potentials)
        require_path(self.log_partition)
        return float(np.exp(log_clamped - self.log_partition))

    def stretch_probability(self, start: int, labels: Sequence[Hashable]) -> float:
        """Find the probability of some states in a row. Only the first query reads all the input.

        :param start: The position of the first, from 0.
        :param labels: The states' labels.
        :return: The probability.
        :raises InputError: If a label is unknown, the stretch is empty or not within the sequence,
            or no labeling is possible.
        """
        start = checks.whole_number("start", start, most=self._length - 1)
        states = list(map(self.chain.syntax.state_of, arguments.ordered_items("labels", labels)))
        room = self._length - start
        if not 1 <= len(states) <= room:
            raise InputError(f"from {start} on, give from 1 to {room} labels, not {len(states)}")
        probability = self._posteriors.states[start + len(states) - 1, states[-1]]
        for offset in range(1, len(states)):
            probability *= self._predecessors(start + offset)[states[offset - 1], states[offset]]
        return float(probability)

    def markov_chain(self) -> tuple[np.ndarray, np.ndarray]:
        """Write the distribution as a Markov chain whose steps depend on the position.

        :return: The first state's distribution, and (positions - 1, before, after) probabilities.
        :raises InputError: If no labeling is possible.
        """
        posterior = self._posteriors.states
        joint = np.zeros((self._length - 1, *self._step_scores.shape))
        for position in range(1, self._length):
            joint[position - 1] = self._predecessors(position) * posterior[position]
        totals = joint.sum(axis=2, keepdims=True)
        uniform = np.full(joint.shape, 1 / joint.shape[2])  # for states that never occur
        return posterior[0], np.divide(joint, totals, out=uniform, where=totals > 0)

    @property
    def _length(self) -> int:
        return self.potentials.content.shape[1]

    @property
    def _table_shape(self) -> tuple[int, int]:
        return self._length, len(self.chain.syntax)

    @property
    def _few(self) -> tuple[int, ...]:
        """With few states, a tuple that tells the compiler their number by its length."""
        states = len(self.chain.syntax)
        return (0,) * states if states <= _FEW_STATES else ()

    @cached_property
    def _step_scores(self) -> np.ndarray:
        """(before, after). FORBIDDEN is -1, so it reads the entry that is added last."""
        return np.append(self.potentials.transition, -np.inf)[self.chain.syntax.transition]

    def _log_pairs(self) -> _Pairs:
        scores = self._step_scores
        return _Pairs(self.chain.steps, scores, scores.copy(), self.potentials.boundary)

    def _scaled_pairs(self) -> _Pairs:
        factors = np.exp(self._step_scores)
        return _Pairs(self.chain.steps, factors, factors.copy(), np.exp(self.potentials.boundary))

    def _first_site(self, position: int) -> int:
        return int(np.searchsorted(self.chain.steps.site_position, position))

    def _blocks(self, backward: bool = False) -> Iterator[_Block]:
        size = max(_BLOCK_CELLS // len(self.chain.syntax), 64)
        starts = range(0, self._length, size)
        for start in reversed(starts) if backward else starts:
            span = slice(start, min(start + size, self._length))
            content = self.potentials.content[:, span].astype(float, order="C")
            if self.chain.allowed is not None:
                content[~self.chain.allowed[:, span]] = -np.inf
            if start == 0 and self.chain.initial is not None:
                content[:, 0] += self.chain.initial
            yield _Block(span, content)

    def _scaled_forward(
        self, alpha: np.ndarray | None = None, scales: np.ndarray | None = None
    ) -> float | None:
        """log Z, or None if the potentials span too many orders of magnitude for this route."""
        pair_scores = np.append(self._step_scores, self.potentials.boundary)
        if np.abs(pair_scores[pair_scores != -np.inf]).max(initial=0) > _LARGEST_SCALED_PAIR:
            return None
        pairs = self._scaled_pairs()
        row = self.chain.syntax.first.astype(float)
        total = 0.0
        for span, content in self._blocks():
            top = np.maximum(content.max(axis=0), _LOWEST)
            content -= top
            if _would_underflow(content):
                return None
            rows = np.empty((len(top), len(row))) if alpha is None else alpha[span]
            sums = np.empty(len(top)) if scales is None else scales[span]
            place = self._first_site(span.start), span.start, self._few
            emission = np.exp(content, out=content)
            if not kernels.scaled_forward(*pairs, *place, emission, row, rows, sums):
                return None
            row = rows[-1]
            total += top.sum() + np.log(sums).sum()
        ending = row @ self.chain.syntax.last
        return float(total + np.log(ending)) if ending else -np.inf

    def _scaled_backward(
        self, alpha: np.ndarray, scales: np.ndarray, by_content: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fill in the posteriors, and return the expected use of each step and each site."""
        last = self.chain.syntax.last
        pairs = self._scaled_pairs()
        beta = last / (alpha[-1] @ last)
        ahead = np.empty(len(beta))
        by_step = np.zeros(self._step_scores.shape)
        by_site = np.zeros(len(self.chain.sites))
        for span, content in self._blocks(backward=True):
            content -= content.max(axis=0)
            emission = np.exp(content, out=content)
            place = self._first_site(span.stop), span.start, self._few
            kernels.scaled_backward(
                *pairs, *place, emission, alpha, scales, beta, ahead, by_step, by_site, by_content
            )
        return by_step, by_site

    def _log_forward(self, alpha: np.ndarray | None = None) -> np.ndarray:
        """The last row, with the labels that cannot end a sequence at -inf."""
        pairs = self._log_pairs()
        row = np.where(self.chain.syntax.first, 0, -np.inf)
        for span, content in self._blocks():
            rows = np.empty((content.shape[1], len(row))) if alpha is None else alpha[span]
            site = self._first_site(span.start)
            kernels.log_forward(*pairs, site, span.start, content, row, rows)
            row = rows[-1]
        return np.where(self.chain.syntax.last, row, -np.inf)

    @cached_property
    def _log_table(self) -> _LogForward:
        alpha = np.empty(self._table_shape)
        endings = self._log_forward(alpha)
        total = float(np.logaddexp.reduce(endings))
        require_path(total)
        odds = np.exp(endings - total)
        return _LogForward(alpha, odds / odds.sum(), total)

    @cached_property
    def _posteriors(self) -> _Posteriors:
        table = self._log_table
        posteriors = _Posteriors(
            states=np.zeros(self._table_shape),
            steps=np.zeros(self._step_scores.shape),
            sites=np.zeros(len(self.chain.sites)),
        )
        posteriors.states[-1] = table.last_posterior
        odds = np.empty(len(self.chain.syntax))
        kernels.log_backward(*self._log_pairs(), table.alpha, odds, *posteriors)
        return posteriors

    def _predecessors(self, position: int) -> np.ndarray:
        """(before, after) P(the state before a position | the state at it)."""
        logs = self._log_table.alpha[position - 1, :, None] + self._step_scores
        sites = slice(self._first_site(position), self._first_site(position + 1))
        if sites.start < sites.stop:
            steps = self.chain.steps
            transitions = len(steps.cells_from)  # one more than there are, for FORBIDDEN
            added = np.bincount(
                steps.site_transition[sites], self.potentials.boundary[sites], transitions
            )
            logs += added[self.chain.syntax.transition]
        return np.exp(logs - np.maximum(np.logaddexp.reduce(logs, axis=0), _LOWEST))


def _would_underflow(content: np.ndarray) -> bool:
    if content.min() >= _LOWEST_SCALED_CONTENT:
        return False
    return bool(((content < _LOWEST_SCALED_CONTENT) & (content > -np.inf)).any())
