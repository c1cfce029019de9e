"""The queries that a semi-Markov CRF answers."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from phylocrf.crf import arguments, sweeps
from phylocrf.crf.arguments import require_path
from phylocrf.crf.graph import Graph
from phylocrf.crf.lattice import NONE, Lattice, Syntax
from phylocrf.crf.potentials import Path, Potentials
from phylocrf.data import checks
from phylocrf.data.errors import InputError
lazy from phylocrf.crf.semimarkov import SemiMarkov

_FIRST_LOOK_BACK = 64  # junctions


@dataclass(frozen=True, eq=False)
class Inference:
    """The distribution over paths that some potentials define. `SemiMarkov.infer` makes it.

    If no labeling is possible, `log_partition` is -inf and every other query raises `InputError`.
    Junctions are numbered as in `decoder.lattice`.

    :param decoder: The decoder.
    :param potentials: The scores, which the decoder has checked.
    :param scores: The same, gathered at the junctions.
    :param inverse_temperature: The factor by which `scores` have been multiplied.
    """

    decoder: SemiMarkov
    potentials: Potentials
    scores: sweeps.JunctionScores
    inverse_temperature: float = 1.0

    def sharpened(self, factor: float) -> Inference:
        """Multiply every score, which changes the posteriors and keeps the best path.

        :param factor: The inverse temperature, from 1e-6 to 1,000.
        :return: The new distribution.
        :raises InputError: If the factor is outside that range.
        """
        factor = checks.real_number("factor", factor, 1e-6, 1000)
        with np.errstate(over="ignore"):  # The lowest floats become -inf, which is as good.
            scores = sweeps.JunctionScores(*(factor * array for array in self.scores))
        return replace(self, scores=scores, inverse_temperature=self.inverse_temperature * factor)

    def keeping(self, junctions: np.ndarray) -> Inference:
        """Condition on visiting no other junctions than some. Nothing is scored again.

        :param junctions: Their numbers, in order, up to the last.
        :return: The new distribution, in which they are numbered from 0.
        :raises InputError: If they are not such junctions.
        """
        decoder = replace(self.decoder, lattice=self._lattice.keeping(junctions))
        scores = self.scores._replace(
            opening=self.scores.opening[junctions], closing=self.scores.closing[junctions]
        )
        return replace(self, decoder=decoder, scores=scores)

    @property
    def log_partition(self) -> float:
        """log Z."""
        return float(self._sums.opened[-1])

    @cached_property
    def usage(self) -> sweeps.Usage:
        """The probability of each junction and of each source that it closes, and the expected
        use of each duration and listed segment."""
        require_path(self.log_partition)
        usage = sweeps.Usage(*(np.zeros(array.shape) for array in self.scores))
        scratch = np.zeros((3, len(usage.junction)))
        sweeps.backward(*self._inputs, self._sums, usage, scratch)
        return usage

    @cached_property
    def best_junctions(self) -> np.ndarray:
        """The numbers of the junctions on the best path."""
        require_path(self._maxima.opened[-1])
        on_path = np.zeros(len(self.scores.opening), bool)
        sweeps.trace_back(*self._inputs, self._maxima, on_path)
        return np.flatnonzero(on_path)

    def best_scores(self, junctions: np.ndarray) -> np.ndarray:
        """Find the score of the best path up to each of some junctions.

        :param junctions: Their numbers.
        :return: The scores, less what the label that each opens would have scored from position 0.
        :raises InputError: If a junction is unknown.
        """
        junctions = self._lattice.checked_junctions("junctions", junctions)
        return self._maxima.opened[self.decoder.graph.slot[junctions]]

    @property
    def best_path(self) -> Path:
        """The labeling with the highest score, as segments."""
        return self._path(self.best_junctions, float(self._maxima.opened[-1]))

    @property
    def boundary_marginals(self) -> np.ndarray:
        """(sites,) the probability of each site."""
        bins = self._lattice.site - NONE  # Bin 0 takes the junctions that score no site.
        return np.bincount(bins, self.usage.junction, len(self.potentials.boundary) + 1)[1:]

    @property
    def marginals(self) -> Potentials:
        """How often each potential is expected to be used. Content holds the posteriors."""
        return self._marginals(self.potentials.content.shape[1])

    @property
    def class_posteriors(self) -> np.ndarray:
        """(classes, positions) probabilities, even where the potentials have no content."""
        return self._marginals(self._lattice.length).content

    def _marginals(self, length: int) -> Potentials:
        syntax = self._lattice.syntax
        content = np.zeros((len(self.potentials.content), length), self.potentials.content.dtype)
        transition = np.zeros(len(self.potentials.transition) + 1)  # NONE adds to the last entry.
        scratch = np.zeros((2, len(syntax.cycle)))
        sweeps.spread_usage(syntax, self.decoder.graph, self.usage, content, transition, scratch)
        return Potentials(
            content=content,
            transition=transition[:-1],
            boundary=self.boundary_marginals,
            duration=self.usage.duration,
            segment=self.usage.segment,
        )

    def occupancy(self, label: Hashable) -> np.ndarray:
        """Find a label's posterior, which changes only at junctions.

        :param label: The label's number, or its name.
        :return: (junctions,) its probability on the positions from each junction to the next.
        :raises InputError: If there is no such label, or no labeling is possible.
        """
        number = self.decoder.label_number(label)
        syntax = self._lattice.syntax
        kind = self._lattice.kind
        opened = self.usage.junction * (syntax.opens == number)[kind]
        closed = np.einsum("js,js->j", self.usage.closing, (syntax.closes == number)[kind])
        return np.cumsum(opened - closed)

    def probability(self, allowed: np.ndarray) -> float:
        """Find the probability of a labeling, or of all that fit a partly known one.

        :param allowed: (classes, positions) flags, such as `ChainSyntax.allowed` makes.
        :return: The probability that the labeling keeps to them.
        :raises InputError: If `allowed` is not flags of that shape, or no labeling is possible.
        """
        clamped = self.decoder.given(allowed).infer(self.potentials)
        if self.inverse_temperature != 1:
            clamped = clamped.sharpened(self.inverse_temperature)
        require_path(self.log_partition)
        return float(np.exp(clamped.log_partition - self.log_partition))

    def segment_probability(self, label: Hashable, start: int, end: int) -> float:
        """Find the probability of one whole segment.

        :param label: Its label's number, or name.
        :param start: Its first position, from 0.
        :param end: The position after its last.
        :return: The probability that a segment with this label has exactly these ends.
        :raises InputError: If there is no such label, the span is empty or not within the
            sequence, or no labeling is possible.
        """
        lattice = self._lattice
        number = self.decoder.label_number(label)
        start = checks.whole_number("start", start, most=lattice.length - 1)
        end = checks.whole_number("end", end, start + 1, lattice.length)
        at_start = lattice.junctions_at(start)
        openers = at_start[lattice.syntax.opens[lattice.kind[at_start]] == number]
        return self.run_probability([openers, lattice.junctions_at(end)])

    def run_probability(self, stops: Sequence[np.ndarray]) -> float:
        """Find the probability of consecutive segments.

        :param stops: For each of their ends in turn, the junctions that it may be at.
        :return: The probability that the path passes one junction of each set, and none between.
        :raises InputError: If there is no set, a junction is unknown or twice in a set, or no
            labeling is possible.
        """
        sets = [
            self._lattice.checked_junctions("each of stops", junctions)
            for junctions in arguments.ordered_items("stops", stops)
        ]
        if not sets or any(len(set(junctions.tolist())) < len(junctions) for junctions in sets):
            raise InputError("stops must hold at least one set of distinct junctions")
        reach = self.usage.junction[sets[-1]]
        for earlier, later in reversed(list(pairwise(sets))):
            shares = self._shares(np.repeat(earlier, len(later)), np.tile(later, len(earlier)))
            reach = shares.reshape(len(earlier), len(later)) @ reach
        return float(reach.sum())

    def shares(self, first: np.ndarray, last: np.ndarray) -> np.ndarray:
        """Find P(a segment runs from junction `first` to `last` | the path visits `last`).

        Multiplied along a run of segments, and by the marginal of the run's last junction, these
        give the probability of the run.

        :param first: (segments,) numbers of junctions.
        :param last: As many more.
        :return: (segments,) probabilities.
        :raises InputError: If a junction is unknown, the lengths differ, or no labeling is
            possible.
        """
        first = self._lattice.checked_junctions("first", first)
        last = self._lattice.checked_junctions("last", last)
        arguments.require_shape("last", last, first.shape)
        require_path(self.log_partition)
        return self._shares(first, last)

    def sample(self, random: np.random.Generator) -> Path:
        """Draw a labeling from the distribution.

        :param random: The source of randomness.
        :return: Its segments. Its score is its log probability.
        :raises InputError: If `random` is no generator, or no labeling is possible.
        """
        arguments.require_generator(random)
        require_path(self.log_partition)
        lattice = self._lattice
        junctions = [len(lattice.position) - 1]
        log_probability = 0.0
        while lattice.syntax.closes[lattice.kind[junctions[-1]], 0] != NONE:
            opener, share = self._draw_opener(junctions[-1], random.random())
            junctions.append(opener)
            log_probability += np.log(share)
        return self._path(np.array(junctions[::-1]), log_probability)

    @property
    def _lattice(self) -> Lattice:
        return self.decoder.lattice

    @property
    def _inputs(self) -> tuple[Syntax, Graph, sweeps.JunctionScores]:
        return self._lattice.syntax, self.decoder.graph, self.scores

    @cached_property
    def _sums(self) -> sweeps.Forward:
        return self._sweep(best=False)

    @cached_property
    def _maxima(self) -> sweeps.Forward:
        return self._sweep(best=True)

    def _sweep(self, best: bool) -> sweeps.Forward:
        junctions, sources = self.scores.closing.shape
        sums = sweeps.Forward(*np.empty((3, junctions)))
        sweeps.forward(*self._inputs, best, sums, np.zeros((2, junctions + sources)))
        return sums

    def _shares(self, first: np.ndarray, last: np.ndarray) -> np.ndarray:
        shares = np.zeros(len(first))
        openers = np.array(first, np.int64)
        closers = np.array(last, np.int64)
        sweeps.share_segments(*self._inputs, self._sums, openers, closers, shares)
        return shares

    def _draw_opener(self, closer: int, die: float) -> tuple[int, float]:
        """Where the segment that ends at a junction begins, and the probability of that."""
        # Most segments are short, so look back only as far as the die requires.
        end = closer
        width = _FIRST_LOOK_BACK
        while end > 0 and die >= 0:
            openers = np.arange(max(end - width, 0), end)[::-1]
            shares = self._shares(openers, np.full(len(openers), closer))
            possible = np.flatnonzero(shares)
            if len(possible):
                pick = min(np.searchsorted(shares.cumsum(), die, "right"), possible[-1])
                drawn = int(openers[pick]), float(shares[pick])
            die -= shares.sum()
            end -= width
            width *= 2
        return drawn

    def _path(self, junctions: np.ndarray, score: float) -> Path:
        lattice = self._lattice
        labels = lattice.syntax.opens[lattice.kind[junctions[:-1]]]
        return Path(labels, score, cuts=lattice.position[junctions])
