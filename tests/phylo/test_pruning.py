from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from phylocrf import Pruner, parse_tree
from tests.helpers import differences

TREES = [
    "a;",
    "(a,b);",
    "((a,b),c,d);",
    "((a,b,c),((d),e));",
]


def every_history(tree, species, edge, root, column):
    """The weight of each assignment of states to the nodes that agrees with the leaves."""
    states = range(len(root))
    seen = dict(zip((tree.leaves[name] for name in species), column, strict=True))
    choices = [[seen[node]] if seen.get(node) in states else states for node in range(len(tree))]
    weights = {}
    for history in product(*choices):
        branches = enumerate(tree.parent[:-1])
        factors = [edge[node, history[parent], history[node]] for node, parent in branches]
        weights[history] = root[history[-1]] * np.prod(factors)
    return weights


def plain_pruning(tree, species, edge, root, column, shown_states=None):
    """log Z of one column, by recursion on logarithms."""
    states = list(range(len(root)))
    if shown_states:
        states = list(dict.fromkeys(code for code in column if code in states))[:shown_states]
    seen = dict(zip((tree.leaves[name] for name in species), column, strict=True))

    def partial(node):
        """None for a subtree that is left out."""
        if seen.get(node) in states:
            return np.where(np.equal(states, seen[node]), 0, -np.inf)
        messages = [
            logsumexp(np.log(edge[child][np.ix_(states, states)]) + below, axis=1)
            for child in tree.children[node]
            if (below := partial(child)) is not None
        ]
        return None if shown_states and not messages else sum(messages, np.zeros(len(states)))

    top = partial(len(tree) - 1)
    return 0 if top is None else logsumexp(np.log(root[states]) + top)


def random_problem(text, states, seed=0, columns=3, models=2):
    """A tree, its species in some order, `edge`, `root`, and columns with missing leaves."""
    random = np.random.default_rng(seed)
    tree = parse_tree(text)
    species = random.permutation(list(tree.leaves)).tolist()
    edge = random.lognormal(size=(models, len(tree), states, states))
    root = random.lognormal(size=(models, states))
    codes = random.integers(states, size=(len(species), columns))
    codes[random.random(codes.shape) < 0.3] = random.choice([states, 255])
    return tree, species, edge, root, codes


@given(st.sampled_from(TREES), st.sampled_from([2, 4]), st.integers(0, 10**6))
def test_pruning_equals_a_sum_over_all_ancestral_states(text, states, seed):
    tree, species, edge, root, columns = random_problem(text, states, seed, columns=2)
    pruner = Pruner(tree, species)
    logs = pruner.log_partitions(edge, root, columns)[1]
    posteriors = pruner.posteriors(edge, root, columns)[1]
    for number, column in enumerate(columns.T):
        histories = every_history(tree, species, edge[1], root[1], column)
        total = sum(histories.values())
        assert logs[number] == pytest.approx(np.log(total))
        shares = np.array(list(histories.values())) / total
        expected = [np.bincount(node, shares, states) for node in np.transpose(list(histories))]
        np.testing.assert_allclose(posteriors[:, :, number], expected, atol=1e-12)


# Each size of tile is used both alone and repeated.
SIZES = [(2, None), (3, None), (4, None), (5, None), (9, None), (20, None), (64, None)]
SIZES += [(5, 2), (64, 8)]


@pytest.mark.parametrize(("states", "shown_states"), SIZES)
def test_any_number_of_states_equals_plain_pruning(states, shown_states):
    tree, species, edge, root, columns = random_problem(TREES[3], states, columns=1200)
    columns[:, 0] = states
    logs = Pruner(tree, species, shown_states).log_partitions(edge, root, columns)
    for number in [0, *range(1, 1200, 37), 1199]:
        column = columns[:, number].tolist()
        expected = plain_pruning(tree, species, edge[1], root[1], column, shown_states)
        assert logs[1, number] == pytest.approx(expected)


def test_models_that_share_a_pass_equal_those_that_go_one_by_one():
    tree, species, edge, root, columns = random_problem(TREES[3], 9, columns=50, models=12)
    weights = np.random.default_rng(1).normal(size=(12, 50))
    pruner = Pruner(tree, species, shown_states=3)
    alone = [pruner.gradient(edge[[n]], root[[n]], columns, weights[[n]]) for n in range(12)]
    for models in (slice(6), slice(12)):
        for laid_out in (edge[models], pruner.arranged(edge[models])):
            together = pruner.gradient(laid_out, root[models], columns, weights[models])
            for found, *expected in zip(together, *alone[models], strict=True):
                np.testing.assert_allclose(found, np.concatenate(expected))


@pytest.mark.parametrize("text", TREES)
def test_a_tree_that_hangs_from_a_leaf_keeps_its_distances(text):
    tree = parse_tree(text)
    tree = tree.with_lengths(np.append(np.random.default_rng(0).random(len(tree) - 1), 0))
    for leaf in tree.leaves:
        turned = tree.rooted_at(leaf)
        assert turned.lengths[turned.leaf(leaf)] == 0
        assert turned.parent[turned.leaf(leaf)] in (len(turned) - 1, -1)
        for one in tree.leaves:
            before = tree.distances_from(one)[list(tree.leaves.values())]
            after = turned.distances_from(one)[[turned.leaf(name) for name in tree.leaves]]
            np.testing.assert_allclose(after, before, atol=1e-12)


@pytest.mark.parametrize(("states", "shown_states"), SIZES)
def test_gradients_equal_differences(states, shown_states):
    tree, species, edge, root, columns = random_problem(TREES[3], states, columns=600)
    random = np.random.default_rng(1)
    weights = random.normal(size=(2, 600))
    pruner = Pruner(tree, species, shown_states)
    found = pruner.gradient(edge, root, columns, weights)
    np.testing.assert_allclose(found.log_partitions, pruner.log_partitions(edge, root, columns))

    def objective():
        return np.sum(weights * pruner.log_partitions(edge, root, columns))

    for array, gradient in ((edge, found.by_edge), (root, found.by_root)):
        some = random.integers(array.shape, size=(30, array.ndim))
        used = random.permutation(np.argwhere(gradient))[:30]
        cells = np.vstack([some, used])
        slopes = differences(objective, array, map(tuple, cells))
        np.testing.assert_allclose(gradient[*cells.T], slopes[*cells.T], atol=1e-5)


LADDER = "(" * 1999 + "s0" + "".join(f",s{n})" for n in range(1, 2000))
STAR = "(" + ",".join(f"s{n}" for n in range(2000)) + ")"


@pytest.mark.parametrize("text", [LADDER, STAR], ids=["ladder", "star"])
@pytest.mark.parametrize("potential", [0.25, 1e-40, 1e40])
@pytest.mark.parametrize("shown_states", [None, 4])
def test_two_thousand_leaves_neither_underflow_nor_overflow(text, potential, shown_states):
    tree = parse_tree(text)
    edge = np.full((1, len(tree), 4, 4), potential)
    columns = np.random.default_rng(0).integers(4, size=(2000, 2))
    pruner = Pruner(tree, list(tree.leaves), shown_states)
    found = pruner.gradient(edge, np.ones((1, 4)), columns, np.ones((1, 2)))
    expected = (len(tree) - 1) * np.log(potential) + (len(tree) - 2000) * np.log(4)
    np.testing.assert_allclose(found.log_partitions, expected)
    # Each column uses every edge once.
    np.testing.assert_allclose((found.by_edge * edge).sum(axis=(2, 3))[0, :-1], 2)


def test_an_impossible_column_has_no_likelihood_and_no_gradient():
    pruner = Pruner(parse_tree("(a,b);"), ["a", "b"])
    no_change = np.tile(np.eye(2), (1, 3, 1, 1))
    found = pruner.gradient(no_change, [[0.25, 0.75]], [[0, 1], [1, 1]], [[1, 1]])
    np.testing.assert_allclose(found.log_partitions, [[-np.inf, np.log(0.75)]])
    np.testing.assert_allclose(found.by_root, [[0, 1 / 0.75]])
    assert np.isfinite(found.by_edge).all()


def test_no_columns():
    tree, species, edge, root, columns = random_problem(TREES[2], 4, columns=0)
    for shown_states in (None, 2):
        pruner = Pruner(tree, species, shown_states)
        assert pruner.log_partitions(edge, root, columns).shape == (2, 0)
