import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from phylocrf.data import candidates as sites
from phylocrf.data.alphabet import encode, kmer_codes, reverse_complement
from phylocrf.data.genetic_code import GeneticCode
from phylocrf.data.window import SPACER
from phylocrf.genefinder import sieve
from phylocrf.genefinder.grammar import SIDES
from phylocrf.genefinder.sites import find_signals, open_reading_frames

CODE = GeneticCode.ncbi()


def slow_slack(tables, strands, kmers, length):
    """Best paths through an explicit graph whose nodes are sites with a phase."""
    nodes = [
        (s, n, phase)
        for s, own in enumerate(strands)
        for n in range(len(own.kind))
        for phase in range(3)
    ]
    nodes.sort(
        key=lambda node: (
            (length - strands[1].position[node[1]], 1, -node[1])
            if node[0]
            else (strands[0].position[node[1]], 0, node[1])
        )
    )
    sides = [SIDES[strands[s].kind[n]][:: 1 - 2 * s] for s, n, _ in nodes]

    def site_score(strand, n, phase):
        here, kind = strands[strand].position[n], strands[strand].kind[n]
        read = kmers[strand][here + tables.first_offset[kind] :: sieve.STRIDE][: sieve.LOOKUPS]
        return (
            tables.signal[kind, range(sieve.LOOKUPS), read].sum() + tables.transition[kind, phase]
        )

    def edge(left, right):
        part = sides[left][1]
        if part != sides[right][0] or (part != "intergenic" and nodes[left][0] != nodes[right][0]):
            return -np.inf
        if part == "intergenic":
            return 0
        (strand, first, phase), (_, last, last_phase) = sorted([nodes[left], nodes[right]])
        position, kind = strands[strand].position, strands[strand].kind
        inside, between = np.arange(position[first], position[last]), range(first + 1, last)
        if part == "intron":
            duration = tables.intron[max(len(inside), 1) if len(inside) < len(tables.intron) else 0]
            legal = phase == last_phase and sites.INTRON_OUT not in kind[between]
            return tables.content[kmers[strand][inside], 0].sum() + duration if legal else -np.inf
        walls = [
            n
            for n in between
            if kind[n] == sites.EXON_OUT
            or (kind[n] == sites.STOP and (position[n] - position[first] + phase) % 3 == 0)
        ]
        legal = (phase + len(inside)) % 3 == last_phase and not walls
        return (
            tables.content[kmers[strand][inside], 1 + (inside - position[first] + phase) % 3].sum()
            if legal
            else -np.inf
        )

    own = np.array([site_score(*node) for node in nodes])
    edges = np.array(
        [
            [
                edge(a, b) if a < b and nodes[a][:2] != nodes[b][:2] else -np.inf
                for b in range(len(nodes))
            ]
            for a in range(len(nodes))
        ]
    )
    before, after = (
        np.array([0 if side[end] == "intergenic" else -np.inf for side in sides]) for end in (0, 1)
    )
    for n in range(len(nodes)):
        before[n] = max(before[n], (before + own + edges[:, n]).max())
        after[-1 - n] = max(after[-1 - n], (after + own + edges[-1 - n]).max())
    through = before + own + after
    return {node: max(through.max(), 0) - value for node, value in zip(nodes, through, strict=True)}


@given(st.integers(0, 10**6))
def test_the_sieve_equals_paths_through_an_explicit_graph(seed):
    random = np.random.default_rng(seed)
    bases = np.pad(random.integers(4, size=60).astype(np.uint8), SPACER, constant_values=5)
    transition = random.normal(size=(sites.KINDS, 3))
    transition[: sites.STOP + 1, 1:] = -np.inf
    tables = sieve.Sieve(
        random.normal(size=(4**6 + 1, 4)),
        random.normal(size=(sites.KINDS, sieve.LOOKUPS, 4**6 + 1)).astype(np.float32),
        random.integers(-12, 0, sites.KINDS),
        np.full(sites.KINDS, -np.inf),
        transition,
        np.array([-1, -np.inf, -np.inf, -np.inf, *random.normal(size=8)]),
    )
    both = bases, reverse_complement(bases)
    kmers = [kmer_codes(own, 6, 5) for own in both]
    forced = np.zeros(len(bases), np.uint8)
    strands = [
        sieve.score_sites(tables, *find_signals(own, CODE), k, forced)
        for own, k in zip(both, kmers, strict=True)
    ]
    slack = sieve.find_slack(tables, strands, len(bases))
    expected = slow_slack(tables, strands, kmers, len(bases))
    np.testing.assert_allclose(
        [slack[s][n, phase] for s, n, phase in expected], list(expected.values()), atol=1e-4
    )


def test_open_reading_frames_run_from_the_farthest_start_to_a_stop():
    found = open_reading_frames(encode("CCATGATGCCCTAACCTTAGGGCATCCATGCCC"), CODE, 9)
    assert [(orf.strand, orf.exons) for orf in found] == [("+", ((2, 14),)), ("-", ((16, 25),))]
