"""Every trained array of every feature changes the scores, by as much as its gradient says."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from phylocrf import Potentials, Recipe
from phylocrf.data.evidence import CODING, EXON, INTRON, NO_FRAME
from phylocrf.data.layout import Layout, SegmentType
from phylocrf.features import junction_reads
from phylocrf.features.base import REGISTRY
from phylocrf.learning.scorer import Scorer
from tests.features.inputs import both_strands, gene_context, text_spans, view_of

LENGTH = 3000
INFORMANTS = ("i", "j")
BUILT_IN = sorted(name for name, kind in REGISTRY.items() if "phylocrf." in kind.__module__)
WINDOWS = {"windows": {"start": [-3, 4], "donor": [-2, 5]}}
SOURCE = {
    "source": "hints",
    "kinds": ["coding", "exon", "intron"],
    "framed": ["coding"],
    "levels": [2, 4, 8, 16, 32, 64],
}
OPTIONS = {
    "boundary_classifiers": WINDOWS | {"scale": 1.0},
    "evidence_cover": SOURCE,
    "evidence_ends": SOURCE,
    "evidence_exact": SOURCE,
    "interpolated_markov": {"coding_order": 3, "noncoding_order": 1},
    "junction_context": {"source": "hints"},
    "junction_introns": {"source": "hints"},
    "junction_sites": {"source": "hints"},
    "mapped_classifiers": WINDOWS,
    "protein_introns": {"source": "hints"},
    "protein_sites": {"source": "hints"},
    "signal_conservation": WINDOWS,
    "signals": WINDOWS,
    "tree_flanks": WINDOWS,
}


@cache
def views():
    """Both strands of a sequence with repeats, a mask, informants with indels, and evidence."""
    random = np.random.default_rng(0)
    target = random.choice(list("ACGT"), LENGTH)
    target[1000:1040] = list("CA" * 20)
    shared_gaps = random.random(LENGTH) < 0.005
    informants = {}
    for name in INFORMANTS:
        row = np.where(random.random(LENGTH) < 0.1, random.choice(list("ACGT"), LENGTH), target)
        row[shared_gaps] = "-"
        for letter, width in (("-", 3), ("-", 4), (" ", 200)):
            start = random.integers(LENGTH - width)
            row[start : start + width] = letter
        informants[name] = "".join(row)
    text = "".join(target[:2500]) + "".join(target[2500:]).lower()

    exons = text_spans(view_of(text, hints=[]))
    spans = [exons[number] for number in random.integers(len(exons), size=60)]
    hints = [(*span, 1, EXON, NO_FRAME, 2 ** (n % 8)) for n, span in enumerate(spans)]
    hints += [(*span, 0, CODING, span[0] % 3, 3) for span in spans]
    hints += [(100, 200, 0, INTRON, NO_FRAME, 1)] * 120
    for number, start in enumerate(text.index("GT", near) for near in range(300, 2000, 100)):
        hints.append(
            (start, text.index("AG", start + 150) + 2, 1, INTRON, NO_FRAME, 3 ** (number % 5))
        )
    return both_strands(view_of(text, hints=hints, **informants))


@pytest.mark.parametrize("name", BUILT_IN)
def test_each_trained_array_has_an_effect_and_the_right_gradient(name, monkeypatch):
    monkeypatch.setattr(junction_reads, "_LENGTHS", np.arange(30, 180, 30))  # To fit the sequence.
    random = np.random.default_rng(1)
    setting = gene_context(INFORMANTS)
    if name == "lengths":
        lengths = (SegmentType("element", bound=40, tail=0, stay=0),)
        setting = replace(setting, layout=Layout(("background", "element"), 4, lengths))
    features = Recipe(features={name: OPTIONS.get(name, {})}).build(setting)
    scorer = Scorer(setting, features, np.float64)
    prepared = scorer.prepare(views())
    parameters = scorer.parameters[name]
    weights = {
        key: start + random.normal(0, 0.05, start.shape) for key, (start, _) in parameters.items()
    }

    def potentials(**changed):
        return scorer.potentials(scorer.expand({name: weights | changed}), prepared)

    # The loss is linear in the potentials, so these are its gradient by them.
    by_potentials = Potentials(*(random.normal(size=a.shape) for a in potentials().arrays()))
    by_tables = scorer.backward(scorer.expand({name: weights}), prepared, by_potentials)
    gradient = scorer.contract({name: weights}, by_tables)[name]

    trained = [key for key, parameter in parameters.items() if np.any(parameter.scale)]
    assert trained
    for key in trained:
        step = 1e-4 * random.normal(size=weights[key].shape)
        change = potentials(**{key: weights[key] + step}) - potentials(**{key: weights[key] - step})
        assert max(np.abs(array).max(initial=0) for array in change.arrays()) > 1e-7, key
        expected = change.dot(by_potentials) / 2
        assert np.sum(gradient[key] * step) == pytest.approx(expected, rel=1e-3), key
