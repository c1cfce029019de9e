import numpy as np
import pytest

import phylocrf
from phylocrf.data.intervals import subtract
from phylocrf.data.region import merge_regions
from phylocrf.genefinder.training.bonuses import with_bonus
from phylocrf.genefinder.training.corpus import Corpus
from phylocrf.genefinder.training.cross_fitting import HeldOut, best_bonus, make_folds
from phylocrf.genefinder.training.sets import Corpora
from phylocrf.parallel import Workers
from tests.helpers import TEST_ALIGNMENT


@pytest.fixture(scope="module")
def crf():
    return phylocrf.load_model("zymoseptoria").crf.first_pass


@pytest.fixture(scope="module")
def corpus(crf):
    """Its genes are the first pass's own."""
    genes = phylocrf.predict("zymoseptoria", alignment=TEST_ALIGNMENT, informants="none")
    return Corpus.gather(phylocrf.open_alignment(TEST_ALIGNMENT).alone, genes, None, crf.grammar)


def regions(pieces):
    return merge_regions(region for piece in pieces for region in piece.regions)


def test_each_base_is_held_out_once_and_is_then_not_trained_on(corpus):
    folds = make_folds(Corpora.of(corpus, None), 100_000)
    for (training,), (held_out,) in folds:
        assert regions(training) == subtract(corpus.parts, regions(held_out))
    assert sum(part.length for fold in folds for part in regions(*fold.held_out)) == corpus.bases


def test_a_model_whose_bar_is_too_high_gets_a_bonus(crf, corpus):
    def bonus(handicap):
        trial = HeldOut(with_bonus(crf, signal=-handicap), corpus.genome, corpus.pieces)
        return best_bonus([trial], Workers(1))

    assert bonus(0) == 0
    assert bonus(4) >= 2


def test_bonuses_add_to_a_parse_by_its_signals_genes_and_coding_bases(crf, corpus):
    views = crf.views(corpus.genome.joined_window([phylocrf.Region("chr_10", 450_000, 470_000)]))
    prepared = crf.scorer.prepare(views)
    plain = crf.potentials(prepared)
    _, counts = crf.decoder(views).best_counts(plain)
    kinds = np.concatenate([view.candidates.kind for view in views])
    signals = counts.boundary @ ~crf.grammar.is_edge[kinds]
    starts = counts.boundary @ crf.grammar.is_start[kinds]
    codon_classes = [name.startswith("codon") for name in crf.layout.classes]
    coding = counts.content[[*codon_classes, *codon_classes[1:]]].sum()

    def gain(**bonus):
        return counts.dot(with_bonus(crf, **bonus).potentials(prepared) - plain)

    assert gain(signal=1) == pytest.approx(signals)
    assert gain(gene=1) == pytest.approx(starts)
    assert gain(coding_base=1) == pytest.approx(coding, rel=0.01)
