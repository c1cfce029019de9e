"""Inputs for the tests of features. Only this file knows how the gene finder makes them."""

from dataclasses import replace

import numpy as np

from phylocrf import Tree, parse_tree
from phylocrf.data.evidence import Evidence
from phylocrf.data.genetic_code import GeneticCode
from phylocrf.data.grammar import Grammar
from phylocrf.data.layout import GeneLayout
from phylocrf.data.window import SPACER
from phylocrf.features.base import FeatureContext
from phylocrf.features.view import View
from phylocrf.genefinder.sites import all_candidates
from phylocrf.learning.scorer import Scorer
from tests.helpers import spaced

CODE = GeneticCode.ncbi()
GRAMMAR = Grammar.standard(CODE)
TARGET = "t"


def gene_context(informants=("i",)):
    """A gene model's setting, in which each informant is a clade by itself."""
    tree = Tree.lone(TARGET)
    if informants:
        tree = parse_tree(f"({','.join(f'{name}:0.1' for name in (TARGET, *informants))});")
    return FeatureContext(GeneLayout(GRAMMAR), tree, TARGET, [[name] for name in informants])


def view_of(target, *, insertions=(), hints=None, **informants):
    """The plus strand of some rows of text, with every candidate site.

    The text starts at position SPACER of the view, but the arguments count from its first letter.
    An insertion is (row, the base before it, its length). `hints` are rows of `Evidence`.
    """
    window = spaced({TARGET: target, **informants})
    for row, position, length in insertions:
        window.insertions[row, SPACER + position] = length
    if hints is not None:
        items = Evidence.from_rows(hints).moved(0, len(target), SPACER)
        window = replace(window, evidence={"hints": items})
    view = View(window, [[name] for name in informants])
    view.candidates = all_candidates(view.target, GRAMMAR)
    return view


def text_positions(view):
    """Where each candidate site lies in the text."""
    return view.candidates.position - SPACER


def in_text(values):
    """Cut the spacers off the last axis."""
    return np.asarray(values)[..., SPACER:-SPACER]


def text_spans(view):
    """The start and end in the text of each of `view.segments`."""
    return [tuple(span) for span in text_positions(view)[view.segments].tolist()]


def both_strands(view):
    mirror = view.mirror()
    other_strand = "".join("ACGTN"[base] for base in in_text(mirror.target))
    mirror.candidates = view_of(other_strand).candidates
    return [view, mirror]


def scores_of(feature, view, **weights):
    """The potentials of one feature, with its weights at 0 but for those given."""
    scorer = Scorer(feature.setting, {"tested": feature}, np.float64)
    zeros = {name: np.zeros(array.shape) for name, (array, _) in feature.parameters().items()}
    arrays = zeros | {name: zeros[name] + value for name, value in weights.items()}
    return scorer.potentials(scorer.expand({"tested": arrays}), scorer.prepare([view]))
