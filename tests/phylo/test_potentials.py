import numpy as np
import pytest
from scipy.linalg import expm

from phylocrf import TreePotentials, parse_tree
from phylocrf.phylo.substitution import RateMatrix
from tests.helpers import differences

TREE = parse_tree("((a:.2,b:.1,c:.4):.2,((d:.1):.1,e:.3):.1);")


@pytest.mark.parametrize(
    "options",
    [
        {"substitution": "jc69", "lengths": "shared"},
        {"substitution": "k80", "lengths": "scaled"},
        {"substitution": "hky85", "categories": 3},
        {"substitution": "gtr"},
        {"edges": "weighted", "categories": 2},
        {"edges": "free", "categories": 2},
        {"states": 2, "lengths": "scaled"},
        {"states": 3, "categories": 2},
        {"states": 8},
    ],
    ids=str,
)
@pytest.mark.parametrize("spread", [0, 0.3])  # At 0 the eigenvalues are equal.
def test_gradients_equal_differences(options, spread):
    random = np.random.default_rng(0)
    model = TreePotentials(TREE, tuple("cabed"), labels=2, **options)
    weights = {
        name: start + random.normal(0, spread, start.shape)
        for name, start in model.initial().items()
    }
    columns = random.integers(model.states + 1, size=(5, 100))
    shares = random.normal(size=(2, 100))
    _, by_edges = model.gradient(model.expand(weights), columns, shares)
    gradient = model.contract(weights, by_edges)

    def objective():
        return np.sum(shares * model.log_partitions(model.expand(weights), columns))

    for name, array in weights.items():
        slopes = differences(objective, array)
        np.testing.assert_allclose(gradient[name], slopes, atol=1e-5, err_msg=name)


@pytest.mark.parametrize("states", [2, 4, 20])
def test_transitions_are_the_matrix_exponential(states):
    random = np.random.default_rng(0)
    pairs = states * (states - 1) // 2
    matrix = RateMatrix(random.lognormal(size=pairs), random.dirichlet(np.full(states, 5)))
    np.testing.assert_allclose(matrix.transitions(np.array(0.7)), expm(0.7 * matrix.rates))
    assert -np.diag(matrix.rates) @ matrix.frequencies == pytest.approx(1)


def test_kimuras_one_rate_is_that_of_the_transitions():
    model = TreePotentials(TREE, tuple("abcde"), substitution="k80")
    weights = model.initial() | {"exchangeabilities": np.log([[4.0]])}
    np.testing.assert_allclose(
        model.rate_matrix(weights, 0).rates[:2] * 6, [[-6, 1, 4, 1], [1, -6, 1, 4]]
    )


def test_ancestors_are_mixed_over_the_rate_categories():
    """A missing leaf's posterior is proportional to the likelihood with each base in its place."""
    model = TreePotentials(TREE, tuple("abcde"), categories=3)
    edges = model.expand(model.initial())
    columns = np.array([[0, 1, 2, 3, 4], [0] * 5, [1] * 5, [0] * 5, [2] * 5])
    likelihoods = np.exp(model.log_partitions(edges, columns)[0])
    found = model.ancestors(edges, columns)[TREE.leaves["a"], :, 4]
    np.testing.assert_allclose(found, likelihoods[:4] / likelihoods[4])
