import numpy as np
import pytest

from phylocrf import ChainSyntax, Template


@pytest.fixture
def examples():
    random = np.random.default_rng(0)
    labelings = [random.integers(3, size=length) for length in (40, 90, 200)]
    return [
        (random.normal(size=(len(labels), 2)) + labels[:, None] * [1, 0], labels.tolist())
        for labels in labelings
    ]


def test_at_the_optimum_expected_counts_equal_observed_ones(examples):
    fitted = Template(ChainSyntax.of(3), "uv").fit(examples, prior=0)
    emitted, steps = np.zeros((3, 2)), np.zeros(9)
    for inputs, labels in examples:
        marginals = fitted.infer(inputs).marginals
        emitted += (marginals.content - np.eye(3)[labels].T) @ inputs
        steps += marginals.transition - np.bincount(
            3 * np.array(labels[:-1]) + labels[1:], minlength=9
        )
    np.testing.assert_allclose([*emitted.ravel(), *steps], 0, atol=1e-3)
    assert fitted["emit", 2, "u"] > fitted["emit", 0, "u"] + 1


def test_weights_can_be_tied_and_frozen(examples):
    tied, frozen = [[("step", 0, 0), ("step", 1, 1), ("emit", 2, "v")]], {("emit", 0, "u"): -2.0}
    fitted = Template(ChainSyntax.of(3), "uv", tied, frozen).fit(examples)
    assert fitted["step", 0, 0] == fitted["step", 1, 1] == fitted["emit", 2, "v"] != 0
    assert fitted["emit", 0, "u"] == -2
