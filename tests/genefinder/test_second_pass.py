"""The shortlist, and the pass that follows it."""

from dataclasses import replace

import numpy as np
import pytest

import phylocrf
from phylocrf import InputError, Recipe, Region
from phylocrf.features.base import INFORMANTS
from phylocrf.genefinder import shortlist
from phylocrf.genefinder.gene_crf import GeneCRF
from phylocrf.genefinder.prediction.paths import gene_probability
from phylocrf.learning.scorer import Scorer
from tests.helpers import EXAMPLE, differences

REGIONS = [Region("chr_7", 500_000, 512_000), Region("chr_7", 600_000, 608_000)]


@pytest.fixture(scope="module")
def window(model):
    genome = phylocrf.open_alignment(EXAMPLE["alignment"], tree=EXAMPLE["tree"])
    return genome.with_species(model.setting.species).joined_window(REGIONS)


def test_two_passes_over_every_site_equal_one_pass_with_all_features(model, window, monkeypatch):
    monkeypatch.setattr(shortlist, "least_posterior", lambda tree: 0.0)
    monkeypatch.setattr(shortlist, "_GREATEST_DEFICIT", np.inf)
    crf = model.crf
    two = replace(crf, weights=crf.weights | {"first_pass": {"weight": np.ones(1)}})
    features = {name: f for name, f in crf.scorer.features.items() if name != "first_pass"}
    one = GeneCRF(
        Scorer(model.setting, features), crf.weights, crf.inverse_temperature, crf.site_filter
    )
    expected, found = (each.infer(each.views(window)) for each in (one, two))
    np.testing.assert_allclose(found.boundary_marginals, expected.boundary_marginals, atol=1e-6)
    np.testing.assert_allclose(found.class_posteriors, expected.marginals.content, atol=1e-5)
    assert found.best_junctions.tolist() == expected.best_junctions.tolist()


def test_the_shortlist_holds_the_sites_that_the_first_pass_finds_likely(model, window):
    first = model.crf.first_pass
    views = first.views(window)
    is_likely = first.infer(views).boundary_marginals >= shortlist.least_posterior(model.tree)
    positions = np.concatenate([view.candidates.position for view in views])
    kept = np.concatenate([view.candidates.position for view in model.crf.views(window)])
    assert kept.tolist() == positions[is_likely].tolist()
    assert 0 < len(kept) < len(positions)


def test_the_gradient_by_the_weight_of_the_first_pass(model, window):
    crf = model.crf
    views = crf.views(window)
    prepared = crf.last_scorer.prepare(views)
    decoder = crf.decoder(views)
    tables = crf.tables | {"first_pass": {"weight": np.array([0.3])}}

    def marginals():
        return decoder.marginals(crf.last_scorer.potentials(tables, prepared))

    found = crf.last_scorer.backward(tables, prepared, marginals()[1])["first_pass"]["weight"]
    expected = differences(lambda: marginals()[0], tables["first_pass"]["weight"])
    np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_without_informants_the_first_pass_stands_alone(model):
    alone = model.without([INFORMANTS]).crf
    assert alone.shortlist is None
    assert alone.inverse_temperature == model.crf.shortlist.inverse_temperature
    assert not any(name.startswith(("tree_", "first_")) for name in alone.scorer.features)


def test_a_feature_of_every_base_cannot_be_in_the_second_pass():
    with pytest.raises(InputError, match="kmers may score every base"):
        replace(Recipe.load("default"), second_pass=("kmers",))


def test_a_genes_probability_lies_between_its_posterior_and_its_weakest_exons():
    found = [gene_probability(0.2, (0.9, 0.8), dependence) for dependence in (0, 0.5, 1)]
    assert found == pytest.approx([0.2, 0.4, 0.8])
