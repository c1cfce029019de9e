"""The site filter's sweep against best paths through an explicit graph."""

from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phylocrf.data.alphabet import GAP, UNKNOWN, kmer_codes, reverse_complement
from phylocrf.data.candidates import no_flags
from phylocrf.data.grammar import Frame
from phylocrf.data.layout import GeneLayout
from phylocrf.genefinder.site_filter import sweep
from phylocrf.genefinder.sites import find_sites
from tests.genefinder.grammars import GRAMMARS

KMERS = 4**sweep.KMER + 1
LEFT_MARGIN = 1000  # so that the sequence lies across two of the blocks in which content is summed


class Node(NamedTuple):
    strand: int
    site: int
    phase: int


def slow_slack(layout, scores, strands, kmers):
    grammar = layout.grammar

    def place(node):
        position = strands[node.strand].position[node.site]
        return (
            (len(kmers[0]) - position, 1, -node.site) if node.strand else (position, 0, node.site)
        )

    def kind(node):
        return strands[node.strand].kind[node.site]

    def states_round(node):
        signal = grammar.kinds[kind(node)]
        names = (signal.from_state, signal.to_state)
        return [grammar.state(name) for name in (names[::-1] if node.strand else names)]

    def site_score(node):
        first = strands[node.strand].position[node.site] + scores.first_offset[kind(node)]
        read = kmers[node.strand][first :: sweep.STRIDE][: sweep.LOOKUPS]
        signal = scores.signal[kind(node), range(sweep.LOOKUPS), read].sum()
        return signal + scores.transition[kind(node), node.phase]

    def segment_score(left, right):
        state = states_round(left)[1]
        if state != states_round(right)[0] or left[:2] == right[:2]:
            return -np.inf
        if state is grammar.background:
            return 0
        if left.strand != right.strand:
            return -np.inf
        first, last = sorted([left, right])
        position, kinds, _ = strands[first.strand]
        start = position[first.site]
        inside = np.arange(start, position[last.site])
        between = range(first.site + 1, last.site)
        classes = layout.content_class(state)
        duration = 0
        is_legal = grammar.kind(f"{state.name}_out") not in kinds[between]
        if state.frame is Frame.READ:
            classes += (inside - start + first.phase) % 3
            stops = [position[n] for n in between if kinds[n] == grammar.last_stop]
            is_legal &= all((stop - start + first.phase) % 3 for stop in stops)
            is_legal &= (first.phase + len(inside)) % 3 == last.phase
        elif state.frame is Frame.HELD:
            by_length = scores.duration[grammar.state_numbers[state.name]]
            duration = by_length[max(len(inside), 1) if len(inside) < len(by_length) else 0]
            is_legal &= first.phase == last.phase
        content = scores.content[kmers[first.strand][inside], classes - 1].sum()
        return content + duration if is_legal else -np.inf

    nodes = [
        Node(strand, site, phase)
        for strand, sites in enumerate(strands)
        for site in range(len(sites.kind))
        for phase in range(grammar.phases[sites.kind[site]])
    ]
    nodes.sort(key=place)
    at_sites = np.array([site_score(node) for node in nodes])
    edges = np.full((len(nodes), len(nodes)), -np.inf)
    for left, right in zip(*np.triu_indices(len(nodes), 1), strict=True):
        edges[left, right] = segment_score(nodes[left], nodes[right])
    is_outside = [[state is grammar.background for state in states_round(n)] for n in nodes]
    before, after = np.where(is_outside, 0, -np.inf).T
    for n in range(len(nodes)):
        before[n] = max(before[n], (before + at_sites + edges[:, n]).max())
        after[-1 - n] = max(after[-1 - n], (after + at_sites + edges[-1 - n]).max())
    through = before + at_sites + after
    return dict(zip(nodes, max(through.max(), 0) - through, strict=True))


def random_scores(layout, random):
    grammar = layout.grammar
    kinds = len(grammar.kinds)
    transition = random.normal(size=(kinds, 3))
    transition[grammar.phases == 1, 1:] = -np.inf
    duration = random.normal(size=(len(grammar.states), 12))
    duration[:, 1:4] = -np.inf
    return sweep.FilterScores(
        content=random.normal(size=(KMERS, layout.per_strand)),
        signal=random.normal(size=(kinds, sweep.LOOKUPS, KMERS)).astype(np.float32),
        first_offset=random.integers(-12, 0, kinds),
        least_signal=np.full(kinds, -np.inf),
        transition=transition,
        duration=duration,
    )


@pytest.mark.parametrize("make_grammar", GRAMMARS)
@settings(max_examples=6)
@given(st.integers(0, 10**6), st.booleans())
def test_slack_equals_that_of_an_explicit_graph(make_grammar, seed, has_assembly_gap):
    layout = GeneLayout(make_grammar())
    random = np.random.default_rng(seed)
    bases = random.integers(4, size=50).astype(np.uint8)
    if has_assembly_gap:
        bases[20:30] = UNKNOWN
    bases = np.pad(bases, (LEFT_MARGIN, 100), constant_values=GAP)
    steps = sweep.StepTable.of(layout)
    scores = random_scores(layout, random)

    both = (bases, reverse_complement(bases))
    kmers = [kmer_codes(strand, sweep.KMER, sweep.KMER - 1) for strand in both]
    forced = no_flags(len(bases), layout.grammar)
    strands = [
        sweep.score_sites(steps, scores, find_sites(strand, layout.grammar), codes, forced)
        for strand, codes in zip(both, kmers, strict=True)
    ]
    slack = sweep.find_slack(steps, scores, *strands, len(bases))
    expected = slow_slack(layout, scores, strands, kmers)
    found = [slack[node.strand][node.site, node.phase] for node in expected]
    np.testing.assert_allclose(found, list(expected.values()), atol=1e-4)
