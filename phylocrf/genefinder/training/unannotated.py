"""Leaving open the genes that an annotation lacks, so that they are not learnt as intergenic."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from phylocrf.data.gene import Transcript
from phylocrf.data.intervals import Intervals, subtract
from phylocrf.data.region import Region, merge_regions
from phylocrf.data.tiling import spread_sample
from phylocrf.genefinder.model import Model
from phylocrf.genefinder.prediction.decode import Decoded
from phylocrf.genefinder.training.corpus import Corpus
from phylocrf.genefinder.training.coverage import clearest_first, estimate_coverage
from phylocrf.genefinder.training.draft import TILE, count_draft, decode_tiles
from phylocrf.parallel import Workers
from phylocrf.progress import log

_FITTING_BASE = 0.8  # a model that finds this share of the known genes serves as the draft
_SURVEYED_GENES = 300
_MOST_SURVEYED = 12_000_000  # bases
_SPARE = 2  # times as many of the draft's genes as are missing are believed
_GENES_IN_A_REGION = 10  # an unannotated stretch with so many was left out as a whole
_SURELY_INTERGENIC = 0.95
_SHORTEST_STRETCH = 100  # that looks like a gene
_FLANK_SHARE = 1 / 3  # of the way to the next gene
_LEAST_FLANK = 50


def leave_unannotated_open(corpus: Corpus, workers: Workers, base: Model | None = None) -> Corpus:
    """The corpus as it is if its annotation looks complete."""
    genome = corpus.genome
    known = corpus.reference.used
    bases = min(_SURVEYED_GENES * corpus.bases // len(known), _MOST_SURVEYED)
    survey = spread_sample(corpus.parts, TILE, bases)
    known_there = _overlapping(known, survey)

    draft = base.reading_only(genome.alone).crf if base else None
    found = _genes(decode_tiles(draft, genome, survey, workers)) if draft else []
    recovered = _overlapping(known_there, [gene.region for gene in found])
    if draft is None or len(recovered) <= _FITTING_BASE * len(known_there):
        draft = count_draft(corpus, workers)
        found = _genes(decode_tiles(draft, genome, survey, workers))
    coverage = estimate_coverage(corpus, found, len(known_there))
    log.debug("%s", coverage)

    if not coverage.is_complete:
        tiles = [tile for part in corpus.parts for tile in part.tiles(TILE)]
        windows = decode_tiles(draft, genome, tiles, workers)
        annotated = Intervals((region, region) for region in corpus.reference.annotated)
        others = clearest_first(g for g in _genes(windows) if not annotated.overlapping(g.region))
        # In a large genome, most of the draft's genes are false.
        missing = len(known) * (1 / max(coverage.overall, 1e-6) - 1)
        believed = int(_SPARE * missing) + 1
        if coverage.is_complete_in_places:
            corpus = _open_regions(corpus, others[:believed])
        else:
            corpus = _open_between_genes(corpus, windows, others[:believed], others[believed:])
    log.info("Left open: %s unannotated stretches that look like genes", f"{corpus.unannotated:,}")
    return corpus


def _open_regions(corpus: Corpus, believed: Sequence[Transcript]) -> Corpus:
    """For an annotation that is complete where it has genes at all."""
    index = Intervals((gene.region, gene) for gene in believed)
    gaps = subtract(corpus.parts, [gene.region for gene in corpus.reference.used])
    regions = [gap for gap in gaps if len(index.overlapping(gap)) >= _GENES_IN_A_REGION]
    inner = [gap.clip(gap.start + _LEAST_FLANK, gap.end - _LEAST_FLANK) for gap in regions]
    return corpus.leaving_open(_overlapping(believed, regions), inner)


def _open_between_genes(
    corpus: Corpus,
    windows: Sequence[Decoded],
    believed: Sequence[Transcript],
    doubted: Sequence[Transcript],
) -> Corpus:
    """For a scattered sample. Only the known genes and their flanks stay labelled.

    With all of the intergenic sequence but only some of the genes, a model would take genes for
    rarer than they are.
    """
    known = corpus.reference.used
    genic = _genic_stretches(windows, known)
    in_doubt = Intervals((gene.region, gene) for gene in doubted)
    neighbours = [stretch for stretch in genic if not in_doubt.overlapping(stretch)]
    neighbours += [gene.region for gene in believed]
    beyond_flanks = subtract(corpus.parts, _with_flanks(known, merge_regions(neighbours)))
    return corpus.leaving_open(believed, merge_regions([*beyond_flanks, *genic]))


def _genes(windows: Sequence[Decoded]) -> list[Transcript]:
    return [gene for window in windows for gene in window.genes]


def _overlapping(genes: Sequence[Transcript], regions: Sequence[Region]) -> list[Transcript]:
    index = Intervals((region, region) for region in regions)
    return [gene for gene in genes if index.overlapping(gene.region)]


def _genic_stretches(windows: Sequence[Decoded], known: Sequence[Transcript]) -> list[Region]:
    """Where the draft is not sure that there is no gene, away from the known ones."""
    stretches = []
    for window in windows:
        steps = np.append(window.steps, window.region.end).tolist()
        changes = np.diff(window.intergenic < _SURELY_INTERGENIC, prepend=False, append=False)
        for first, last in np.flatnonzero(changes).reshape(-1, 2):
            stretches.append(window.region.clip(steps[first], steps[last]))
    merged = merge_regions(stretch for stretch in stretches if stretch.length > 0)
    beyond = subtract(merged, [gene.region.widened(_LEAST_FLANK) for gene in known])
    return [stretch for stretch in beyond if stretch.length >= _SHORTEST_STRETCH]


def _with_flanks(known: Sequence[Transcript], neighbours: Sequence[Region]) -> list[Region]:
    """Each known gene with its share of the intergenic sequence on each side."""
    spans = [gene.region for gene in known]
    loci = sorted([*spans, *neighbours])
    # gaps[n] lies before loci[n]. At the end of a sequence it is not known.
    inner = [b.start - a.end if a.sequence == b.sequence else np.nan for a, b in pairwise(loci)]
    gaps = np.array([np.nan, *inner, np.nan])
    # A long gap may hide a gene that the draft missed.
    longest = np.quantile(np.append(gaps[~np.isnan(gaps)], _LEAST_FLANK), 0.75)
    flanks = np.fmin(np.maximum(gaps * _FLANK_SHARE, _LEAST_FLANK), longest).astype(int).tolist()
    is_known = set(spans)
    return [
        Region(locus.sequence, max(locus.start - before, 0), locus.end + after)
        for locus, (before, after) in zip(loci, pairwise(flanks), strict=True)
        if locus in is_known
    ]
