from itertools import product

import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM
from hypothesis import assume, given
from hypothesis import strategies as st

from phylocrf import Chain, ChainSyntax, InputError, Potentials
from phylocrf.crf.syntax import FORBIDDEN


def random_case(seed, spread=1.0):
    random = np.random.default_rng(seed)
    labels, length = random.integers(1, 4), random.integers(1, 6)

    def some():
        return np.flatnonzero(random.random(labels) < 0.75).tolist()

    syntax = ChainSyntax.of(int(labels), {label: some() for label in range(labels)}, some(), some())
    assume((syntax.transition != FORBIDDEN).any())
    chain = Chain.with_pairs(syntax, length)
    shapes = (labels, length), syntax.transitions, len(chain.sites)
    potentials = Potentials(*(random.normal(0, spread, shape) for shape in shapes))
    paths = enumerate_paths(chain, potentials)
    assume(paths)
    return chain, potentials, paths


def enumerate_paths(chain, potentials):
    """Each legal labeling, with how often it uses each potential."""
    syntax, paths = chain.syntax, {}
    for path in product(range(len(syntax)), repeat=potentials.content.shape[1]):
        steps = syntax.transition[path[:-1], path[1:]]
        if syntax.first[path[0]] and syntax.last[path[-1]] and FORBIDDEN not in steps:
            paths[path] = counts = potentials.zeros_like()
            counts.content[syntax.emits[list(path)], range(len(path))] = 1
            np.add.at(counts.transition, steps, 1)
            counts.boundary += [steps[position - 1] == kind for position, kind in chain.sites]
    return paths


def probabilities(paths, potentials):
    scores = np.array([counts.dot(potentials) for counts in paths.values()])
    return dict(zip(paths, np.exp(scores - np.logaddexp.reduce(scores)), strict=True))


# A spread of 400 is far beyond what scaled probabilities can hold.
@given(st.integers(0, 10**6), st.sampled_from([1.0, 40.0, 400.0]))
def test_inference_equals_enumeration(seed, spread):
    chain, potentials, paths = random_case(seed, spread)
    scores = {path: counts.dot(potentials) for path, counts in paths.items()}
    chance, best = probabilities(paths, potentials), max(scores, key=scores.get)
    log_z, marginals = chain.marginals(potentials)
    assert log_z == pytest.approx(np.logaddexp.reduce(list(scores.values())))
    assert chain.log_partition(potentials) == pytest.approx(log_z)
    for kind, array in enumerate(marginals.arrays()):
        expected = sum(chance[path] * counts.arrays()[kind] for path, counts in paths.items())
        np.testing.assert_allclose(array, expected, atol=1e-9)
    assert tuple(chain.best_path(potentials).per_position()) == best
    top, counts = chain.best_counts(potentials)
    assert top == pytest.approx(scores[best]) == counts.dot(potentials)


@given(st.integers(0, 10**6))
def test_queries_equal_enumeration(seed):
    chain, potentials, paths = random_case(seed)
    inference, chance = chain.infer(potentials), probabilities(paths, potentials)
    path = list(paths)[seed % len(paths)]
    query = [(None, label, {label, 0})[(seed + at) % 3] for at, label in enumerate(path)]
    wanted = sum(
        p
        for other, p in chance.items()
        if all(
            q is None or label == q or (isinstance(q, set) and label in q)
            for label, q in zip(other, query, strict=True)
        )
    )
    assert inference.probability(query) == pytest.approx(wanted)
    start = seed % len(path)
    stretch = path[start : start + 3]
    wanted = sum(p for other, p in chance.items() if other[start : start + 3] == stretch)
    assert inference.stretch_probability(start, stretch) == pytest.approx(wanted)
    first, steps = inference.markov_chain()
    for other, p in chance.items():
        assert first[other[0]] * steps[
            range(len(steps)), other[:-1], other[1:]
        ].prod() == pytest.approx(p)


def test_samples_follow_the_distribution():
    random = np.random.default_rng(0)
    chain = Chain(ChainSyntax.of("abc", {"c": "ab"}))
    potentials = Potentials(random.normal(size=(3, 3)), random.normal(size=9))
    inference = chain.infer(potentials)
    samples = [tuple(inference.sample(random)) for _ in range(4000)]
    chance = probabilities(enumerate_paths(chain, potentials), potentials)
    assert set(samples) <= set(chance)
    assert max(abs(samples.count(path) / 4000 - p) for path, p in chance.items()) < 0.025


def test_an_hmm_gives_hmmlearns_answers_across_blocks():
    random = np.random.default_rng(1)
    hmm = CategoricalHMM(4)
    hmm.startprob_, hmm.transmat_ = random.dirichlet(np.ones(4)), random.dirichlet(np.ones(4), 4)
    hmm.transmat_[0] = [0.5, 0, 0.2, 0.3]
    hmm.emissionprob_ = random.dirichlet(np.ones(50), 4)
    seen = random.integers(50, size=(40_000, 1))
    chain, potentials = Chain.from_hmm(
        hmm.startprob_, hmm.transmat_, np.log(hmm.emissionprob_[:, seen[:, 0]])
    )
    inference, (likelihood, posteriors) = chain.infer(potentials), hmm.score_samples(seen)
    assert inference.log_partition == pytest.approx(likelihood)
    np.testing.assert_allclose(inference.marginals.content.T, posteriors, atol=1e-8)
    np.testing.assert_array_equal(inference.posterior_decoding(), posteriors.argmax(axis=1))
    np.testing.assert_array_equal(inference.best_path.per_position(), hmm.predict(seen))


def test_a_state_that_was_left_far_behind_can_still_win():
    chain = Chain(ChainSyntax.of("ab", {"a": "a", "b": "b"}))
    content = np.zeros((2, 3000))
    content[0, :1000] = content[1, 1000:] = 1
    assert chain.log_partition(Potentials(content, np.zeros(4))) == pytest.approx(2000)


def test_a_hundred_million_positions_do_not_overflow():
    content = np.broadcast_to(np.float32([[3], [1]]), (2, 10**8))
    log_z = Chain(ChainSyntax.of(2)).log_partition(Potentials(content, np.zeros(4)))
    assert log_z == pytest.approx(1e8 * np.logaddexp(3, 1), rel=1e-9)


def test_memory_scores_triples_of_labels():
    random, syntax = np.random.default_rng(2), ChainSyntax.of("xy").with_memory(2)
    potentials = Potentials(random.normal(size=(2, 4)), random.normal(size=syntax.transitions))
    state, scores = syntax.labels.index, {}
    for path in product("xy", repeat=4):
        states = [state(path[max(at - 1, 0) : at + 1]) for at in range(4)]
        emitted = potentials.content[["xy".index(label) for label in path], range(4)]
        scores[path] = (
            emitted.sum() + potentials.transition[syntax.transition[states[:-1], states[1:]]].sum()
        )
    inference = Chain(syntax).infer(potentials)
    assert inference.log_partition == pytest.approx(np.logaddexp.reduce(list(scores.values())))
    assert inference.probability("xyyx") == pytest.approx(
        np.exp(scores[*"xyyx"] - inference.log_partition)
    )


def test_a_product_of_independent_chains_multiplies_their_sums():
    random = np.random.default_rng(3)
    first, second = ChainSyntax.of("ab", first="a"), ChainSyntax.of("xyz", {"z": "xy"})
    a, b = (Potentials(random.normal(size=(n, 5)), random.normal(size=n * n)) for n in (2, 3))
    steps = a.transition.reshape(2, 1, 2, 1) + b.transition.reshape(1, 3, 1, 3)
    both = Potentials((a.content[:, None] + b.content).reshape(6, 5), steps.ravel())
    separate = Chain(first).log_partition(a) + Chain(second).log_partition(b)
    assert Chain(first * second).log_partition(both) == pytest.approx(separate)


def test_the_chain_refuses_what_it_cannot_score():
    chain = Chain(ChainSyntax.of(2))
    with pytest.raises(InputError, match="no durations"):
        chain.best_path(Potentials(np.zeros((2, 3)), np.zeros(4), duration=np.zeros((2, 5))))
    with pytest.raises(InputError, match="shape"):
        chain.best_path(Potentials(np.zeros((1, 3)), np.zeros(4)))
