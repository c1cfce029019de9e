"""Training the small model whose tables the screen runs on."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from phylocrf.data.candidates import ACCEPTOR, DONOR, KINDS, SIGNAL_NAMES, STOP
from phylocrf.data.tree import Tree
from phylocrf.features.base import Setting
from phylocrf.genefinder import grammar as rules
from phylocrf.genefinder.gene_crf import GeneCRF
from phylocrf.genefinder.pieces import Piece
from phylocrf.genefinder.screen import (
    FIRST_OFFSETS,
    SIGNAL_KMER,
    WIDTH,
    Screen,
    Tables,
    both_strands,
)
from phylocrf.genefinder.sieve import KMER
from phylocrf.genefinder.sites import find_signals, make_candidates
from phylocrf.genefinder.training.corpus import Corpus
from phylocrf.io.genome import Genome
from phylocrf.learning.examples import Example, Shelf
from phylocrf.learning.fitting import Run, count_weights, fit_weights
from phylocrf.learning.recipe import Recipe
from phylocrf.learning.scorer import Scorer

_MARGIN = 6.3  # in natural log odds
_SPLICE_LOSS = 0.002  # of the true splice sites that the small model would find
_MOST_PIECES = 250  # enough for so small a model
_CHECKED_PIECES = 120
_LONGEST_INTRON_BOUND = 120
_RECIPE = {
    "training": {"epochs": 1, "least_steps": 120, "batch": 2, "rate": 0.2},
    "features": {
        "transitions": {},
        "lengths": {},
        "kmers": {"k": KMER, "counted_k": 5},
        "signals": {
            "k": SIGNAL_KMER,
            "windows": {name: [first, first + WIDTH] for name, first in FIRST_OFFSETS.items()},
        },
    },
}


def train_screen(corpus: Corpus, run: Run, counted_only: bool = False) -> Screen:
    target, grammar = corpus.genome.species[0], corpus.grammar
    intron_bound = max(min(grammar.intron_bound, _LONGEST_INTRON_BOUND), grammar.shortest_intron)
    grammar = replace(grammar, intergenic_bound=1, intron_bound=intron_bound, exon_bound=1)
    recipe, setting = Recipe.from_dict(_RECIPE), Setting(grammar.layout, Tree.lone(target), target)
    if not counted_only:
        recipe = recipe.with_feature("kmers", weight=0.5).with_feature("signals", weight=0.5)
    crf = GeneCRF(grammar, Scorer(setting, recipe.build(setting)), {})
    genome = replace(corpus.genome, species=(target,), evidence={})
    examples = Shelf(partial(_example, crf, genome), corpus.sample(_MOST_PIECES))
    examples.stock(run.workers)
    weights = count_weights(crf.scorer, examples, corpus.census)
    if not counted_only:
        weights = fit_weights(crf.scorer, recipe, examples, weights, run, "Training the screen")
    crf = replace(crf, weights=weights)
    # Counted scores are overconfident, and so are those trained on few genes.
    margin = _MARGIN * (1.5 if counted_only else 1) + min(
        60 / np.sqrt(len(corpus.reference.used)), 6
    )
    return Screen(grammar.code, _tables(crf, _least_signals(crf, examples)), margin)


def _example(crf: GeneCRF, genome: Genome, piece: Piece) -> Example:
    views = both_strands(genome.joined_window(piece.regions), ())
    for view in views:
        view.candidates = make_candidates(*find_signals(view.target, crf.grammar.code))
    return crf.example(views, piece)


def _least_signals(crf: GeneCRF, examples: Sequence[Example]) -> np.ndarray:
    def true_sites(number: int) -> np.ndarray:
        prepared, target = examples[number]
        potentials = crf.scorer.potentials(crf.tables, prepared)
        kinds = np.concatenate([inputs["signals"][2] for inputs in prepared.inputs])
        posteriors = target.free.marginals(potentials)[1].boundary
        return np.array([kinds, potentials.boundary, posteriors])[:, target.boundaries > 0]

    kinds, scores, posteriors = np.hstack(
        [true_sites(n) for n in range(min(len(examples), _CHECKED_PIECES))]
    )
    least = np.full(KINDS, -np.inf)
    for kind in (DONOR, ACCEPTOR):
        if (own := kinds == kind).any():
            low = np.quantile(
                scores[own], _SPLICE_LOSS, method="inverted_cdf", weights=posteriors[own] + 1e-9
            )
            # The model has seen these sites. The fewer they are, the more it flatters them.
            least[kind] = low - 60 / np.sqrt(own.sum())
    return least


def _tables(crf: GeneCRF, least_signal: np.ndarray) -> Tables:
    transition = crf.tables["transitions"]["table"] + crf.tables["lengths"]["stay"]
    stays = (
        transition[[rules.STAY_INTRON, *[rules.STAY_EXON] * 3]] - transition[rules.STAY_INTERGENIC]
    )
    by_site = transition[rules.signal_transition(0, 0) :].reshape(KINDS, 3).copy()
    by_site[: STOP + 1, 1:] = -np.inf
    duration = crf.tables["lengths"]["table"]
    for kind, (_, opened) in rules.SIDES.items():
        by_site[kind] += {
            "exon": duration[rules.SINGLE, 0],
            "intergenic": duration[rules.TANDEM, 0],
            "intron": 0,
        }[opened]
    intron = duration[rules.INTRON_LENGTH].copy()
    intron[1 : crf.grammar.shortest_intron] = -np.inf
    signal = crf.tables["signals"]["table"][0, :, :-1].reshape(len(SIGNAL_NAMES), WIDTH, -1)
    tables = crf.tables["kmers"]["table"][0].T + stays, signal, least_signal, by_site, intron
    return Tables(*(table.astype(np.float32) for table in tables))
