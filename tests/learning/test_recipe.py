"""What a recipe accepts."""

import json
from dataclasses import fields

import numpy as np
import pytest

from phylocrf import InputError, Recipe, bundled_recipes
from phylocrf.learning.schedule import Schedule


@pytest.mark.parametrize("name", bundled_recipes())
def test_a_recipe_survives_storage(name):
    recipe = Recipe.load(name)
    assert Recipe.from_dict(json.loads(json.dumps(recipe.to_dict()))) == recipe


@pytest.mark.parametrize("option", [option.name for option in fields(Schedule)])
@pytest.mark.parametrize("value", ["3", None, True, -1, np.nan, np.inf, 10**400, [1], {"a": 1}])
def test_no_training_option_takes_nonsense(option, value):
    with pytest.raises(InputError, match=option):
        Recipe().with_training(**{option: value})


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"training": {"epochs": 2.5}}, "epochs must be a whole number, not 2.5"),
        ({"training": {"epochs": 0}}, "epochs = 0 is not in the range 1<=x<=10000"),
        ({"training": {"epoch": 2}}, "no option epoch; its options are objective"),
        ({"training": {"optimiser": "sgd"}}, "optimiser must be one of adam"),
        ({"training": 3}, "training must be a table"),
        ({"decoder": "banana"}, "decoder must be one of gcrf, chain"),
        ({"clades": 6}, "clades = 6 is not in the range"),
        ({"trained": "kmers.*"}, "trained must be a list"),
        ({"evidence": ["cover", "end"]}, "each item of evidence must be one of"),
        ({"extends": ["default"]}, "extends must be one of"),
        ({"extends": "default", "features": {"lenghts": False}}, "the nearest are lengths"),
        ({"features": {"kmers": True}}, "a table of options, or false"),
        ({"features": {"kmers": {"k": True}}}, "in feature kmers, k must be a whole number"),
        ({"features": {"kmers": {"weight": np.nan}}}, "weight must be a finite number"),
        ({"features": {"kmer_counts": {"window": [1]}}}, "window must be a list of 2"),
        ({"features": {"signals": {"windows": [1, 2]}}}, "windows must be a table"),
        ({"features": {"signals": {"windows": {"start": 3}}}}, "windows.start must be a list"),
        ({"features": {"signals": {"windows": {"start": [0, 1.5]}}}}, "a whole number, not 1.5"),
        ({"features": {"ContentTable": {}}}, "unknown feature type"),
    ],
)
def test_the_message_names_the_option_and_what_it_takes(given, message):
    with pytest.raises(InputError, match=message):
        Recipe.from_dict(given)


def test_numpys_numbers_become_plain_ones():
    recipe = Recipe().with_training(epochs=np.int64(3)).with_feature("kmers", k=np.int32(2))
    stored = json.loads(json.dumps(recipe.to_dict()))
    assert stored["training"]["epochs"] == 3
    assert stored["features"] == {"kmers": {"k": 2}}
