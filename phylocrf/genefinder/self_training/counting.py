"""A gene finder that is only counted from some genes, which takes a second or two.

With informants it has a second pass, whose weights are as they are before any training. They owe
nothing to the genes, so they pull each round towards the truth.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phylocrf.data.alphabet import UNKNOWN, C, G
from phylocrf.data.candidates import Candidates
from phylocrf.data.layout import BACKGROUND
from phylocrf.features.base import FeatureContext, Sample, Truth
from phylocrf.features.signals import Signals
from phylocrf.features.view import View
from phylocrf.genefinder.gene_crf import GeneCRF
from phylocrf.genefinder.junctions import junctions_of
from phylocrf.genefinder.ready_evidence import ready_sources, with_ready_features
from phylocrf.genefinder.self_training.consensus import consensus_odds, consensus_weights
from phylocrf.genefinder.self_training.lenient_filter import lenient_filter
from phylocrf.genefinder.shortlist import Shortlist
from phylocrf.genefinder.training.bonuses import with_bonus
from phylocrf.genefinder.training.corpus import Corpus
from phylocrf.genefinder.training.isochores import has_isochores
from phylocrf.genefinder.training.pieces import Piece
from phylocrf.genefinder.training.sets import Corpora
from phylocrf.learning.examples import classes_on_strand
from phylocrf.learning.fitting import count_weights
from phylocrf.learning.recipe import Recipe
from phylocrf.learning.scorer import Nested, Scorer
from phylocrf.parallel import Workers

_PIECE = 200_000
_SITES_WORTH_THE_CONSENSUS = 300
# Untranslated regions resemble introns, so a full score for that would join neighbouring genes.
_INTRON_CONTENT = 0.3
_GENE_BONUS = 1.0  # for the short and the faint genes, which the last round did not trust
_INVERSE_TEMPERATURE = 0.5  # Counted scores are about twice too sure.


class _Strand(NamedTuple):
    inputs: dict[str, object]  # by feature
    truth: Truth
    bases: np.ndarray  # (classes, 4) how often each class has each base


def count_crf(
    corpus: Corpus, setting: FeatureContext, workers: Workers, *, of_seeds: bool = False
) -> GeneCRF:
    """Seeds show only what coding sequence is made of, so their signals are not counted."""
    corpora = Corpora.of(corpus, setting.tree)
    layout = junctions_of(corpus.grammar).layout
    setting = replace(setting, layout=layout, intron_scale=corpora.intron_scale)
    recipe = Recipe.load("self-training")
    recipe = with_ready_features(recipe, ready_sources(corpus.genome), _INVERSE_TEMPERATURE)
    scorer = Scorer(setting, recipe.build(setting))
    counted = scorer.only(["kmers", "signals"])
    pieces = [piece for piece in corpus.cut(_PIECE, whole_genes=False) if piece.has_genes]
    strands = [each for both in workers.map(_read, pieces, corpus, counted) for each in both]

    weights = count_weights(scorer, [], corpus.label_counts, consensus_weights(scorer))
    for name, feature in counted.features.items():
        views = ((strand.inputs[name], strand.truth) for strand in strands)
        weights[name] |= feature.count(Sample(views, corpus.label_counts))
    bases = np.sum([strand.bases for strand in strands], axis=0) + 1
    _anchor(weights, scorer, corpus, bases, of_seeds)
    if has_isochores(corpora):
        _ignore_gc(weights["kmers"]["counted"][0], scorer, bases)

    second_pass = recipe.second_pass_of(scorer.features)
    crf = GeneCRF(
        scorer=scorer,
        weights=weights,
        inverse_temperature=_INVERSE_TEMPERATURE,
        second_pass=second_pass,
        shortlist=Shortlist(_INVERSE_TEMPERATURE) if second_pass else None,
    )
    crf = with_bonus(crf, gene=_GENE_BONUS)
    return replace(crf, site_filter=lenient_filter(crf, corpus, of_seeds=of_seeds))


def _read(corpus: Corpus, scorer: Scorer, piece: Piece) -> list[_Strand]:
    window = corpus.genome.alone.joined_window(piece.regions)
    layout = scorer.setting.gene_layout
    plus = View(window)
    views = [plus, plus.mirror()]
    for view, known in zip(views, piece.sites(), strict=True):
        view.candidates, _ = Candidates.in_order(layout.grammar, known)
    classes = piece.classes(window.target, layout)

    def strands() -> Iterator[_Strand]:
        for number, inputs in enumerate(scorer.prepare(views).inputs):
            view = views[number]
            truth = Truth(
                classes=classes_on_strand(classes, number, layout.per_strand, near_genes=True),
                sites=np.ones(view.site_count, bool),
            )
            is_known = (truth.classes >= 0) & (view.target < UNKNOWN)
            cells = 4 * truth.classes[is_known] + view.target[is_known]
            bases = np.bincount(cells, minlength=4 * len(layout.classes)).reshape(-1, 4)
            yield _Strand(inputs, truth, bases)

    return list(strands())


def _anchor(
    weights: Nested, scorer: Scorer, corpus: Corpus, bases: np.ndarray, of_seeds: bool
) -> None:
    """Mix the consensus into the signals, and mend what the content would count twice."""
    signals = scorer.features["signals"]
    assert isinstance(signals, Signals)
    layout = scorer.setting.gene_layout
    grammar = layout.grammar
    genes = 0 if of_seeds else len(corpus.reference.parses)
    introns = corpus.reference.exon_count - len(corpus.reference.parses)
    sites = np.where(grammar.is_splice_site[signals.rows.signal], introns, genes)
    share = sites / (sites + _SITES_WORTH_THE_CONSENSUS)
    consensus = consensus_odds(signals, bases.sum(axis=0) / bases.sum())
    weights["signals"]["counted"] = share * weights["signals"]["counted"] + (1 - share) * consensus

    content = weights["kmers"]["counted"][0]  # It has no row for the background.
    trust = introns / (introns + _SITES_WORTH_THE_CONSENSUS)
    content[layout.content_class(grammar.introns[0]) - 1] *= _INTRON_CONTENT * trust
    # The stop codon is rare among codons, but the transition out of the gene has paid for that.
    third_position = content[layout.content_class(grammar.exon) + 1, :-1]
    third_position.reshape(-1, 64)[:, grammar.code.is_stop[:64]] = 0


def _ignore_gc(content: np.ndarray, scorer: Scorer, bases: np.ndarray) -> None:
    """The genes that are found first lie in the GC-rich isochores, and would hide all others."""
    layout = scorer.setting.gene_layout
    codon = layout.content_class(layout.grammar.exon)
    is_strong = np.isin(range(4), (C, G))

    def shares(counts: np.ndarray) -> np.ndarray:
        strong = counts[is_strong].sum() / counts.sum()
        return np.where(is_strong, strong, 1 - strong)

    odds = np.log(shares(bases[codon : codon + 3].sum(axis=0)) / shares(bases[BACKGROUND]))
    content[codon - 1 : codon + 2, :-1] -= np.resize(odds, content.shape[1] - 1)
