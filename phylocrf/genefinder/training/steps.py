"""The steps that turn a corpus into a gene finder."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from phylocrf.crf.semimarkov import Inference, SemiMarkov
from phylocrf.data.tree import Tree
from phylocrf.genefinder.gene_crf import GeneCRF
from phylocrf.genefinder.grammar import Grammar
from phylocrf.genefinder.model import Model
from phylocrf.genefinder.pieces import Piece
from phylocrf.genefinder.screen import Screen
from phylocrf.genefinder.training.corpus import Corpus
from phylocrf.genefinder.training.portrait import draw_gene_portrait
from phylocrf.genefinder.training.screen import train_screen
from phylocrf.io.genome import Genome
from phylocrf.learning.examples import Example, Shelf
from phylocrf.learning.fitting import Run, count_weights, fit_weights
from phylocrf.learning.recipe import Recipe
from phylocrf.learning.schedule import GENERATIVE
from phylocrf.learning.scorer import Nested, Scorer
from phylocrf.learning.settings import make_setting, with_sources

_CALIBRATION_PIECES = 150
_GENES_WORTH_A_MODEL = 1000  # when adapting, the old screen counts as much as this many genes


def fit_gene_model(
    corpus: Corpus,
    tree: Tree,
    recipe: Recipe,
    run: Run,
    base: Model | None = None,
    screen: Screen | None = None,
) -> Model:
    """With `base`, its weights are the start and the centre of the prior."""
    recipe, grammar = with_sources(recipe, corpus.genome), corpus.grammar
    if base:
        shortest = min(grammar.shortest_intron, base.crf.grammar.shortest_intron)
        grammar = replace(base.crf.grammar, code=grammar.code, shortest_intron=shortest)
    if not recipe.scores_segments:
        grammar = Grammar(grammar.code, grammar.shortest_intron)
    setting = make_setting(
        grammar.layout,
        tree,
        corpus.genome,
        corpus.parts,
        recipe.clades,
        base.setting if base else None,
    )
    genome = corpus.genome.with_species(setting.species)
    crf = GeneCRF(grammar, Scorer(setting, recipe.build(setting)), {})

    known = _inherit(base, crf.scorer, recipe) if base else {}
    fresh = [name for name in crf.scorer.features if name not in known]
    # If only evidence is new, the rest of the model is left exactly as it was.
    adds_evidence = (
        base and fresh and all(crf.scorer.features[n].source in genome.evidence for n in fresh)
    )
    if base and adds_evidence and setting.target == base.target:
        screen, trained = base.screen, replace(recipe, trained=tuple(f"{name}.*" for name in fresh))
    else:
        trained = recipe
        screen = screen or train_screen(
            corpus, run, counted_only=recipe.training.objective == GENERATIVE
        )
        if base:
            screen = screen.blend(
                base.screen, 1 / (1 + len(corpus.reference.used) / _GENES_WORTH_A_MODEL)
            )

    examples = Shelf(partial(_example, crf, screen, genome), corpus.pieces)
    examples.stock(run.workers)
    start = count_weights(crf.scorer, examples, corpus.census, known)
    crf = replace(crf, weights=fit_weights(crf.scorer, trained, examples, start, run))
    crf = replace(crf, sharpness=_calibrate(crf, examples))
    portrait = draw_gene_portrait(corpus, setting)
    return Model(
        recipe,
        crf,
        screen,
        portrait,
        max(corpus.long_gene, base.long_gene if base else 0),
        corpus.provenance,
    )


def _example(crf: GeneCRF, screen: Screen, genome: Genome, piece: Piece) -> Example:
    window = genome.joined_window(piece.regions)
    return crf.example(screen.views(window, crf.scorer.setting.groups, piece), piece)


def _inherit(base: Model, scorer: Scorer, recipe: Recipe) -> Nested:
    """The weights of those features that mean the same in the new model."""
    old, new = base.setting, scorer.setting
    same_tree = old.tree.names == new.tree.names and old.target == new.target
    return {
        name: base.crf.weights[name]
        for name, feature in scorer.features.items()
        if name in base.crf.weights
        and recipe.features[name] == base.recipe.features[name]
        and (same_tree or not feature.fits_one_tree)
        and all(
            base.crf.weights[name][key].shape == p.start.shape
            for key, p in scorer.parameters[name].items()
        )
    }


def _calibrate(crf: GeneCRF, examples: Sequence[Example]) -> float:
    """The sharpness at which the best parse's exons are right as often as their posteriors say."""
    checks: list[tuple[Inference, np.ndarray]] = []
    right = 0
    for number in range(0, len(examples), -(-len(examples) // _CALIBRATION_PIECES)):
        prepared, target = examples[number]
        assert isinstance(target.free, SemiMarkov)
        inference = target.free.infer(crf.scorer.potentials(crf.tables, prepared))
        lattice, path = target.free.lattice, inference.best_junctions
        verdicts = np.append(target.boundaries, 0)[lattice.site[path]]
        exons = np.flatnonzero(crf.grammar.tables.closes_exon[lattice.kind[path]])
        exons = exons[(verdicts[exons] != 0) & (verdicts[exons - 1] != 0)]
        right += np.sum((verdicts[exons] > 0) & (verdicts[exons - 1] > 0))
        checks.append((replace(inference, potentials=None), path[[exons - 1, exons]]))  # type: ignore[arg-type]

    def expected(sharpness: float) -> float:
        sharpened = ((inference.sharpened(sharpness), pairs) for inference, pairs in checks)
        return sum(own.shares(*pairs) @ own.usage.junction[pairs[1]] for own, pairs in sharpened)

    # The model has seen these genes. The fewer they are, the more it flatters them.
    judged = sum(pairs.shape[1] for _, pairs in checks) * max(
        len(examples) / _CALIBRATION_PIECES, 1
    )
    goal = right * (1 - min(2.5 / np.sqrt(judged + 1), 0.2))
    low, high = 0.1, 1.5
    for _ in range(7):
        middle = np.sqrt(low * high)
        low, high = (middle, high) if expected(middle) < goal else (low, middle)
    return float(np.sqrt(low * high))
