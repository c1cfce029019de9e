"""Features that users write."""

import pickle
from dataclasses import dataclass

import numpy as np
import pytest

import phylocrf
from phylocrf import InputError, Recipe
from phylocrf.features.base import REGISTRY
from tests.features.inputs import gene_context, view_of

BUILT_IN = sorted(name for name, kind in REGISTRY.items() if "phylocrf." in kind.__module__)


@pytest.fixture(autouse=True)
def _forget_features():
    before = dict(REGISTRY)
    yield
    REGISTRY.clear()
    REGISTRY.update(before)


@phylocrf.feature
def constant(window):
    return np.ones(len(window))


def feature_named(name, result=lambda length: np.ones(length)):
    def function(window):
        return result(len(window))

    function.__name__ = name
    return phylocrf.feature(function)


def test_users_names_leave_the_bundled_model_and_recipes_alone():
    def classes():
        model = phylocrf.load_model("zymoseptoria")
        recipes = [Recipe.load(name) for name in phylocrf.bundled_recipes()]
        built = [model.scorer.features, *(recipe.build(model.setting) for recipe in recipes)]
        return [type(feature) for features in built for feature in features.values()]

    before = classes()
    for name in BUILT_IN:
        feature_named(name)
        type(name, (phylocrf.Feature,), {})
    assert classes() == before


def test_a_users_feature_with_a_built_in_name_can_be_used_beside_it():
    built_in = REGISTRY["gaps"]
    mine = feature_named("gaps")
    default = Recipe.load("votes")
    recipe = default.with_feature(mine).with_feature("gaps", scale=2)
    features = Recipe.from_dict(recipe.to_dict()).build(gene_context())
    assert type(features["gaps"]) is built_in
    assert type(features["user:gaps"]) is mine
    assert type(default.with_feature("gaps", mine).build(gene_context())["gaps"]) is mine
    for undecided in (default, Recipe()):
        with pytest.raises(InputError, match="user:gaps"):
            undecided.with_feature("gaps")


def test_two_features_of_one_name_are_not_mixed_up():
    first = feature_named("twin")
    feature_named("twin")
    with pytest.raises(InputError, match="also named twin"):
        Recipe().with_feature("first", first)


def test_workers_find_a_function_feature():
    assert pickle.loads(pickle.dumps(constant)) is constant


@pytest.mark.parametrize("function", [None, 3, "depth", lambda window: 0])
def test_only_named_functions_become_features(function):
    with pytest.raises(InputError, match="function with a name"):
        phylocrf.feature(function)


@pytest.mark.parametrize(
    "result",
    [
        lambda length: None,
        lambda length: 1.0,
        lambda length: np.ones(length - 1),
        lambda length: np.ones((2, length)),
        lambda length: np.ones((2, length // 2)),
        lambda length: ["1"] * length,
        lambda length: [[1], [1, 2]],
        lambda length: np.ones(length, complex),
        lambda length: np.full(length, np.nan),
        lambda length: np.full(length, -np.inf),
        lambda length: np.full(length, 1e300),
        lambda length: np.ma.masked_all(length),
    ],
)
def test_a_function_must_give_a_number_for_each_position(result):
    feature = feature_named("odd", result)(gene_context())
    with pytest.raises(InputError, match="the feature odd"):
        feature.prepare(view_of("ACGTAC"))


@pytest.mark.parametrize(
    "result", [lambda length: [1] * length, lambda length: np.ones((1, length), bool)]
)
def test_lists_and_flags_are_numbers(result):
    feature = feature_named("plain", result)(gene_context())
    view = view_of("ACG")
    assert feature.prepare(view).tolist() == [1] * len(view)


@pytest.mark.parametrize(
    "parameters",
    [
        None,
        {"cost": np.zeros(2)},
        {"cost": phylocrf.Parameter([0.0], 1.0)},
        {"cost": phylocrf.Parameter(np.array([np.nan]), 1.0)},
        {"cost": phylocrf.Parameter(np.zeros(1), np.nan)},
    ],
)
def test_a_class_must_declare_sound_parameters(parameters):
    @dataclass(frozen=True, eq=False)
    class Odd(phylocrf.Feature):
        def parameters(self):
            return parameters

        def forward(self, tables, inputs, potentials):
            pass

    with pytest.raises(InputError, match="in feature Odd"):
        Recipe().with_feature(Odd).build(gene_context())
