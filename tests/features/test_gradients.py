"""Every feature of every recipe, through the decoder and the loss, against differences."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

import phylocrf
from phylocrf import Region
from phylocrf.data.evidence import Evidence, EvidenceTrack
from phylocrf.data.layout import GeneLayout
from phylocrf.genefinder.gene_crf import GeneCRF
from phylocrf.genefinder.training.corpus import Corpus
from phylocrf.genefinder.training.examples import make_example
from phylocrf.learning.context import with_sources
from phylocrf.learning.fitting import count_weights
from phylocrf.learning.loss import Coordinates, Loss
from phylocrf.learning.scorer import Scorer
from phylocrf.parallel import Workers
from tests.features.inputs import GRAMMAR


@phylocrf.feature
def purines(window):
    return np.isin(window.target, [0, 2])


@dataclass(frozen=True, eq=False)
class Saturating(phylocrf.Feature):
    """It has no gradient of its own."""

    def parameters(self):
        return {"bend": phylocrf.Parameter(np.array([0.1, 0.2]), 0.1)}

    def prepare(self, view):
        return view.target == 1

    def forward(self, tables, inputs, potentials):
        potentials.content[2] += np.tanh(tables["bend"][0] * inputs) * tables["bend"][1]


OTHERS = {
    "transitions": {},
    "codon_tree": {},
    "phylogeny": {
        "context": 1,
        "lengths": "scaled",
        "edges": "free",
        "categories": 2,
        "weight": 0.1,
    },
    "signals": {"pool": 6, "windows": {"donor": [-9, 3]}},
    "purines": {},
    "Saturating": {},
}
RECIPES = {
    name: phylocrf.Recipe.load(name)
    for name in ("default", "votes", "culotta", "contrast", "craig")
}
RECIPES["others"] = phylocrf.Recipe(features=OTHERS)


@pytest.fixture(scope="module")
def corpus(simulated):
    genes, random = (
        phylocrf.read_annotation(simulated.truth[simulated.target]),
        np.random.default_rng(0),
    )
    spans = [
        (span, kind)
        for gene in genes[:8]
        for kind, own in ((5, gene.exons), (6, gene.introns))
        for span in own
    ]
    rows = [
        (*span, random.integers(-1, 2), kind, random.integers(-1, 3), random.integers(20))
        for span, kind in spans
    ]
    evidence = {"hints": {"seq1": EvidenceTrack(Evidence.from_rows(rows))}}
    genome = replace(
        phylocrf.open_alignment(simulated.alignment, tree=simulated.tree), evidence=evidence
    )
    return Corpus.gather(genome, genes, [Region("seq1", 0, 15_000)], GRAMMAR)


def make_fit(model, corpus, recipe):
    recipe = with_sources(recipe, [corpus.genome]).with_training(hide=0.0, dropout=())
    recipe = replace(recipe, second_pass=())
    setting = replace(model.setting, layout=GeneLayout(corpus.grammar))
    scorer = Scorer(setting, recipe.build(setting), np.float64)
    crf = GeneCRF(scorer, {}, site_filter=model.crf.site_filter)
    examples = [make_example(crf, corpus.genome.with_species(setting.species), corpus.pieces[0])]
    start = count_weights(crf.scorer, examples, corpus.label_counts)
    # The fit to so few genes is too good to leave any gradient.
    start = {
        name: {key: a * (0.05 if key == "weight" else 1) for key, a in own.items()}
        for name, own in start.items()
    }
    coordinates = Coordinates(crf.scorer, recipe, start)
    return Loss(scorer, (scorer, examples), recipe.training, coordinates, Workers(1))


def check(fit, direction, tolerance, name):
    point = np.random.default_rng(1).normal(0, 0.05, fit.coordinates.size)
    slope = (
        fit(point + 1e-6 * direction, [0], 0)[0] - fit(point - 1e-6 * direction, [0], 0)[0]
    ) / 2e-6
    assert fit(point, [0], 0)[1] @ direction == pytest.approx(slope, rel=tolerance, abs=2e-4), name
    return slope


@pytest.mark.parametrize("name", RECIPES)
def test_every_features_gradient(model, corpus, name):
    # The simulated genome has no repeats. test_effects.py has some.
    recipe = RECIPES[name].without("mask", "tandem_repeats").with_training(objective="likelihood")
    fit = make_fit(model, corpus, recipe)
    random = np.random.default_rng(0)
    for feature, weights in fit.coordinates.start.items():
        direction = fit.coordinates.gradient(
            {feature: {key: random.normal(size=a.shape) for key, a in weights.items()}}
        )
        slope = check(fit, direction / np.abs(direction).max(), 1e-4, feature)
        assert abs(slope) > 0.02, f"{feature} has too little effect to check its gradient"


@pytest.mark.parametrize("objective", ["margin", "label-accuracy", "boundary-accuracy"])
def test_every_objectives_gradient(model, corpus, objective):
    fit = make_fit(model, corpus, RECIPES["default"].with_training(objective=objective))
    assert check(fit, np.random.default_rng(0).normal(size=fit.coordinates.size), 0.02, objective)
