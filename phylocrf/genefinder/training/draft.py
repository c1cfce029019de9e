"""A quick gene finder that does not mind an annotation that is only a sample.

A discriminative model that is told that three genes in four are intergenic learns to find none. A
counted model learns only what the given genes look like.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from phylocrf.data.intervals import subtract
from phylocrf.data.region import Region, batch_regions, merge_regions
from phylocrf.data.tiling import Tile
from phylocrf.genefinder.gene_crf import GeneCRF
from phylocrf.genefinder.prediction.decode import Decoded, Detail, decode
from phylocrf.genefinder.site_filter.filter import SiteFilter
from phylocrf.genefinder.training.corpus import Corpus
from phylocrf.genefinder.training.examples import make_example
from phylocrf.genefinder.training.site_filter import filter_tables, small_crf, small_recipe
from phylocrf.io.genome import Genome
from phylocrf.learning.examples import ExampleCache
from phylocrf.learning.fitting import count_weights
from phylocrf.parallel import Workers

TILE = 100_000
_COUNTED_PIECES = 30
_COUNTED_FLANK = 200  # so near a gene, there is seldom another
_MARGIN = 7.0


def count_draft(corpus: Corpus, workers: Workers) -> GeneCRF:
    flanked = merge_regions(gene.region.widened(_COUNTED_FLANK) for gene in corpus.reference.used)
    near_genes = replace(corpus, parts=subtract(corpus.parts, subtract(corpus.parts, flanked)))
    crf = small_crf(corpus, corpus.grammar, small_recipe(corpus.grammar, weight=1.0))
    make = partial(make_example, crf, corpus.genome.alone)
    examples = ExampleCache(make, near_genes.sample(_COUNTED_PIECES)).filled(workers)
    crf = replace(crf, weights=count_weights(crf.scorer, examples, corpus.label_counts))
    tables = filter_tables(crf, least_signal=np.full(len(crf.grammar.kinds), -np.inf))
    return replace(crf, site_filter=SiteFilter(crf.layout, tables, _MARGIN))


def decode_tiles(
    draft: GeneCRF, genome: Genome, tiles: Sequence[Region], workers: Workers
) -> list[Decoded]:
    """Each by itself, from the target alone. A gene that a tile's end cuts comes out in parts."""
    batches = [[Tile(tile, tile) for tile in batch] for batch in batch_regions(tiles, TILE)]
    common = (workers.share(draft), workers.share(genome.alone), Detail())
    return [window for batch in workers.map(decode, batches, *common) for window in batch]
