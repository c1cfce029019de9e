from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from phylocrf.phylo.codon_pruning import prune_codons
from scipy.linalg import expm

from phylocrf import TreePotentials, parse_tree
from phylocrf.phylo import pruning
from phylocrf.phylo.columns import Columns
from phylocrf.phylo.substitution import RateMatrix
from tests.helpers import differences

TREES = [
    "(a:.1,b:.3);",
    "((a:.1,b:.2):.1,c:.3,d:.05);",
    "((a:.2,b:.1,c:.4):.2,((d:.1):.1,e:.3):.1);",
]


def every_history(tree, species, column, states, weight):
    """The weight of each assignment of states to the nodes that agrees with the leaves."""
    seen = dict(zip((tree.leaves[name] for name in species), column, strict=True))
    choices = [[seen[node]] if seen.get(node) in states else states for node in range(len(tree))]
    return {history: weight(history) for history in product(*choices)}


@given(st.sampled_from(TREES), st.integers(0, 10**6))
def test_pruning_equals_a_sum_over_all_ancestral_states(text, seed):
    random, tree = np.random.default_rng(seed), parse_tree(text)
    species = random.permutation(list(tree.leaves)).tolist()
    edge, root = random.lognormal(size=(len(tree), 4, 4)), random.lognormal(size=4)
    columns, plan = (
        random.integers(6, size=(len(species), 3)).astype(np.uint8),
        pruning.Plan.of(tree, species),
    )

    def weight(history):
        return root[history[-1]] * np.prod(
            [edge[n, history[p], history[n]] for n, p in enumerate(tree.parent[:-1])]
        )

    logs = pruning.log_partitions(plan, edge[None], root[None], columns)[0]
    posteriors = pruning.ancestor_posteriors(plan, edge, root, columns)
    for at, column in enumerate(columns.T):
        histories = every_history(tree, species, column, range(4), weight)
        assert logs[at] == pytest.approx(np.log(sum(histories.values())))
        expected = [
            np.bincount(node, list(histories.values()), 4) for node in np.transpose(list(histories))
        ]
        np.testing.assert_allclose(
            posteriors[:, :, at], np.array(expected) / np.exp(logs[at]), atol=1e-12
        )


@pytest.mark.parametrize(
    "options",
    [
        {"substitution": "jc69", "lengths": "shared"},
        {"substitution": "k80", "lengths": "scaled"},
        {"substitution": "hky85", "categories": 3},
        {"substitution": "gtr"},
        {"edges": "weighted", "categories": 2},
        {"edges": "free", "categories": 2},
    ],
)
@pytest.mark.parametrize("spread", [0, 0.3])  # At 0 the eigenvalues are equal.
def test_gradients_equal_differences(options, spread):
    random, tree = np.random.default_rng(0), parse_tree(TREES[2])
    model = TreePotentials(tree, tuple("cabed"), labels=2, **options)
    weights = {
        name: start + random.normal(0, spread, start.shape)
        for name, start in model.initial().items()
    }
    columns, shares = (
        random.integers(5, size=(5, 300)).astype(np.uint8),
        random.normal(size=(2, 300)),
    )
    gradient = model.contract(weights, model.gradient(model.expand(weights), columns, shares)[1])
    for name, array in weights.items():
        slopes = differences(
            lambda: np.sum(shares * model.log_partitions(model.expand(weights), columns)), array
        )
        np.testing.assert_allclose(gradient[name], slopes, atol=1e-5, err_msg=name)


def test_transitions_are_the_matrix_exponential():
    matrix = RateMatrix(np.arange(1.0, 7), np.array([0.1, 0.2, 0.3, 0.4]))
    np.testing.assert_allclose(matrix.transitions(np.array(0.7)), expm(0.7 * matrix.rates))
    assert -np.diag(matrix.rates) @ matrix.frequencies == pytest.approx(1)


@pytest.mark.parametrize(
    "text",
    [
        "(" * 1999 + "s0:9" + "".join(f",s{n}:9):9" for n in range(1, 2000)),
        "(" + ",".join(f"s{n}:30" for n in range(2000)) + ")",
    ],
    ids=["ladder", "star"],
)
def test_two_thousand_leaves_do_not_underflow(text):
    tree = parse_tree(text)
    model = TreePotentials(tree, tuple(tree.leaves))
    columns = np.random.default_rng(0).integers(4, size=(2000, 2)).astype(np.uint8)
    logs, gradient = model.gradient(model.expand(model.initial()), columns, np.ones((1, 2)))
    np.testing.assert_allclose(logs, 2000 * np.log(0.25), rtol=1e-6)
    assert np.isfinite(gradient.edge).all()


@pytest.mark.parametrize("species", [1, 13, 20, 21, 95])
def test_distinct_columns(species):
    random = np.random.default_rng(0)
    bases = random.integers(7, size=(species, 40_000)).astype(np.uint8)[
        :, random.integers(40_000, size=70_000)
    ]
    columns = Columns.of(bases)
    np.testing.assert_array_equal(columns.distinct[:, columns.index], np.minimum(bases, 4))
    assert columns.distinct.shape == np.unique(np.minimum(bases, 4), axis=1).shape


def test_codon_pruning_equals_a_sum_over_the_codons_seen():
    random, tree, species = np.random.default_rng(0), parse_tree(TREES[2]), tuple("abcde")
    log_change, log_branch = random.normal(size=(64, 64)), random.normal(size=(len(tree), 4))
    codons, shares = (
        random.choice([0, 1, 5, 63], size=(5, 6)).astype(np.uint8),
        random.normal(size=6),
    )
    by_change, by_branch, plan = (
        np.zeros((64, 64)),
        np.zeros_like(log_branch),
        pruning.Plan.of(tree, species),
    )

    def weight(history):
        pairs = [
            (node, history[parent], history[node]) for node, parent in enumerate(tree.parent[:-1])
        ]
        return np.exp(
            sum(
                log_change[a, b] + log_branch[n, sum((a ^ b) >> s & 3 > 0 for s in (0, 2, 4))]
                for n, a, b in pairs
            )
        )

    def logs():
        return np.log(
            [
                sum(every_history(tree, species, c, sorted(set(c)), weight).values())
                for c in codons.T.tolist()
            ]
        )

    found = prune_codons(
        plan, np.exp(log_change), np.exp(log_branch), codons, shares, by_change, by_branch
    )
    np.testing.assert_allclose(found, logs())
    np.testing.assert_allclose(
        by_branch, differences(lambda: shares @ logs(), log_branch), atol=1e-6
    )
    cells = list(product([0, 1, 5, 63], repeat=2))
    np.testing.assert_allclose(
        by_change, differences(lambda: shares @ logs(), log_change, cells), atol=1e-6
    )
