"""Noticing that an annotation is only a sample, and leaving the other genes open.

A discriminative model that is told that three genes in four are intergenic learns to find none. A
counted model does not mind, since it learns only what the given genes look like. So one is used to
see how many of the clearest genes are annotated, and where the others are.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from phylocrf.data.gene import Transcript
from phylocrf.data.intervals import Intervals
from phylocrf.data.tiling import Tile
from phylocrf.genefinder.gene_crf import GeneCRF
from phylocrf.genefinder.model import Model
from phylocrf.genefinder.prediction.decode import decode
from phylocrf.genefinder.site_filter.filter import SiteFilter
from phylocrf.genefinder.training.corpus import Corpus
from phylocrf.genefinder.training.examples import make_example
from phylocrf.genefinder.training.pieces import Piece
from phylocrf.genefinder.training.site_filter import filter_tables, small_crf, small_recipe
from phylocrf.learning.examples import ExampleCache
from phylocrf.learning.fitting import count_weights
from phylocrf.parallel import Workers
from phylocrf.progress import log

_COUNTED_PIECES = 60
_SURVEYED_PIECES = 100
_WEIGHT = 0.6
_MARGIN = 4.0
_COMPLETE = 0.7
_FLANK = 0


def leave_unannotated_open(corpus: Corpus, workers: Workers, base: Model | None = None) -> Corpus:
    draft = count_draft(corpus, workers)
    pieces = corpus.pieces
    reference = corpus.reference
    known = Intervals((r, r) for r in (*(g.region for g in reference.used), *reference.uncertain))
    surveyed = predict(draft, corpus, pieces[:: -(-len(pieces) // _SURVEYED_PIECES)], workers)
    clearest = sorted(surveyed, key=_sure_coding_bases)[len(surveyed) // 2 :]
    if not clearest or np.mean([bool(known.overlapping(g.region)) for g in clearest]) > _COMPLETE:
        return corpus
    genes = [g for g in predict(draft, corpus, pieces, workers) if not known.overlapping(g.region)]
    log.info("Left open: %d unannotated stretches that look like genes", len(genes))
    return corpus.leaving_open(genes, [gene.region.widened(_FLANK) for gene in genes])


def count_draft(corpus: Corpus, workers: Workers) -> GeneCRF:
    crf = small_crf(corpus, small_recipe(corpus.grammar, _WEIGHT))
    make = partial(make_example, crf, corpus.genome.alone)
    examples = ExampleCache(make, corpus.sample(_COUNTED_PIECES)).filled(workers)
    crf = replace(crf, weights=count_weights(crf.scorer, examples, corpus.census))
    tables = filter_tables(crf, least_signal=np.full(len(crf.grammar.kinds), -np.inf))
    return replace(crf, site_filter=SiteFilter(crf.layout, tables, _MARGIN))


def predict(
    crf: GeneCRF, corpus: Corpus, pieces: Sequence[Piece], workers: Workers
) -> list[Transcript]:
    batches = [[Tile(region, region) for region in piece.regions] for piece in pieces]
    common = (workers.share(crf), workers.share(corpus.genome.alone), False)
    decoded = workers.map(decode, batches, *common)
    return [gene for batch in decoded for window in batch for gene in window.genes]


def _sure_coding_bases(gene: Transcript) -> float:
    return float(np.diff(gene.exons).ravel() @ gene.exon_probabilities)
