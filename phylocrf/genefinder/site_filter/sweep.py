"""Max-marginals of sites, very quickly, for any table of states.

This is Viterbi in both directions. It knows the grammar only as `StepTable`, and relaxes it: only
introns have a length model, split codons are not checked, and no state passes an assembly gap.
Content is cumulative, so a parse scores the sum of its sites' *gains* plus its introns' durations,
whichever way it is read.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from phylocrf.data.grammar import Frame
from phylocrf.data.layout import BACKGROUND, GeneLayout
from phylocrf.genefinder.sites import Sites
from phylocrf.jit import lean_kernel

KMER = 6
LOOKUPS = 6  # a signal's score is read from this many k-mers,
STRIDE = 4  # which lie this far apart

_BLOCK = 1024
_NO_WALL, _WALL_IN_FRAME, _WALL = range(3)


class StepTable(NamedTuple):
    """A grammar as arrays. A side is 0 for 5' and 1 for 3'."""

    state: np.ndarray  # (kinds, sides) the state on each side of a site
    content_class: np.ndarray  # (kinds, sides, phases) what that state would read next
    wall: np.ndarray  # (kinds,) whether a site also ends every parse in the state that it leaves
    reads_codons: np.ndarray  # (states,)
    holds_frame: np.ndarray  # (states,) these also have durations
    first_codon_class: int

    @classmethod
    def of(cls, layout: GeneLayout) -> StepTable:
        grammar = layout.grammar
        numbers = grammar.state_numbers
        state = np.array([[numbers[k.from_state], numbers[k.to_state]] for k in grammar.kinds])
        reads_codons = np.array([row.frame is Frame.READ for row in grammar.states])
        holds_frame = np.array([row.frame is Frame.HELD for row in grammar.states])
        first_class = np.array([layout.content_class(row) for row in grammar.states])
        classes = first_class[:, None] + np.outer(reads_codons, range(3))
        wall = np.where(grammar.is_edge & (state[:, 1] == BACKGROUND), _WALL, _NO_WALL)
        wall[grammar.last_stop] = _WALL_IN_FRAME
        codon_class = layout.content_class(grammar.exon)
        return cls(state, classes[state], wall, reads_codons, holds_frame, codon_class)


class FilterScores(NamedTuple):
    content: np.ndarray  # (k-mers, classes) less the background's, which is left out
    signal: np.ndarray  # (kinds, LOOKUPS, k-mers)
    first_offset: np.ndarray  # (kinds,) where the first of a signal's k-mers ends
    least_signal: np.ndarray  # (kinds,) weaker sites are dropped at once
    transition: np.ndarray  # (kinds, phases) -inf for a phase that cannot occur
    # (states, lengths) entry 0 is for all lengths beyond the table; too short a length has -inf.
    duration: np.ndarray


class ScoredSites(NamedTuple):
    position: np.ndarray
    kind: np.ndarray
    gain: np.ndarray  # (sites, phases)


class _Frontier(NamedTuple):
    """The best scores of the parses that are open during a sweep."""

    # (strands, states, 3) by frame for a state that reads codons, and otherwise by phase. For a
    # state with durations, only the parses that have been in it too long for the table.
    settled: np.ndarray
    recent: np.ndarray  # (strands, states, entries, 4) the others: three scores and a position
    queue: np.ndarray  # (strands, states, 2) the first entry of `recent`, and the end


def score_sites(
    steps: StepTable, scores: FilterScores, sites: Sites, kmers: np.ndarray, forced: np.ndarray
) -> ScoredSites:
    """Drop the weak sites, unless `forced` has their bit set. This overwrites `sites`."""
    signal = np.empty(len(sites.kind), np.float32)
    count = _score_signals(scores, sites, kmers, forced, signal)
    scored = ScoredSites(sites.position[:count], sites.kind[:count], np.empty((count, 3)))
    sums = np.zeros((1 + scores.content.shape[1], _BLOCK + 1))
    _add_content(steps, scores, scored, signal, kmers, sums)
    return scored


def find_slack(
    steps: StepTable, scores: FilterScores, plus: ScoredSites, minus: ScoredSites, length: int
) -> list[np.ndarray]:
    """For each strand, (sites, phases) how far the best parse through a site is below the best."""
    both = ScoredSites(*map(np.concatenate, zip(plus, minus, strict=True)))
    on_plus = len(plus.kind)
    order = np.empty(len(both.kind), np.uint32)
    _interleave(both.position, on_plus, length, order)

    through = both.gain.copy()
    states = len(steps.holds_frame)
    recent = np.empty((2, states, len(order), 4))
    for rightward in (True, False):
        frontier = _Frontier(np.full((2, states, 3), -inf), recent, np.zeros((2, states, 2), int))
        best = _sweep(steps, scores.duration, both, order, on_plus, rightward, frontier, through)
    return np.split(np.subtract(best, through, out=through), [on_plus])


@lean_kernel
def _score_signals(
    scores: FilterScores, sites: Sites, kmers: np.ndarray, forced: np.ndarray, signal: np.ndarray
) -> int:
    """Move the sites that stay to the front, with their scores in `signal`, and count them."""
    count = np.uint64(0)
    for site in range(len(sites.kind)):
        here = sites.position[site]
        kind = sites.kind[site]
        first = np.uint64(here + scores.first_offset[kind])
        score = np.float32(0)
        for lookup in range(LOOKUPS):
            score += scores.signal[kind, lookup, kmers[first + np.uint64(STRIDE * lookup)]]
        sites.position[count] = here
        sites.kind[count] = kind
        signal[count] = score
        is_forced = forced[np.uint32(here)] >> kind & 1
        count += np.uint64((score >= scores.least_signal[kind]) | is_forced)
    return int(np.int64(count))


@lean_kernel
def _sum_content(
    steps: StepTable, content: np.ndarray, kmers: np.ndarray, sums: np.ndarray
) -> None:
    """sums[class, n] = the content before position n of a parse that reads that class next.

    It goes on from the last column of `sums`.
    """
    codon = steps.first_codon_class
    first = sums[codon, -1]
    second = sums[codon + 1, -1]
    third = sums[codon + 2, -1]
    # One other class goes with the codons, whose sums would leave the processor waiting.
    other = 1 if codon > 1 else len(sums) - 1
    total = sums[other, -1]
    for at in range(len(kmers) + 1):
        sums[other, at] = total
        sums[codon, at] = first
        sums[codon + 1, at] = second
        sums[codon + 2, at] = third
        if at < len(kmers):
            read = content[kmers[at]]
            total += read[other - 1]
            completed = third + read[codon + 1]
            third = second + read[codon]
            second = first + read[codon - 1]
            first = completed
    for label in range(1, len(sums)):
        if label != other and not codon <= label < codon + 3:
            sums[label, 0] = sums[label, -1]
            for at in range(len(kmers)):
                sums[label, at + 1] = sums[label, at] + content[kmers[at], label - 1]


@lean_kernel
def _add_content(
    steps: StepTable,
    scores: FilterScores,
    scored: ScoredSites,
    signal: np.ndarray,
    kmers: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fill in the gains. A site gains the content before it in the state that it closes, and
    loses that in the state that it opens."""
    site = np.uint64(0)
    for start in range(0, len(kmers), _BLOCK):
        _sum_content(steps, scores.content, kmers[start : start + _BLOCK], sums)
        while site < np.uint64(len(scored.kind)) and scored.position[site] < start + _BLOCK:
            kind = scored.kind[site]
            at = np.uint64(scored.position[site] - start)
            for phase in range(3):
                closed = sums[np.uint64(steps.content_class[kind, 0, phase]), at]
                opened = sums[np.uint64(steps.content_class[kind, 1, phase]), at]
                step = signal[site] + scores.transition[kind, phase]
                scored.gain[site, phase] = step + (closed - opened)
            site += np.uint64(1)


@lean_kernel
def _interleave(position: np.ndarray, on_plus: int, length: int, order: np.ndarray) -> None:
    """Put both strands' sites in order from left to right."""
    plus = 0
    minus = len(position) - 1
    for place in range(len(order)):
        minus_is_first = (minus >= on_plus) & (
            length - position[minus] < position[min(plus, minus)]
        )
        is_minus = (plus == on_plus) | minus_is_first
        order[place] = minus if is_minus else plus
        plus += 1 - is_minus
        minus -= is_minus


@lean_kernel
def _sweep(
    steps: StepTable,
    durations: np.ndarray,
    sites: ScoredSites,
    order: np.ndarray,
    on_plus: int,
    rightward: bool,
    frontier: _Frontier,
    through: np.ndarray,
) -> float:
    """Add to `through` the best score of reaching each site, and return the best of all.

    `zero`, `one` and `two` are the best scores at the current site in each phase.
    """
    background = 0.0
    for place in range(len(order)):
        site = order[place] if rightward else order[len(order) - 1 - place]
        strand = np.uint8(site >= on_plus)
        kind = sites.kind[site]
        here = sites.position[site]
        downstream = np.uint8(rightward != strand)  # whether this strand is read from 5' to 3'
        source = np.uint64(steps.state[kind, 1 - downstream])
        sink = np.uint64(steps.state[kind, downstream])
        frame = np.uint32(here) % np.uint32(3)  # of phase 0
        frame_of_one = np.uint32(frame - 1 if frame else 2)
        frame_of_two = np.uint32(frame + 1 if frame < 2 else 0)

        settled = frontier.settled[strand, source]
        if steps.reads_codons[source]:
            zero = settled[frame]
            one = settled[frame_of_one]
            two = settled[frame_of_two]
        elif steps.holds_frame[source]:
            zero = settled[0]
            one = settled[1]
            two = settled[2]
            recent = frontier.recent[strand, source]
            queue = frontier.queue[strand, source]
            by_length = durations[source]
            for entry in range(np.uint64(queue[0]), np.uint64(queue[1])):
                length = np.uint64(abs(here - recent[entry, 3]))
                is_long = length >= np.uint64(len(by_length))
                duration = by_length[np.uint64(0) if is_long else max(length, np.uint64(1))]
                zero = max(zero, recent[entry, 0] + duration)
                one = max(one, recent[entry, 1] + duration)
                two = max(two, recent[entry, 2] + duration)
                # The long ones come first, so these hold nothing else.
                settled[0] = zero if is_long else settled[0]
                settled[1] = one if is_long else settled[1]
                settled[2] = two if is_long else settled[2]
                queue[0] += is_long
        else:
            zero = one = two = background if source == BACKGROUND else settled[0]

        through[site, 0] += zero
        through[site, 1] += one
        through[site, 2] += two
        zero += sites.gain[site, 0]
        one += sites.gain[site, 1]
        two += sites.gain[site, 2]

        if steps.wall[kind] != _NO_WALL:
            walled = np.uint64(steps.state[kind, 0])
            settled = frontier.settled[strand, walled]
            settled[frame] = -inf
            if steps.wall[kind] == _WALL:
                settled[0] = settled[1] = settled[2] = -inf
                frontier.queue[strand, walled, 0] = frontier.queue[strand, walled, 1]

        settled = frontier.settled[strand, sink]
        if steps.reads_codons[sink]:
            settled[frame] = max(settled[frame], zero)
            settled[frame_of_one] = max(settled[frame_of_one], one)
            settled[frame_of_two] = max(settled[frame_of_two], two)
        elif steps.holds_frame[sink]:
            slot = frontier.recent[strand, sink, frontier.queue[strand, sink, 1]]
            slot[0] = zero
            slot[1] = one
            slot[2] = two
            slot[3] = here
            frontier.queue[strand, sink, 1] += 1
        elif sink == BACKGROUND:
            background = max(background, zero, one, two)
        else:
            settled[0] = max(settled[0], zero, one, two)
    return background
