"""Nonsense in place of any argument of a public call gives a result or an InputError."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as array_strategies

import phylocrf
from phylocrf import Edges, InputError, Pruner, Tree, TreeModel, TreePotentials, Window, parse_tree
from tests.helpers import write

TREE = parse_tree("((a:.1,b:.2):.1,c:.3);")
SPECIES = ("a", "b", "c")
COLUMNS = np.array([[0, 1], [2, 4], [3, 1]])
PRUNER = Pruner(TREE, SPECIES)
PRUNING = {"edge": np.ones((1, 5, 4, 4)), "root": np.ones((1, 4)), "columns": COLUMNS}
POTENTIALS = TreePotentials(TREE, SPECIES, categories=2)
WEIGHTS = POTENTIALS.initial()
EDGES = POTENTIALS.expand(WEIGHTS)
MODEL_PARTS = {"tree": TREE, "rates": np.ones((4, 4)), "frequencies": np.ones(4)}
MODEL = TreeModel(**MODEL_PARTS)
WINDOW = Window.from_text({"a": "AC", "b": "AG"})

# Each call, with arguments that work.
CALLS = [
    (Tree, {"names": TREE.names, "parent": TREE.parent, "lengths": TREE.lengths}),
    (Tree.lone, {"name": "a"}),
    (TREE.leaf, {"name": "a"}),
    (TREE.species, {"target": "a"}),
    (TREE.keep, {"species": ["a"]}),
    (TREE.with_lengths, {"lengths": TREE.lengths}),
    (TREE.path_to_root, {"node": 0}),
    (TREE.distances_from, {"leaf": "a"}),
    (parse_tree, {"text": "(a,b);", "rename": str}),
    (Pruner, {"tree": TREE, "species": SPECIES, "shown_states": 2}),
    (PRUNER.log_partitions, PRUNING),
    (PRUNER.posteriors, PRUNING),
    (PRUNER.gradient, PRUNING | {"weights": np.ones((1, 2))}),
    (Pruner(TREE, SPECIES, 2).gradient, PRUNING | {"weights": np.ones((1, 2))}),
    (
        TreePotentials,
        {"tree": TREE, "species": SPECIES, "labels": 1, "substitution": "k80", "categories": 1}
        | {"lengths": "free", "edges": "free", "states": 4},
    ),
    (POTENTIALS.expand, {"weights": WEIGHTS}),
    (POTENTIALS.branch_lengths, {"weights": WEIGHTS}),
    (POTENTIALS.rate_matrix, {"weights": WEIGHTS, "label": 0}),
    (POTENTIALS.contract, {"weights": WEIGHTS, "gradient": EDGES}),
    (POTENTIALS.log_partitions, {"edges": EDGES, "columns": COLUMNS}),
    (POTENTIALS.gradient, {"edges": EDGES, "columns": COLUMNS, "weights": np.ones((1, 2))}),
    (POTENTIALS.ancestors, {"edges": EDGES, "columns": COLUMNS, "label": 0}),
    (
        TreeModel,
        MODEL_PARTS | {"substitution": "gtr", "gamma": 2, "gamma_shape": 1, "log_likelihood": -1},
    ),
    (MODEL.scaled, {"factor": 2}),
    (MODEL.log_likelihoods, {"window": WINDOW}),
    (MODEL.ancestors, {"window": WINDOW}),
    (MODEL.substitution_matrices, {"speeds": [1]}),
]
ODDITIES = [
    *(None, True, -1, 0, 10**30, 0.5, np.nan, np.inf, 1j, "", "banana", b"a", object()),
    *([], [None], [[1], [1, 2]], ("a", "a"), (2, -1), {}, {"a": 1}, np.array(1), np.eye(3)),
    *(TREE, WINDOW, Edges(None, None), dict.fromkeys(WEIGHTS, "x")),
]


def try_oddities(call, arguments):
    call(**arguments)
    for name in arguments:
        refused = 0
        for oddity in ODDITIES:
            try:
                call(**arguments | {name: oddity})
            except InputError:
                refused += 1
        assert refused > len(ODDITIES) * 0.7, name


@pytest.mark.parametrize(("call", "arguments"), CALLS, ids=[call.__qualname__ for call, _ in CALLS])
def test_odd_arguments(call, arguments):
    try_oddities(call, arguments)


def test_odd_arguments_of_calls_that_read_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    alignment = write(tmp_path, "a.fa", ">a\nACGTAC\n>b\nACGTAT\n>c\nACGGAT\n")
    MODEL.save(mod := tmp_path / "a.mod")
    common = {"alignment": alignment, "target": "a", "regions": "a", "rename": {}, "threads": 1}
    try_oddities(phylocrf.read_tree, {"path": mod})
    try_oddities(TreeModel.load, {"source": mod, "rename": {}})
    try_oddities(MODEL.save, {"path": mod})
    try_oddities(phylocrf.fit_tree, common | {"tree": TREE, "substitution": "jc69", "gamma": 1})
    chances = {"rho": 0.3, "target_coverage": 0.3, "expected_length": 9, "transitions": (0.1, 0.1)}
    try_oddities(phylocrf.conservation, common | chances | {"neutral": MODEL, "conserved": mod})


@given(st.data())
def test_any_arrays_give_numbers_or_an_error(data):
    for name, good in (PRUNING | {"weights": np.ones((1, 2))}).items():
        shape = data.draw(st.just(good.shape) | array_strategies.array_shapes(min_side=0))
        dtype = data.draw(st.sampled_from([bool, np.uint8, np.int64, np.float32, complex]))
        array = data.draw(array_strategies.arrays(dtype, shape))
        with suppress(InputError):
            found = PRUNER.gradient(**PRUNING | {"weights": np.ones((1, 2)), name: array})
            assert array.shape == good.shape
            assert not any(np.isnan(result).any() for result in found)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"columns": COLUMNS.T}, r"columns must have the shape \(3, columns\)"),
        ({"columns": COLUMNS - 1}, "between 0 and 255"),
        ({"columns": COLUMNS / 1}, "whole numbers"),
        ({"edge": np.ones((1, 4, 4, 4))}, r"edge must have the shape \(1, 5, 4, 4\)"),
        ({"edge": -PRUNING["edge"]}, "between 0 and"),
        ({"root": PRUNING["root"] * np.nan}, "finite"),
    ],
)
def test_wrong_arrays_are_named(changes, message):
    with pytest.raises(InputError, match=message):
        PRUNER.log_partitions(**PRUNING | changes)


def test_a_window_of_other_species_is_refused():
    with pytest.raises(InputError, match="none of the tree's species"):
        MODEL.log_likelihoods(Window.from_text({"x": "AC"}))


def test_reprs_are_short():
    tree = parse_tree(f"({','.join(f's{n}:0.1' for n in range(500))});")
    assert repr(tree) == "Tree(500 leaves: s0, s1, s2 and 497 more; total length 50)"
    model = TreeModel(**MODEL_PARTS | {"tree": tree})
    for value in (model, Pruner(tree, tree.leaves), TreePotentials(tree, tree.leaves)):
        assert len(repr(value)) < 200
