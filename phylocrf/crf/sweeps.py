"""The kernels of semi-Markov inference.

Content is cumulative, so a segment from junction i to junction j scores
opening[i] + closing[j] + its duration + its listed score, if it has one. With (+) either
log-sum-exp or max, the forward sweep computes

    arrived[j] = (+) over i of  opened[i] + closing[j] + duration + listed score
    opened[j]  = arrived[j] + opening[j]

The backward sweep differentiates the forward one. It hands each junction's probability to the
segments that end there, so it needs no logarithm and skips the junctions that no path uses.
"""

from math import exp, inf, log, log1p
from typing import NamedTuple

import numpy as np

from phylocrf.crf.graph import END, ENTRY, FAR, NEAR, SLOT, Graph
from phylocrf.crf.lattice import NONE, PERIOD, Syntax
from phylocrf.jit import inlined, lean_kernel

_FAINT = -30.0  # a term this far below the largest changes no sum that matters
_NEGLIGIBLE = 1e-13  # a probability
_ROUNDING = 1e-10  # what is left of a probability that was added and taken away again


class JunctionScores(NamedTuple):
    """The potentials, with content, transitions and boundaries gathered at the junctions."""

    opening: np.ndarray  # (junctions,)
    closing: np.ndarray  # (junctions, sources)
    duration: np.ndarray
    segment: np.ndarray


class Forward(NamedTuple):
    """The tables of one forward sweep."""

    arrived: np.ndarray  # (junctions,)
    opened: np.ndarray  # (slots,)
    tail: np.ndarray  # (slots,) (+) of `opened` over the pooled run that ends at the slot


class Usage(NamedTuple):
    """Expected counts."""

    junction: np.ndarray  # (junctions,)
    closing: np.ndarray  # (junctions, sources)
    duration: np.ndarray
    segment: np.ndarray


@lean_kernel
def sum_periods(content: np.ndarray, cycle: np.ndarray, sums: np.ndarray) -> float:
    """sums[track, n] = the track's content before position n * PERIOD.

    Return the sum of the sizes of what was added, which bounds the rounding of every sum and is not
    finite if an entry is not.
    """
    size = 0.0
    for track in range(len(cycle)):
        first_row = content[cycle[track, 0]]
        second_row = content[cycle[track, 1], 1:]
        third_row = content[cycle[track, 2], 2:]
        totals = sums[track, 1:]
        sums[track, 0] = 0.0
        total = 0.0
        for period in range(len(totals)):
            base = np.uint64(period * PERIOD)
            added = np.float64(first_row[base]) + second_row[base] + third_row[base]
            total += added
            totals[period] = total
            size += abs(added)
    for row in content:
        for score in row[-PERIOD:]:  # The last period may not be whole.
            size += abs(score)
    return size


@inlined
def _content_before(
    syntax: Syntax, content: np.ndarray, sums: np.ndarray, label: int, here: int
) -> float:
    """The sum of what a label would read before a position."""
    if not content.shape[1]:
        return 0.0
    track = syntax.track[label]
    periods = np.uint32(here) // np.uint32(PERIOD)
    base = periods * PERIOD
    last = content.shape[1] - 1
    first = content[syntax.cycle[track, 0], min(base, last)]
    second = content[syntax.cycle[track, 1], min(base + 1, last)]
    return sums[track, periods] + first * (here > base) + second * (here > base + 1)


@lean_kernel
def score_junctions(
    syntax: Syntax,
    graph: Graph,
    content: np.ndarray,
    sums: np.ndarray,
    transition: np.ndarray,
    boundary: np.ndarray,
    scores: JunctionScores,
) -> None:
    """Fill in `opening` and `closing`."""
    for junction in range(len(graph.position)):
        kind = graph.kind[junction]
        here = graph.position[junction]
        site = graph.site[junction]
        score = 0.0 if site == NONE else boundary[site]
        label = syntax.opens[kind]
        if label != NONE:
            score -= _content_before(syntax, content, sums, label, here)
            score -= transition[syntax.stay[label]] * here
        if syntax.closes[kind, 0] == NONE:
            score += transition[syntax.transition[kind, 0]]
        scores.opening[junction] = score
        for source in range(syntax.closes.shape[1]):
            label = syntax.closes[kind, source]
            if label == NONE:
                break
            scores.closing[junction, source] = (
                _content_before(syntax, content, sums, label, here)
                + transition[syntax.stay[label]] * (here - 1)
                + transition[syntax.transition[kind, source]]
            )


@inlined
def _log_add(a: float, b: float) -> float:
    high = max(a, b)
    low = min(a, b)
    return high + log1p(exp(low - high)) if low > high + _FAINT else high


@inlined
def _duration_cell(
    syntax: Syntax, graph: Graph, label: int, slot: int, closer: int
) -> tuple[int, int]:
    """The row and column of `duration` for the segment from a slot to a junction."""
    opener = np.uint32(graph.opener[np.uint32(slot)])
    length = graph.position[closer] - graph.position[opener]
    row = syntax.segment_type[np.uint32(graph.kind[opener]), graph.kind[closer]]
    if row == NONE or length >= syntax.bound[label]:
        return syntax.tail_type[label], 0
    return row, length


@inlined
def _spread_listed(graph: Graph, scores: JunctionScores, junction: int, bonus: np.ndarray) -> None:
    """Put the scores of the listed segments that end here in their slots."""
    for entry in range(graph.listed_from[junction], graph.listed_from[junction + 1]):
        bonus[graph.listed[entry, SLOT]] += scores.segment[graph.listed[entry, ENTRY]]


@inlined
def _clear_listed(graph: Graph, junction: int, by_slot: np.ndarray) -> None:
    for entry in range(graph.listed_from[junction], graph.listed_from[junction + 1]):
        by_slot[graph.listed[entry, SLOT]] = 0.0


@lean_kernel
def forward(
    syntax: Syntax,
    graph: Graph,
    scores: JunctionScores,
    best: bool,
    sums: Forward,
    scratch: np.ndarray,
) -> None:
    """Fill in `sums`, with maxima if `best`.

    `scratch` is two zeroed rows, each as long as the junctions and the sources together.
    """
    arrived = sums.arrived
    opened = sums.opened
    tail = sums.tail
    bonus = scratch[0]  # by slot, the listed score of the segment that ends at this junction
    terms = scratch[1]
    for junction in range(len(graph.position)):
        kind = graph.kind[junction]
        _spread_listed(graph, scores, junction, bonus)
        found = np.uint64(0)
        top = 0.0 if syntax.closes[kind, 0] == NONE else -inf
        for source in range(syntax.closes.shape[1]):
            label = syntax.closes[kind, source]
            if label == NONE:
                break
            closing = scores.closing[junction, source]
            ranges = graph.ranges[junction, source]
            if ranges[FAR] < ranges[NEAR]:
                tail_duration = scores.duration[syntax.tail_type[label], 0]
                term = closing + tail[ranges[NEAR] - 1] + tail_duration
                terms[found] = term
                top = max(top, term)
                found += np.uint64(1)
            for slot in range(np.uint64(ranges[NEAR]), np.uint64(ranges[END])):
                row, length = _duration_cell(syntax, graph, label, slot, junction)
                term = closing + opened[slot] + scores.duration[row, length] + bonus[slot]
                terms[found] = term
                top = max(top, term)
                found += np.uint64(term > top + _FAINT)
        _clear_listed(graph, junction, bonus)
        if found > 1 and not best and top > -inf:
            total = 0.0
            for index in range(found):
                total += exp(terms[index] - top)
            top += log(total)

        slot_here = graph.slot[junction]
        arrived[junction] = top
        top += scores.opening[junction]
        opened[slot_here] = top
        if graph.pooled[slot_here]:
            top = max(top, tail[slot_here - 1]) if best else _log_add(top, tail[slot_here - 1])
        tail[slot_here] = top


@lean_kernel
def backward(
    syntax: Syntax,
    graph: Graph,
    scores: JunctionScores,
    sums: Forward,
    usage: Usage,
    scratch: np.ndarray,
) -> None:
    """`usage` starts at zero, and `scratch` is three zeroed rows as long as the junctions."""
    used = usage.junction
    closed = usage.closing
    durations = usage.duration
    segments = usage.segment
    bonus = scratch[0]  # by slot, the listed score of the segment that ends at this junction
    pool = scratch[1]  # the probability that has been handed to the tail that ends at each slot
    flow = scratch[2]  # by slot, the probability of the segment that ends at this junction
    used[-1] = 1.0
    for junction in range(len(used) - 1, -1, -1):
        slot_here = graph.slot[junction]
        if pool[slot_here] > _NEGLIGIBLE:
            share = pool[slot_here]
            if graph.pooled[slot_here]:
                lead = sums.opened[slot_here] - sums.tail[slot_here]
                share = share * exp(lead) if lead > _FAINT else 0.0
                pool[slot_here - 1] += pool[slot_here] - share
            used[junction] += share
        if used[junction] <= _NEGLIGIBLE:
            continue

        _spread_listed(graph, scores, junction, bonus)
        _clear_listed(graph, junction, flow)
        for source in range(syntax.closes.shape[1]):
            label = syntax.closes[graph.kind[junction], source]
            if label == NONE:
                break
            closing = scores.closing[junction, source] - sums.arrived[junction]
            ranges = graph.ranges[junction, source]
            if ranges[FAR] < ranges[NEAR]:
                row = syntax.tail_type[label]
                score = closing + sums.tail[ranges[NEAR] - 1] + scores.duration[row, 0]
                share = used[junction] * exp(score)
                pool[ranges[NEAR] - 1] += share
                durations[row, 0] += share
                closed[junction, source] += share
            for slot in range(np.uint64(ranges[NEAR]), np.uint64(ranges[END])):
                row, length = _duration_cell(syntax, graph, label, slot, junction)
                score = closing + sums.opened[slot] + scores.duration[row, length] + bonus[slot]
                if score > _FAINT:
                    share = used[junction] * exp(score)
                    flow[slot] = share
                    used[graph.opener[slot]] += share
                    durations[row, length] += share
                    closed[junction, source] += share
        for entry in range(graph.listed_from[junction], graph.listed_from[junction + 1]):
            segments[graph.listed[entry, ENTRY]] += flow[graph.listed[entry, SLOT]]
        _clear_listed(graph, junction, bonus)


@inlined
def _segment_score(
    syntax: Syntax,
    graph: Graph,
    scores: JunctionScores,
    sums: Forward,
    source: int,
    slot: int,
    closer: int,
) -> float:
    """The forward score of all paths that reach `closer` by the segment opened in `slot`."""
    label = syntax.closes[graph.kind[closer], source]
    row, length = _duration_cell(syntax, graph, label, slot, closer)
    score = sums.opened[slot] + scores.duration[row, length] + scores.closing[closer, source]
    for entry in range(graph.listed_from[closer], graph.listed_from[closer + 1]):
        if graph.listed[entry, SLOT] == slot:
            score += scores.segment[graph.listed[entry, ENTRY]]
    return score


@lean_kernel
def trace_back(
    syntax: Syntax, graph: Graph, scores: JunctionScores, sums: Forward, on_path: np.ndarray
) -> None:
    """Flag the junctions of the best path, after a forward sweep that took maxima."""
    junction = len(on_path) - 1
    on_path[junction] = True
    while syntax.closes[graph.kind[junction], 0] != NONE:
        top = -inf
        chosen = 0
        for source in range(syntax.closes.shape[1]):
            ranges = graph.ranges[junction, source]
            for place in range(max(ranges[FAR], ranges[NEAR] - 1), ranges[END]):
                # The last slot of the tail stands for the best slot in it.
                slot = place
                while place < ranges[NEAR] and sums.opened[slot] < sums.tail[slot]:
                    slot -= 1
                score = _segment_score(syntax, graph, scores, sums, source, slot, junction)
                if score > top:
                    top = score
                    chosen = slot
        junction = graph.opener[chosen]
        on_path[junction] = True


@lean_kernel
def share_segments(
    syntax: Syntax,
    graph: Graph,
    scores: JunctionScores,
    sums: Forward,
    openers: np.ndarray,
    closers: np.ndarray,
    shares: np.ndarray,
) -> None:
    """For each pair of junctions, P(a segment joins them | the path visits the second)."""
    for pair in range(len(shares)):
        slot = graph.slot[openers[pair]]
        closer = closers[pair]
        for source in range(syntax.closes.shape[1]):
            ranges = graph.ranges[closer, source]
            if ranges[FAR] <= slot < ranges[END] and sums.arrived[closer] > -inf:
                score = _segment_score(syntax, graph, scores, sums, source, slot, closer)
                shares[pair] = exp(score - sums.arrived[closer])


@lean_kernel
def spread_usage(
    syntax: Syntax,
    graph: Graph,
    usage: Usage,
    content: np.ndarray,
    transition: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Add the marginals of content and transitions, which follow from those of the junctions.

    `scratch` is two zeroed rows as long as the tracks.
    """
    inside = scratch[0]  # the probability of each track
    since = scratch[1]  # the position from which it has had that probability
    for junction in range(len(graph.position)):
        if usage.junction[junction] <= _NEGLIGIBLE:
            continue
        kind = graph.kind[junction]
        here = graph.position[junction]
        if syntax.closes[kind, 0] == NONE:
            transition[syntax.transition[kind, 0]] += usage.junction[junction]
        # Source -1 stands for the label that the junction opens.
        for source in range(-1, syntax.closes.shape[1]):
            label = syntax.opens[kind] if source < 0 else syntax.closes[kind, source]
            if label == NONE:
                continue
            if source < 0:
                change = usage.junction[junction]
                transition[syntax.stay[label]] -= change
            else:
                change = -usage.closing[junction, source]
                transition[syntax.transition[kind, source]] -= change
            transition[syntax.stay[label]] -= change * here
            track = syntax.track[label]
            level = inside[track]
            start = np.int64(since[track])
            if level > _ROUNDING and content.shape[1]:
                for first in range(start, min(start + PERIOD, here)):
                    row = content[syntax.cycle[track, first % PERIOD]]
                    for base in range(np.uint64(first), np.uint64(here), np.uint64(PERIOD)):
                        row[base] += level
            inside[track] = level + change
            since[track] = here
