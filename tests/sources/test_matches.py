"""The kernels of the aligner, against loops over single columns."""

from itertools import combinations, pairwise

import numpy as np
import pytest

from phylocrf.data.alphabet import GAP, UNKNOWN
from phylocrf.sources.aligning import collinear
from phylocrf.sources.aligning.matches import SCORES, Match, Strand

STRAND = Strand("c", is_minus=False)


def random_match(seed):
    """With its pairs of positions, and the two genomes. Identity changes from run to run."""
    rng = np.random.default_rng(seed)
    cigar = [[int(rng.integers(1, 80)), 0]]
    for _ in range(30):
        gaps = rng.permutation([1, 2])[: rng.integers(1, 3)]
        cigar += [[int(rng.choice([1, 3, 40, 90, 1001])), int(gap)] for gap in gaps]
        cigar.append([int(rng.integers(1, 150)), 0])
    target = rng.integers(5, size=40_000).astype(np.uint8)
    relative = rng.integers(4, size=40_000).astype(np.uint8)
    pairs = []
    in_target = 7
    in_relative = 11
    for length, operation in cigar:
        identity = rng.choice([0, 0.9, 1])
        for _ in range(length):
            if operation == 0:
                pairs.append((in_target, in_relative))
                if rng.random() < identity:
                    relative[in_relative] = target[in_target]
            in_target += operation != 2
            in_relative += operation != 1
    return Match.from_cigar(cigar, STRAND, 7, 11), pairs, target, relative


def pairs_of(match):
    runs = match.runs.tolist() if match else []
    return [(first + step, second + step) for first, second, size in runs for step in range(size)]


def spanned(match, target, relative):
    return target[match.start : match.end], relative[match.relative_start : match.relative_end]


@pytest.mark.parametrize("seed", range(5))
def test_runs_clips_and_rows_hold_the_pairs_of_the_cigar(seed):
    match, pairs, target, relative = random_match(seed)
    assert pairs_of(match) == pairs
    for start, end in np.random.default_rng(seed).integers(match.end + 20, size=(50, 2)).tolist():
        assert pairs_of(match.clipped(start, end)) == [p for p in pairs if start <= p[0] < end]

    rows = match.rows(*spanned(match, target, relative))
    has_base = rows != GAP
    for row, bases in zip(rows, spanned(match, target, relative), strict=True):
        assert row[row != GAP].tolist() == bases.tolist()
    positions = has_base.cumsum(axis=1) - 1 + [[match.start], [match.relative_start]]
    assert list(map(tuple, positions.T[has_base.all(axis=0)].tolist())) == pairs
    assert has_base.any(axis=0).all()


def slow_related_parts(pairs, target, relative):
    def gap_cost(length):
        if length > SCORES.longest_gap:
            return np.inf
        cost = SCORES.gap_opening + length // SCORES.gap_bases_per_point
        return min(cost, SCORES.dearest_gap) if length else 0

    stretches = [[]]  # of pairs, each with the score up to it
    for before, pair in pairwise([pairs[0], *pairs]):
        scores = [0] + [score for _, score in stretches[-1]]
        gaps = [max(now - then - 1, 0) for now, then in zip(pair, before, strict=True)]
        score = scores[-1] - sum(map(gap_cost, gaps))
        if score <= 0 or score < max(scores) - SCORES.deepest_drop:
            stretches.append([])
            score = 0
        is_same = target[pair[0]] == relative[pair[1]] != UNKNOWN
        stretches[-1].append((pair, score + (1 if is_same else -1)))
    parts = []
    for stretch in filter(None, stretches):
        members, scores = zip(*stretch, strict=True)
        if max(scores) >= SCORES.least:
            parts.append((list(members[: np.argmax(scores) + 1]), max(scores)))
    return parts


@pytest.mark.parametrize("seed", range(5))
def test_related_parts(seed):
    match, pairs, target, relative = random_match(seed)
    parts = match.related_parts(*spanned(match, target, relative))
    assert len(parts) > 1
    expected = slow_related_parts(pairs, target, relative)
    assert [(pairs_of(part), part.score) for part in parts] == expected


def slow_chain_score(chain):
    score = sum(match.score for match in chain)
    for left, right in pairwise(chain):
        links = [right.start - left.end, right.relative_start - left.relative_end]
        if min(links) < -collinear._LONGEST_OVERLAP or max(links) > collinear._LONGEST_LINK:
            return -1
        score -= abs(links[0] - links[1]) // collinear._LINK_BASES_PER_POINT
    return score


@pytest.mark.parametrize("seed", range(10))
def test_the_best_chain_of_all_is_found(seed):
    rng = np.random.default_rng(seed)
    starts = np.sort(rng.integers(90_000, size=9))
    matches = [
        Match(STRAND, np.array([[start, start + rng.integers(40_000), 900]]), rng.integers(20, 900))
        for start in starts
    ]
    chains = collinear.find_chains(matches[::-1])
    subsets = (subset for size in range(1, 10) for subset in combinations(matches, size))
    assert max(map(slow_chain_score, chains)) == max(map(slow_chain_score, subsets))
    assert sorted(match.start for chain in chains for match in chain) == starts.tolist()
